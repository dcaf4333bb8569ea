"""Converts the cells of a table of plays to labels, states, messages and actions."""

import math
import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pyalgotalk._tables.column import Column
from pyalgotalk._tables.normalization import is_missing, normalize_text
from pyalgotalk._tables.numbers import NumberParser
from pyalgotalk._validation.messages import format_names
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory.plays import (
    MISSING,
    Floats,
    Integers,
    Label,
    Mask,
    Variable,
    find_nearest_indices,
    get_game_values,
    is_counted,
)
from pyalgotalk.errors import InputError

MAX_MAGNITUDE = 1e12
"""The bound on a game's values, which also applies to a real action."""
_DECIMAL = re.compile(r"[-+]?\d{1,15}(?:[.,]\d+)?")
_INTEGER = re.compile(r"(0|-?[1-9]\d{0,17})(?:[.,]0+)?")
_ROUNDED_DECIMALS = range(2, 10)
_RELATIVE_TOLERANCE = 1e-9


def create_match_key(cell: object) -> object:
    """Returns a key under which `0`, `0.0` and `"0"` are equal, as are `"NA"` and `" na"`."""
    if isinstance(cell, np.floating):
        return float(str(cell))
    if not isinstance(cell, str):
        return cell
    text = normalize_text(cell).casefold().replace("−", "-")
    if _DECIMAL.fullmatch(text):
        return float(text.replace(",", "."))
    return {"true": 1, "false": 0}.get(text, text)


def find_matches(column: Column, values: Iterable[object]) -> Mask:
    """Returns a mask of the cells that equal one of `values` under `create_match_key`."""
    keys = set(map(create_match_key, values))
    flags = [create_match_key(cell) in keys for cell in column.encoded.values]
    mask: Mask = np.array(flags, bool)[column.encoded.codes]
    return mask


def read_labels(columns: Sequence[Column]) -> tuple[tuple[Label, ...], list[Integers]]:
    """Returns the sorted labels that `columns` share, and each column's indices into them."""
    encoded = [column.read_labels().map_values(_normalize_label) for column in columns]
    if any(isinstance(label, str) for column in encoded for label in column.values):
        encoded = [column.map_values(str) for column in encoded]
    labels = sorted({label for column in encoded for label in column.values})
    index_by_label = {label: index for index, label in enumerate(labels)}
    return tuple(labels), [
        np.array([index_by_label[label] for label in column.values], np.int64)[column.codes]
        for column in encoded
    ]


def _normalize_label(label: Any) -> Label:
    """Returns an integer for `7`, `7.0` and `"7"`, which different formats use for one label."""
    if isinstance(label, str):
        match = _INTEGER.fullmatch(label := normalize_text(label))
        return int(match[1]) if match else label
    if not isinstance(label, int | float | np.floating) or isinstance(label, bool):
        return str(label)
    number = label if isinstance(label, int) else float(str(label))
    if not abs(number) < 2**63:
        return str(label)
    return int(number) if number == int(number) else number


def read_values(
    game: Game,
    variable: Variable,
    column: Column,
    parser: NumberParser,
    replacements: Mapping[Any, Any],
) -> tuple[Floats, Integers]:
    """Returns each cell's value in the game's units or NaN, and its index or `MISSING`."""
    replacement_by_key = {create_match_key(cell): new for cell, new in replacements.items()}

    def parse_cell(cell: object) -> float | None:
        is_replaced = bool(replacements) and create_match_key(cell) in replacement_by_key
        number = None if is_replaced else convert_number(cell)
        # A listed number also matches its other notations, such as 0.00E+00.
        if is_replaced or (number is not None and number in replacement_by_key):
            return convert_number(
                replacement_by_key[create_match_key(cell) if is_replaced else number]
            )
        return number

    def convert_number(cell: object) -> float | None:
        if is_missing(cell):
            return None
        try:
            number = cell if isinstance(cell, float | int) else parser.parse_number(cell)
        except InputError as error:
            is_name = isinstance(cell, str) and cell[:1].isalpha()
            hint = "; list it in missing, or give its number in recode" * is_name
            raise InputError(f"{error}{hint}") from None
        if not -MAX_MAGNITUDE <= number <= MAX_MAGNITUDE:
            raise InputError(
                f"is {reprlib.repr(cell)}; expected a number within ±{MAX_MAGNITUDE:g}"
            )
        return float(number)

    encoded = column.convert_cells(parse_cell, "the {name} in {location} {error}")
    numbers: Floats = np.array([math.nan if x is None else x for x in encoded.values], float)
    is_present = ~np.isnan(numbers)
    values = get_game_values(game, variable)
    if values is None:
        return numbers[encoded.codes], np.full(len(encoded.codes), MISSING)
    indices, is_valid = _match_values(values, numbers)
    # Where the game gives a count, only a fraction shows that a column holds values.
    has_values = (is_valid == is_present).all() and (numbers[is_present] % 1).any()
    if is_counted(game, variable) and not has_values:
        indices, is_valid = _match_values(np.arange(len(values), dtype=float), numbers)
    for code in np.flatnonzero(is_present & ~is_valid)[:1].tolist():
        location = column.describe_row(encoded.find_first_row(code))
        raise InputError(
            f"in {location}, the game has no {variable} {numbers[code]:.12g}; "
            f"{_describe_values(game, variable, values)}"
        )
    return (
        np.where(is_present, values[indices], np.nan)[encoded.codes],
        np.where(is_present, indices, MISSING)[encoded.codes],
    )


def _match_values(values: Floats, numbers: Floats) -> tuple[Integers, Mask]:
    """Returns each number's nearest value, and whether the number is that value, or it rounded."""
    indices = find_nearest_indices(values, numbers)
    nearest = values[indices]
    tolerance = _RELATIVE_TOLERANCE * np.diff(values).min(initial=1) + 4 * np.spacing(abs(nearest))
    spellings = [nearest, *(nearest.round(decimals) for decimals in _ROUNDED_DECIMALS)]
    is_match: Mask = (abs(np.array(spellings) - numbers) <= tolerance).any(axis=0)
    return indices, is_match


def _describe_values(game: Game, variable: Variable, values: Floats) -> str:
    if is_counted(game, variable):
        text = (
            f"it gives only their count, so they are numbered from 0 to {len(values) - 1}, "
            f"unless you list the game's {variable}s"
        )
    else:
        text = f"expected one of {format_names(values, '{:.12g}'.format)}"
    return text + ". If the value marks a timeout, list it in missing" * (variable != "state")
