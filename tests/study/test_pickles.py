"""Sweeps that version 0.2.0 pickled load with all of their data."""

import lzma
import pickle
from pathlib import Path

import polars as pl
import pytest

from pyalgotalk import cheap_talk as ct

# Maps a name to a pickled sweep and to the values of its attributes in 0.2.0.
FIXTURES = pickle.loads(
    lzma.decompress(Path(__file__).with_name("sweeps-0.2.0.pickle.xz").read_bytes())
)


@pytest.mark.parametrize("name", FIXTURES)
def test_pickled_sweep_has_all_attributes(name):
    data, expected_attributes = FIXTURES[name]
    result = pickle.loads(data)
    for attribute, expected in expected_attributes.items():
        actual = getattr(result, attribute)
        if isinstance(actual, pl.DataFrame):
            actual = actual.to_dict(as_series=False)
        assert actual == expected, attribute
    assert len(result.summary()) == len(result.experiments) == result.cell_count


def test_pickled_shock_keeps_its_restart_rule():
    result = pickle.loads(FIXTURES["shock"][0])
    noise = ct.simulate_many(result.experiments)["noise"]
    assert noise.to_list() == pytest.approx(result.runs["noise"].to_list())
    assert noise.n_unique() == 2
