"""Specifications of learning senders, their action selection rules and their initializers."""

from dataclasses import field
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import Index, Real, Row, Stored, require_parameter_range

LearningRate = Annotated[Real, require_parameter_range("alpha")]
Temperature = Annotated[Real, require_parameter_range("temperature")]
DecayRate = Annotated[Real, require_parameter_range("decay")]


def _get_union_tag(value: Any) -> str:
    return "<name>" if isinstance(value, str) else "<value>"


InitializerName = Literal[
    "diagonal", "random", "constant", "zero", "babbling", "revealing", "optimistic", "paper"
]
ValueTable = Row[Row[Annotated[float, Field(allow_inf_nan=False, ge=-1e100, le=1e100)]]]
Initializer = Annotated[
    Annotated[InitializerName, Tag("<name>")] | Annotated[ValueTable, Tag("<value>")],
    Discriminator(_get_union_tag),
]
DecayStart = Annotated[
    Annotated[Literal["convergence", "paper"], Tag("<name>")] | Annotated[Index, Tag("<value>")],
    Discriminator(_get_union_tag),
]


@validated_dataclass
class EpsilonGreedy:
    """ε-greedy action selection: the argmax, or with probability ε a uniformly random choice.

    The greedy choice changes only when another choice has a strictly higher value. t periods
    after the decay starts, ε is epsilon × exp(−decay × t).

    Args:
        epsilon: The initial exploration probability (ε).
        decay: The exponential decay rate of ε (β).
        decay_from: The period at which the decay starts. "convergence" is the first period at
            which the sender's partition has been constant for `convergence_window` periods.
            "paper" is "convergence" for a sender without bias, and 0 for one with bias.
        ties: The tie-breaking rule for the argmax, also in the initial table: a "random"
            choice, or the "first". From a constant table, "first" makes the sender babble.

    Example:
        >>> ct.EpsilonGreedy(0.3, decay=1e-5)
        EpsilonGreedy(epsilon=0.3, decay=1e-05, decay_from=0, ties='random')
    """

    epsilon: Stored[Annotated[Real, require_parameter_range("epsilon")]] = 0.15
    decay: Stored[DecayRate] = 0.0
    decay_from: Stored[DecayStart] = 0
    ties: Literal["random", "first"] = "random"
    kind: Literal["epsilon_greedy"] = create_kind_field("epsilon_greedy")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Loads pickles of version 0.1.0, which have no `ties` field and used "first"."""
        vars(self).update({"ties": "first"} | state)


@validated_dataclass
class Softmax:
    """Softmax (Boltzmann) action selection: probabilities proportional to exp(Q / temperature).

    In period t the temperature is temperature × exp(−decay × t), and never below 1e-300.

    Args:
        temperature: The initial temperature, in payoff units. The default is 1% of the game's
            payoff scale, which is 0.01 for states on [0, 1].
        decay: The exponential decay rate of the temperature.

    Example:
        >>> sender = ct.QLearner(exploration=ct.Softmax(temperature=0.1, decay=5e-6))
    """

    temperature: Stored[Temperature | None] = None
    decay: Stored[DecayRate] = 0.0
    kind: Literal["softmax"] = create_kind_field("softmax")


Exploration = Annotated[EpsilonGreedy | Softmax, Field(discriminator="kind")]


@validated_dataclass
class QLearner:
    """A tabular Q-learning sender, with one Q-value for each state and message.

    After sending message m in state s for payoff u, with next state s′, the update is
    Q(s, m) += α × (u + discount × max Q(s′, ·) − Q(s, m)).

    Args:
        alpha: The learning rate (α).
        exploration: The action selection rule: `EpsilonGreedy` or `Softmax`.
        init: The initial Q-values: a table by state and message, or one of these initializers.

            - "diagonal": 0 for the truthful message, and the rest uniform on [−1, 0].
            - "random": all uniform on [−1, 0].
            - "constant": one number, uniform on [−1, 0].
            - "zero": all 0.
            - "babbling": the payoffs of uninformative messages, plus noise uniform on ±0.05.
            - "revealing": the payoffs when the sender is truthful except for exploration.
            - "optimistic": all uniform between the mean payoff of babbling and the best payoff.
            - "paper": "diagonal" for a sender without bias, and "revealing" for one with bias.

            The default is truthful. For `EpsilonGreedy` it is "diagonal", shifted and scaled to
            the game's payoffs. For `Softmax` it is "revealing", since from the
            diagonal a softmax would hardly ever try another message.
        discount: The discount factor (δ). Initial values that are payoffs gain δ / (1 − δ) times
            the best payoff, so that adding a constant to all payoffs changes nothing learned.
        alpha_decay: In period t the learning rate is alpha / (1 + alpha_decay × t).

    Example:
        >>> sender = ct.QLearner(alpha=0.1, exploration=ct.EpsilonGreedy(0.15))
        >>> ct.simulate(ct.Game(15), sender, seed=0).runs["pools"][0].to_list()
        [2, 2, 1, 1, 1, 1, 1, 1, 1, 2, 2]

    References:
        Calvano, Possnig and Tolvanen (2024), "Strategic Communication and Algorithmic Advice".
    """

    alpha: Stored[LearningRate] = 0.1
    exploration: Exploration = field(default_factory=EpsilonGreedy)
    init: Stored[Initializer | None] = None
    discount: Stored[Annotated[Real, require_parameter_range("discount")]] = 0.0
    alpha_decay: Stored[DecayRate] = 0.0
    kind: Literal["q_learner"] = create_kind_field("q_learner")


@validated_dataclass
class Exp3:
    """A sender that runs Exp3, a learner for adversarial bandits, in each state.

    With probability γ the message is uniform, and otherwise it is sampled in proportion to the
    state's weights. Its log-weight then decreases by η × loss / (its probability), with the loss
    rescaled to [0, 1]. `Result.q` holds the log-weights.

    Args:
        gamma: The probability of uniform exploration (γ).
        eta: The learning rate (η). The default is gamma divided by the number of messages.
        init: The initial log-weights, in any form that `QLearner` accepts.

    Example:
        >>> result = ct.simulate(ct.Game(5), ct.Exp3(gamma=0.1), periods=1000, seed=0)
        >>> result.runs["noise"][0]
        0.1
    """

    gamma: Stored[Annotated[Real, require_parameter_range("gamma")]] = 0.15
    eta: Stored[Annotated[Real, require_parameter_range("eta")] | None] = None
    init: Stored[Initializer] = "zero"
    kind: Literal["exp3"] = create_kind_field("exp3")
