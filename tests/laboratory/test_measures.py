"""The descriptive statistics of `PlayData`, against direct computations and known answers."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benches import play_coverage
from pyalgotalk import InputError, plot
from pyalgotalk import cheap_talk as ct

GAME = ct.games.cai_wang()
FRAME = play_coverage.draw_plays(play_coverage.Design(), np.random.default_rng(0))
DATA = ct.PlayData(FRAME.with_columns(treatment=pl.col("session") % 2), GAME)


def index_rows(frame):
    return {row[frame.columns[0]]: row for row in frame.iter_rows(named=True)}


def build_data(states, messages, actions=None, game=GAME, subject_count=1):
    indices = np.arange(len(states))
    columns = {"subject": indices % subject_count, "round": indices // subject_count}
    columns |= {"state": states, "message": messages}
    return ct.PlayData(
        pl.DataFrame(columns).with_columns(action=pl.Series(actions) if actions else None), game
    )


def estimate_measure(data, name):
    return index_rows(data.estimate_measures())[name]


def test_estimates_equal_direct_computation():
    design = play_coverage.Design()
    expected = play_coverage.compute_population_measures(design, 1500)
    frame = play_coverage.draw_plays(play_coverage.Design((2,) * 1500), np.random.default_rng(0))
    actual = dict(ct.PlayData(frame, GAME).estimate_measures().select("measure", "estimate").rows())
    assert actual.pop("information") == pytest.approx(expected.pop("information"), abs=1e-4)
    assert actual == pytest.approx(expected, rel=1e-9)


def test_information_has_mean_zero_over_permutations():
    states, messages = [1, 1, 3, 3, 5], [1, 1, 1, 9, 9]
    estimates = [
        estimate_measure(build_data(states, list(order)), "information")["estimate"]
        for order in set(itertools.permutations(messages))
    ]
    assert np.mean(estimates) == pytest.approx(0, abs=1e-12)
    assert max(estimates) > 0.3


def test_information_of_full_revelation_is_one_in_small_sample():
    states = [1, 3, 5, 7, 9, 9, 1, 3, 3]
    assert estimate_measure(build_data(states, states), "information")["estimate"] == pytest.approx(
        1
    )


def test_interval_of_balanced_mean_is_t_interval_of_session_means():
    means = DATA.plays.group_by("session").agg(pl.col("sender_payoff").mean())["sender_payoff"]
    row = estimate_measure(DATA, "sender_payoff")
    expected = stats.t.interval(0.95, 5, means.mean(), stats.sem(means))
    assert (row["low"], row["high"]) == pytest.approx(expected)
    assert (row["cluster"], row["cluster_count"]) == ("session", 6)


def test_intervals_cover_with_six_sessions():
    coverage = play_coverage.measure_coverage(play_coverage.Design(), 60, session_count=3000)
    assert min(coverage.values()) >= 0.865  # 95% less three standard errors.


def test_one_session_is_clustered_by_senders_and_receivers():
    session = DATA.select(session=0)
    two_way = estimate_measure(session, "message_action_correlation")
    by_sender = estimate_measure(
        ct.PlayData(session.plays.drop("receiver"), GAME), two_way["measure"]
    )
    assert (two_way["cluster"], two_way["cluster_count"]) == ("subject", 6)
    assert two_way["low"] < by_sender["low"]


def test_unanimous_share_has_binomial_interval_over_subjects():
    states = [1, 3, 5, 7] * 5
    row = estimate_measure(build_data(states, states, subject_count=10), "truthful_share")
    assert (row["estimate"], row["low"], row["high"]) == pytest.approx((1, 0.025**0.1, 1))


def test_undefined_values_are_null_with_reason():
    rows = index_rows(build_data([1, 3, 5, 7], [9] * 4).estimate_measures())
    assert rows["state_message_correlation"]["estimate"] is None
    assert "constant" in rows["state_message_correlation"]["note"]
    assert rows["receiver_payoff"]["note"] == "no play has an action"
    assert (rows["inflation"]["estimate"], rows["inflation"]["low"]) == (5, None)
    assert "one cluster" in rows["inflation"]["note"]


@pytest.mark.parametrize("loss", [1, 1.4, 2, 4])
def test_bayesian_payoff_with_real_actions_equals_core(loss):
    game, policy = ct.Game([0, 1, 5, 6], loss=loss), [0, 0, 0, 3]
    data = build_data([0, 1, 5, 6], [0, 0, 0, 6], game=game)
    actual = estimate_measure(data, "bayesian_receiver_payoff")["estimate"]
    assert actual == pytest.approx(ct.measure(game, policy).receiver_payoff)


def test_groups_equal_selections():
    table = DATA.estimate_measures("treatment", block_length=8)
    blocks = table.select("first_round", "last_round").unique(maintain_order=True)
    assert blocks.rows() == [(0, 7), (8, 15), (16, 19)]
    actual = table.filter(treatment=1, first_round=8).drop(table.columns[:3])
    assert actual.equals(DATA.select(treatment=1, rounds=range(8, 16)).estimate_measures())
    with pytest.raises(InputError, match="by is 'treatment'"):
        ct.PlayData(FRAME, GAME).estimate_measures("treatment")


@pytest.mark.parametrize(
    ("side", "names"), [("sender", ["state", "message"]), ("receiver", ["message", "action"])]
)
def test_policy_and_mean_choices_equal_frequencies(side, names):
    shares = (
        FRAME.group_by(names).len().with_columns(pl.col("len") / pl.col("len").sum().over(names[0]))
    )
    policy = DATA.estimate_policy(side)
    actual = policy.filter(pl.col("count") > 0).select(*names, "estimate")
    np.testing.assert_allclose(actual, shares.sort(names))
    assert (
        policy.select((pl.col("low") <= pl.col("estimate")) & (pl.col("low") < pl.col("high")))
        .to_series()
        .all()
    )
    means = FRAME.group_by(names[0]).agg(pl.col(names[1]).mean()).sort(names[0])
    np.testing.assert_allclose(DATA.estimate_mean_choices(side).select(names[0], "estimate"), means)


def test_compare_puts_data_beside_equilibria():
    rows, measures = index_rows(ct.compare(DATA)), index_rows(DATA.estimate_measures())
    for name in ("information", "sender_payoff", "receiver_payoff"):
        assert rows["data"][name] == measures[name]["estimate"]
    expected = measures["information"]["estimate"] / ct.best_equilibrium(GAME).information
    assert rows["best_equilibrium"]["information_ratio"] == pytest.approx(expected)
    assert rows["babbling"]["excess_information"] == pytest.approx(rows["data"]["information"])


def test_plots_draw_estimates():
    ax = plot.play_policy(DATA, "receiver", ax=plot.figure())
    expected = DATA.estimate_mean_choices("receiver", "treatment").filter(treatment=1)["estimate"]
    np.testing.assert_allclose(ax.lines[1].get_ydata(), expected)
    ax = plot.play_course(DATA, block_length=10, by=(), ax=plot.figure())
    expected = DATA.estimate_mean_choices(block_length=10).filter(state=3)["estimate"]
    np.testing.assert_allclose(ax.lines[1].get_xydata(), np.c_[[4.5, 14.5], expected])
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["state 1", "state 3"]


def test_plot_labels_simulated_data():
    data = ct.simulate_play(ct.Game(3), ct.QLearner(), subjects=4, seed=0)
    assert plot.play_policy(data, ax=plot.figure()).get_title("right") == "Simulated data"
    assert not plot.play_policy(DATA, ax=plot.figure()).get_title("right")
