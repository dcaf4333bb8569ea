"""Action logs, and the type weights estimated from them."""

import csv

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from online_support import (
    compute_mean_regret,
    create_judges_game,
    create_random_game,
    send_feedback,
)
from scipy.optimize import minimize

from pyalgotalk import InputError, files
from pyalgotalk import persuasion as bp
from pyalgotalk.cli.online import learn

UNNAMED_GAME = create_judges_game(0.4, 0.6, 0.8)
GAME = bp.Game(
    UNNAMED_GAME.prior,
    UNNAMED_GAME.sender,
    UNNAMED_GAME.receivers,
    ["innocent", "guilty"],
    ["acquit", "=convict"],
    ["harsh", "fair", "lenient"],
)
SCHEMES = [bp.solve(GAME, row).scheme for row in np.eye(3)]


def generate_rows(game, schemes, weights, count, seed=0, mistakes=0.0):
    rng = np.random.default_rng(seed)
    for scheme in schemes:
        signals = rng.choice(len(scheme.weights), count, p=scheme.weights)
        actions = scheme.actions[signals, rng.choice(len(weights), count, p=weights)]
        actions = (actions + (rng.random(count) < mistakes)) % game.shape[1]
        yield from zip([scheme] * count, signals.tolist(), actions.tolist(), strict=True)


def test_estimate_recovers_weights_mistakes_and_best_scheme():
    estimate = bp.estimate_types(
        GAME, generate_rows(GAME, SCHEMES, [0.5, 0.4, 0.1], 8000, mistakes=0.03)
    )
    np.testing.assert_allclose(estimate.weights, [0.5, 0.4, 0.1], atol=0.02)
    assert estimate.mistakes == pytest.approx(0.03, abs=0.005)
    assert estimate.frame["identified"].all()
    assert estimate.best_scheme().scheme.exact_table == SCHEMES[1].exact_table
    assert f"{estimate.unexplained} actions that no type takes" in repr(estimate)


def test_indistinguishable_types_are_listed_with_wide_intervals():
    estimate = bp.estimate_types(GAME, generate_rows(GAME, SCHEMES[1:2], [0.5, 0.4, 0.1], 2000))
    assert estimate.indistinguishable == (("harsh", "fair"),)
    harsh, _, lenient = estimate.frame.iter_rows(named=True)
    assert (harsh["identified"], harsh["lower"], lenient["identified"]) == (False, 0, True)
    assert 0.87 < harsh["group_lower"] < 0.9 < harsh["upper"] < 0.93
    assert "harsh, fair, indistinguishable" in repr(estimate)
    uninformed = bp.estimate_types(GAME, [([[1], [1]], 0, 0)])
    assert uninformed.frame.select("lower", "upper").rows() == [(0, 1)] * 3


@pytest.mark.parametrize(
    ("seed", "count", "mistakes"), [(0, 5, 0), (1, 300, 0), (2, 3000, 0.05), (3, 40, 0.2)]
)
def test_interval_endpoints_match_the_profile_likelihood(seed, count, mistakes):
    game = create_random_game(types=7, seed=seed)
    weights = np.random.default_rng(seed).dirichlet(np.full(7, 0.5))
    schemes = [bp.solve(game, row).scheme for row in np.eye(7)[:2]]
    estimate = bp.estimate_types(game, generate_rows(game, schemes, weights, count, seed, mistakes))
    likelihood = estimate._mixture.likelihood
    probabilities, counts = likelihood.probabilities, likelihood.counts
    groups = estimate.frame.unique("group").sort("group")

    def maximize_likelihood(columns):
        def compute_loss(x):
            fitted = columns @ x + 1e-300
            return counts.sum() * x.sum() - counts @ np.log(
                fitted
            ), counts.sum() - counts / fitted @ columns

        start = np.full(columns.shape[1], 1 / columns.shape[1])
        return -minimize(
            compute_loss, start, jac=True, bounds=[(1e-9, 2)] * len(start), tol=1e-14
        ).fun

    for group, ends in enumerate(groups.select("group_lower", "group_upper").rows()):
        for end in ends:
            mixed = probabilities.copy()
            mixed[:, : len(groups)] += end * (
                probabilities[:, [group]] - probabilities[:, : len(groups)]
            )
            drop = maximize_likelihood(probabilities) - maximize_likelihood(
                np.delete(mixed, group, axis=1)
            )
            assert drop == pytest.approx(1.9207, abs=0.01) or (end in (0, 1) and drop < 1.92)


def test_interval_coverage_matches_the_level():
    truth = np.array([0.5, 0.4, 0.1])
    frames = [
        bp.estimate_types(GAME, generate_rows(GAME, SCHEMES, truth, 150, seed), level=0.9).frame
        for seed in range(60)
    ]
    covered = [
        (frame["lower"].to_numpy() <= truth) & (truth <= frame["upper"].to_numpy())
        for frame in frames
    ]
    assert 0.83 < np.mean(covered) < 0.97


def test_sender_log_reproduces_the_estimate_and_warm_starts_a_sender(tmp_path):
    path, rng = tmp_path / "log.csv", np.random.default_rng(0)
    sender = bp.LiveSender(GAME, seed=0, log=path)
    for round_index in range(2000):
        if round_index == 1000:
            sender.save(tmp_path / "state.json")
            sender = bp.LiveSender.load(tmp_path / "state.json", log=path)
        send_feedback(sender, sender.send(int(rng.random() < 0.3)), int(rng.random() < 0.9))
    assert {row["action"] for row in csv.DictReader(path.read_text().splitlines())} == {
        "",
        "acquit",
        "'=convict",
    }
    log = files.read_actions(path, GAME)
    np.testing.assert_allclose(
        bp.estimate_types(GAME, log).weights, sender.estimate().weights, atol=1e-6
    )
    for seed in range(10):
        warm = bp.LiveSender(GAME, seed=seed, history=log)
        assert warm.estimate().answers == 2000
        assert warm.commit().payoffs[1] > 0.49
    with pytest.raises(InputError, match="not a sender's log of this game"):
        bp.LiveSender(create_random_game(), log=path)
    with pytest.raises(InputError, match="only Thompson"):
        bp.LiveSender(GAME, bp.LinearBandit(), history=log)


def test_sender_appends_to_a_log_without_trailing_newline(tmp_path):
    path = tmp_path / "log.csv"
    for seed in range(3):
        sender = bp.LiveSender(GAME, seed=seed, log=path)
        send_feedback(sender, sender.send(0), 0)
        path.write_bytes(path.read_bytes().rstrip())
    assert len(files.read_actions(path, GAME)) == 3


def test_history_at_non_candidate_beliefs_is_used_and_saved(tmp_path):
    schemes = [bp.Scheme(GAME, [[1 - sent, sent], [0, 1]]) for sent in (0.5, 0.2, 0.15, 0.1)]
    sender = bp.LiveSender(
        GAME, seed=0, history=generate_rows(GAME, schemes, [0.9, 0.05, 0.05], 500)
    )
    sender.save(tmp_path / "state.json")
    loaded = bp.LiveSender.load(tmp_path / "state.json")
    assert loaded.estimate().weights[0] == pytest.approx(0.9, abs=0.05)
    assert loaded.commit().payoffs[0] == sender.commit().payoffs[0] > 0.74


@pytest.mark.parametrize(
    "text",
    [
        "action,belief_innocent,belief_guilty\n1,0.4,0.6\n1,2/5,3/5\n0,0.4,0.6\n",
        "Exported today\nBelief guilty;Action;Belief innocent;Count\n"
        "60%;=convict;40%;2\n0,6;ACQUIT;0,4;1\n",
        'scheme,signal,action,count\n"[[""5/7"", ""2/7""], [0, 1]]",1,1,2\n'
        '"[[0.7142857142857143, 0.2857142857142857], [0, 1]]",1,0,1\n',
    ],
)  # fmt: skip
def test_every_log_layout_gives_the_same_counts(text, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    listed = [(SCHEMES[1], int(SCHEMES[1].beliefs[:, 1].argmax()), action) for action in (1, 1, 0)]
    assert files.read_actions(tmp_path / "log.csv", GAME) == bp.ActionLog(GAME, listed)


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
def test_rounded_belief_preserves_a_tie(make):
    table = [[0.714285714286 - 1e-12, 0.285714285714 + 1e-12], [0, 1]]
    frame = make({"action": "=convict", "day": 3, "scheme": [table] * 10, "signal": 1})
    assert bp.estimate_types(GAME, frame).indistinguishable == (("harsh", "fair"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("action,signal\n1,0\n", "needs the columns 'belief_innocent'"),
        ("action,belief_guilty\n1,0.6\n", "no column 'belief_innocent'"),
        ("acton,scheme,signal\n1,0,0\n", "did you mean 'action'"),
        ("action,belief_innocent,belief_guilty\n0,1,0\nhang,0,1\n", "line 3.*no action 'hang'"),
        ("action,belief_innocent,belief_guilty\n0,1,0\n0,40,60\n", "line 3.*sum to 1"),
        ("action,belief_innocent,belief_guilty\n0,,1\n", "line 2.*not a number"),
        ("action,belief_innocent,belief_guilty\n", "no actions"),
        ("action,belief_innocent,belief_guilty,count\n0,1,0,-1\n", "count in line 2"),
        ("action,scheme,signal\n0,7,0\n", "line 2.*not a table"),
        ('action,scheme,signal\n0,"[[1,0],[1,0]]",1\n', "line 2.*never sends signal 1"),
        ('action,scheme,signal\n0,"[[1,1],[1,0]]",1\n', "row for state 'innocent'"),
    ],
)
def test_invalid_log_error_names_the_line(text, message, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        files.read_actions(tmp_path / "log.csv", GAME)


def test_command_line_estimates_from_actions_and_replays_types(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    UNNAMED_GAME.to_frame().write_csv("game.csv")
    (tmp_path / "actions.csv").write_text(
        "action,belief_0,belief_1,count\n1,0.4,0.6,90\n0,0.4,0.6,10\n"
    )
    (tmp_path / "types.csv").write_text("type\n" + "0\n1\n" * 100)

    def run(*arguments):
        return CliRunner().invoke(learn, ["game.csv", *arguments])

    assert "0, 1, indistinguishable" in run("actions.csv").output
    run("actions.csv", "-o", "weights.csv")
    assert pl.read_csv("weights.csv")["weight"].to_list() == pytest.approx(
        [0.45, 0.45, 0.1], abs=1e-6
    )
    run("actions.csv", "--mistakes", "0.05", "-o", "weights.csv")
    assert pl.read_csv("weights.csv")["weight"][2] == pytest.approx(0.05 / 0.9, abs=1e-5)
    assert "--runs is for a log of types" in str(run("actions.csv", "--runs", "2").exception)
    settings = "--learner", "thompson", "--set", "delay=9", "--set", "margin=0.1"
    run("types.csv", "--seed", "0", *settings, "-o", "runs.csv")
    expected = compute_mean_regret(
        UNNAMED_GAME, bp.Thompson(margin=0.1), [0, 1] * 100, runs=8, delay=9
    )
    assert pl.read_csv("runs.csv")["regret"].mean() == pytest.approx(expected)
