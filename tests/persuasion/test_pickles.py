"""Specifications and results that version 0.2.0 pickled load with every public attribute intact."""

import lzma
import pickle
from fractions import Fraction
from pathlib import Path

import polars as pl
import pytest
from scipy.sparse import csr_array

from pyalgotalk import persuasion as bp

# Each case has two pickles of one object, `fresh` and `cached` (written after its cached
# properties were read), and the values of its public `attributes` as built-in types.
CASES = pickle.loads(
    lzma.decompress(Path(__file__).with_name("results-0.2.0.pickle.xz").read_bytes())
)


def assert_matches(actual, expected, path):
    if isinstance(actual, pl.DataFrame):
        assert actual.to_dict(as_series=False) == expected, path
    elif isinstance(expected, dict):
        for name, value in expected.items():
            assert_matches(getattr(actual, name), value, f"{path}.{name}")
    elif isinstance(expected, tuple):
        for index, (item, value) in enumerate(zip(actual, expected, strict=True)):
            assert_matches(item, value, f"{path}[{index}]")
    else:
        actual = actual.toarray() if isinstance(actual, csr_array) else actual
        assert (actual.tolist() if hasattr(actual, "tolist") else actual) == expected, path


@pytest.mark.parametrize("variant", ["fresh", "cached"])
@pytest.mark.parametrize("name", CASES)
def test_pickle_restores_every_public_attribute(name, variant):
    assert_matches(pickle.loads(CASES[name][variant]), CASES[name]["attributes"], name)


@pytest.mark.parametrize("variant", ["fresh", "cached"])
def test_unpickled_objects_support_their_methods(variant):
    loaded = {name: pickle.loads(case[variant]) for name, case in CASES.items()}
    game = loaded["game"]
    assert game == bp.games.two_thresholds()
    assert bp.solve(game, [0.9, 0.1]).scheme == loaded["solution"].scheme
    assert bp.solve(loaded["multi-receiver game"]).exact_value == Fraction(3, 4)
    assert list(loaded["extreme schemes"]) == list(bp.schemes(game))
    assert loaded["posteriors"].scheme([0, 1]).exact_weights == (Fraction(1, 2),) * 2
    assert loaded["scheme"].evaluate("lenient", response=loaded["approximate"]) == Fraction(3, 4)
    assert loaded["scheme with tie-breaking"].evaluate() == 0
    assert repr(loaded["solution"]) == repr(bp.solve(game, [0.9, 0.1]))
