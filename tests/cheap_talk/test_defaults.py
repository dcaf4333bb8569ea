"""Results that must be correct under default settings."""

import numpy as np
import pytest

from pyalgotalk import cheap_talk as ct


def simulate_from_constant_table(epsilon, **options):
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(epsilon, **options), init="constant")
    return ct.simulate(ct.Game(15), sender, runs=64, periods=1_000_000, seed=0).runs


@pytest.mark.parametrize(("epsilon", "information"), [(0.01, 0.87), (0.15, 0.82)])
def test_constant_initializer_does_not_cause_babbling(epsilon, information):
    runs = simulate_from_constant_table(epsilon)
    assert runs["pool_count"].min() > 1
    assert runs["greedy_information"].mean() == pytest.approx(information, abs=0.03)


def test_first_tie_rule_causes_babbling_at_low_epsilon():
    assert (simulate_from_constant_table(0.01, ties="first")["pool_count"] == 1).mean() > 0.5


def test_initial_ties_are_broken_uniformly():
    agents = ct.QLearner(init="zero"), ct.QReceiver(exploration=ct.EpsilonGreedy(0), init="zero")
    result = ct.simulate(ct.Game.lewis(4), *agents, runs=2000, periods=0, seed=0)
    for choices in (result.policies, result.actions.astype(int)):
        np.testing.assert_allclose(np.bincount(choices.ravel()) / choices.size, 0.25, atol=0.02)
    assert (result.policies == result.actions).mean() == pytest.approx(0.25, abs=0.02)


def test_run_without_ties_is_independent_of_tie_rule():
    def simulate_q_bytes(ties):
        sender = ct.QLearner(exploration=ct.EpsilonGreedy(ties=ties), init="random")
        return ct.simulate(ct.Game(9, 0.1), sender, runs=8, periods=2000, seed=0).q.tobytes()

    assert simulate_q_bytes("random") == simulate_q_bytes("first")


def test_greedy_payoffs_use_simulated_receiver():
    result = ct.simulate(ct.Game(15, 0.2), ct.QLearner(), ct.NaiveReceiver(), periods=10**6, seed=0)
    payoffs = result.runs.select("greedy_sender_payoff", "greedy_receiver_payoff").row(0)
    assert payoffs == pytest.approx((-0.00415, -0.0384), rel=2e-3)


@pytest.mark.parametrize(
    "receiver", [ct.EmpiricalReceiver(), ct.QReceiver(), ct.Urn(), ct.NaiveReceiver()], ids=repr
)
def test_greedy_payoffs_match_policies_and_actions(receiver):
    result = ct.simulate(ct.Game.lewis(4), ct.QLearner(), receiver, runs=16, periods=60, seed=0)
    induced_actions = np.take_along_axis(result.actions, result.policies, axis=1)
    success_rates = (induced_actions == np.arange(4)).mean(axis=1)
    np.testing.assert_allclose(result.runs["greedy_receiver_payoff"], success_rates)
    assert set(result.actions.ravel()) <= {0, 1, 2, 3}


def test_equilibrium_requires_both_best_responses():
    greedy = ct.EpsilonGreedy(0)
    agents = ct.QLearner(exploration=greedy), ct.QReceiver(exploration=greedy)
    for periods in (20, 200):
        runs = ct.simulate(ct.Game.lewis(4), *agents, runs=200, periods=periods, seed=0).runs
        gains = runs["sender_gain"] + runs["receiver_gain"]
        assert runs["is_equilibrium"].to_list() == (gains < 1e-12).to_list()
    assert 0 < runs["is_equilibrium"].mean() < 1


def test_default_initializer_suits_softmax():
    sender = ct.QLearner(exploration=ct.Softmax())
    runs = ct.simulate(ct.Game(15, 0.1), sender, runs=8, periods=1_000_000, seed=0).runs
    assert runs["top_pool"].median() == 7


@pytest.mark.parametrize("exploration", [ct.EpsilonGreedy(), ct.Softmax()], ids=repr)
def test_defaults_are_invariant_to_affine_payoff_change(exploration):
    def simulate_normalized_q(scale, offset):
        table = np.array([[4, 1, 0], [2, 4, 1], [0, 3, 4]]) * scale + offset
        game, sender = ct.Game.from_tables(table, table), ct.QLearner(exploration=exploration)
        result = ct.simulate(game, sender, ct.QReceiver(), runs=8, periods=300, seed=0)
        return (result.q - offset) / scale

    np.testing.assert_allclose(
        simulate_normalized_q(1000, 5000), simulate_normalized_q(1, 0), atol=1e-9
    )


@pytest.mark.parametrize("stop_early", [True, False])
def test_provably_final_partition_is_converged(stop_early):
    result = ct.simulate(ct.Game(5), ct.QLearner(), periods=300_000, stop_early=stop_early, seed=0)
    assert result.runs["converged"].all()


def test_noise_below_sampling_resolution_is_zero():
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.15, 0.01))
    runs = ct.simulate(ct.Game(5, 0.1), sender, periods=10_000, seed=0).runs
    assert runs["noise"].to_list() == [0]
    assert runs["information"].equals(runs["greedy_information"])
