"""Functions that take a frame of runs give the same result for pandas as for polars."""

from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import cheap_talk as ct
from pyalgotalk import plot, study

GAME = ct.Game(states=3)


@pytest.fixture(scope="module")
def runs():
    return study.sweep(
        GAME, ct.QLearner(), grid={"bias": [0, 0.1]}, runs=3, periods=50, seed=0
    ).runs


def test_summarise_accepts_pandas(runs):
    expected = study.summarise(runs, "bias", ["information", "sender_payoff"])
    indexed = runs.to_pandas().set_index("bias")
    assert_frame_equal(study.summarise(indexed, "bias", ["information", "sender_payoff"]), expected)


def test_export_accepts_pandas(runs):
    table = runs.select("bias", "run", "information", "pools")
    study.export(table, "polars.csv")
    study.export(table.to_pandas(), "pandas.csv")
    assert Path("pandas.csv").read_text() == Path("polars.csv").read_text()


@pytest.mark.parametrize(
    "draw",
    [
        lambda frame, ax: plot.curve(frame, "bias", "information", ax=ax),
        lambda frame, ax: plot.welfare(frame, game=GAME, ax=ax),
    ],
)
def test_plot_accepts_pandas(runs, draw):
    actual, expected = (draw(frame, plot.figure()).lines for frame in (runs.to_pandas(), runs))
    assert len(actual) == len(expected) > 0
    for actual_line, expected_line in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(actual_line.get_xydata(), expected_line.get_xydata())


def test_with_benchmarks_accepts_pandas(runs):
    actual, expected = (ct.with_benchmarks(frame, GAME) for frame in (runs.to_pandas(), runs))
    assert_frame_equal(actual.select("information_ratio"), expected.select("information_ratio"))
