"""Vector width and batch size change no byte of a result, at any table size."""

import numpy as np
import pytest

import pyalgotalk
from pyalgotalk import cheap_talk as ct
from tests.cheap_talk.support import RECEIVERS, SENDERS, assert_results_equal


@pytest.mark.parametrize("state_count", [2, 8, 9, 16, 17, 70, 1000])
def test_vector_paths_give_identical_bytes(state_count, monkeypatch):
    def simulate_on(vector_path):
        monkeypatch.setenv("PYALGOTALK_SIMD", vector_path)
        game, sender = ct.Game(state_count, 0.1), ct.QLearner(init="random")
        return ct.simulate(game, sender, runs=5, periods=60_000, seed=1, threads=1)

    expected, *other_results = map(simulate_on, pyalgotalk.vector_paths())
    for result in other_results:
        assert_results_equal(result, expected)
    greedy_values = np.take_along_axis(expected.q, expected.policies[..., None], axis=2)[..., 0]
    assert (greedy_values == expected.q.max(axis=2)).all()


@pytest.mark.parametrize("state_count", [2, 5, 9, 17])
@pytest.mark.parametrize("sender", ["softmax", "slowly-annealed", "exp3", "urn"])
@pytest.mark.parametrize("receiver", ["bayesian", "softmax-q", "urn"])
def test_batched_run_matches_single_run(state_count, sender, receiver):
    arguments = ct.Game(state_count, 0.1), SENDERS[sender], RECEIVERS[receiver]
    batch = ct.simulate(*arguments, runs=11, periods=1000, seed=0, threads=1)
    single_run = ct.simulate(*arguments, first_run=9, periods=1000, seed=0)
    assert batch.q[9].tobytes() == single_run.q.tobytes()


@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
@pytest.mark.parametrize(("action_count", "decay"), [(3, 1e-5), (11, 1e-3), (11, 0.2), (300, 1e-5)])
def test_batched_annealed_softmax_matches_single_run(scale, action_count, decay):
    exploration = ct.Softmax(0.1 * scale, decay)
    arguments = (
        ct.Game(6, 0.1, loss_scale=scale),
        ct.QLearner(exploration=exploration),
        ct.QReceiver(exploration=exploration, actions=action_count),
    )
    batch = ct.simulate(*arguments, runs=12, periods=20_000, seed=0, threads=1)
    for run in range(12):
        single_run = ct.simulate(*arguments, first_run=run, periods=20_000, seed=0)
        assert batch.q[run].tobytes() == single_run.q.tobytes()
