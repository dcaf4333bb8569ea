"""Reconstructs the game that each row of a sweep's runs played in its last phase."""

import re
from typing import Any

from pyalgotalk._io.dictionary_encoding import DictionaryEncodedColumn
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.parameters import get_parameter, iter_parameters, replace_parameters
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.errors import InputError

_COLUMN_PATTERN = re.compile(r"(?P<phase>(?:then\.)*)(?P<path>game\.)?(?P<field>.*)", re.DOTALL)


def build_row_games(frame: pl.DataFrame, game: AnyGame) -> DictionaryEncodedColumn:
    """Returns, for each row, `game` with the fields that the row's columns override.

    A later phase overrides an earlier one, and `game.bias` overrides `bias`.
    """
    overrides: dict[str, list[Any]] = {}
    for phase, field, column in _find_game_columns(frame, game):
        values = _read_values(frame[column], field)
        if phase and f"{phase}periods" in frame.columns:
            # In concatenated frames, a row whose phase has no length did not play that phase.
            previous = overrides.get(field, [get_parameter(game, field)] * len(frame))
            rows = zip(previous, values, frame[f"{phase}periods"].to_list(), strict=True)
            values = [old if length is None else new for old, new, length in rows]
        overrides[field] = values
    cells = DictionaryEncodedColumn.of(
        list(zip(*overrides.values(), strict=True)) or [()] * len(frame)
    )
    columns = {name: [cell[index] for cell in cells.values] for index, name in enumerate(overrides)}
    games = replace_parameters([game] * len(cells.values), columns)
    return DictionaryEncodedColumn(list(games), cells.codes)


def _find_game_columns(frame: pl.DataFrame, game: AnyGame) -> list[tuple[str, str, str]]:
    """Returns the phase prefix, field and name of each column of the game, in order of priority."""
    matches, parameters = [], dict(iter_parameters(game))
    for match in filter(None, map(_COLUMN_PATTERN.fullmatch, frame.columns)):
        phase, path, field = match.groups("")
        if field == "game":
            raise _build_text_error(match.string)
        # The bare names `sender` and `receiver` denote the agents, not the payoff tables.
        if field in parameters and (path or field not in ("sender", "receiver")):
            matches.append((phase, path, field, match.string))
    return [(phase, field, column) for phase, _, field, column in sorted(matches)]


def _read_values(column: pl.Series, field: str) -> list[Any]:
    """Returns the hashable values of `column`, which must not be labels or printed lists."""

    def convert(value: object) -> object:
        if isinstance(value, dict):
            raise InputError(f"frame's column {column.name!r} must hold values of game.{field}")
        if isinstance(value, str) and field != "loss":
            raise _build_text_error(column.name)
        return tuple(map(convert, value)) if isinstance(value, list) else value

    values = column.to_list()
    return values if column.dtype.is_numeric() else list(map(convert, values))


def _build_text_error(column: str) -> InputError:
    return InputError(
        f"frame's column {column!r} is text; give the sweep itself, which holds each cell's game"
    )
