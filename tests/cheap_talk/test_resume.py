"""Resuming runs, with and without a shock, and saving and loading results."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from pyalgotalk._validation.specifications import get_field_values
from tests.cheap_talk.support import GAMES, RECEIVERS, SENDERS, RothErev, dump_result


def rerun_experiment(result):
    return ct.simulate(**get_field_values(result.experiment))


@pytest.mark.parametrize("receiver", RECEIVERS)
@pytest.mark.parametrize("sender", SENDERS)
def test_resume_and_shock_match_single_simulation(sender, receiver):
    runs, game = 2 if "custom" in (sender, receiver) else 11, GAMES["quadratic"]
    options = {"runs": runs, "seed": 2, "snapshots": [0, 50, 90], "payoff_window": 40}

    def simulate_periods(periods):
        arguments = (game, SENDERS[sender], RECEIVERS[receiver])
        return ct.simulate(*arguments, periods=periods, convergence_window=25, **options)

    resumed = simulate_periods(90).resume(0).resume(30).resume(95)
    assert dump_result(resumed) == dump_result(simulate_periods(215))
    shocked = resumed.resume(60, game=replace(game, bias=0), snapshots=[0, 50, 90, 215, 250])
    shocked = shocked.resume(0, sender=SENDERS["decaying"]).resume(70, receiver=RECEIVERS["q"])
    assert dump_result(shocked) == dump_result(rerun_experiment(shocked))
    assert shocked.trace(1, 0, 215).equals(resumed.trace(1))
    last = shocked.trace(1, 344).row(0, named=True)
    assert shocked.q[1, last["state"], last["message"]] == last["q"]


@pytest.mark.parametrize("decay", [0, 1e-3])
@pytest.mark.parametrize("snapshots", [[100, 20_000], 3])
def test_early_stopped_runs_resume_like_others(decay, snapshots):
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.15, decay, "convergence"), init="random")
    options = {"runs": 40, "seed": 0, "snapshots": snapshots, "convergence_window": 30_000}
    short = ct.simulate(ct.Game(9), sender, periods=20_000, **options)
    assert 0 < (short.runs["periods_played"] < 20_000).mean() < 1
    long = ct.simulate(ct.Game(9), sender, periods=70_000, **options)
    assert dump_result(short.resume(50_000)) == dump_result(long)

    complete = ct.simulate(ct.Game(9), sender, periods=20_000, stop_early=False, **options)
    shocked = [result.resume(3000, game=ct.Game(9, 0.2)) for result in (short, complete)]
    assert shocked[0].q.tobytes() == shocked[1].q.tobytes()


def test_runs_stopped_by_tolerance_resume_like_others():
    annealed = ct.Softmax(0.1, 3e-4)
    arguments = (
        ct.Game(5, 0.1),
        ct.QLearner(exploration=annealed),
        ct.QReceiver(exploration=annealed),
    )
    options = {"runs": 24, "seed": 0, "convergence_window": 2000, "convergence_tolerance": 1e-4}
    long = ct.simulate(*arguments, periods=60_000, payoff_window=700, **options)
    middle = long.runs["periods_played"].min() + 500
    short = ct.simulate(*arguments, periods=middle, payoff_window=700, **options)
    assert 0 < short.runs["converged"].mean() < 1
    assert dump_result(short.resume(60_000 - middle)) == dump_result(long)


def test_resume_simulates_only_new_periods():
    result = ct.simulate(ct.Game(5, 0.1), ct.Urn(), periods=100, seed=0, snapshots=[50])
    result._q[:] = 1000
    assert result.resume(1, game=ct.Game(5)).q.min() == 1000


def test_new_agent_of_same_class_keeps_table_and_restarts_decay():
    result = ct.simulate(ct.Game(5, 0.1), ct.QLearner(), ct.Urn(), periods=5000, seed=0)
    shocked = result.resume(0, sender=ct.QLearner(exploration=ct.EpsilonGreedy(0.5, 0.01)))
    assert (shocked.q == result.q).all()
    assert (shocked.receiver_q == result.receiver_q).all()
    assert shocked.resume(100).runs["noise"][0] == pytest.approx(0.5 * np.exp(-1))
    assert (result.resume(0, sender=ct.Urn(3)).q == 3).all()


def test_top_pool_shrinks_when_bias_is_removed():
    biased = ct.simulate(ct.Game(15, 0.2), ct.QLearner(), runs=16, periods=200_000, seed=0)
    debiased = biased.resume(300_000, game=ct.Game(15))
    assert (biased.runs["top_pool"].median(), debiased.runs["top_pool"].median()) == (10, 4)
    assert debiased.experiment.game.bias == 0


@pytest.mark.parametrize(
    ("shock", "message"),
    [
        ({"game": ct.Game(6)}, "game must keep the numbers of states"),
        ({"receiver": ct.QReceiver(actions=4)}, "cannot continue from 45 saved values"),
        ({"periods": -1}, "periods is -1"),
    ],
)
def test_incompatible_shock_is_rejected(shock, message):
    result = ct.simulate(ct.Game(5), ct.QLearner(), ct.QReceiver(), periods=10)
    with pytest.raises(InputError, match=message):
        result.resume(**({"periods": 10**12} | shock))


def simulate_fixture_result():
    """Returns the result that the fixture directories `format-1` and `format-2` store."""
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.3, 0.01))
    options = {"runs": 3, "periods": 250, "seed": 1, "snapshots": [100], "payoff_window": 100}
    result = ct.simulate(ct.Game(4, "1/3"), sender, ct.Urn(), **options)
    return result.resume(50, game=ct.Game(4))


@pytest.mark.parametrize(
    "create_result",
    [
        simulate_fixture_result,
        lambda: ct.simulate(
            ct.Game(4, 0.1), ct.Exp3(), periods=99, partition_shares_from=9, runs=2
        ),
        lambda: ct.simulate(ct.Game(4), ct.QLearner(), periods=0, keep_q=False),
        lambda: ct.expected_dynamics(ct.Game.lewis(2), ct.Urn(), ct.Urn(), periods=10),
    ],
)
def test_saved_result_loads_whole_and_resumes(create_result, tmp_path):
    simulate_fixture_result().save(tmp_path / "result")
    result = create_result()
    result.save(tmp_path / "result")
    loaded = ct.load(tmp_path / "result")
    assert (loaded.experiment, loaded.version) == (result.experiment, result.version)
    assert (
        dump_result(loaded)
        == dump_result(result)
        == dump_result(pickle.loads(pickle.dumps(loaded)))
    )
    assert dump_result(loaded.resume(77)) == dump_result(result.resume(77))
    index = json.loads((tmp_path / "result" / "result.json").read_text())
    assert {path.name for path in (tmp_path / "result").iterdir()} == {
        "result.json",
        *index["tables"].values(),
    }


@pytest.mark.parametrize(("name", "column_count"), [("format-1", 37), ("format-2", 41)])
def test_stored_directory_loads_whole_and_resumes(name, column_count):
    loaded, expected = ct.load(Path(__file__).with_name(name)), simulate_fixture_result()
    assert loaded.runs.width == column_count
    assert loaded.runs.equals(expected.runs.select(loaded.runs.columns))
    assert dump_result(loaded) | {"runs": None} == dump_result(expected) | {"runs": None}
    assert dump_result(loaded.resume(100)) == dump_result(simulate_fixture_result().resume(100))


def test_python_player_is_saved_by_name_only(tmp_path):
    result = ct.simulate(ct.Game.lewis(2), RothErev(2, 2, True), periods=20)
    result.save(tmp_path)
    loaded = ct.load(tmp_path)
    assert loaded.runs.equals(result.runs)
    with pytest.raises(InputError, match="RothErev is a Python player"):
        loaded.trace(0)


@pytest.mark.parametrize(
    ("name", "corrupt", "message"),
    [
        ("result.json", lambda data: data[:40], "not the index"),
        ("result.json", lambda data: data.replace(b'"format": 2', b'"format": 3'), "format is 3"),
        ("result.json", lambda data: data.replace(b'"runs-', b'"../runs-'), "tables.runs"),
        ("result.json", lambda data: data.replace(b'"runs": 3', b'"runs": 4'), "was edited"),
        ("result.json", lambda data: data.replace(b'"arrays":', b'"other":'), "was edited"),
        ("runs-*", lambda data: data[:-9] + bytes(9), "has changed"),
    ],
)
def test_corrupt_directory_is_rejected(name, corrupt, message, tmp_path):
    simulate_fixture_result().save(tmp_path)
    (path,) = tmp_path.glob(name)
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        ct.load(tmp_path)


def test_save_overwrites_only_a_result(tmp_path):
    (tmp_path / "result.json").write_text('{"mine": 1}')
    for path in (tmp_path, tmp_path / "result.json"):
        with pytest.raises(InputError, match=r"result\.json"):
            simulate_fixture_result().save(path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": 1}']
