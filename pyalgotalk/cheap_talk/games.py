"""Signalling games from the literature."""

import reprlib
from fractions import Fraction
from itertools import pairwise
from typing import Annotated

from pyalgotalk import _core
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Number, Probability, Row, require_range
from pyalgotalk.cheap_talk.game import Game, Value, Values
from pyalgotalk.errors import InputError, LimitError

__all__ = ["beer_quiche", "cai_wang", "lewis", "spence"]

_MAX_PAYOFF_COUNT = 1_000_000

lewis = Game.lewis


@validate_arguments
def cai_wang(bias: Value = 2.0) -> Game:
    """The laboratory game of Cai and Wang.

    The states 1, 3, 5, 7 and 9 are equally likely, and are also the messages. The actions run
    from 1 to 9. The receiver earns `110 − 10 × |state − action|^1.4`, and the sender the same with
    the state plus `bias` in place of the state.

    Args:
        bias: The sender's bias. The experiment used 0.5, 1.2, 2 and 4.

    Returns:
        The game.

    Example:
        >>> best = ct.best_equilibrium(ct.games.cai_wang(bias=1.2))
        >>> best.pools, best.actions, round(best.receiver_payoff, 2)
        ((2, 3), (2.0, 7.0), 95.44)

    References:
        Cai and Wang (2006), "Overcommunication in Strategic Information Transmission Games",
        Games and Economic Behavior 56(1).
    """
    states, actions = (1, 3, 5, 7, 9), tuple(range(1, 10))
    return Game(states, bias, loss=1.4, actions=actions, loss_scale=10, best_payoff=110)


@validate_arguments
def beer_quiche(strong: Probability = 0.9) -> Game:
    """Beer and quiche: the sender's breakfast may tell the receiver whether to duel.

    The sender is weak (state 0) or strong (1), and has quiche (message 0) or beer (1). The
    receiver duels (action 0) or walks away (1). The sender earns 2 if there is no duel, and 1 more
    for its favourite breakfast: quiche if weak and beer if strong. The receiver earns 1 for
    duelling the weak or leaving the strong.

    Args:
        strong: The probability that the sender is strong.

    Returns:
        The game.

    Example:
        >>> sorted(ct.equilibria(ct.games.beer_quiche())["policy"].to_list())
        [[0, 0], [1, 1]]

    References:
        Cho and Kreps (1987), "Signaling Games and Stable Equilibria", Quarterly Journal of
        Economics 102(2).
    """
    sender = (((1, 0), (3, 2)), ((0, 1), (2, 3)))
    prior = (1 - _core.to_fraction(strong), strong)
    return Game(2, prior=prior, sender=sender, receiver=((1, 0), (0, 1)))


@validate_arguments
def spence(
    productivities: Row[Annotated[Number, require_range(1e-6, 1e12)]] = (1.0, 2.0),
    education: Row[Value] = (0.0, 0.5, 1.0, 1.5, 2.0),
    wages: Values | None = None,
    *,
    cost: Annotated[Number, require_range(0, 1e12)] = 1.0,
    prior: Row[Number] | None = None,
) -> Game:
    """Spence's job market, with finitely many levels of education and wages.

    A worker of productivity θ (the state) takes the education e (the message), and the market
    pays a wage w (the action). The worker earns `w − cost × e / θ`. The market earns `−(w − θ)²`,
    so it pays the wage nearest to the expected productivity, as competing firms would.

    Args:
        productivities: The increasing values of θ.
        education: The increasing values of e.
        wages: Their increasing values, or a number of them evenly spaced across the
            productivities. The default number is twice that of the productivities, minus one.
        cost: What a unit of education costs a worker of productivity 1.
        prior: The probability of each productivity. The default is uniform.

    Returns:
        The game.

    Example:
        >>> best = ct.best_equilibrium(ct.games.spence())
        >>> best.policy, best.actions
        ((0, 2), (1.0, 2.0))

    References:
        Spence (1973), "Job Market Signaling", Quarterly Journal of Economics 87(3).
    """
    wages = 2 * len(productivities) - 1 if wages is None else wages
    payoff_count = (
        len(productivities) * len(education) * (wages if isinstance(wages, int) else len(wages))
    )
    if payoff_count > _MAX_PAYOFF_COUNT:
        raise LimitError(
            f"productivities, education and wages make {payoff_count:,} payoffs; use fewer, so "
            f"that there are at most {_MAX_PAYOFF_COUNT:,}"
        )
    for name, row in {
        "productivities": productivities,
        "education": education,
        "wages": wages,
    }.items():
        if isinstance(row, tuple) and (len(row) < 2 or any(a >= b for a, b in pairwise(row))):
            raise InputError(
                f"{name} is {reprlib.repr(row)}; it must be two or more increasing numbers"
            )
    types, levels = ([*map(_core.to_fraction, row)] for row in (productivities, education))
    if isinstance(wages, int):
        wages = tuple(
            types[0] + (types[-1] - types[0]) * Fraction(i, wages - 1) for i in range(wages)
        )
    exact_wages, exact_cost = [*map(_core.to_fraction, wages)], _core.to_fraction(cost)
    return Game(
        productivities,
        messages=education,
        prior=prior,
        sender=tuple(
            tuple(tuple(w - exact_cost * e / t for t in types) for w in exact_wages) for e in levels
        ),
        receiver=tuple(tuple(-((w - t) ** 2) for t in types) for w in exact_wages),
        actions=wages,
    )
