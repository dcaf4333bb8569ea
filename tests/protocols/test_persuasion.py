"""Partial credibility, menus and different priors: known answers, the reference and orderings."""

import json
import pickle
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyalgotalk import InputError, LimitError, plot
from pyalgotalk import persuasion as bp
from pyalgotalk.reference import protocols as reference
from tests.persuasion.strategies import distributions, problems, reduced_examples

CASES = json.loads((Path(__file__).parents[1] / "cases" / "protocols.json").read_text())
PROSECUTOR = bp.games.prosecutor()
# The payoffs 0, 1 and 2 switch at the beliefs 1/4 and 3/4.
THREE_STEP_GAME = bp.Game([0.5, 0.5], [[0, 0], [1, 1], [2, 2]], [[[0, 0], [-1, 3], [-4, 4]]])
LEVELS = [F(0), F(1, 4), F(1, 2), F(2, 3), F(9, 10), F(1)]


def build_transparent_game(prior, values, receivers):
    return bp.Game(prior, [[value] * len(prior) for value in values], receivers)


def assert_equilibrium(solution, values, receivers):
    share, prior = solution.exact_credibility, np.array(solution.game.exact_prior)
    official = np.array(solution.exact_official_table)[prior > 0]
    influenced = np.array(solution.exact_influenced_table)[prior > 0]
    assert min(official.min(), influenced.min()) >= 0
    assert {*official.sum(1), *influenced.sum(1)} == {1}
    joint = (share * official + (1 - share) * influenced).T * prior[prior > 0]
    responses = np.array(solution.exact_responses)
    for type_index, receiver in enumerate(receivers):
        payoffs = joint @ np.array(receiver).T[prior > 0]
        assert ((payoffs * responses[:, type_index]).sum(1) == payoffs.max(1)).all()
    signal_values = responses @ values @ solution.exact_weights
    assert set(influenced @ signal_values) == {signal_values.max()}
    assert joint.sum(1) @ signal_values == solution.exact_value


@pytest.mark.parametrize("case", CASES)
def test_known_values_of_credibility(case):
    game = build_transparent_game(case["prior"], case["action_values"], [case["receiver"]])
    actual = {level: bp.solve(game, credibility=level).value for level in case["credibility"]}
    assert actual == pytest.approx(case["credibility"], abs=1e-8)


def test_value_jumps_at_credibility_two_thirds():
    levels = [0, F(2, 3) - F(1, 10**20), F(2, 3), F(7, 10), F(3, 4), 1]
    actual = [bp.solve(THREE_STEP_GAME, credibility=level).exact_value for level in levels]
    assert actual == [1, 1, F(4, 3), F(7, 5), F(3, 2), F(3, 2)]
    line = plot.credibility(THREE_STEP_GAME, levels=levels, ax=plot.figure()).lines[0]
    assert line.get_ydata().tolist() == list(map(float, actual))


@given(problems(shapes=((1, 4), (2, 3), (1, 6), (3, 2))))
def test_value_rises_with_credibility_to_commitment(problem):
    prior, sender, receivers, weights = problem
    values = [row[0] for row in sender]
    game = build_transparent_game(prior, values, receivers)
    solutions = [bp.solve(game, weights, credibility=level) for level in LEVELS]
    actual, commitment = [solution.exact_value for solution in solutions], bp.solve(game, weights)
    assert actual == sorted(actual)
    assert commitment.exact_silent_value <= actual[0]
    assert actual[-1] == commitment.exact_value
    for solution in solutions:
        assert_equilibrium(solution, values, receivers)


@reduced_examples
@given(problems(shapes=((1, 3), (1, 4))), st.sampled_from(LEVELS))
def test_credibility_equals_reference(problem, level):
    prior, sender, (receiver,), _ = problem
    values = [row[0] for row in sender]
    actual = bp.solve(build_transparent_game(prior, values, [receiver]), credibility=level)
    assert actual.exact_value == reference.solve_credibility(prior, values, receiver, level)


def test_credibility_allows_shift_by_state():
    shifted = bp.Game(THREE_STEP_GAME.prior, [[4, 0], [5, 1], [6, 2]], THREE_STEP_GAME.receivers)
    assert bp.solve(shifted, credibility=0.7).exact_value == F(7, 5) + 2


@settings(max_examples=settings().max_examples // 4)
@given(problems(shapes=((2, 2), (3, 2))))
def test_menu_equals_reference(problem):
    prior, sender, receivers, weights = problem
    actual = bp.solve(bp.Game(prior, sender, receivers), weights, menu=True)
    assert actual.exact_value == reference.solve_menu(prior, sender, receivers, weights)


@given(problems(shapes=((3, 3), (2, 4), (1, 3))))
def test_menu_is_truthful_and_between_one_scheme_and_known_types(problem):
    prior, sender, receivers, weights = problem
    game = bp.Game(prior, sender, receivers)
    menu = bp.solve(game, weights, menu=True)
    known = [bp.solve(bp.Game(prior, sender, [table])).exact_value for table in receivers]
    assert bp.solve(game, weights).exact_value <= menu.exact_value <= np.dot(known, weights)
    payoffs = np.array([scheme.exact_receiver_payoffs for scheme in menu.schemes])
    assert (payoffs.diagonal() == payoffs.max(0)).all()
    assert menu.exact_receiver_payoff == payoffs.diagonal() @ weights
    sender_payoffs = np.array([scheme.exact_payoffs for scheme in menu.schemes])
    assert menu.exact_value == sender_payoffs.diagonal() @ weights


def test_menu_helps_in_random_games_but_not_with_threshold_types():
    games = [bp.games.random(types=3, actions=3, states=3, seed=seed) for seed in range(10)]
    assert any(bp.solve(g, menu=True).exact_value > bp.solve(g).exact_value for g in games)
    receivers = [[[0] * 5, [state - cutoff for state in range(5)]] for cutoff in (2.5, 3, 3.5)]
    game = bp.Game([0.2] * 5, [[0] * 5, [1] * 5], receivers)
    assert bp.solve(game, menu=True).exact_value == bp.solve(game).exact_value


@reduced_examples
@given(problems(states=(3,)), distributions(3, (1, 2, 5)), distributions(3, (1, 3, 4)))
def test_different_priors_equal_reference(problem, prior, receiver_prior):
    _, sender, receivers, weights = problem
    actual = bp.solve(bp.Game(prior, sender, receivers), weights, receiver_prior=receiver_prior)
    expected = reference.solve_different_priors(prior, sender, receivers, weights, receiver_prior)
    assert actual.exact_value == actual.exact_sender_payoff == expected
    joint = np.array(actual.scheme.exact_table).T * receiver_prior
    assert actual.scheme.exact_beliefs == tuple(tuple(row / row.sum()) for row in joint)


def test_judge_convicts_at_own_even_belief():
    solution = bp.solve(PROSECUTOR, receiver_prior={"innocent": 0.8, "guilty": 0.2})
    assert solution.exact_value == F(3, 10) + F(7, 10) / 4
    assert solution.frame["belief_guilty"].to_list() == [0, 0.5]
    assert solution.exact_receiver_payoff == F(4, 5)
    assert "For the sender the signals have probabilities 21/40, 19/40" in repr(solution)
    assert bp.solve(PROSECUTOR, receiver_prior=[0.2, 0.8], menu=True).value == solution.value


@pytest.mark.parametrize(
    "options", [{"menu": True}, {"credibility": 0.7}, {"receiver_prior": [0.2, 0.8]}]
)
def test_solution_pickles(options):
    solution = bp.solve(THREE_STEP_GAME, **options)
    copy = pickle.loads(pickle.dumps(solution))
    assert (copy, repr(copy)) == (solution, repr(solution))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"credibility": 1.5}, "credibility is 1.5"),
        ({"credibility": 0.5, "menu": True}, "credibility was passed with menu"),
        ({"credibility": 0, "receiver_prior": [1, 0]}, "passed with receiver_prior"),
        ({"menu": True, "max_signals": 2}, "menu was passed with max_signals"),
        ({"menu": True, "weights": [0.5, 0.5]}, "weights has 2 entries"),
        ({"credibility": 0, "weights": []}, "weights has 0 entries"),
        ({"receiver_prior": [1]}, "receiver_prior has 1 entries"),
        ({"receiver_prior": [0.5, 0.6]}, "receiver_prior sums to 1.1"),
        ({"receiver_prior": [0, 1]}, r"receiver_prior\[0\] is 0"),
        ({"receiver_prior": ["1e-900", 1]}, "weighted by prior / receiver_prior"),
        ({"menu": True, "limit": 5}, "limit=5"),
    ],
)
def test_invalid_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        bp.solve(PROSECUTOR, **options)


def test_unsupported_game_is_named():
    with pytest.raises(InputError, match=r"game\.sender depends on the state: action 1"):
        bp.solve(bp.Game([0.5, 0.5], [[0, 0], [1, 2]], PROSECUTOR.receivers), credibility=0.5)
    jury = bp.MultiReceiverGame.voting([0.7, 0.3], [[[1, 0], [0, 1]]] * 3)
    with pytest.raises(InputError, match="menu was passed with a MultiReceiverGame"):
        bp.solve(jury, menu=True)
    with pytest.raises(LimitError, match="profiles of 2 types"):
        bp.solve(
            build_transparent_game([0.5, 0.5], [0, 1], [np.eye(2)] * 2), credibility=0, limit=1
        )
