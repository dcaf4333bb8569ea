"""Results that must not depend on representation: floors, payoff shifts and unused policies."""

from dataclasses import replace

import numpy as np
import pytest

from pyalgotalk import cheap_talk as ct


class FixedPolicy:
    def __init__(self, table):
        self.table = table

    def policy(self):
        return self.table

    def learn(self, state, message, action, payoff):
        pass


@pytest.mark.parametrize("run_count", [1, 16])
def test_forgetting_without_reward_preserves_urn_ratios(run_count):
    game = ct.Game.from_tables(np.zeros((2, 2)), np.eye(2))
    urn = ct.Urn([[9, 1], [9, 1]], forgetting=0.1)
    q = ct.simulate(game, urn, runs=run_count, periods=20_000, seed=0, threads=1).q
    np.testing.assert_allclose(q[..., 0] / q[..., 1], 9, rtol=1e-9)


def test_unrewarded_state_keeps_its_message_in_lewis_game():
    game, urn = ct.Game.from_tables(np.eye(3), np.eye(3), messages=2), ct.Urn(forgetting=0.01)
    runs = ct.simulate(game, urn, urn, runs=32, periods=200_000, seed=0).runs
    # A floor that equalizes the unrewarded state's urn gives 0.42.
    assert runs["information"].mean() == pytest.approx(0.56, abs=0.03)


@pytest.mark.parametrize("exploration", [ct.EpsilonGreedy(), ct.Softmax()])
@pytest.mark.parametrize("init", [None, "revealing", "babbling", "optimistic", "paper"])
def test_payoff_shift_moves_discounted_values_by_its_present_value(exploration, init):
    game, sender = ct.Game(7, 0.1), ct.QLearner(0.1, exploration, init, discount=0.9)
    base, shifted = (
        ct.simulate(
            replace(game, best_payoff=shift), sender, ct.NaiveReceiver(), periods=2000, seed=0
        )
        for shift in (0, 110)
    )
    np.testing.assert_allclose(shifted.q, base.q + 110 / (1 - 0.9), atol=1e-8)


def test_uniform_floor_of_python_player_is_noise():
    game = ct.Game(15)
    built_in = ct.simulate(game, ct.QLearner(), seed=0)
    table = 0.15 / 15 + 0.85 * np.eye(15)[built_in.policies[0]]
    custom = ct.simulate(game, FixedPolicy(table), periods=1, seed=0)
    columns = ["noise", "is_equilibrium", "sender_gain", "information", "receiver_payoff"]
    assert custom.runs.select(columns).row(0) == built_in.runs.select(columns).row(0)
    assert ct.with_benchmarks(custom.runs, game)["information_ratio"][0] == pytest.approx(1)


def test_truthful_python_player_with_noise_is_no_equilibrium():
    table = 0.15 / 15 + 0.85 * np.eye(15)
    row = ct.simulate(ct.Game(15), FixedPolicy(table), periods=1).runs.row(0, named=True)
    assert row["sender_gain"] > 1e-5
    assert not row["is_equilibrium"]


@pytest.mark.parametrize("sender", [ct.Urn(), ct.Exp3(), ct.QLearner(exploration=ct.Softmax(0.1))])
def test_mixing_sender_is_described_by_its_actual_policy(sender):
    result = ct.simulate(ct.Game(3), sender, runs=8, periods=5000, seed=0)
    assert "without exploration" not in repr(result)
    assert "induced pools" in repr(result)
    assert (result.runs["sender_gain"] > 1e-9).all()
    assert not result.runs["is_equilibrium"].any()


@pytest.mark.parametrize("game", [ct.Game(4), ct.Game.lewis(4)])
def test_synonyms_form_one_induced_pool(game):
    table = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0.51, 0.49], [0, 0, 0.49, 0.51]]
    receiver = FixedPolicy(np.array([0, 1, 3, 3]) / (1 if game.sender else 3))
    row = ct.simulate(game, FixedPolicy(table), receiver, periods=1).runs.row(0, named=True)
    assert row["pools"] == [1, 1, 1, 1]
    assert (row["induced_pools"], row["induced_top_pool"]) == ([1, 1, 2], 2)


def test_passing_equal_sender_to_resume_restarts_decay():
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.5, 0.01))
    result = ct.simulate(ct.Game(5), sender, periods=1000, seed=0)
    assert result.resume(100, sender=sender).runs["noise"][0] == pytest.approx(0.5 * np.exp(-1))
    assert result.resume(100).runs["noise"][0] == pytest.approx(0.5 * np.exp(-11))
