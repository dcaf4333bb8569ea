"""Textbook games by name, and random games."""

from fractions import Fraction
from typing import Any

from pyalgotalk import _core
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Seed
from pyalgotalk.errors import LimitError
from pyalgotalk.persuasion.game import Game, normalise_masses

__all__ = [
    "investment",
    "prosecutor",
    "random",
    "recommendation_letter",
    "two_stocks",
    "two_thresholds",
]

_MAX_PAYOFFS = 2_000_000


def _build_approval_game(
    prior: Any, approval_payoffs: dict[str, Any], states: Any, actions: Any
) -> Game:
    """Builds a game in which the sender prefers action 1, and action 0 pays everyone zero."""
    receivers: Any = [[[0, 0], payoffs] for payoffs in approval_payoffs.values()]
    return Game(prior, ((0, 0), (1, 1)), receivers, states, actions, tuple(approval_payoffs))


def prosecutor() -> Game:
    """Kamenica and Gentzkow's example: a prosecutor wants a conviction, and a judge justice.

    Example:
        >>> bp.solve(bp.games.prosecutor()).exact_value
        Fraction(3, 5)
    """
    return Game(
        prior=(0.3, 0.7),
        sender=((0, 0), (1, 1)),
        receivers=(((0, 1), (1, 0)),),
        states=("guilty", "innocent"),
        actions=("acquit", "convict"),
        types=("judge",),
    )


def recommendation_letter() -> Game:
    """A professor wants every student hired, and an employer only the third who are good.

    Example:
        >>> bp.solve(bp.games.recommendation_letter()).exact_value
        Fraction(2, 3)
    """
    return _build_approval_game(
        ["1/3", "2/3"], {"employer": [1, -1]}, ["good", "bad"], ["pass", "hire"]
    )


def investment() -> Game:
    """A founder wants funding from an investor who gains 0.55 on success and loses 1 otherwise.

    Example:
        >>> bp.solve(bp.games.investment()).exact_value
        Fraction(31, 40)
    """
    return _build_approval_game(
        [0.5, 0.5], {"investor": [0.55, -1]}, ["good", "bad"], ["pass", "invest"]
    )


def two_thresholds() -> Game:
    """One type approves once the good state has probability 0.4, and the other at 0.75.

    Example:
        >>> bp.solve(bp.games.two_thresholds()).exact_value
        Fraction(2, 3)
    """
    types = {"lenient": [0.6, -0.4], "strict": [0.25, -0.75]}
    return _build_approval_game([0.5, 0.5], types, ["good", "bad"], ["reject", "approve"])


def two_stocks() -> Game:
    """An adviser is paid when the investor buys a stock whose return is the middle one.

    Each of two stocks independently returns 0, 1.01 or 2.

    Example:
        >>> bp.solve(bp.games.two_stocks()).exact_value
        Fraction(5, 9)
    """
    returns = {"low": 0.0, "middle": 1.01, "high": 2.0}
    states = [(first, second) for first in returns for second in returns]
    return Game(
        prior=(Fraction(1, 9),) * 9,
        sender=tuple(tuple(int(state[stock] == "middle") for state in states) for stock in (0, 1)),
        receivers=(tuple(tuple(returns[state[stock]] for state in states) for stock in (0, 1)),),
        states=tuple("-".join(state) for state in states),
        actions=("first", "second"),
        types=("investor",),
    )


@validate_arguments
def random(*, types: Count, actions: Count, states: Count, seed: Seed, bound: Count = 1000) -> Game:
    """A game whose payoffs are independent integers, uniform from 0 to `bound` − 1.

    The prior is proportional to integers drawn from 1 to 9. A small bound gives many ties.
    A seed gives the same game on every machine.

    Args:
        types: The number of receiver types.
        actions: The number of actions.
        states: The number of states.
        seed: The seed of the random number generator.
        bound: One more than the largest payoff.

    Example:
        >>> bp.games.random(types=2, actions=3, states=4, seed=0)
        <Game with 4 states, 3 actions and 2 types>
    """
    payoff_count = (types + 1) * actions * states
    if payoff_count > _MAX_PAYOFFS:
        raise LimitError(
            f"types, actions and states give {payoff_count:,} payoffs; a random game has at most "
            f"{_MAX_PAYOFFS:,}. Pass larger arrays to `Game` directly"
        )
    arrays = _core.draw_persuasion_game(types, actions, states, bound, seed)
    tables: Any = arrays["payoffs"].reshape(types + 1, actions, states)
    return Game(normalise_masses(arrays["prior_weights"]), tables[0], tables[1:])
