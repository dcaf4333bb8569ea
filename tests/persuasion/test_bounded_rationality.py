"""Optimal schemes against approximate and logit receivers."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import persuasion as bp
from pyalgotalk.reference import design as reference
from pyalgotalk.reference.persuasion import dot, enumerate_posteriors
from tests.persuasion.strategies import problems, reduced_examples

PROSECUTOR = bp.games.prosecutor()
JUROR = [[1, 0], [0, 1]]
METHODS = ("posteriors", "direct")
MARGINS = st.sampled_from([Fraction(1), Fraction(1, 3), Fraction(5, 2), Fraction(1, 10**20)])


@reduced_examples
@given(problems(shapes=((1, 3), (2, 2), (3, 2))), MARGINS)
def test_approximate_response_matches_reference(problem, margin):
    prior, sender, receivers, weights = problem
    game, response = bp.Game(prior, sender, receivers), bp.Approximate(margin)
    value = reference.compute_approximate_value(prior, sender, receivers, weights, margin)
    payoffs = {
        belief: [
            reference.compute_approximate_payoff(sender, table, margin, belief)
            for table in receivers
        ]
        for belief in reference.enumerate_approximate_posteriors(sender, receivers, margin)
    }
    for method in METHODS:
        solution = bp.solve(game, weights, response=response, method=method)
        robust = bp.solve_robust(game, response=response, method=method)
        assert solution.exact_value == value
        for result in (solution, robust):
            assert (
                result.exact_sender_payoff == result.exact_value == dot(result.exact_prices, prior)
            )
            for belief, type_payoffs in payoffs.items():
                assert dot(result.exact_prices, belief) >= dot(result.exact_weights, type_payoffs)
        probabilities, beliefs = solution.scheme.exact_weights, solution.scheme.exact_beliefs
        type_payoffs = [
            reference.compute_approximate_payoff(sender, receivers[0], margin, b) for b in beliefs
        ]
        assert solution.scheme.evaluate(0, response=response) == dot(probabilities, type_payoffs)


@given(problems(shapes=((1, 5), (2, 3)), states=(4,)), MARGINS)
def test_value_is_nonincreasing_in_margin(problem, margin):
    game, weights = bp.Game(*problem[:3]), problem[3]
    responses = (None, bp.Approximate(margin), bp.Approximate(margin * 2))
    values = [
        bp.solve(game, weights, response=response, method="direct").exact_value
        for response in responses
    ]
    assert values == sorted(values, reverse=True)
    enumerated = bp.solve(game, weights, response=responses[1], method="posteriors")
    assert enumerated.exact_value == values[1]


@reduced_examples
@given(problems(), st.sampled_from([3, 0, Fraction(1, 2), 40, 10**4, 10**9]), st.booleans())
def test_logit_scheme_attains_value_and_prices_bound_optimum(problem, precision, robust):
    prior, sender, receivers, weights = problem
    game, response = bp.Game(prior, sender, receivers), bp.Logit(precision)
    solution = (
        bp.solve_robust(game, response=response)
        if robust
        else bp.solve(game, weights, response=response)
    )

    def compute_payoffs(belief):
        return [
            reference.compute_logit_payoff(sender, table, precision, belief) for table in receivers
        ]

    type_payoffs = solution.scheme.weights @ np.array(
        list(map(compute_payoffs, solution.scheme.exact_beliefs))
    )
    assert solution.value == pytest.approx(
        min(type_payoffs) if robust else solution.weights @ type_payoffs, abs=1e-12
    )
    assert solution.scheme.weights @ solution.scheme.beliefs == pytest.approx(
        np.array(prior, float)
    )
    assert 0 <= solution.gap <= (1e-6 if len(prior) == 2 else 1e-4 * max(1, np.ptp(sender)))
    assert dot(solution.exact_prices, prior) == solution.exact_value + solution.exact_gap
    for belief in [*reference.build_belief_grid(len(prior), 8), *enumerate_posteriors(receivers)]:
        if all(probability or not mass for probability, mass in zip(prior, belief, strict=True)):
            assert (
                dot(solution.exact_prices, belief)
                >= solution.weights @ compute_payoffs(belief) - 1e-14
            )


@pytest.mark.parametrize(("states", "precision"), [(2, 5), (3, 1), (4, 2), (5, 30)])
def test_logit_value_is_at_least_grid_optimum(states, precision):
    game = bp.games.random(types=2, actions=3, states=states, seed=states, bound=10)
    sender, *receivers = np.vectorize(Fraction)(np.array([game.sender, *game.receivers])).tolist()
    weights = (Fraction(1, 2),) * 2
    lower_bound = reference.compute_logit_lower_bound(
        game.exact_prior, sender, receivers, weights, precision, 16 // states
    )
    solution = bp.solve(game, response=bp.Logit(precision))
    assert lower_bound <= solution.value + 1e-6
    assert 0 <= solution.gap < 1


@pytest.mark.parametrize(("precision", "value"), [("1e-1000", 0.5), (1e308, 0.6), ("1e1000", 0.6)])
def test_logit_gap_is_valid_at_extreme_precision(precision, value):
    solution = bp.solve(PROSECUTOR, response=bp.Logit(precision))
    assert solution.value - 1e-12 <= value <= solution.value + solution.gap + 1e-12


def test_high_precision_logit_value_is_near_classical_value():
    game = bp.games.random(types=1, actions=4, states=20, seed=1, bound=100)
    solution, classical = bp.solve(game, response=bp.Logit(100)), bp.solve(game).value
    assert classical - 0.5 < solution.value <= solution.value + solution.gap < classical + 0.5


def test_logit_value_with_many_states_is_at_least_revealing_value():
    game = bp.games.random(types=1, actions=2, states=60, seed=0, bound=100)
    aligned = bp.solve(bp.Game(game.prior, game.sender, [game.sender]), response=bp.Logit(0.001))
    assert aligned.exact_revealing_value <= aligned.exact_value
    assert aligned.scheme.weights @ aligned.scheme.beliefs == pytest.approx(
        np.array(game.prior, float)
    )


def test_classical_scheme_loses_value_under_bounded_rationality():
    scheme = bp.solve(PROSECUTOR).scheme
    assert scheme.evaluate("judge", response=bp.Logit(100)) == pytest.approx(0.3)
    assert scheme.evaluate(JUROR[::-1], response=bp.Approximate("1e-30")) == 0
    approximate = bp.solve(PROSECUTOR, response=bp.Approximate("1/7"))
    assert approximate.exact_value == Fraction(3, 5) / (1 + Fraction(1, 7))
    assert pickle.loads(pickle.dumps(approximate)) == approximate
