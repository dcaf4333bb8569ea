"""A seed determines the bytes of a result, across versions."""

import hashlib
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct

GAME = ct.Game(9, 0.1)
# The first five digests are also those of version 0.1.0.
GOLDEN_CASES = {
    "epsilon-greedy": (ct.QLearner(init="random"), None, "25cbdcf55c02"),
    "lagged receiver": (
        ct.QLearner(init="random", discount=0.5),
        ct.BayesianReceiver(7),
        "eeb829a004d4",
    ),
    "empirical receiver": (ct.QLearner(init="random"), ct.EmpiricalReceiver(), "c6dc2bf51050"),
    "Q receiver": (ct.QLearner(init="random"), ct.QReceiver(init="random"), "ec99d5619880"),
    "decay": (ct.QLearner(exploration=ct.EpsilonGreedy(0.3, 1e-3)), None, "0e1dedc00e00"),
    "random ties": (ct.QLearner(init="zero"), ct.NaiveReceiver(), "edc6b1603685"),
    "softmax": (ct.QLearner(exploration=ct.Softmax()), None, "4f2db564bdef"),
    "annealed softmax": (
        ct.Exp3(),
        ct.QReceiver(exploration=ct.Softmax(0.1, 1e-3)),
        "16521f3058c8",
    ),
    "Exp3": (ct.Exp3(), None, "59ad42fbbc04"),
    "urns": (ct.Urn(), ct.Urn(forgetting=0.01, experimentation=0.1), "0e28de65cb48"),
}


@pytest.mark.parametrize("name", GOLDEN_CASES)
def test_seed_gives_golden_digest(name):
    sender, receiver, expected_digest = GOLDEN_CASES[name]
    result = ct.simulate(GAME, sender, receiver, runs=9, periods=5000, seed=1)
    assert hashlib.sha256(result.q.astype("<f8").tobytes()).hexdigest()[:12] == expected_digest


# Maps a name to a result that version 0.1.0 pickled, and the trace of its run 1 under that version.
STORED_TRACES = pickle.loads(
    lzma.decompress(Path(__file__).with_name("traces-0.1.0.pickle.xz").read_bytes())
)


@pytest.mark.parametrize("name", STORED_TRACES)
def test_stored_result_replays_stored_trace(name):
    pickled, expected_trace = STORED_TRACES[name]
    result = pickle.loads(pickled)
    assert getattr(getattr(result.experiment.sender, "exploration", 0), "ties", "first") == "first"
    trace = result.trace(1)
    for column, values in expected_trace.items():
        np.testing.assert_allclose(trace[column], values, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(result.resume(0).q[1], result.q[1], rtol=1e-9, atol=1e-12)


def test_trace_is_rejected_if_replay_diverges():
    result = pickle.loads(STORED_TRACES["exp3 with tied actions"][0])
    with pytest.raises(InputError, match=r"trace it with version 0\.1\.0"):
        result.trace(0)
