"""Games from the economics literature, which have many exact and near ties."""

from fractions import Fraction

import numpy as np
import pytest

from benches.compare.peers import design_highs
from benches.compare.peers import structured_games as games
from pyalgotalk import persuasion as bp

GAMES = {
    "pricing in floats": games.build_pricing_game(np.linspace(1, 3, 30)),
    "pricing in long floats": games.build_pricing_game(1.07 ** np.arange(25)),
    "rating": games.build_rating_game(60, 12),
    "biased advice": games.build_biased_advice_game(30, 15, power=1.4),
    "newsvendor": games.build_newsvendor_game(40, 10),
    "products": games.build_products_game(5),
    "matching": games.build_matching_game(20),
    "portfolio": games.build_portfolio_game(30, 30, aversion=10),
    "locations": games.build_locations_game(6, 20),
}


@pytest.mark.parametrize("name", GAMES)
def test_value_matches_highs(name):
    prior, sender, receiver = GAMES[name]
    solution = bp.solve(bp.Game(prior, sender, receiver[None]))
    expected = design_highs.solve_obedience_lp(prior, sender, [row - receiver for row in receiver])
    assert solution.value == pytest.approx(expected, rel=1e-5)
    assert solution.scheme.exact_payoffs == (solution.exact_value,)


@pytest.mark.parametrize("price_count", [7, 40])
def test_buyer_optimal_segmentation_matches_closed_form(price_count):
    """Bergemann, Brooks and Morris (2015)."""
    prior, sender, receiver = games.build_pricing_game(np.arange(1.0, price_count + 1))
    profit = max(
        Fraction(price * (price_count + 1 - price), price_count)
        for price in range(1, price_count + 1)
    )
    solution = bp.solve(bp.Game(prior, sender, receiver[None]))
    assert solution.exact_value == Fraction(price_count + 1, 2) - profit


@pytest.mark.parametrize("decades", [15, 100])
def test_methods_agree_on_badly_scaled_payoffs(decades):
    prior, sender, receiver = games.build_random_game(6, 8, decades)
    game = bp.Game(prior, sender, receiver[None])
    direct, enumerated = (bp.solve(game, method=method) for method in ("direct", "posteriors"))
    assert direct.exact_value == enumerated.exact_value == direct.scheme.exact_payoffs[0]
