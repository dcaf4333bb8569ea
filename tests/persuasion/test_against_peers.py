"""Games too large for brute force, compared with lrs and with SciPy's HiGHS solver."""

import shutil
from fractions import Fraction

import numpy as np
import pytest

from benches.compare.peers import persuasion_lp, posterior_peers
from pyalgotalk import persuasion as bp

requires_lrs = pytest.mark.skipif(
    not shutil.which("lrs"), reason="lrs (Debian's lrslib) is not installed"
)


def draw_concurrent_payoffs(rng, shape):
    payoffs = rng.integers(-(10**6), 10**6, shape)
    payoffs[..., -1] -= payoffs.sum(axis=-1)
    return payoffs


def draw_duplicate_payoffs(rng, shape, noise=1):
    payoffs = rng.integers(0, 10**15, shape)
    payoffs[:, -1] = payoffs[:, 0] + rng.integers(0, noise, payoffs[:, 0].shape)
    payoffs[-1] = 3 * payoffs[0, ::-1] + 5
    return payoffs


def draw_payoffs_with_mixed_action(rng, shape):
    payoffs = 2 * rng.integers(0, 10**9, shape)
    payoffs[:, -1] = (payoffs[:, 0] + payoffs[:, 1]) // 2
    return payoffs


PAYOFF_GENERATORS = {
    "generic": lambda rng, shape: rng.integers(0, 10**6, shape),
    "binary": lambda rng, shape: rng.integers(0, 2, shape),
    "small": lambda rng, shape: rng.integers(0, 5, shape),
    "sparse": lambda rng, shape: rng.integers(0, 10**9, shape) * rng.integers(0, 2, shape),
    "uneven": lambda rng, shape: rng.integers(0, 4, shape) * 10 ** rng.integers(0, 17, shape[2]),
    "concurrent": draw_concurrent_payoffs,
    "duplicates": draw_duplicate_payoffs,
    "near duplicates": lambda rng, shape: draw_duplicate_payoffs(rng, shape, noise=3),
    "lower-dimensional regions": draw_payoffs_with_mixed_action,
}


@requires_lrs
@pytest.mark.parametrize("shape", [(4, 4, 6), (2, 3, 11), (30, 3, 3), (2, 40, 3)], ids=str)
@pytest.mark.parametrize("family", PAYOFF_GENERATORS)
def test_posteriors_match_lrs(family, shape):
    receivers = PAYOFF_GENERATORS[family](np.random.default_rng(0), shape)
    candidates = bp.posteriors(bp.Game([Fraction(1, shape[2])] * shape[2], receivers[0], receivers))
    assert len(set(candidates.exact_beliefs)) == len(candidates)
    assert set(candidates.exact_beliefs) == posterior_peers.enumerate_exact_posteriors(receivers)
    np.testing.assert_allclose(
        candidates.beliefs, np.array(candidates.exact_beliefs, float), atol=1e-11
    )


def convert_to_arrays(game):
    return np.array(game.prior, float), np.array(game.sender), np.array(game.receivers)


@pytest.mark.parametrize("bound", [4, 1000])
@pytest.mark.parametrize("shape", [(1, 20, 200), (2, 5, 40), (1, 2, 3000), (1, 4, 700)], ids=str)
def test_direct_method_matches_highs(shape, bound):
    game = bp.games.random(types=shape[0], actions=shape[1], states=shape[2], seed=1, bound=bound)
    solution = bp.solve(game)
    assert solution.method == "direct"
    assert solution.value == pytest.approx(
        persuasion_lp.solve_obedience_lp(*convert_to_arrays(game), "highs-ipm"), rel=1e-7
    )
    assert sum(solution.scheme.exact_payoffs) / shape[0] == solution.exact_value


@pytest.mark.parametrize("bound", [4, 1000])
@pytest.mark.parametrize("shape", [(16, 3, 3), (5, 5, 5)], ids=str)
def test_posterior_method_matches_highs(shape, bound):
    game = bp.games.random(types=shape[0], actions=shape[1], states=shape[2], seed=1, bound=bound)
    for solution in (bp.solve(game), bp.solve_robust(game)):
        assert solution.method == "posteriors"
        expected = persuasion_lp.solve_over_posteriors(
            *convert_to_arrays(game), robust=solution.robust
        )
        assert solution.value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("types", [1, 2])
def test_duplicating_states_preserves_exact_value(types):
    """Each state of a small game is split into many copies, some with probability zero."""
    original = bp.games.random(types=types, actions=2, states=6, seed=5)
    prior = [
        probability * (copy % 3) / 150
        for probability in original.exact_prior
        for copy in range(150)
    ]
    duplicated = bp.Game(
        prior, *(np.repeat(table, 150, -1) for table in (original.sender, original.receivers))
    )
    for solve in (bp.solve, bp.solve_robust):
        assert solve(duplicated).exact_value == solve(original, method="posteriors").exact_value
