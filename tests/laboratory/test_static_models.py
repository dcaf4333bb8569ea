"""Level-k types and the agent logit equilibrium: known answers, Gambit, and recovery."""

import io

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

from benches.play_coverage import draw_static_play, list_level_k_policies
from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct

GAME = ct.games.cai_wang(bias=2)
COSTLY_GAME = ct.Game(3, bias=0.25, lying_cost=0.25, actions=5, prior=["1/2", "1/3", "1/6"])


@pytest.fixture
def gambit():
    return pytest.importorskip("pygambit")


def build_profile(gambit, game, sender, receiver):
    tree = gambit.read_efg(io.StringIO(ct.to_efg(game)))
    return tree.mixed_behavior_profile([sender.tolist(), receiver.tolist()])


def list_policies(profile):
    return [
        np.array([[value for _, value in mixed] for _, mixed in profile[player]], float)
        for player in ("Sender", "Receiver")
    ]


@pytest.mark.parametrize("game", [ct.games.beer_quiche(), COSTLY_GAME, ct.games.spence()])
def test_principal_branch_equals_gambit(gambit, game):
    tree = gambit.read_efg(io.StringIO(ct.to_efg(game)))
    for solution in gambit.qre.logit_solve_lambda(tree, [0.5, 3.0, 8.0]):
        actual = ct.solve_logit_equilibrium(game, solution.lam, "principal")
        sender, receiver = list_policies(solution.profile)
        np.testing.assert_allclose(actual.sender_policy, sender, atol=1e-5)
        np.testing.assert_allclose(actual.receiver_policy, receiver, atol=1e-5)


def test_truthful_branch_is_logit_response_to_gambit_values(gambit):
    game = ct.Game(3, bias=0.125, actions=5)
    actual = ct.solve_logit_equilibrium(game, 12)
    profile = build_profile(gambit, game, actual.sender_policy, actual.receiver_policy)
    assert actual.information > 0.2
    assert actual.sender_payoff == pytest.approx(profile.payoffs["Sender"])
    rows = [[value for _, value in row] for _, row in profile.action_values]
    for values, policy in ((rows[:3], actual.sender_policy), (rows[3:], actual.receiver_policy)):
        np.testing.assert_allclose(policy, special.softmax(12 * np.array(values), 1), atol=1e-8)


def test_precision_estimate_equals_gambit(gambit):
    data = draw_logit_play(COSTLY_GAME, 5, "principal")
    counts = (
        data.estimate_policy(side)["count"].to_numpy().reshape(3, -1)
        for side in ("sender", "receiver")
    )
    profile = build_profile(gambit, COSTLY_GAME, *counts)
    expected = gambit.qre.logit_estimate(profile, local_max=True)
    actual = ct.fit_logit_equilibrium(data, "both", principal_only=True, fold_count=0)
    assert actual.values["precision"] == pytest.approx(expected.lam, rel=1e-3)
    assert actual.log_likelihood == pytest.approx(expected.log_like, abs=1e-3)


def draw_logit_play(game, precision, branch="truthful"):
    equilibrium = ct.solve_logit_equilibrium(game, precision, branch)
    senders = np.array([equilibrium.sender_policy] * 40)
    return draw_static_play(game, senders, equilibrium.receiver_policy, np.random.default_rng(0))


def test_lewis_game_has_closed_form():
    # With p = P(truth) = P(matching action), the condition is logit(p) = λ(2p − 1).
    expected = optimize.brentq(lambda p: special.logit(p) - 3 * (2 * p - 1), 0.6, 0.999)
    assert ct.solve_logit_equilibrium(ct.Game.lewis(2), 3).sender_policy[0, 0] == pytest.approx(
        expected
    )
    for arguments in ((1.9, "truthful"), (3, "principal")):
        assert ct.solve_logit_equilibrium(ct.Game.lewis(2), *arguments).information < 1e-12


def test_high_precision_approaches_best_equilibrium():
    actual, expected = ct.solve_logit_equilibrium(GAME, 20), ct.best_equilibrium(GAME)
    assert actual.information == pytest.approx(expected.information, abs=1e-4)
    assert actual.receiver_payoff == pytest.approx(expected.receiver_payoff, abs=0.01)


def test_precision_is_recovered_on_truthful_branch():
    data = draw_logit_play(GAME, 0.1)
    fit = ct.fit_logit_equilibrium(data, level=0.999)
    row = fit.estimates.row(0, named=True)
    assert (row["status"], fit.equilibrium.branch) == ("ok", "truthful")
    assert 0.08 < row["low"] < 0.1 < row["high"] < 0.12
    counts = data.estimate_policy()["count"].to_numpy()
    at_limit = ct.solve_logit_equilibrium(GAME, row["high"]).sender_policy.ravel()
    statistic = 2 * (fit.log_likelihood - counts @ np.log(at_limit))
    assert statistic == pytest.approx(stats.chi2.ppf(0.999, 1), abs=0.01)
    assert fit.log_likelihood - 10 < fit.held_out_log_likelihood < fit.log_likelihood


def test_fit_is_at_least_as_likely_as_any_truthful_equilibrium():
    game = ct.Game(4, bias=0.2)
    data = ct.simulate_play(game, ct.QLearner(alpha=1e-9), seed=0)
    counts = data.estimate_policy()["count"].to_numpy()
    fit = ct.fit_logit_equilibrium(data, fold_count=0)
    assert fit.equilibrium.information > 0
    for precision in (1, 6, 9, 30):
        policy = ct.solve_logit_equilibrium(game, precision).sender_policy
        assert fit.log_likelihood >= counts @ np.log(policy.ravel())


def test_precision_of_babbling_sender_is_not_identified():
    fit = ct.fit_logit_equilibrium(draw_logit_play(GAME, 0.1), principal_only=True, fold_count=0)
    assert fit.estimates.select("low", "high", "standard_error", "status").row(0) == (
        (0, None, None, "not identified")
    )
    assert fit.log_likelihood == pytest.approx(-1600 * np.log(5))


def test_oversized_logit_problem_is_refused():
    with pytest.raises(LimitError, match="900 states × messages"):
        ct.solve_logit_equilibrium(ct.Game(30), 1)
    with pytest.raises(LimitError, match="precision is 1e"):
        ct.solve_logit_equilibrium(GAME, 1e9)


def test_level_k_policies_exaggerate_by_one_bias_more_at_each_level():
    def list_choices(side, level):
        policies = ct.compute_level_k_policies(GAME, side).filter(level=level)
        return policies.to_series(2).to_list()

    assert list_choices("sender", 0) == list_choices("receiver", 0) == [1, 3, 5, 7, 9]
    assert list_choices("sender", 1) == [3, 5, 7, 9, 9]
    assert list_choices("receiver", 1) == [1, 1, 3, 5, 8]
    assert list_choices("sender", 2) == [5, 7, 9, 9, 9]


def test_level_k_fit_equals_direct_maximization():
    policies = list_level_k_policies(GAME, 2)
    types = np.repeat([0, 1, 2], [8, 20, 12])
    senders = 0.7 * policies[types] + 0.3 / 5
    data = draw_static_play(GAME, senders, np.full((5, 9), 1 / 9), np.random.default_rng(0))
    fit = ct.fit_level_k(data, max_level=2)
    rows = {row["parameter"]: row for row in fit.estimates.iter_rows(named=True)}
    assert fit.types.drop("subject").to_numpy().argmax(axis=1).tolist() == types.tolist()
    assert (fit.parameter_count, fit.choice_count) == (3, 1600)
    assert rows["error_rate"]["low"] < 0.3 < rows["error_rate"]["high"]
    # Forty rounds reveal each type, so a share's profile is that of a binomial proportion.
    for level, count in enumerate([8, 20, 12]):
        row = rows[f"level_{level}"]
        assert row["estimate"] == pytest.approx(count / 40, abs=0.005)
        maximum, *ends = stats.binom.logpmf(count, 40, [count / 40, row["low"], row["high"]])
        assert 2 * (maximum - np.array(ends)) == pytest.approx([3.84, 3.84], abs=0.1)


def test_equal_levels_are_one_type():
    data = ct.simulate_play(ct.Game(3), ct.QLearner(), subjects=4, seed=0)
    fit = ct.fit_level_k(data, max_level=2)
    assert (list(fit.values), fit.parameter_count) == (["level_0+1+2", "error_rate"], 1)


def test_receiver_fit_skips_unanswered_plays_and_needs_receivers():
    plays = ct.simulate_play(GAME, ct.QLearner(), ct.NaiveReceiver(), subjects=4, seed=0).plays
    plays = plays.with_columns(pl.when(pl.col("round") > 1).then("action"))
    fit = ct.fit_level_k(ct.PlayData(plays, GAME), "receiver", max_level=1)
    assert (fit.choice_count, fit.log_likelihood) == (156, pytest.approx(0, abs=1e-6))
    assert fit.values == {"level_0": 1, "level_1": 0, "error_rate": 0}
    with pytest.raises(InputError, match="do not identify the receivers"):
        ct.fit_level_k(ct.PlayData(plays.drop("receiver"), GAME), "receiver")
