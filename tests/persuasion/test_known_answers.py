"""Posterior counts and exact values of games with known solutions."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import persuasion as bp

CASES = json.loads((Path(__file__).parents[1] / "cases" / "persuasion.json").read_text("utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_posterior_count_and_value_match_known_answer(case, vector_path):
    game = bp.Game(case["prior"], case["sender"], case["receivers"])
    assert len(bp.posteriors(game)) == case["posteriors"]
    type_count, action_count, _ = game.shape
    for method in ["auto", "posteriors"] + ["direct"] * (action_count**type_count <= 256):
        assert bp.solve(game, method=method).exact_value == Fraction(case["value"])


@pytest.mark.parametrize("case", CASES[:5], ids=lambda case: case["name"])
def test_named_games_match_case_data(case):
    game = getattr(bp.games, case["name"].replace(" ", "_"))()
    unnamed = bp.Game(game.prior, game.sender, game.receivers)
    assert unnamed == bp.Game(case["prior"], case["sender"], case["receivers"])


def test_prosecutor_game_matches_textbook_solution():
    game = bp.games.prosecutor()
    assert bp.posteriors(game).beliefs.tolist() == [[1, 0], [0, 1], [0.5, 0.5]]
    assert bp.schemes(game).weights.tolist() == [[0.3, 0.7, 0], [0, 0.4, 0.6]]
    solution = bp.solve(game)
    assert solution.scheme.exact_table == ((0, 1), (Fraction(4, 7), Fraction(3, 7)))
    assert (solution.exact_value, solution.value) == (Fraction(3, 5), 0.6)
    assert (solution.silent_value, solution.revealing_value) == (0, 0.3)
    assert solution.prices.tolist() == [2, 0]


def test_robust_scheme_equalises_payoffs_across_opposed_types():
    game = bp.Game([0.5, 0.5], [[0, 0], [1, 1]], [[[0, 0], [1, -3]], [[0, 0], [-2, 1]]])
    assert bp.solve(game, [1, 0]).exact_value == Fraction(2, 3)
    assert bp.solve(game, [0, 1]).exact_value == Fraction(3, 4)
    solution = bp.solve_robust(game)
    assert (
        solution.scheme.exact_payoffs
        == (Fraction(1, 2), Fraction(1, 2))
        == (solution.exact_value,) * 2
    )
    assert (solution.silent_value, solution.revealing_value) == (0, 0.5)


@pytest.mark.parametrize("power", [20, 200, 900])
def test_ties_are_exact_at_any_scale_and_offset(power):
    large, small = Fraction(10) ** power, Fraction(10) ** -power
    judge = np.array([[0, 2], [2, 0], [1, 1]], object)
    sender = np.array([[0, 0], [0, 0], [1, 1]], object)
    for receiver in (judge * large, judge * small, judge * small + large):
        assert bp.solve(bp.Game([0.3, 0.7], sender, [receiver])).exact_value == Fraction(3, 5)
    empty_region = bp.Game([0.3, 0.7], sender, [judge - sender * small])
    narrow_region = bp.Game([0.3, 0.7], sender, [judge + sender * small])
    for method in ("posteriors", "direct"):
        assert bp.solve(empty_region, method=method).exact_value == 0
        assert bp.solve(narrow_region, method=method).exact_value == Fraction(3, 5) / (1 - small)
    assert (len(bp.posteriors(empty_region)), len(bp.posteriors(narrow_region))) == (3, 4)
    small_stakes = bp.Game([0.3, 0.7], sender * small + 7, [judge])
    assert bp.solve(small_stakes).exact_value == 7 + small * Fraction(3, 5)
    rare_state = bp.Game([small, 1 - small], sender, [judge])
    assert bp.solve(rare_state).exact_value == 2 * small


def test_zero_probability_state_does_not_change_solution():
    game = bp.Game([0.3, 0, 0.7], [[0, 9, 0], [1, -9, 1]], [[[0, 5, 1], [1, -5, 0]]])
    for method in ("posteriors", "direct"):
        solution = bp.solve(game, method=method)
        assert solution.exact_value == Fraction(3, 5)
        assert solution.scheme.table.sum(axis=1).tolist() == [1, 1, 1]
    assert len(bp.schemes(game)) == 2
