"""Export of the noisy game in Gambit's extensive-form format."""

from pyalgotalk import _core
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Probability, Row
from pyalgotalk.cheap_talk.game import Game, Value


@validate_arguments
def to_efg(
    game: Game,
    noise: Probability = 0.0,
    *,
    actions: Row[Value] | None = None,
    limit: Count = 2_000_000,
) -> str:
    """The text of a Gambit `.efg` file for the noisy game, with every number an exact fraction.

    Chance draws a state of positive probability, the sender picks a message, chance picks the
    message that arrives if there is noise, and the receiver picks an action. States and messages
    are labelled by their values if the game lists them, and otherwise by index. Actions are
    labelled by value.

    Args:
        game: Any game that is not extended.
        noise: The probability that a message is replaced by a uniform one.
        actions: The receiver's actions, in a game where any real number is one. The default is
            every action that a connected pool or an unused message induces, so that each row of
            `equilibria` is an equilibrium of the file. An irrational one is rounded to a float.
        limit: The maximum number of terminal nodes.

    Returns:
        The text.

    Example:
        >>> print(ct.to_efg(ct.games.beer_quiche()).splitlines()[3])
        c "" 1 "prior" { "0" 1/10 "1" 9/10 } 0
    """
    return _core.NoisyGame(game._core, noise).to_efg(actions, limit)
