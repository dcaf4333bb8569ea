"""Storing, extending and reading study directories."""

import errno
import json
import shutil
import tempfile

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import pyalgotalk
from pyalgotalk import InputError, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from pyalgotalk._io.lease import lock_directory
from pyalgotalk.study.execution import schedule
from pyalgotalk.study.storage import batch_file, reader, store

GRID = {"bias": [0, 0.1], "epsilon": [0.1, 0.3]}


def read_batch_files(path):
    return {file.name: file.read_bytes() for file in path.glob("*.parquet")}


def test_finished_sweep_is_not_recomputed(run_sweep, tmp_path):
    assert run_sweep(GRID, out=tmp_path).computed == 12
    before, repeated = read_batch_files(tmp_path), run_sweep(GRID, out=tmp_path)
    assert (repeated.computed, read_batch_files(tmp_path)) == (0, before)
    assert_frame_equal(repeated.runs, run_sweep(GRID).runs, check_exact=True)
    assert_frame_equal(study.load(tmp_path).runs, repeated.runs, check_exact=True)


def unique_lists(values):
    return st.lists(st.sampled_from(values), min_size=1, unique=True)


@settings(max_examples=8)
@given(
    st.lists(
        st.tuples(
            st.fixed_dictionaries(
                {},
                optional={
                    "bias": unique_lists([0, 0.1, 0.2]),
                    "init": unique_lists([None, "random"]),
                },
            ),
            st.integers(0, 3),
            st.integers(1, 40),
        ),
        min_size=2,
        max_size=4,
    )
)
def test_sequence_of_sweeps_computes_each_run_once(run_sweep, small_batches, steps):
    stored_keys = set()
    with tempfile.TemporaryDirectory() as out:
        for grid, first_run, runs in steps:
            requested_keys = {
                (bias, init, run)
                for bias in grid.get("bias", [0])
                for init in grid.get("init", [None])
                for run in range(first_run, first_run + runs)
            }
            result = run_sweep(grid, first_run=first_run, runs=runs, out=out)
            assert result.computed == len(requested_keys - stored_keys)
            assert_frame_equal(result.runs, run_sweep(grid, first_run=first_run, runs=runs).runs)
            stored_keys |= requested_keys
        assert_frame_equal(result.scan().collect(), result.runs, check_exact=True)
        assert_frame_equal(study.scan(out).collect(), study.load(out).runs, check_exact=True)
        assert (
            len(pl.read_parquet(f"{out}/*.parquet"))
            == len(stored_keys)
            == len(study.load(out).runs)
        )


def test_polars_and_pandas_read_batch_files(run_sweep, small_batches, tmp_path):
    run_sweep({"bias": [0, 0.1]}, out=tmp_path)
    runs = run_sweep({"epsilon": [0.15, 0.3], "bias": [0, 0.1]}, out=tmp_path).runs
    keys = ["sender.exploration.epsilon", "game.bias", "run"]
    by_polars = pl.read_parquet(tmp_path / "*.parquet").sort(keys)["information"]
    by_pandas = pd.read_parquet(tmp_path).sort_values(keys)["information"]
    assert by_polars.to_list() == by_pandas.tolist() == runs["information"].to_list()
    header = json.loads(pl.read_parquet_metadata(next(tmp_path.glob("*.parquet")))["pyalgotalk"])
    assert (header["format"], header["version"]) == (3, pyalgotalk.__version__)
    assert (header["experiment"]["seed"], header["experiment"]["game"]["states"]) == (7, 5)


URNS = {"sender": ct.Urn(), "receiver": ct.Urn()}
SOFTMAX = ct.Softmax(0.4)


@pytest.mark.parametrize(
    ("players", "grid"),
    [
        (URNS, {"game": [ct.games.cai_wang(2), ct.games.beer_quiche(), ct.games.spence()]}),
        (URNS, {"sender.forgetting": [0, 0.01], "payoff_window": [None, 100]}),
        ({"game": ct.games.cai_wang(2)}, {"bias": [0.5, [1, 1, 2, 2, 3]], "loss": [1, 1.4]}),
        (
            {"sender": ct.QLearner(0.1, SOFTMAX), "receiver": ct.QReceiver(0.1, SOFTMAX)},
            {"sender.exploration.temperature": [0.2, 0.6], "dynamics": ["sampled", "expected"]},
        ),
    ],
)
def test_any_game_and_players_can_be_stored_and_extended(run_sweep, tmp_path, players, grid):
    run_sweep(grid, out=tmp_path, **players)
    stored = study.load(tmp_path)
    standalone = ct.simulate_many(stored.experiments).drop("experiment")
    assert_frame_equal(stored.runs[standalone.columns], standalone, check_exact=True)
    extended = study.sweep(stored.experiment, grid=stored.grid, runs=4, out=tmp_path)
    assert extended.computed == stored.cell_count


def test_default_seed_is_the_stored_seed(run_sweep, tmp_path):
    first = run_sweep(GRID, seed=None, out=tmp_path)
    second = run_sweep(GRID, seed=None, runs=4, out=tmp_path)
    assert (second.seed, second.computed) == (first.seed, 4)


@pytest.mark.parametrize(
    ("grid", "changes", "message"),
    [
        (GRID, {"seed": 8}, "seed is 7 in .* and 8 here"),
        (GRID, {"periods": 501}, "periods is 500"),
        (GRID, {"game": ct.Game(states=6)}, "game.states is 5"),
        ({"bias": [0]}, {"sender": ct.Exp3()}, "sender.kind is"),
        ({"sender": [ct.Exp3()]}, {}, "it varies"),
    ],
)
def test_different_study_is_rejected_without_writing(run_sweep, tmp_path, grid, changes, message):
    run_sweep(GRID, out=tmp_path)
    before = read_batch_files(tmp_path)
    with pytest.raises(InputError, match=f"contains a different study: {message}"):
        run_sweep(grid, out=tmp_path, **changes)
    assert read_batch_files(tmp_path) == before


def test_different_model_is_rejected(run_sweep, tmp_path):
    run_sweep(GRID, out=tmp_path)
    with pytest.raises(InputError, match="model is 'cheap_talk'"):
        study.sweep(bp.games.prosecutor(), grid={"rounds": [5]}, out=tmp_path)


def test_file_from_another_study_is_rejected(run_sweep, tmp_path):
    run_sweep(GRID, out=tmp_path / "target")
    run_sweep({**GRID, "bias": [0.3]}, seed=8, out=tmp_path / "source")
    shutil.copy(next(tmp_path.glob("source/*.parquet")), tmp_path / "target/zz.parquet")
    with pytest.raises(InputError, match=r"seed is 8 in zz\.parquet"):
        run_sweep(GRID, out=tmp_path / "target")
    with pytest.raises(InputError, match=r"seed is 8 in zz\.parquet"):
        study.load(tmp_path / "target")


def test_corruption_at_any_offset_is_detected(run_sweep, tmp_path):
    expected = run_sweep(GRID, out=tmp_path).runs
    (file,) = tmp_path.glob("*.parquet")
    original = file.read_bytes()
    corrupted_variants = (
        original[:offset] + bytes([original[offset] ^ 4]) + original[offset + 1 :]
        for offset in range(0, len(original), 197)
    )
    for data in (b"", original[:-1], original[: len(original) // 2], *corrupted_variants):
        file.write_bytes(data)
        with pytest.raises(InputError, match=f"{file.name} is (damaged|not part)"):
            run_sweep(GRID, out=tmp_path)
    file.unlink()
    assert_frame_equal(run_sweep(GRID, out=tmp_path).runs, expected)


def test_duplicate_and_foreign_files_are_rejected(run_sweep, tmp_path):
    run_sweep(GRID, out=tmp_path)
    shutil.copy(next(tmp_path.glob("*.parquet")), tmp_path / "zz.parquet")
    with pytest.raises(InputError, match=r"zz\.parquet repeats runs"):
        run_sweep(GRID, out=tmp_path)
    pl.DataFrame({"x": [1]}).write_parquet(tmp_path / "zz.parquet")
    with pytest.raises(InputError, match=r"zz\.parquet is not part of a study"):
        run_sweep(GRID, out=tmp_path)


def test_second_writer_is_rejected(run_sweep, short_lease, tmp_path):
    with lock_directory(tmp_path, "sweep"), pytest.raises(InputError, match="another sweep"):
        run_sweep(GRID, out=tmp_path)
    assert run_sweep(GRID, out=tmp_path).computed == 12


def test_unknown_version_is_readable_but_not_extensible(run_sweep, tmp_path, monkeypatch):
    expected = run_sweep(GRID, out=tmp_path).runs
    monkeypatch.setattr(store, "__version__", "99.0")
    monkeypatch.setattr(store.migrations, "EXTENSIBLE_VERSIONS", ())
    assert_frame_equal(run_sweep(GRID, out=tmp_path).runs, expected)
    with pytest.raises(InputError, match=f"written by pyalgotalk {pyalgotalk.__version__}"):
        run_sweep(GRID, runs=4, out=tmp_path)


def test_newer_format_is_rejected(run_sweep, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(batch_file, "FORMAT", 4)
        run_sweep(GRID, out=tmp_path)
    with pytest.raises(InputError, match="has format 4"):
        study.load(tmp_path)


def test_sweep_works_without_flock(run_sweep, tmp_path, monkeypatch):
    def raise_unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", raise_unsupported)
    assert run_sweep(GRID, out=tmp_path).computed == 12


def test_lease_of_dead_remote_writer_expires(run_sweep, short_lease, tmp_path):
    with lock_directory(tmp_path, "sweep"):
        lines = (tmp_path / ".lease").read_text().splitlines(keepends=True)
    edited_lines = ("host=elsewhere\n" if line.startswith("host=") else line for line in lines)
    (tmp_path / ".lease").write_text("".join(edited_lines))
    assert run_sweep(GRID, out=tmp_path).computed == 12


def test_finished_sweep_neither_writes_nor_locks(run_sweep, tmp_path):
    expected = run_sweep(GRID, out=tmp_path).runs
    with lock_directory(tmp_path, "sweep"):
        before = tmp_path.stat().st_mtime_ns
        assert_frame_equal(run_sweep(GRID, out=tmp_path).runs, expected)
        assert tmp_path.stat().st_mtime_ns == before


def test_scan_and_load_ignore_the_same_files(run_sweep, tmp_path):
    out = tmp_path / "a[1]*"
    run_sweep({"snapshots": [0, 2], "bias": {"none": 0, "some": 0.1}}, out=out)
    shutil.copy(next(out.glob("*.parquet")), out / "_old.parquet")
    assert len(study.load(out).runs) == 12
    assert_frame_equal(study.scan(out).collect(), study.load(out).runs, check_exact=True)


def test_many_files_are_read_in_one_scan(run_sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "MAX_BATCH_NANOSECONDS", 1)
    result = run_sweep({"seed": range(20)}, out=tmp_path)
    assert len(read_batch_files(tmp_path)) == 20
    query, calls, scan_parquet = result.scan(), [], pl.scan_parquet

    def record_call(source, **options):
        calls.append(source)
        return scan_parquet(source, **options)

    monkeypatch.setattr(pl, "scan_parquet", record_call)
    assert_frame_equal(query.collect(), run_sweep({"seed": range(20)}).runs, check_exact=True)
    assert list(map(len, calls)) == [20]


def test_chunked_scan_matches_eager_queries(run_sweep, small_batches, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "SCAN_CHUNK_ROWS", 7)
    run_sweep({"bias": [0.2, 0]}, out=tmp_path)
    result = run_sweep({"epsilon": [0.3, 0.15], "bias": [0, 0.1, 0.2]}, out=tmp_path)
    for apply_query in (
        lambda rows: rows,
        lambda rows: rows.select("information", "bias"),
        lambda rows: rows.filter(pl.col("information") > 0.3, bias=0.1).select("cell"),
        lambda rows: rows.head(8).filter(run=1),
        lambda rows: rows.filter(run=1).head(4),
        lambda rows: rows.slice(5, 9).select("pools"),
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.group_by("bias").agg(pl.max("information")).sort("bias"),
    ):
        assert_frame_equal(apply_query(result.scan()).collect(), apply_query(result.runs))


def test_scan_is_unaffected_by_an_axis_added_later(run_sweep, tmp_path):
    query = run_sweep({"bias": [0, 0.1]}, out=tmp_path).scan()
    run_sweep({"bias": [0], "alpha": [0.5]}, out=tmp_path)
    assert_frame_equal(query.collect(), run_sweep({"bias": [0, 0.1]}).runs, check_exact=True)


def test_labels_are_stored_and_can_change(run_sweep, tmp_path):
    senders = [ct.QLearner(), ct.Exp3(), ct.Exp3(0.5)]
    run_sweep({"sender": {"Q": senders[0], "other": senders[1]}}, out=tmp_path)
    assert set(study.load(tmp_path).runs["sender"]) == {"Q", "other"}
    renamed = run_sweep({"sender": {"mine": senders[0], "other": senders[2]}}, out=tmp_path)
    assert (renamed.computed, set(renamed.runs["sender"])) == (3, {"mine", "other"})
    assert set(study.load(tmp_path).runs["sender"]) == {"Q", "Exp3()", "Exp3(gamma=0.5)"}


def test_files_without_requested_snapshots_are_replayed(run_sweep, tmp_path):
    with pytest.raises(InputError, match="keep_snapshots=True"):
        _ = run_sweep(GRID, snapshots=3, out=tmp_path).snapshots
    options, unique_lists = {"snapshots": 3, "keep_snapshots": True}, {**GRID, "bias": [0.1]}
    assert_frame_equal(
        run_sweep(unique_lists, out=tmp_path, **options).snapshots,
        run_sweep(unique_lists, **options).snapshots,
    )
    assert run_sweep(GRID, out=tmp_path, **options).replayed == 0
    assert_frame_equal(study.load(tmp_path).snapshots, run_sweep(GRID, **options).snapshots)
    assert_frame_equal(study.scan(tmp_path).collect(), run_sweep(GRID, snapshots=3).runs)


def test_deleted_file_is_reported_as_missing_runs(run_sweep, small_batches, tmp_path):
    result = run_sweep(GRID, out=tmp_path)
    next(tmp_path.glob("*.parquet")).unlink()
    with pytest.raises(InputError, match="3 runs are missing"):
        result.summary()
    assert len(study.load(tmp_path).runs) == 9
