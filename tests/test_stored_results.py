"""Results that version 0.1.0 pickled load whole."""

import pickle
from operator import attrgetter
from pathlib import Path

import polars as pl
import pytest

# Each entry is a pickled result, and the values of some of its attributes under that version.
FIXTURE = pickle.loads(Path(__file__).with_name("results-0.1.0.pickle").read_bytes())


def to_builtin(value):
    if isinstance(value, pl.DataFrame):
        return value.to_dict(as_series=False)
    return value.tolist() if hasattr(value, "tolist") else value


@pytest.mark.parametrize(
    ("pickled", "expected"), FIXTURE, ids=[next(iter(expected)) for _, expected in FIXTURE]
)
def test_pickled_result_loads_whole(pickled, expected):
    result = pickle.loads(pickled)
    assert {name: to_builtin(attrgetter(name)(result)) for name in expected} == expected
