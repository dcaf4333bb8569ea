"""Ewa, PolicyGradient, RegretMatching and Ucb: the reference, known answers and defaults."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.strategies import sampled_from

from pyalgotalk import InputError, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk.reference.learning.run import Run
from tests.cheap_talk.support import dump_result
from tests.cheap_talk.test_against_reference import (
    CHECKED_RUN,
    compare_with_reference,
    games,
    receivers,
    seeds,
    simulate_batch,
)

DEFAULT_LEARNERS = [ct.Ewa(), ct.PolicyGradient(), ct.RegretMatching(), ct.Ucb()]
NAIVE = ct.NaiveReceiver()
# By message (check, bet), action (fold, call) and state (low card, high card).
POKER_PAYOFFS = np.array([[[-1, 1], [-1, 1]], [[1, 1], [-2, 2]]])

fractions = sampled_from([0, 0.3, 1])
temperatures = sampled_from([0.3, 1.0])
initializers = sampled_from(["random", "zero"])
mixing_learners = st.one_of(
    st.builds(
        ct.Ewa,
        phi=fractions,
        delta=fractions,
        kappa=fractions,
        experience=sampled_from([0, 1, 5]),
        temperature=temperatures,
        init=initializers,
        slope=sampled_from([0, -0.3]),
        truth_bonus=sampled_from([0, 0.4]),
        spillover=fractions,
        reference=sampled_from([0, -0.5]),
    ),
    st.builds(ct.PolicyGradient, sampled_from([0.01, 0.2]), temperatures, fractions, initializers),
    st.builds(ct.RegretMatching, fractions, sampled_from([0, 0.1]), st.just(0.37), st.booleans()),
)


@settings(max_examples=30)
@given(games(["quadratic", "tables"], 4), mixing_learners, mixing_learners | receivers, seeds)
def test_run_matches_reference(game, sender, receiver, seed):
    result = simulate_batch(game, sender, receiver, seed, periods=25)
    reference = Run(result.experiment, CHECKED_RUN)
    if compare_with_reference(result, reference) and reference.receiver.table:
        np.testing.assert_allclose(
            result.receiver_q[CHECKED_RUN], reference.receiver.table, 1e-9, 1e-9
        )


@pytest.mark.parametrize("learner", DEFAULT_LEARNERS[:3], ids=lambda learner: learner.kind)
@pytest.mark.parametrize("receiver", [ct.BayesianReceiver(), None], ids=["bayesian", "same"])
def test_default_learner_matches_reference(learner, receiver):
    result = simulate_batch(ct.Game(5, 0.17), learner, receiver or learner, seed=0, periods=60)
    assert compare_with_reference(result, Run(result.experiment, CHECKED_RUN))


@pytest.mark.parametrize("learner", DEFAULT_LEARNERS, ids=lambda learner: learner.kind)
def test_default_sender_learns_best_exaggeration(learner):
    result = ct.simulate(ct.Game(5, 0.25), learner, NAIVE, periods=30_000, seed=0)
    messages = result.trace(0, 29_000).group_by("state").agg("message").sort("state")["message"]
    assert [np.bincount(row).argmax() for row in messages] == [1, 2, 3, 4, 4]


@pytest.mark.parametrize("learner", DEFAULT_LEARNERS[:3], ids=lambda learner: learner.kind)
def test_default_sender_learns_top_pool_in_baseline_game(learner):
    runs = ct.simulate(ct.Game(15, 0.1), learner, runs=2, periods=50_000, seed=0).runs
    assert runs["top_pool"].min() >= 4
    assert runs["information"].min() > 0.1
    assert runs["sender_gain"].max() < 0.01


@pytest.mark.parametrize("learner", DEFAULT_LEARNERS[:3], ids=lambda learner: learner.kind)
def test_default_receiver_learns_to_invert_messages(learner):
    reversed_messages = np.eye(5)[::-1].tolist()
    sender = ct.QLearner(1e-300, ct.EpsilonGreedy(0), init=reversed_messages)
    result = ct.simulate(ct.Game(5), sender, learner, periods=50_000, seed=0)
    assert result.runs["receiver_payoff"][0] > -0.02


def test_fictitious_play_averages_counterfactual_payoffs():
    game, sender = ct.Game(4, 0.2), replace(ct.Ewa.fictitious_play(), experience=0, init="random")
    result = ct.simulate(game, sender, NAIVE, periods=100, seed=0)
    values = game.state_values
    np.testing.assert_allclose(result.q[0], -((values - values[:, None] - 0.2) ** 2), atol=1e-12)
    assert result.runs["sender_gain"][0] == 0


def test_cumulative_reinforcement_sums_payoffs_in_every_row():
    sender = ct.Ewa(phi=1, delta=0, kappa=1, temperature=5, init="zero", spillover=1, reference=-1)
    result = ct.simulate(ct.Game(3, 0.1), sender, NAIVE, periods=50, seed=0)
    trace = result.trace(0)
    expected = np.bincount(trace["message"], trace["sender_payoff"] + 1, 3)
    np.testing.assert_allclose(result.q[0], [expected] * 3)


def test_stochastic_fictitious_play_converges_to_logit_equilibrium():
    # At temperature 0.4 the payoff is (1 + s²) / 2, where s = tanh(s / 0.8).
    learner = ct.Ewa(phi=0.9995, temperature=0.4)
    runs = ct.simulate(ct.Game.lewis(2), learner, learner, runs=8, periods=30_000, seed=0).runs
    assert runs["sender_payoff"].mean() == pytest.approx(0.752342, abs=0.01)


def test_truth_bonus_outweighs_smaller_gain_from_lying():
    def find_policy(truth_bonus):
        sender = ct.Ewa(truth_bonus=truth_bonus)
        return ct.simulate(ct.Game(3, 0.5), sender, NAIVE, periods=2000, seed=0).policies[0]

    assert find_policy(0.24).tolist() == [1, 2, 2]
    assert find_policy(0.26).tolist() == [0, 1, 2]


def test_mean_policy_gradient_step_is_gradient_of_payoff():
    game, preferences = ct.Game(3, 0.3, prior=[1, 0, 0]), np.array([0.2, -0.1, 0.4])
    sender = ct.PolicyGradient(alpha=1, temperature=1, init=[preferences] * 3)
    q = ct.simulate(game, sender, NAIVE, runs=5000, periods=1, seed=0).q[:, 0]
    policy, payoffs = (
        np.exp(preferences) / np.exp(preferences).sum(),
        -((game.state_values - 0.3) ** 2),
    )
    gradient = policy * (payoffs - policy @ payoffs)
    np.testing.assert_allclose(q.mean(axis=0) - preferences, gradient, atol=0.006)


@pytest.mark.parametrize("clip", [False, True])
def test_regret_matching_earns_value_of_one_card_poker(clip):
    game, learner = ct.Game.from_tables(POKER_PAYOFFS, -POKER_PAYOFFS), ct.RegretMatching(clip=clip)
    result = ct.simulate(game, learner, learner, runs=8, periods=20_000, seed=0)
    assert result.runs["average_sender_payoff"].mean() == pytest.approx(1 / 3, abs=0.015)
    # Blackwell's bound: the payoff range times the square root of periods × choices.
    assert max(result.q.max(), result.receiver_q.max()) < 4 * math.sqrt(20_000 * 2)


def test_ucb_mistakes_grow_logarithmically():
    # The bad message has a gap of 1, so it is sent until √(2 ln T / n) = 1 + √(2 ln T / T).
    game, period_count = ct.Game.lewis(2, prior=[1, 0]), 10_000
    result = ct.simulate(game, ct.Ucb(), NAIVE, periods=period_count, seed=0)
    width = math.sqrt(2 * math.log(period_count))
    expected = math.ceil((width / (1 + width / math.sqrt(period_count))) ** 2)
    assert result.trace(0, 0, period_count)["message"].sum() == expected


@pytest.mark.parametrize("learner", DEFAULT_LEARNERS[:3], ids=lambda learner: learner.kind)
def test_defaults_are_invariant_to_affine_payoff_change(learner):
    def simulate_messages(scale, offset):
        table = np.array([[4, 1, 0], [4.02, 4, 1], [0, 4.02, 4]]) * scale + offset
        result = ct.simulate(
            ct.Game.from_tables(table, table), learner, learner, periods=99, seed=0
        )
        return result.trace(0)["message"].to_list()

    assert simulate_messages(1000, 5000) == simulate_messages(1, 0)


@pytest.mark.parametrize("learner", DEFAULT_LEARNERS[:3], ids=lambda learner: learner.kind)
def test_saved_result_resumes_like_longer_run(learner, tmp_path):
    def simulate_periods(periods):
        return ct.simulate(ct.Game(4, 0.1), learner, learner, runs=2, periods=periods, seed=0)

    simulate_periods(40).save(tmp_path / "result")
    assert dump_result(ct.load(tmp_path / "result").resume(60)) == dump_result(
        simulate_periods(100)
    )


def test_parameters_can_be_swept():
    grid = {"truth_bonus": [0, 1]}
    sweep = study.sweep(ct.Game(3, 0.5), ct.Ewa(), NAIVE, grid=grid, periods=500, seed=0)
    assert sweep.runs["policy"].to_list() == [[1, 2, 2], [0, 1, 2]]


def test_sender_with_actions_is_rejected():
    with pytest.raises(InputError, match=r"sender\.actions is 5"):
        ct.simulate(ct.Game(3), ct.Ewa(actions=5), periods=1)
