"""The posterior-mean problem: closed forms, the reference, and the certificate of each result."""

import pickle
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import InputError, plot
from pyalgotalk import persuasion as bp
from pyalgotalk.reference import protocols as reference
from tests.persuasion.strategies import distributions, fixed_length_lists, reduced_examples

MIDPOINTS = (np.arange(1000) + 0.5) / 1000


def assert_certified(solution, max_gap=1e-7):
    """The means are a contraction of the prior, and the prices are a tight convex bound."""
    cutoffs = np.r_[solution.states[:: 1 + len(solution.states) // 200], -1][:, None]
    prior_excess = np.maximum(solution.states - cutoffs, 0) @ solution.prior
    excess = np.maximum(solution.means - cutoffs, 0) @ solution.probabilities
    assert (excess <= prior_excess + 1e-8).all()
    assert excess[-1] == pytest.approx(prior_excess[-1], abs=1e-8)
    assert solution.probabilities.sum() == pytest.approx(1)
    assert solution.intervals["probability"].sum() == pytest.approx(1)
    grid, prices = solution.grid, solution.prices
    assert (prices >= solution.values - 1e-12).all()
    even_prices = np.interp(np.linspace(grid[0], grid[-1], 300), grid, prices)
    assert np.diff(even_prices, 2).min() > -1e-10
    bound = np.interp(solution.states, grid, prices) @ solution.prior
    assert solution.value + solution.gap == pytest.approx(bound, abs=1e-8)
    assert solution.gap < max_gap


@pytest.mark.parametrize("threshold", [0.5, 0.6, 0.75, 0.95])
def test_threshold_with_uniform_state(threshold):
    solution = bp.solve_posterior_mean(MIDPOINTS, lambda mean: mean >= threshold)
    assert solution.value == pytest.approx(2 * (1 - threshold), abs=1e-8)
    top = solution.intervals.row(-1, named=True)
    assert (top["kind"], top["low"]) == ("pooled", pytest.approx(2 * threshold - 1, abs=1e-3))
    assert_certified(solution)


@pytest.mark.parametrize(("alignment", "kind"), [(0.7, "revealed"), (0.3, "pooled")])
def test_lobbyist_reveals_all_or_nothing(alignment, kind):
    def compute_payoff(mean):
        ideals = alignment * MIDPOINTS + (1 - alignment) * 1.2
        ideal = alignment * mean + (1 - alignment) * 1.2
        return 2 * mean * ideal - mean**2 - (ideals**2).mean()

    solution = bp.solve_posterior_mean(MIDPOINTS, compute_payoff)
    assert solution.intervals["kind", "low", "high"].rows() == [(kind, 0.0005, 0.9995)]
    expected = -0.0516 if kind == "revealed" else -(0.09 / 12 + 0.49**2)
    assert solution.value == pytest.approx(expected, abs=1e-7)
    assert_certified(solution)


@pytest.mark.parametrize("sigma", [100, 0.15])
def test_s_shaped_payoff_gives_upper_censorship(sigma):
    states = np.linspace(0, 1, 10_000)
    weights = np.exp(-(((states - 0.5) / sigma) ** 2) / 2)
    solution = bp.solve_posterior_mean(
        states, lambda mean: 1 / (1 + np.exp(12 * (0.6 - mean))), weights / weights.sum()
    )
    assert solution.intervals["kind"].to_list() == ["revealed", "pooled"]
    assert_certified(solution)


def test_two_peaks_give_bipooling():
    points = [[0, 0], [0.4, 1], [0.5, 0], [0.6, 1], [1, 0]]
    solution = bp.solve_posterior_mean(MIDPOINTS, points)
    assert solution.intervals["kind", "low_mean", "high_mean"].rows() == [("bipooled", 0.4, 0.6)]
    assert solution.value == pytest.approx(1)
    assert "bipooled at 0.4 and 0.6" in repr(pickle.loads(pickle.dumps(solution)))
    payoff, price, means = plot.posterior_mean(solution, ax=plot.figure()).lines
    assert (price.get_ydata() >= payoff.get_ydata()).all()
    assert means.get_xdata().tolist() == [0.4, 0.6]


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
def test_jump_between_states_is_found_in_any_units(scale):
    threshold = 2**-0.5
    solution = bp.solve_posterior_mean(
        [0, scale], lambda mean: (mean > threshold * scale) / scale, [0.7, 0.3]
    )
    assert solution.value * scale == pytest.approx(0.3 / threshold, abs=1e-9)
    assert solution.intervals["kind"].to_list() == ["revealed", "pooled"]


def test_strict_threshold_at_a_state_gives_supremum():
    solution = bp.solve_posterior_mean([0, 0.5, 1], lambda mean: (mean > 0.5) + mean**2)
    assert solution.value > 2 / 3 + 5 / 12 - 1e-9
    assert_certified(solution)


@pytest.mark.parametrize(
    ("value", "kinds"), [(np.square, ["revealed"]), (lambda mean: mean >= 1, ["pooled", "pooled"])]
)
def test_negligible_tails_add_no_intervals(value, kinds):
    states = np.linspace(-8, 8, 2000)
    weights = np.exp(-(states**2) / 2)
    solution = bp.solve_posterior_mean(states, value, weights / weights.sum())
    assert solution.intervals["kind"].to_list() == kinds


@reduced_examples
@given(distributions(3), fixed_length_lists(st.integers(0, 4), 5), st.booleans())
def test_piecewise_linear_payoff_equals_reference(prior, payoffs, is_function):
    states, knots = (F(0), F(1, 3), F(1)), tuple(F(index, 4) for index in range(5))
    points = np.array([knots, payoffs], float)
    value = (lambda mean: np.interp(mean, *points)) if is_function else points.T
    solution = bp.solve_posterior_mean(states, value, prior)
    # A mean can be split between the adjacent knots or states, where the payoff is linear.
    values = [*payoffs, payoffs[1] + F(payoffs[2] - payoffs[1], 3)]
    expected = reference.solve_posterior_mean(prior, states, (*knots, states[1]), values)
    assert solution.value == pytest.approx(float(expected), abs=1e-7)
    assert_certified(solution)


@pytest.mark.parametrize("seed", range(6))
def test_random_payoffs_are_certified(seed):
    rng = np.random.default_rng(seed)
    states = np.sort(rng.random([7, 60, 900][seed % 3]))
    phases, jumps = rng.random(3) * 6, rng.random(3) * (seed // 3)

    def compute_payoff(mean):
        waves = np.sin(mean[:, None] * [5, 17, 40] + phases) / [1, 3, 9]
        return (waves + (mean[:, None] >= jumps) * [1, -0.5, 0.3]).sum(1)

    prior = rng.dirichlet(np.ones(len(states)))
    solution = bp.solve_posterior_mean(states, compute_payoff, prior)
    assert_certified(solution)
    assert solution.value == pytest.approx(compute_payoff(solution.means) @ solution.probabilities)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 2, 1], np.sin), r"states\[2\] is 1.0, after 2.0"),
        (([], np.sin), "states is empty"),
        ((3, np.sin, [0.5, 0.5]), "prior has 2 entries"),
        ((2, np.sin, [0.5, 0.6]), "prior sums to 1.1"),
        ((3, lambda mean: mean[1:]), "value returned"),
        ((3, lambda mean: np.where(mean > 0.9, np.nan, 0)), "value is nan at the mean 0.9"),
        ((3, lambda mean: 1 if mean > 0.5 else 0), "value raised .* np.vectorize"),
        ((3, [[0, 0], [0.5, 1]]), "value has means from 0.0 to 0.5"),
        ((3, [[0, 0], [1, 1], [0.5, 0]]), r"value\[2\]\[0\] is 0.5, after 1.0"),
        ((3, [[0, 0, 1]]), r"points \[mean, payoff\]"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        bp.solve_posterior_mean(*arguments)
