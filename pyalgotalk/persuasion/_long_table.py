"""Reads a game from a table in long format, which has a row for each type, action and state."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.dictionary_encoding import DictionaryEncodedColumn
from pyalgotalk._tables.column import Column
from pyalgotalk._tables.normalization import normalize_text
from pyalgotalk._tables.numbers import NumberParser
from pyalgotalk._tables.table import Table
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._names import order_by_name

LABEL_COLUMNS = ("type", "action", "state")
AXES_BY_NUMBER_COLUMN = {
    "prior": ("state",),
    "sender": ("action", "state"),
    "receiver": LABEL_COLUMNS,
}
"""The label columns on which each numeric column depends."""

LabelColumns = Mapping[str, DictionaryEncodedColumn]


def read_game_arguments(table: Table, prior: Any = None) -> dict[str, Any]:
    """Returns the arguments of `Game`. `prior` is for a table without that column."""
    number_names = [name for name in AXES_BY_NUMBER_COLUMN if name != "prior" or prior is None]
    columns = table.select_columns(["action", "state", *number_names], optional=["type"])
    if not columns["state"].cells:
        raise InputError("the table has no rows; expected one for each type, action and state")
    labels = {name: columns[name].read_labels() for name in LABEL_COLUMNS if name in columns}
    grid = _LabelGrid(_merge_equivalent_labels(labels))
    parser = NumberParser(*(columns[name].cells for name in number_names))
    arrays = {name: grid.pivot_column(columns[name], parser) for name in number_names}
    names = {axis: list(map(str, column.values)) for axis, column in grid.labels.items()}
    return {
        "prior": order_by_name("prior", arrays.get("prior", prior), names["state"]),
        "sender": arrays["sender"],
        "receivers": arrays["receiver"],
    } | {
        f"{axis}s": names[axis]
        for axis, column in grid.labels.items()
        if column.values != list(range(len(column.values)))
    }


def _merge_equivalent_labels(labels: LabelColumns) -> LabelColumns:
    """Merges labels that differ only in case or spacing, unless two rows would become one."""

    def merge_labels(column: DictionaryEncodedColumn) -> DictionaryEncodedColumn:
        first_spellings: dict[str, object] = {}
        return column.map_values(
            lambda label: first_spellings.setdefault(normalize_text(str(label)).casefold(), label)
        )

    merged = {name: merge_labels(column) for name, column in labels.items()}
    if all(merged[name].values == column.values for name, column in labels.items()):
        return labels
    keeps_rows = len(_collect_keys(merged.values())) == len(_collect_keys(labels.values()))
    return merged if keeps_rows else labels


def _collect_keys(columns: Iterable[DictionaryEncodedColumn]) -> set[tuple[int, ...]]:
    """Returns the distinct combinations of label codes."""
    return set(zip(*(column.codes.tolist() for column in columns), strict=True))


class _LabelGrid:
    """The labels of a table's rows, which must cover every type, action and state."""

    def __init__(self, labels: LabelColumns) -> None:
        row_count = len(labels["state"].codes)
        self.labels = {"type": DictionaryEncodedColumn([0], np.zeros(row_count, np.int64))}
        self.labels.update(labels)
        shape = self._get_shape(LABEL_COLUMNS)
        size = math.prod(shape)
        if size > row_count or not np.bincount(self._ravel(LABEL_COLUMNS), minlength=size).all():
            keys = _collect_keys(self.labels.values())
            missing = next(key for key in itertools.product(*map(range, shape)) if key not in keys)
            raise InputError(f"the table has no row for {self._format_key(LABEL_COLUMNS, missing)}")

    def pivot_column(self, column: Column, parser: NumberParser) -> Any:
        """Returns a numeric column as nested lists, indexed by the labels that it depends on.

        A cell may be missing if another row with the same labels gives its value.
        """
        axes = AXES_BY_NUMBER_COLUMN[column.name]
        numbers = column.read_numbers(parser, allow_missing=True)
        shape, flat_indices = self._get_shape(axes), self._ravel(axes)
        is_present = np.array([value is not None for value in numbers.values])[numbers.codes]
        codes = np.full(math.prod(shape), -1)
        codes[flat_indices[is_present]] = numbers.codes[is_present]
        row_codes = codes[flat_indices]
        is_invalid = np.where(is_present, row_codes != numbers.codes, row_codes < 0)
        if is_invalid.any():
            row = int(is_invalid.argmax())
            key = self._format_key(axes, (self.labels[axis].codes[row] for axis in axes))
            subject = f"{column.name} for {key}"
            if not is_present[row]:
                raise InputError(
                    f"{subject} is missing in {column.describe_row(row)}; expected a number"
                )
            first, second = numbers.values[numbers.codes[row]], numbers.values[row_codes[row]]
            raise InputError(f"{subject} is both {first} ({column.describe_row(row)}) and {second}")
        return np.array(numbers.values, object)[codes].reshape(shape).tolist()

    def _ravel(self, axes: Sequence[str]) -> NDArray[np.intp]:
        """Returns each row's flat index in the product of `axes`."""
        codes = tuple(self.labels[axis].codes for axis in axes)
        return np.ravel_multi_index(codes, self._get_shape(axes))

    def _get_shape(self, axes: Sequence[str]) -> list[int]:
        return [len(self.labels[axis].values) for axis in axes]

    def _format_key(self, axes: Sequence[str], key: Iterable[int]) -> str:
        pairs = zip(axes, key, strict=True)
        return ", ".join(f"{axis} {self.labels[axis].values[code]!r}" for axis, code in pairs)
