"""Determinism across threads and SIMD paths, limits, interruption and extreme payoffs."""

import _thread
import threading
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyalgotalk
from pyalgotalk import LimitError
from pyalgotalk import persuasion as bp

INTRACTABLE_GAME = bp.games.random(types=12, actions=12, states=14, seed=0)


@pytest.mark.parametrize("bound", [3, 10**6])
def test_output_is_independent_of_thread_count_and_vector_path(bound, monkeypatch):
    game = bp.games.random(types=4, actions=5, states=10, seed=0, bound=bound)
    small = bp.games.random(types=3, actions=3, states=3, seed=0, bound=bound)
    outputs = set()
    for threads, path in enumerate(pyalgotalk.vector_paths() * 2, start=1):
        monkeypatch.setenv("PYALGOTALK_SIMD", path)
        candidates = bp.posteriors(game, threads=threads)
        arrays = (
            candidates.beliefs,
            candidates.actions,
            candidates.payoffs,
            bp.schemes(small, threads=threads).weights,
        )
        outputs.add((*(array.tobytes() for array in arrays), bp.solve(game, threads=threads)))
    assert len(candidates) > 3000
    assert len(outputs) == 1


@pytest.mark.parametrize("function", [bp.posteriors, bp.schemes])
def test_limit_is_inclusive(function):
    game = bp.games.random(types=3, actions=4, states=3, seed=0)
    count = len(function(game))
    assert len(function(game, limit=count)) == count
    with pytest.raises(LimitError, match=f"more than {count - 1} .*raise `limit`"):
        function(game, limit=count - 1)


def test_intractable_game_raises_limit_error():
    with pytest.raises(LimitError, match="more than 5000 posteriors"):
        bp.solve(INTRACTABLE_GAME, limit=5000)
    with pytest.raises(LimitError, match=r"far more than \d+ posteriors"):
        bp.posteriors(INTRACTABLE_GAME)
    with pytest.raises(LimitError, match="direct method"):
        bp.solve(INTRACTABLE_GAME, method="direct")
    with pytest.raises(LimitError, match="use `solve`"):
        bp.schemes(INTRACTABLE_GAME)
    with pytest.raises(LimitError, match="use `solve`"):
        bp.schemes(bp.games.random(types=4, actions=6, states=6, seed=0))


def test_schemes_supports_many_states_with_few_posteriors():
    receiver = np.zeros((2, 60), int)
    receiver[1, :2] = 1, -2
    assert len(bp.schemes(bp.Game([1 / 60] * 60, receiver, [receiver]))) == 2


def test_oversized_common_denominator_raises_limit_error():
    payoffs = [[Fraction(1, 10**18 + state) for state in range(20_000)]]
    with pytest.raises(LimitError, match="would take over 256 MiB"):
        bp.Game([1 / 20_000] * 20_000, payoffs, [payoffs])


def test_zero_weight_types_do_not_count_towards_limit():
    single_type = bp.Game(
        INTRACTABLE_GAME.prior, INTRACTABLE_GAME.sender, INTRACTABLE_GAME.receivers[3:4]
    )
    assert (
        bp.solve(INTRACTABLE_GAME, {"3": 1}, limit=100).exact_value
        == bp.solve(single_type).exact_value
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda: bp.posteriors(INTRACTABLE_GAME, limit=10**9, threads=1),
        lambda: bp.schemes(bp.games.random(types=4, actions=6, states=6, seed=0), limit=10**15),
        lambda: bp.solve(bp.games.random(types=1, actions=120, states=200, seed=0)),
    ],
)
def test_keyboard_interrupt_cancels_long_call(call):
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()


@given(st.lists(st.floats(-1e250, 1e250), min_size=27, max_size=27), st.floats(0, 0.5))
def test_finite_payoffs_give_finite_results(payoffs, probability):
    sender, *receivers = np.reshape(payoffs, (3, 3, 3))
    game = bp.Game([probability, 0.5 - probability, 0.5], sender, receivers)
    candidates, solution = bp.posteriors(game), bp.solve(game, method="posteriors")
    assert bp.solve(game, method="direct").exact_value == solution.exact_value
    assert solution.exact_value >= max(solution.exact_silent_value, solution.exact_revealing_value)
    for array in (
        candidates.beliefs,
        candidates.payoffs,
        solution.prices,
        bp.schemes(game).payoffs,
    ):
        assert np.isfinite(array).all()
