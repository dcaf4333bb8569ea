"""Sweeps with several phases, with or without a shock."""

import math
from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, files, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

GRID = {"bias": [0.1, 0.2]}


def select_cell(frame, number):
    return frame.filter(cell=number).select(frame.columns[frame.columns.index("run") :])


def test_resume_without_changes_equals_longer_sweep(run_sweep):
    longer = run_sweep(GRID, periods=800).runs
    assert_frame_equal(
        run_sweep(GRID).resume(300).runs.drop("then.periods"), longer, check_exact=True
    )


def test_shocked_cell_equals_resumed_result(run_sweep, small_batches, tmp_path):
    first = run_sweep([{"bias": 0.1}, {"bias": 0.2, "epsilon": 0.3}], payoff_window=200)
    shocked = first.resume(300, bias=[0, 0.05]).resume(100, alpha=0.5, out=tmp_path)
    before = first.experiments[1]
    standalone = ct.simulate(**vars(before)).resume(periods=300, game=ct.Game(5, 0.05))
    standalone = standalone.resume(periods=100, sender=replace(before.sender, alpha=0.5))
    assert_frame_equal(select_cell(shocked.runs, 3), standalone.runs, check_exact=True)
    assert_frame_equal(select_cell(shocked.curve, 3), standalone.curve, check_exact=True)
    stored = study.load(tmp_path)
    assert_frame_equal(stored.runs, shocked.runs, check_exact=True)
    assert stored.experiments == shocked.experiments


def test_study_file_specifies_shock(run_sweep, tmp_path):
    (path := tmp_path / "study.toml").write_text("""
        runs = 3
        periods = 500
        seed = 7
        game.states = 5
        sender = "urn"
        receiver = "urn"
        [grid]
        bias = [0.1, 0.2]
        [grid.then]
        periods = 300
        bias = 0
        receiver.Forgetful = { kind = "urn", forgetting = 0.01 }
    """)
    first = run_sweep(GRID, sender=ct.Urn(), receiver=ct.Urn())
    expected = first.resume(300, bias=0, receiver={"Forgetful": ct.Urn(forgetting=0.01)}).runs
    assert_frame_equal(study.sweep(**files.read_study(path)).runs, expected, check_exact=True)


def test_shocked_runs_are_rejected_by_unshocked_study(run_sweep, tmp_path):
    with pytest.raises(InputError, match="different study"):
        run_sweep(GRID, out=tmp_path).resume(300, out=tmp_path)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"then.bias": 0}, "needs then.periods"),
        ({"then.periods": 5, "then.seed": 1}, "no parameter 'seed'"),
        ({"then.periods": 5, "then.states": 6}, "must keep the numbers of states"),
        ([{"then.periods": 5}, {"bias": 0.1}], "each grid must give it"),
    ],
)
def test_invalid_argument_is_rejected(run_sweep, grid, message):
    with pytest.raises(InputError, match=message):
        run_sweep(grid)


def test_persuasion_has_no_phases():
    with pytest.raises(InputError, match="only cheap-talk runs"):
        study.sweep(bp.games.prosecutor(), grid={}, rounds=5).resume(5)


DECAY = ct.EpsilonGreedy(0.3, decay=0.01)
ALPHAS = [0.099, 0.1, 0.101]


def assert_decayed_for(result, period_count):
    expected = [0.3 * math.exp(-0.01 * period_count)] * len(result.runs)
    assert result.runs["noise"].to_list() == pytest.approx(expected)
    assert ct.simulate_many(result.experiments)["noise"].to_list() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("changes", "decay_period_count"),
    [
        ({"sender.alpha": ALPHAS}, 50),
        ({"sender.alpha": 0.1}, 50),
        ({"sender": [ct.QLearner(alpha, DECAY) for alpha in ALPHAS]}, 50),
        ({"receiver.alpha": ALPHAS}, 150),
        ({"bias": [0, 0.1]}, 150),
    ],
)
def test_sender_restarts_in_all_cells_or_none(run_sweep, tmp_path, changes, decay_period_count):
    first = run_sweep({}, sender=ct.QLearner(0.1, DECAY), receiver=ct.QReceiver(), periods=100)
    assert_decayed_for(first.resume(50, out=tmp_path, **changes), decay_period_count)
    assert_decayed_for(study.load(tmp_path), decay_period_count)


def test_receiver_restarts_in_the_cell_that_leaves_it_unchanged(run_sweep):
    receiver = ct.QReceiver(0.1, DECAY)
    shocked = run_sweep({"then.periods": 50, "then.receiver.alpha": ALPHAS}, receiver=receiver)
    first = ct.simulate(**vars(shocked.experiment))
    rows = select_cell(shocked.runs, 1)
    assert_frame_equal(rows, first.resume(50, receiver=receiver).runs, check_exact=True)
    assert not rows.equals(first.resume(50).runs)


def test_sender_restarts_in_all_cells_after_a_phase_of_the_base_experiment():
    first = ct.Experiment(ct.Game(3), ct.QLearner(0.1, DECAY), periods=100)
    base = first.resumed(50, sender=ct.QLearner(0.5, DECAY))
    assert_decayed_for(study.sweep(base, grid={"sender.alpha": ALPHAS}), 50)


def test_new_axis_that_would_restart_stored_runs_is_rejected(run_sweep, tmp_path):
    sender = ct.QLearner(0.1, DECAY)
    settings = {"sender": sender, "before": [ct.Phase(sender=sender, periods=50)], "periods": 150}
    assert_decayed_for(run_sweep({}, out=tmp_path, **settings), 150)
    with pytest.raises(InputError, match="did not restart the decays"):
        run_sweep({"sender.alpha": ALPHAS}, out=tmp_path, **settings)
