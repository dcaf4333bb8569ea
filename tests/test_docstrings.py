"""The `help` text of each public name has a plain signature and a passing doctest."""

import doctest
import importlib
import inspect
import pkgutil
import re

import numpy as np
import polars as pl
import pytest

import pyalgotalk
from pyalgotalk import cheap_talk as ct
from pyalgotalk import files, plot, reproduce, study
from pyalgotalk import persuasion as bp
from tests import results

SCOPE = {"ct": ct, "bp": bp, "study": study, "plot": plot, "files": files, "np": np, "pl": pl}
PACKAGES = [pyalgotalk, ct, ct.games, ct.presets, bp, bp.games, study, plot, files, reproduce]
PUBLIC = {
    f"{package.__name__}.{name}": value
    for package in PACKAGES
    for name in package.__all__
    if inspect.isclass(value := getattr(package, name)) or inspect.isroutine(value)
}


def iter_doctests():
    for module in pkgutil.walk_packages(pyalgotalk.__path__, "pyalgotalk."):
        if not module.name.endswith("__main__"):
            tests = doctest.DocTestFinder().find(importlib.import_module(module.name), globs=SCOPE)
            yield from (test for test in tests if test.examples)


def iter_public_callables():
    """Yields the public functions, classes and methods."""
    for name, value in PUBLIC.items():
        if not (inspect.isclass(value) and issubclass(value, Exception)):
            yield name, value
        for method_name, method in inspect.getmembers(value, inspect.isroutine):
            if not method_name.startswith("_") and not inspect.ismethoddescriptor(method):
                yield f"{name}.{method_name}", method


@pytest.mark.parametrize("example", list(iter_doctests()), ids=lambda example: example.name)
def test_doctest_passes(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    if runner.run(example, out=report.append).failed:
        pytest.fail("".join(report), pytrace=False)


def test_every_public_name_has_example():
    undocumented = [name for name, value in PUBLIC.items() if ">>>" not in (value.__doc__ or "")]
    assert not undocumented, " ".join(undocumented)


def test_signatures_omit_internal_types():
    internal = re.compile(r"Annotated|Validator|<factory>|\b_core\b| at 0x|numpy\.")
    annotated = [
        name
        for name, call in iter_public_callables()
        if internal.search(str(inspect.signature(call)))
    ]
    assert not annotated, " ".join(annotated)


def test_docstrings_define_every_column():
    """A frame's docstring names each column, or points to another frame whose docstring does."""
    frames = [entry for entry in results.iter_attributes() if isinstance(entry[2], pl.DataFrame)]
    texts = [(name.split(".")[-1], definition.__doc__ or "") for name, definition, _ in frames]
    undefined = []
    for (name, _, frame), (_, text) in zip(frames, texts, strict=True):
        cited = [
            other_text for attribute, other_text in texts if re.search(rf"[`._]{attribute}`", text)
        ]
        words = set(re.findall(r"\w+", " ".join([text, *cited])))
        # A column for each state, type or receiver is defined by its stem, as in `belief_<state>`.
        stems = tuple(word for word in words if word.endswith("_"))
        missing = [
            column
            for column in frame.columns
            if column not in words and not column.startswith(stems)
        ]
        undefined += [f"{name}: {', '.join(missing)}"] * bool(missing)
    assert not undefined, "; ".join(undefined)
