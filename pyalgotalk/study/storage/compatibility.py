"""Checks that batch files belong to one study, and that a sweep can reuse them."""

import reprlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyalgotalk._migrations import studies as migrations
from pyalgotalk._validation.parameters import is_subpath
from pyalgotalk.errors import InputError
from pyalgotalk.study import phases
from pyalgotalk.study.storage.batch_file import BatchFile

_Difference = tuple[str, Any, Any]
"""A parameter's path, its stored value and its expected value."""


def validate_same_experiment(
    file: BatchFile, model_name: str, experiment: dict[str, Any], varied_paths: list[str]
) -> None:
    """Raises `InputError` if the file's experiment differs outside its runs and `varied_paths`."""
    differences: Iterator[_Difference] = iter([("model", file.header.model, model_name)])
    if file.header.model == model_name:
        ignored_paths = {"runs", "first_run", *varied_paths}
        differences = _iter_differences(file.header.experiment, experiment, ignored_paths)
    for path, stored, expected in differences:
        name, stored_text = path.rpartition(".")[2], reprlib.repr(stored)
        is_argument = name not in ("model", "kind", "name", "source")
        hint = f"give {name}={stored_text} to extend it, or " * is_argument
        raise InputError(
            f"{file.path.parent} contains a different study: {path} is {stored_text} in "
            f"{file.path.name} and {reprlib.repr(expected)} here; {hint}choose another directory"
        )


def validate_compatible_axes(directory: Path, stored_paths: list[str], paths: list[str]) -> None:
    """Raises `InputError` for an axis of only one list whose value in the other is ambiguous.

    That is an axis of a later phase, or one that contains or is part of another axis.
    """
    for path in set(stored_paths) ^ set(paths):
        is_nested = any(
            is_subpath(path, other) or is_subpath(other, path) for other in (*stored_paths, *paths)
        )
        if is_nested or path.startswith(phases.NEXT_PHASE_PREFIX):
            raise InputError(
                f"{directory} contains a different study: it varies {', '.join(stored_paths)}, "
                f"and this one varies {', '.join(paths)}; choose another directory"
            )


def has_different_restarts(file: BatchFile, paths: list[str]) -> bool:
    """Whether a sweep over `paths` would restart an agent that the file's runs did not restart.

    This happens in a cell that leaves a varied agent unchanged between two phases, if the file
    has an old format or did not vary that agent.
    """
    header = file.header
    restarts_unchanged = header.format >= migrations.FIRST_FORMAT_RESTARTING_UNCHANGED
    has_phases = (
        header.experiment.get("before") or "before" in paths or phases.list_prefixes(paths)[1:]
    )
    if not has_phases or (restarts_unchanged and header.grid.keys() >= set(paths)):
        return False
    batch = header.to_design()
    stored_experiments = replace(batch, restart_unchanged=restarts_unchanged).build_experiments()
    return list(stored_experiments) != list(batch.with_constant_axes(paths).build_experiments())


def _iter_differences(
    stored: Any, expected: Any, ignored_paths: set[str], path: str = ""
) -> Iterator[_Difference]:
    if path in ignored_paths or stored == expected:
        return
    has_varied_item = any(is_subpath(ignored, path) for ignored in ignored_paths)
    if has_varied_item and isinstance(stored, list) and isinstance(expected, list):
        stored, expected = (
            {str(i): x for i, x in enumerate(items)} for items in (stored, expected)
        )
    if isinstance(stored, dict) and isinstance(expected, dict):
        for key in sorted({**stored, **expected}, key=lambda key: key != "kind"):
            subpath = f"{path}.{key}".lstrip(".")
            yield from _iter_differences(stored.get(key), expected.get(key), ignored_paths, subpath)
    else:
        yield path, stored, expected
