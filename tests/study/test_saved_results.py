"""Concurrent and interrupted saves of a result, and writes into a study directory."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, cli, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk._io import lease
from pyalgotalk.cheap_talk import _storage


def simulate_with_seed(seed):
    return ct.simulate(ct.Game(3), ct.QLearner(), runs=2, periods=50, seed=seed)


def assert_only_indexed_files(directory, *other_names):
    tables = json.loads((directory / "result.json").read_text())["tables"]
    assert set(os.listdir(directory)) == {"result.json", *tables.values(), *other_names}


def test_result_saved_by_0_2_0_loads_and_resumes():
    directory = Path(__file__).with_name("result-1")
    loaded = ct.load(directory)
    for name in ("runs", "snapshots"):
        stored = pl.read_parquet(directory / f"{name}-*.parquet")
        assert getattr(loaded, name)[stored.columns].rows() == stored.rows()
    assert loaded.curve["period"].to_list() == [50, 100, 150] * 2
    assert loaded.partition_shares["periods"].sum() == 2 * 150
    replayed = ct.simulate(**vars(loaded.experiment))
    assert (loaded.q == replayed.q).all()
    assert (loaded.receiver_q == replayed.receiver_q).all()
    assert_frame_equal(loaded.resume(50).runs, replayed.resume(50).runs, check_exact=True)


def test_concurrent_saves_and_loads_always_see_a_complete_result(tmp_path):
    results = [simulate_with_seed(seed) for seed in range(3)]
    results[0].save(tmp_path)
    with ThreadPoolExecutor(3) as executor:
        saves = [executor.submit(result.save, tmp_path) for result in results * 4]
        is_finished = False
        while not is_finished:
            is_finished = all(save.done() for save in saves)
            loaded = ct.load(tmp_path)
            assert loaded.runs.equals(results[loaded.seed].runs)
    assert [save.exception() for save in saves] == [None] * 12
    assert_only_indexed_files(tmp_path)


def test_load_retries_when_a_save_deletes_its_tables(tmp_path, monkeypatch):
    read_table = _storage._read_table

    def save_then_read(*arguments):
        monkeypatch.undo()
        simulate_with_seed(1).save(tmp_path)
        return read_table(*arguments)

    simulate_with_seed(0).save(tmp_path)
    monkeypatch.setattr(_storage, "_read_table", save_then_read)
    assert ct.load(tmp_path).runs.equals(simulate_with_seed(1).runs)


@pytest.mark.parametrize("method_name", ["write_file", "delete_file"])
def test_suspended_save_cannot_damage_a_later_one(tmp_path, monkeypatch, method_name):
    original_method = getattr(lease.DirectoryWriter, method_name)

    def lose_lease_then_call(*arguments):
        monkeypatch.undo()
        (tmp_path / lease.LEASE_FILE_NAME).unlink()
        with ThreadPoolExecutor(1) as executor:
            executor.submit(simulate_with_seed(0).save, tmp_path).result()
        original_method(*arguments)

    simulate_with_seed(0).save(tmp_path)
    monkeypatch.setattr(lease.DirectoryWriter, method_name, lose_lease_then_call)
    with pytest.raises(InputError, match="another process took over"):
        simulate_with_seed(1).save(tmp_path)
    assert ct.load(tmp_path).seed == 0
    assert_only_indexed_files(tmp_path)


def test_save_deletes_orphaned_tables_and_no_other_files(tmp_path):
    simulate_with_seed(0).save(tmp_path)
    (tmp_path / "result.json").unlink()
    (tmp_path / "data-0123456789ab.parquet").write_text("a user's file")
    simulate_with_seed(1).save(tmp_path)
    assert_only_indexed_files(tmp_path, "data-0123456789ab.parquet")


def test_failed_save_leaves_only_the_previous_result(tmp_path, monkeypatch):
    def fail(_):
        raise KeyboardInterrupt

    simulate_with_seed(0).save(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(_storage._Index, "compute_digest", fail)
        with pytest.raises(KeyboardInterrupt):
            simulate_with_seed(1).save(tmp_path)
    assert ct.load(tmp_path).seed == 0
    assert_only_indexed_files(tmp_path)


def test_parquet_output_into_study_directory_is_rejected(tmp_path, capsys):
    result = study.sweep(ct.Game(3), grid={"bias": [0, 0.1]}, periods=50, out=tmp_path)
    names, path = os.listdir(tmp_path), tmp_path / "summary.parquet"
    with pytest.raises(InputError, match="directory of a study"):
        simulate_with_seed(0).save(tmp_path)
    for target in (path, tmp_path / names[0]):
        with pytest.raises(InputError, match="directory of a study"):
            study.export(result.summary(), target)
    assert cli.main(["equilibria", "--states", "3", "--output", str(path)]) == 2
    assert "directory of a study" in capsys.readouterr().err
    assert os.listdir(tmp_path) == names


def test_sweep_without_finished_batches_is_protected(tmp_path):
    with lease.lock_directory(tmp_path, "sweep"), pytest.raises(InputError, match="of a study"):
        simulate_with_seed(0).save(tmp_path)


def test_output_that_a_study_ignores_is_accepted(tmp_path):
    result = study.sweep(ct.Game(3), grid={"bias": [0, 0.1]}, periods=50, out=tmp_path)
    study.export(result.summary(), tmp_path / "summary.csv")
    simulate_with_seed(0).save(tmp_path / "saved")
    study.export(result.summary(), tmp_path / "saved/summary.parquet")
    assert_frame_equal(study.load(tmp_path).runs, result.runs, check_exact=True)
