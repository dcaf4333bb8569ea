"""Study directories of each released format load completely and can be extended."""

import math
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk._migrations.studies import is_outdated
from pyalgotalk.study.frames import NESTED_COLUMNS
from pyalgotalk.study.grid import build_design

FIXTURE_DIRECTORIES = sorted(Path(__file__).parent.glob("format-*"))
OLD_SHOCK = Path(__file__).with_name("format-2-shock")


def read_model_columns(directory):
    rows = pl.read_parquet(directory / "*.parquet")
    return rows.select(rows.columns[rows.columns.index("run") :]).drop(NESTED_COLUMNS, strict=False)


@pytest.mark.parametrize("directory", FIXTURE_DIRECTORIES, ids=lambda directory: directory.name)
def test_stored_study_loads_all_rows(directory):
    stored, raw_rows = study.load(directory), read_model_columns(directory)
    assert sorted(map(repr, stored.runs[raw_rows.columns].rows())) == sorted(
        map(repr, raw_rows.rows())
    )
    assert_frame_equal(study.scan(directory).collect(), stored.runs, check_exact=True)


@pytest.mark.parametrize("name", [path.name for path in FIXTURE_DIRECTORIES if path != OLD_SHOCK])
def test_stored_study_is_not_recomputed(name):
    stored = study.load(directory := Path(__file__).with_name(name))
    repeated = study.sweep(stored.experiment, grid=stored.grid, out=directory)
    assert (repeated.computed, repeated.version, repeated.seed) == (0, stored.version, 7)


@pytest.mark.parametrize(
    ("name", "replayed"),
    [
        ("format-1", 12),
        ("format-1-players", 8),
        ("format-1-persuasion", 8),
        ("format-1-cycling", 0),
    ],
)
def test_extended_study_of_0_1_0_matches_new_sweep(name, replayed, tmp_path):
    out = shutil.copytree(Path(__file__).with_name(name), tmp_path / "out")
    stored, columns = study.load(out), read_model_columns(out).columns
    extension = {"grid": {**stored.grid, "seed": [7, 8]}, "runs": stored.experiment.runs + 1}
    resumed, expected = (
        study.sweep(stored.experiment, out=directory, **extension) for directory in (out, None)
    )
    added_count = len(expected.runs) - len(read_model_columns(Path(__file__).with_name(name)))
    assert (resumed.computed, resumed.replayed) == (added_count, replayed)
    assert_frame_equal(resumed.runs[columns], expected.runs[columns])
    assert_frame_equal(resumed.scan().collect(), resumed.runs, check_exact=True)
    assert sum(len(pl.read_parquet(file)) for file in out.glob("_0.1.0/*")) == replayed
    assert study.sweep(stored.experiment, out=out, **extension).computed == 0


def test_players_of_0_1_0_break_ties_toward_the_first(run_sweep, tmp_path):
    players = study.load(Path(__file__).with_name("format-1-players")).experiments[3]
    assert (players.sender.exploration.ties, players.receiver.exploration.ties) == ("first",) * 2
    out = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "out")
    periods = study.load(out).experiment.periods
    with pytest.raises(InputError, match="give ties='first'"):
        run_sweep({"bias": [0, 0.1]}, periods=periods, out=out)
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(ties="first"))
    assert run_sweep({"bias": [0, 0.1, 0.2]}, sender=sender, periods=periods, out=out).computed == 3


@pytest.mark.parametrize(
    "name", ["format-1", "format-1-players", "format-1-cycling", "format-1-mixing"]
)
def test_trace_reproduces_runs_of_0_1_0(name):
    stored = study.load(Path(__file__).with_name(name))
    for cell, experiment in enumerate(stored.experiments):
        old, replay = stored.runs.filter(cell=cell), ct.simulate(**vars(experiment))
        assert_frame_equal(replay.runs["policy", "last_change"], old["policy", "last_change"])
        assert len(replay.trace(0)) == experiment.periods


def test_format_2_has_labels_phases_and_nested_tables():
    stored = study.load(Path(__file__).with_name("format-2"))
    assert set(stored.runs["sender", "then.bias"].rows()) == {("Q", 0.1), ("Urn", 0.1)}
    assert stored.snapshots["period"].to_list() == [50, 150] * 4
    assert stored.curve["period"].to_list() == [50, 100, 150] * 4


@pytest.mark.parametrize(
    ("name", "replayed"), [("format-2", 4), ("format-2-plain", 0), ("format-2-persuasion", 0)]
)
def test_extended_study_of_0_2_0_matches_new_sweep(name, replayed, tmp_path):
    out = shutil.copytree(Path(__file__).with_name(name), tmp_path / "out")
    stored, columns = study.load(out), read_model_columns(out).columns
    extended = study.sweep(stored.experiment, grid=stored.grid, runs=3, out=out)
    assert (extended.computed, extended.replayed) == (stored.cell_count, replayed)
    expected = study.sweep(stored.experiment, grid=stored.grid, runs=3)
    assert_frame_equal(extended.runs[columns], expected.runs[columns])


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ({"sender": [ct.QLearner(), ct.QLearner(discount=0.9, init="random")]}, False),
        ({"sender": [ct.Urn()]}, True),
        ({"receiver": [ct.Urn(forgetting=0.1)]}, True),
        ({"discount": [0, 0.9]}, True),
        ({"dynamics": ["expected"]}, True),
        ({"discount": 0.9, "then.periods": 5, "then.sender": ct.Exp3()}, True),
    ],
)
def test_results_redefined_since_0_2_0_are_outdated(grid, expected):
    design, _ = build_design(ct.Experiment(ct.Game(3)), grid)
    assert is_outdated("0.2.0", design, pl.DataFrame) == expected


def test_shock_of_0_2_0_keeps_its_restart_rule():
    stored = study.load(OLD_SHOCK)
    # Only the middle cell, whose alpha is unchanged, continues its decay for all 150 periods.
    expected_noise = [0.3 * math.exp(-0.01 * periods) for periods in (50, 50, 150, 150, 50, 50)]
    assert stored.runs["noise"].to_list() == pytest.approx(expected_noise)
    assert_frame_equal(ct.simulate_many(stored.experiments)["noise",], stored.runs["noise",])


def test_shock_of_0_2_0_is_not_mixed_with_new_cells(tmp_path):
    out = shutil.copytree(OLD_SHOCK, tmp_path / "old")
    stored = study.load(out)
    other_grid = stored.grid | {"then.alpha": [0.5]}
    for grid in (stored.grid, other_grid):
        with pytest.raises(InputError, match="did not restart the decays"):
            study.sweep(stored.experiment, grid=grid, out=out)
    assert [path.name for path in out.iterdir()] == [path.name for path in OLD_SHOCK.iterdir()]
    study.sweep(stored.experiment, grid=other_grid, out=tmp_path / "new")
    shutil.copytree(tmp_path / "new", out, dirs_exist_ok=True)
    with pytest.raises(InputError, match="different rules"):
        study.load(out)
