"""The specification of the regret-matching learner, for either side."""

from typing import Annotated, Literal

from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import Real, Stored, require_parameter_range
from pyalgotalk.cheap_talk.game import Size


@validated_dataclass
class RegretMatching:
    """Regret matching on external regrets, as a sender or as a receiver.

    Each state, or for a receiver each message, has a regret for each choice. A period that uses
    the row adds to each regret the payoff that the choice would have had, minus the realised
    payoff. Choices have probabilities proportional to their positive regrets, and are uniform if
    no regret is positive. `Result.q` and `Result.receiver_q` hold the regrets.

    Args:
        epsilon: The probability of a uniformly random choice. Without it, a choice whose regret is
            not positive has probability zero, so `fit_agent` needs it on most data.
        forgetting: The fraction of a row's regrets that is lost each time it is used.
        initial_regret: The initial regret of the truthful message, or of the action that takes the
            message literally. The others start at 0. The default is 1% of the game's payoff scale.
            From 0, a sender who faces the Bayesian receiver babbles for ever.
        clip: Whether negative regrets are reset to zero, as in regret matching⁺.
        actions: For a receiver, the number of actions, as in `QReceiver`.

    Example:
        >>> sender, receiver = ct.RegretMatching(), ct.NaiveReceiver()
        >>> ct.simulate(ct.Game(5, 0.25), sender, receiver, periods=100, seed=0).policies.tolist()
        [[1, 2, 3, 4, 4]]

    References:
        Hart and Mas-Colell (2000), "A Simple Adaptive Procedure Leading to Correlated Equilibrium".
    """

    epsilon: Stored[Annotated[Real, require_parameter_range("epsilon")]] = 0.0
    forgetting: Stored[Annotated[Real, require_parameter_range("forgetting")]] = 0.0
    initial_regret: Stored[Annotated[Real, require_parameter_range("initial_regret")] | None] = None
    clip: bool = False
    actions: Stored[Size | None] = None
    kind: Literal["regret_matching"] = create_kind_field("regret_matching")
