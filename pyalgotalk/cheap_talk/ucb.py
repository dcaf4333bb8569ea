"""The specification of the upper-confidence-bound learner, for either side."""

from typing import Annotated, Literal

from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import Real, Stored, require_parameter_range
from pyalgotalk.cheap_talk.game import Size


@validated_dataclass
class Ucb:
    """UCB1 as a sender or as a receiver, with one bandit for each state or message.

    It takes the choice with the highest index, mean + bonus × scale × √(ln N / n). That choice has
    been made n times in the N visits of the state or message, and `mean` is its mean payoff. An
    untried choice comes first, and ties are broken at random. The scale is the range of the game's
    payoffs, which is 1 for states on [0, 1]. A result's `q` and `receiver_q` contain the means.

    Args:
        bonus: The weight of the confidence term. UCB1's regret bound is for the default, √2.
        actions: For a receiver, the number of actions, as in `QReceiver`.

    Example:
        >>> result = ct.simulate(ct.Game.lewis(3), ct.Ucb(), ct.Ucb(), periods=10_000, seed=0)
        >>> result.runs["pool_count"][0]
        3

    References:
        Auer, Cesa-Bianchi and Fischer (2002), "Finite-time Analysis of the Multiarmed Bandit
        Problem".
    """

    bonus: Stored[Annotated[Real, require_parameter_range("bonus")]] = 2**0.5
    actions: Stored[Size | None] = None
    kind: Literal["ucb"] = create_kind_field("ucb")
