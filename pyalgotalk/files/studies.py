"""Reads study files, which hold the arguments of a sweep in TOML or JSON."""

import reprlib
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

from pyalgotalk import _core
from pyalgotalk._io.disk import PathArgument
from pyalgotalk._validation.mappings import parse_specification
from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.parameters import get_field_types
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk.errors import InputError, LimitError
from pyalgotalk.files.documents import read_document
from pyalgotalk.files.games import build_game, read_game
from pyalgotalk.files.input_files import prefix_errors
from pyalgotalk.files.logs import read_log
from pyalgotalk.study import phases
from pyalgotalk.study.grid import MAX_VALUES, is_labelled
from pyalgotalk.study.models import get_model

RANGE_KEYS = ("from", "to", "step", "count")
SWEEP_OPTIONS = ("keep_snapshots", "max_bytes", "memory_limit")
"""The arguments of a sweep that a file may give besides the experiment and the grid."""
ENCODING_KEYS = ("game_encoding", "log_encoding")


@validate_arguments
def read_study(path: PathArgument, *, encoding: str = "utf-8") -> dict[str, Any]:
    """Reads the arguments in a study file, for `study.sweep(**read_study(path), out=...)`.

    Args:
        path: A TOML or JSON file. The paths in it are relative to its directory.
        encoding: The encoding of that file. It also applies to the game files and the log that it
            names, unless the keys `game_encoding` and `log_encoding` give theirs.

    Returns:
        The arguments by name: the game, the players, the sizes that the file gives, and `grid`.

    Example:
        >>> import pathlib, tempfile
        >>> from pyalgotalk import files
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "study.toml")
        ...     _ = path.write_text("grid.bias = { from = 0, to = 0.2, step = 0.1 }")
        ...     files.read_study(path)["grid"]
        [{'bias': [0, 0.1, 0.2]}]
    """
    with prefix_errors(path):
        table = read_document(path, encoding)
        grid_value = table.pop("grid", {})
        options = {name: table.pop(name) for name in SWEEP_OPTIONS if name in table}
        game_encoding, log_encoding = (str(table.pop(key, encoding)) for key in ENCODING_KEYS)
        table["game"] = game = _load_game(table.get("game", {}), path.parent, game_encoding)
        experiment_class = get_model(game).package.Experiment
        _validate_top_level_keys(table, experiment_class)
        if isinstance(table.get("types"), str) and Path(table["types"]).suffix:
            table["types"] = read_log(path.parent / table["types"], game, encoding=log_encoding)
        if isinstance(table.get("snapshots"), Mapping):
            table["snapshots"] = _expand_range(table["snapshots"], "snapshots")
        experiment = parse_specification(experiment_class, table)
        grid = _parse_grid(grid_value, phases.collect_annotations(experiment, {}))
        for block in grid:
            for name, games in block.items():
                if phases.split_prefix(name)[1] == "game":
                    block[name] = _load_games(games, path.parent, game_encoding)
    return {**{name: getattr(experiment, name) for name in table}, **options, "grid": grid}


def _validate_top_level_keys(table: Mapping[str, Any], experiment_class: type) -> None:
    """Rejects misspellings of the keys that are not fields. `parse_specification` checks fields."""
    field_names, file_keys = get_field_types(experiment_class), ["grid", *SWEEP_OPTIONS]
    file_keys += ENCODING_KEYS
    for key in table.keys() - field_names.keys():
        hint = suggest_name(key, [*file_keys, *field_names])
        if any(repr(name) in hint for name in file_keys):
            raise InputError(f"there is no key {key!r}; {hint}")


def _load_games(value: Any, directory: Path, encoding: str) -> Any:
    """Loads the games of a grid axis: a list, a table by label, or a single game."""
    if isinstance(value, Mapping):
        return {label: _load_game(item, directory, encoding) for label, item in value.items()}
    items = value if isinstance(value, list) else [value]
    return [_load_game(item, directory, encoding) for item in items]


def _load_game(value: Any, directory: Path, encoding: str) -> Any:
    if isinstance(value, str):
        if Path(value).suffix or (directory / value).is_file():
            return read_game(directory / value, encoding=encoding)
        value = {"kind": value}
    if not isinstance(value, Mapping):
        raise InputError(
            f"game is {reprlib.repr(value)}; expected a table, or the name of a game or of a file"
        )
    return build_game(value, "game")


def _parse_grid(value: Any, annotations: dict[str, Any]) -> list[dict[str, Any]]:
    blocks = value if isinstance(value, list) else [value]
    if not all(isinstance(block, Mapping) for block in blocks):
        raise InputError(
            f"grid is {reprlib.repr(value)}; expected a table of parameters, under [grid]"
        )
    return [dict(_flatten_axes(block, annotations)) for block in blocks]


def _flatten_axes(
    table: Mapping[str, Any], annotations: dict[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Yields each axis under its dotted path. TOML reads `game.bias = [...]` as nested tables."""
    for key, value in table.items():
        if not isinstance(value, Mapping) or "kind" in value:
            yield prefix + key, value
        elif value.keys() & set(RANGE_KEYS) or not value:
            yield prefix + key, _expand_range(value, prefix + key)
        elif _has_labels(value, prefix + key, annotations):
            yield prefix + key, value
        else:
            yield from _flatten_axes(value, annotations, f"{prefix}{key}.")


def _has_labels(table: Mapping[str, Any], name: str, annotations: dict[str, Any]) -> bool:
    try:
        return is_labelled(
            table, annotations[phases.resolve_path(phases.split_prefix(name)[1], annotations)]
        )
    except InputError:  # The sweep reports the name, unless another axis adds the parameter.
        return False


def _expand_range(table: Mapping[str, Any], name: str) -> list[Any]:
    """Returns evenly spaced values, computed exactly, from `from` up to and including `to`."""
    for key in table.keys() - set(RANGE_KEYS):
        raise InputError(f"the range of {name} has no key {key!r}; {suggest_name(key, RANGE_KEYS)}")
    if table.keys() not in ({"from", "to", "step"}, {"from", "to", "count"}):
        raise InputError(f"the range of {name} needs from, to, and either step or count")
    try:
        fractions = {key: _core.to_fraction(value) for key, value in table.items()}
    except ValueError as error:
        raise InputError(f"in the range of {name}, {error}") from None
    start, stop = fractions["from"], fractions["to"]
    if "count" in fractions:
        count, step = fractions["count"], (stop - start) / (fractions["count"] - 1 or 1)
    else:
        step = fractions["step"]
        count = Fraction((stop - start) // step + 1 if step else 0)
    if count < 1 or count.denominator != 1:
        key = "count" if "count" in table else "step"
        raise InputError(
            f"the range of {name} cannot go from {table['from']} to {table['to']} with "
            f"{key} = {table[key]}"
        )
    if count > MAX_VALUES:
        raise LimitError(f"the range of {name} has over {MAX_VALUES:,} values; split the study")
    if max(abs(start), abs(stop)) > 10**300:
        raise InputError(f"the range of {name} exceeds 1e300")
    values = (start + step * index for index in range(int(count)))
    return [
        int(value) if value.is_integer() else _core.to_canonical_number(value) for value in values
    ]
