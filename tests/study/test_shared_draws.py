"""Cells that share their draws are batched together, and give the rows that each gives alone."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import cheap_talk as ct
from pyalgotalk import study

BIASES = [index / 100 for index in range(9)]
OPTIONS = {"periods": 30_000, "seed": 3, "snapshots": 2}


@pytest.mark.parametrize("is_stored", [False, True])
def test_blocks_give_the_rows_of_separate_experiments(tmp_path, is_stored):
    grid, directory = {"bias": BIASES, "states": [3, 5]}, tmp_path if is_stored else None
    result = study.sweep(ct.Game(), grid=grid, runs=40, threads=2, out=directory, **OPTIONS)
    expected = pl.concat(ct.simulate(**vars(cell)).runs for cell in result.experiments)
    assert_frame_equal(result.runs.select(expected.columns), expected, check_exact=True)


def test_batches_contain_some_runs_of_all_cells_with_one_state_count(tmp_path):
    grid = {"bias": BIASES, "states": [3, 5]}
    study.sweep(ct.Game(), grid=grid, runs=40, threads=1, out=tmp_path, **OPTIONS)
    batches = [pl.read_parquet(path) for path in tmp_path.glob("*.parquet")]
    assert len(batches) > 2
    for batch in batches:
        assert (batch["game.bias"].n_unique(), batch["game.states"].n_unique()) == (len(BIASES), 1)


def test_decaying_and_constant_cells_are_in_separate_batches(tmp_path):
    grid = {"bias": [index / 100 for index in range(1, 17)], "decay": [0, 1e-4]}
    study.sweep(ct.Game(5), grid=grid, runs=64, threads=1, out=tmp_path, **OPTIONS)
    batches = [pl.read_parquet(path) for path in tmp_path.glob("*.parquet")]
    counts = {
        (b["game.bias"].n_unique(), b["sender.exploration.decay"].n_unique()) for b in batches
    }
    assert counts == {(16, 1)}


def test_blocks_keep_the_snapshots_of_separate_experiments():
    options = {**OPTIONS, "snapshots": 3, "keep_snapshots": True, "first_run": 5}
    result = study.sweep(ct.Game(5), grid={"bias": BIASES}, runs=20, **options)
    expected = pl.concat(ct.simulate(**vars(cell)).snapshots for cell in result.experiments)
    assert expected.height == 3 * 20 * len(BIASES)
    assert_frame_equal(result.snapshots.select(expected.columns), expected, check_exact=True)
