from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct

FINE_GRID = (np.arange(20_000) + 0.5) / 20_000


@pytest.mark.parametrize(
    ("bias", "pools", "loss"),
    [(0.01, 7, 0.0033), (0.04, 4, 0.0132), (0.08, 3, 0.0263), (0.12, 2, 0.0352)],
)
def test_crawford_sobel_matches_known_values(bias, pools, loss):
    solution = ct.crawford_sobel(bias)
    assert (solution.pool_count, round(-solution.receiver_payoff, 4)) == (pools, loss)
    with pytest.raises(InputError, match=f"at most {pools}"):
        ct.crawford_sobel(bias, pools + 1)


@pytest.mark.parametrize("bias", [0.003, -0.03, 0.2, 0.7])
def test_crawford_sobel_cutoffs_are_indifferent_and_give_the_payoffs(bias):
    for count in range(1, ct.crawford_sobel(bias).pool_count + 1):
        solution = ct.crawford_sobel(bias, count)
        assert (solution.cutoffs[0], solution.cutoffs[-1]) == (0, 1)
        midpoints = [(low + high) / 2 - bias for low, high in pairwise(solution.actions)]
        assert midpoints == pytest.approx(list(solution.cutoffs[1:-1]))
        offsets = (
            np.array(solution.actions)[np.searchsorted(solution.cutoffs, FINE_GRID) - 1] - FINE_GRID
        )
        assert solution.receiver_payoff == pytest.approx(-np.mean(offsets**2), abs=1e-5)
        assert solution.sender_payoff == pytest.approx(-np.mean((offsets - bias) ** 2), abs=1e-5)


@pytest.mark.parametrize("pools", [2, 3, 10, 10**20])
def test_empty_pool_is_not_counted(pools):
    edge = F(1, 2 * pools * (pools - 1))
    assert ct.crawford_sobel(edge).pool_count == pools - 1
    assert ct.crawford_sobel(edge - F(1, 10**99)).pool_count == pools


def test_without_bias_the_best_is_full_revelation():
    solution = ct.crawford_sobel(0)
    assert (solution.pool_count, solution.cutoffs, solution.actions, solution.welfare) == (
        None,
        None,
        None,
        0,
    )
    assert ct.crawford_sobel(0, 4).cutoffs == (0, 0.25, 0.5, 0.75, 1)
    with pytest.raises(LimitError, match="pool_count"):
        _ = ct.crawford_sobel(1e-300).cutoffs


@pytest.mark.parametrize("bias", [0.05, 0.2, -0.3, 0.5, 0.8])
def test_optimal_delegation_matches_numerical_optimum(bias):
    def offsets(ends):
        return np.clip(FINE_GRID + bias, min(ends), max(ends)) - FINE_GRID

    solution = ct.optimal_delegation(bias)
    optimal_offsets = offsets([solution.lowest, solution.highest])
    assert solution.receiver_payoff == pytest.approx(-np.mean(optimal_offsets**2), abs=1e-8)
    assert solution.sender_payoff == pytest.approx(
        -np.mean((optimal_offsets - bias) ** 2), abs=1e-8
    )
    searched = minimize(lambda ends: np.mean(offsets(ends) ** 2), [0.3, 0.6], method="Nelder-Mead")
    assert solution.receiver_payoff == pytest.approx(-searched.fun, abs=1e-6)
    assert solution.receiver_payoff >= ct.crawford_sobel(bias).receiver_payoff
    pooled = FINE_GRID + bias > solution.highest if bias > 0 else FINE_GRID + bias < solution.lowest
    share = 1 - solution.cutoff if bias > 0 else solution.cutoff
    assert np.mean(pooled) == pytest.approx(share, abs=1e-3)


def test_the_corrected_lemma_gives_the_known_top_pools():
    solution = [ct.top_pool_cutoff(15, bias, 0.15) for bias in (0.05, 0.1, 0.2)]
    assert [one.top_pool for one in solution] == [4, 6, 10]
    assert [one.conditions_hold for one in solution] == [False, True, True]


@given(st.integers(2, 40), st.integers(1, 40), st.integers(0, 19))
def test_cutoff_is_last_state_without_deviation_to_top_pool(states, bias, noise):
    bias, noise = F(bias, 100), F(noise, 20)

    def action(members):
        weight = len(members) * (1 - noise)
        return ((1 - noise) * F(sum(members), states - 1) + noise / 2) / (weight + noise)

    def is_separating(k):
        midpoint = (action([k - 1]) + action(range(k, states))) / 2
        return midpoint >= F(k - 1, states - 1) + bias

    expected = next((k - 1 for k in range(1, states) if not is_separating(k)), states - 1)
    assert ct.top_pool_cutoff(states, bias, noise).separating == expected


@pytest.mark.parametrize(("bias", "noise"), [(0.1, 0.15), (0.2, 0.3), (0.1, 0), (0.4, 0.1)])
def test_the_cutoff_tends_to_its_limit(bias, noise):
    solution = ct.top_pool_cutoff(10**9, bias, noise)
    assert solution.separating / 10**9 == pytest.approx(solution.limit, abs=1e-8)
