"""Each kind of verdict must be able to go both ways."""

import numpy as np
import polars as pl
import pytest

from pyalgotalk.reproduce import evidence

NOISE = np.random.default_rng(0).normal(0, 0.1, 300)


def create_flags(count):
    return pl.Series([True] * count + [False] * (960 - count))


def create_cells(*means):
    noise = NOISE.reshape(len(means), -1)
    return pl.concat(
        pl.DataFrame({"epsilon": index / 10, "run": range(len(errors)), "x": mean + errors})
        for index, (mean, errors) in enumerate(zip(means, noise, strict=True))
    )


@pytest.mark.parametrize(
    ("count", "paper", "at_least", "agrees"),
    [
        (950, 0.99, False, True),
        (900, 0.99, False, False),
        (960, 0.24, False, False),
        (86, 0, False, False),
        (0, 0, False, True),
        (960, 0.9, True, True),
        (480, 0.9, True, False),
    ],
)
def test_check_share(count, paper, at_least, agrees):
    assert evidence.check_share(create_flags(count), paper, at_least=at_least).agrees is agrees


def test_share_shows_its_standard_error():
    assert evidence.check_share(create_flags(480), 0.9, at_least=True) == evidence.Finding(
        "over 90%", "50.0% ± 1.6%", False
    )


def test_counts_of_distinct_outcomes():
    outcomes = pl.Series([*range(20), *range(16)])
    assert evidence.check_distinct_count(outcomes, 25) == evidence.Finding("25", "20 ± 2.0", True)
    assert not evidence.check_distinct_count(outcomes, 30).agrees


def test_bound_must_hold_in_every_cell():
    assert evidence.check_bound(create_cells(1, 0.6, 1), "x", "above", 0.5, ("epsilon",)).agrees
    finding = evidence.check_bound(create_cells(1, 0.4, 1), "x", "above", 0.5, ("epsilon",))
    assert (finding.agrees, "(ε = 0.1); shown in 2 of 3 cells" in finding.reproduced) == (
        False,
        True,
    )
    assert not evidence.check_bound(create_cells(0.5), "x", "below", 0.5).agrees


def test_check_trend():
    assert evidence.check_trend(create_cells(3, 2, 1), "x", "falls").agrees
    assert not evidence.check_trend(create_cells(3, 2, 1), "x", "rises").agrees
    assert not evidence.check_trend(create_cells(1, 1, 1), "x", "falls").agrees
    assert not evidence.check_trend(create_cells(3, 4, 1), "x", "falls").agrees
    assert evidence.check_trend(create_cells(3, 4, 1), "x", "falls", monotone=False).agrees


def test_check_mean_requires_two_values():
    assert evidence.check_mean(pl.Series([7, 7, 7]), 6.6, tolerance=0.5).agrees
    assert not evidence.check_mean(pl.Series([7, 7, 7]), 6, tolerance=0.5).agrees
    assert not evidence.check_mean(pl.Series([7]), 7).agrees
