"""Published results, and results of independent implementations."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from tests.cheap_talk.support import assert_means_agree

LEARNING_CASES = json.loads((Path(__file__).parents[1] / "cases" / "learning.json").read_text())


def test_baseline_converges_to_published_pools():
    result = ct.simulate(**ct.presets.calvano_possnig_tolvanen(), runs=960, seed=0)
    pools, _, share, _ = result.partitions.row(0)
    assert pools == [2, 2, 1, 1, 1, 1, 1, 1, 1, 2, 2]
    assert share > 0.975
    assert result.runs["information"].max() == pytest.approx(0.629978, abs=1e-6)
    assert result.runs["greedy_information"].max() == pytest.approx(0.863489, abs=1e-6)
    assert result.runs["converged"].all()
    assert result.runs["is_equilibrium"].all()
    assert result.runs["periods_played"].max() < 1_000_000


@pytest.mark.parametrize(("bias", "top_pool", "separating"), [(0.1, 7, 0.59), (0.2, 10, 0.93)])
def test_biased_runs_cycle_below_top_pool(bias, top_pool, separating):
    arguments = ct.presets.calvano_possnig_tolvanen(bias) | {"periods": 1_000_000}
    runs = ct.simulate(**arguments, runs=64, snapshots=100, seed=0).runs
    assert runs["top_pool"].median() == top_pool
    assert runs["separating_share"].mean() == pytest.approx(separating, abs=0.04)
    assert runs["upper_pool_share"].mean() > 0.5
    assert not runs["converged"].any()


@pytest.mark.parametrize("case", LEARNING_CASES, ids=lambda case: str(case["states"]))
def test_means_match_independent_implementation(case):
    game = ct.Game(case["states"], case["bias"], case["lying_cost"])
    sender = ct.QLearner(case["alpha"], ct.EpsilonGreedy(case["epsilon"]), case["init"])
    runs = ct.simulate(game, sender, runs=case["runs"], periods=case["periods"], seed=0).runs
    for name, mean in case["mean"].items():
        assert_means_agree(runs[name], mean, case["sd"][name], case["runs"], 5e-7)


@pytest.mark.parametrize(
    ("bias", "information", "payoff"),
    [
        (0, (1, 0), (0, 0)),
        (0.05, (0.675, 0.066), (-0.0124, 0.0037)),
        (0.15, (0.355, 0), (-0.0367, 0.0003)),
        (0.45, (0, 0), (-0.1167, 0)),
    ],
)
def test_two_learners_match_condorelli_furlan(bias, information, payoff):
    runs = ct.simulate(**ct.presets.condorelli_furlan(bias), runs=32, seed=0).runs
    assert_means_agree(runs["information"], *information, 100, 5e-4)
    assert_means_agree(runs["receiver_payoff"], *payoff, 100, 5e-5)
    assert runs["converged"].all()
    assert runs["periods_played"].mean() == pytest.approx(880_000, rel=0.05)


def test_decay_preserves_pools_only_after_convergence():
    def find_modal_pools(decay_from):
        sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.15, 1e-5, decay_from))
        return ct.simulate(ct.Game(), sender, runs=32, seed=0).partitions["pools"][0].to_list()

    assert find_modal_pools("convergence") == [2, 2, 1, 1, 1, 1, 1, 1, 1, 2, 2]
    assert find_modal_pools(0) == [1] * 15


def test_pool_centred_on_mean_induces_exact_mean():
    babbling_sender = ct.QLearner(exploration=ct.EpsilonGreedy(ties="first"), init="zero")
    for states in range(2, 120):
        result = ct.simulate(ct.Game(states), babbling_sender, periods=0)
        assert (result.actions == 0.5).all()


@pytest.mark.parametrize("decay", [0, 1e-5])
@pytest.mark.parametrize("epsilon", [Fraction(1, 4), Fraction(7, 100), Fraction(1, 3)])
def test_equal_exact_actions_give_equal_floats(epsilon, decay):
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(epsilon, decay, "convergence"), init="random")
    result = ct.simulate(ct.Game(11), sender, runs=2000, periods=0, seed=0)
    floats_by_exact_action, pool_keys = {}, set()
    for policy, actions in zip(result.policies, result.actions, strict=True):
        for message, action in enumerate(actions):
            pool = np.flatnonzero(policy == message).tolist()
            total = (1 - epsilon) * Fraction(sum(pool), 10) + epsilon / 2
            exact_action = total / ((1 - epsilon) * len(pool) + epsilon)
            assert floats_by_exact_action.setdefault(exact_action, action) == action
            pool_keys.add((len(pool), sum(pool)))
    assert len(pool_keys) > len(floats_by_exact_action)


def test_full_revelation_has_zero_loss():
    for states in (15, 50, 99):
        measures = ct.measure(ct.Game(states), range(states))
        assert (measures.information, measures.receiver_payoff) == (1, 0)


def test_lying_cost_restores_truth_without_bias_and_inflates_messages_with_bias():
    def simulate_game(bias, lying_cost):
        return ct.simulate(
            ct.Game(15, bias, lying_cost), ct.QLearner(), runs=8, periods=400_000, seed=0
        )

    assert (simulate_game(0, 2).policies == np.arange(15)).all()
    inflated = simulate_game(0.2, 0.5)
    assert (inflated.runs["inflation"] > 0.05).all()
    np.testing.assert_allclose(inflated.inflation.mean(axis=1), inflated.runs["inflation"])


def test_two_learners_reach_signalling_system_in_lewis_game():
    result = ct.simulate(
        ct.Game.lewis(3), ct.QLearner(init="random"), ct.QReceiver(), runs=8, periods=50_000, seed=0
    )
    assert (result.runs["greedy_receiver_payoff"] == 1).all()


def test_cheap_talk_payoff_is_below_commitment_value():
    game = bp.games.prosecutor()
    result = ct.simulate(
        ct.Game.from_persuasion(game), ct.QLearner(), runs=8, periods=50_000, seed=0
    )
    assert result.runs["sender_payoff"].max() < bp.solve(game).value


def test_only_exact_receiver_tie_favours_sender():
    def measure_sender_payoff(safe_action_payoff):
        game = ct.Game.from_tables(
            [[0, 0], [0, 0], [1, 1]], [[0, 1], [1, 0], [safe_action_payoff, safe_action_payoff]]
        )
        return ct.measure(game, [0, 0], noise=0.15).sender_payoff

    assert measure_sender_payoff(0.5) == pytest.approx(1)
    assert measure_sender_payoff("0.499999999999999999999") == 0
