"""The specification of the policy-gradient learner, for either side."""

from typing import Annotated, Literal

from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import Real, Stored, require_parameter_range
from pyalgotalk.cheap_talk.game import Size
from pyalgotalk.cheap_talk.senders import Initializer, LearningRate, Temperature


@validated_dataclass
class PolicyGradient:
    """REINFORCE with a softmax policy and a baseline, as a sender or as a receiver.

    Each state, or for a receiver each message, has a preference H for each choice and a baseline
    b. The probabilities π are proportional to exp(H / temperature). After the payoff u, each
    preference of the row gains α × (u − b) × (1[chosen] − π), whose expectation is proportional to
    the gradient of the expected payoff. Then b gains baseline_rate × (u − b). `Result.q` and
    `Result.receiver_q` hold the preferences.

    Args:
        alpha: The learning rate (α). The step in the logits is α / temperature for each unit of
            payoff.
        temperature: The temperature of the logit, in payoff units. The default is 1% of the game's
            payoff scale.
        baseline_rate: The learning rate of the baselines, which start at the highest payoff.
        init: The initial preferences, in any form that `QLearner` accepts. The default is the
            uniform policy, since the gradient is nearly zero for a choice that is seldom made.
        actions: For a receiver, the number of actions, as in `QReceiver`.

    Example:
        >>> sender, receiver = ct.PolicyGradient(), ct.NaiveReceiver()
        >>> ct.simulate(ct.Game(5, 0.25), sender, receiver, periods=10_000, seed=0).policies
        array([[1, 2, 3, 4, 4]]...)

    References:
        Williams (1992), "Simple Statistical Gradient-Following Algorithms for Connectionist
        Reinforcement Learning".
    """

    alpha: Stored[LearningRate] = 0.01
    temperature: Stored[Temperature | None] = None
    baseline_rate: Stored[Annotated[Real, require_parameter_range("baseline_rate")]] = 0.1
    init: Stored[Initializer] = "zero"
    actions: Stored[Size | None] = None
    kind: Literal["policy_gradient"] = create_kind_field("policy_gradient")
