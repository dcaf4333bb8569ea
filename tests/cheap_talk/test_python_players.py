"""Senders and receivers written in Python."""

import numpy as np
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from tests.cheap_talk.support import RothErev, assert_results_equal


class LiteralReceiver:
    def policy(self):
        return [0, 0.5, 1]

    def learn(self, state, message, action, payoff):
        assert payoff == -((action - state / 2) ** 2)


class FixedSender:
    def __init__(self):
        self.messages = [0, 1, 2]

    def policy(self):
        return np.eye(3)[self.messages]

    def learn(self, *transition):
        pass


def test_python_receiver_matches_equivalent_builtin_receiver():
    expected, actual = (
        ct.simulate(ct.Game(3, 0.3), ct.QLearner(), receiver, runs=3, periods=500, seed=0)
        for receiver in (ct.NaiveReceiver(), LiteralReceiver())
    )
    assert_results_equal(actual, expected)
    assert actual.trace(1).equals(expected.trace(1))


def test_simulation_does_not_modify_player():
    sender = RothErev(2, 2, is_sender=True)
    result = ct.simulate(ct.Game.lewis(2), sender, ct.NaiveReceiver(), periods=3000, seed=0)
    assert result.policies.tolist() == [[0, 1]]
    assert (sender.weights == 1).all()


def test_trace_ignores_later_modification_of_player():
    sender = FixedSender()
    result = ct.simulate(ct.Game(3), sender, periods=50, seed=0)
    expected = result.trace(0)
    sender.messages = [2, 2, 2]
    assert result.trace(0).equals(expected)


@pytest.mark.parametrize(
    "policy",
    [
        [0, 1],
        [[0.5, 0.6]] * 3,
        [0, float("nan"), 1],
        "high",
        None,
        [[1], [0, 1]],
        np.ones((3, 1, 2)),
    ],
)
@pytest.mark.parametrize("side", ["sender", "receiver"])
def test_invalid_policy_is_rejected(policy, side):
    player = LiteralReceiver()
    player.policy = lambda: policy
    with pytest.raises(InputError, match=r"policy|action"):
        ct.simulate(ct.Game(3), **({"sender": ct.QLearner()} | {side: player}), periods=5)


def test_exception_in_player_propagates():
    receiver = LiteralReceiver()
    receiver.learn = lambda *transition: 1 / 0
    with pytest.raises(ZeroDivisionError):
        ct.simulate(ct.Game(3), ct.QLearner(), receiver, runs=4, periods=5)
