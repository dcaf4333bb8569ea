"""One column of a table, read as labels, numbers, integers or indices of names."""

import datetime
import functools
import itertools
import numbers
import re
import reprlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.dictionary_encoding import DictionaryEncodedColumn
from pyalgotalk._io.formula_guard import unescape_formula
from pyalgotalk._tables.normalization import is_missing, normalize_text
from pyalgotalk._tables.numbers import NumberParser
from pyalgotalk._validation.messages import suggest_name
from pyalgotalk.errors import InputError

MAX_INTEGER = 2**53
_LABEL_TYPES = (str, numbers.Number, datetime.date, datetime.time, datetime.timedelta)


@dataclass(frozen=True)
class Column:
    """The cells of a column, with their locations for error messages.

    Attributes:
        name: The name under which the column was requested.
        cells: Text for a CSV file, and otherwise Python values, with `None` for null.
        row_numbers: Each cell's line or row in the source.
        row_unit: "line" or "row".
        clean_text: Removes what the source's format adds to a text cell, such as padding.
        categories: The order of the labels, if the source declares one.
    """

    name: str
    cells: Sequence[Any]
    row_numbers: Sequence[int] | NDArray[np.int64]
    row_unit: str
    clean_text: Callable[[str], str] = str
    categories: Sequence[str] | None = None

    def describe_row(self, row_index: int) -> str:
        """Returns a location such as "line 7"."""
        return f"{self.row_unit} {self.row_numbers[row_index]}"

    def filter_rows(self, mask: NDArray[np.bool_]) -> Column:
        """Returns the rows in which `mask` is true, with their original locations."""
        if mask.all():
            return self
        row_numbers = np.asarray(self.row_numbers)[mask]
        return replace(self, cells=self._filter_cells(mask), row_numbers=row_numbers)

    @functools.cached_property
    def encoded(self) -> DictionaryEncodedColumn:
        """The cleaned cells, in order of first appearance."""
        try:
            raw = self._encode_cells()
        except TypeError:
            raise InputError(f"the column {self.name!r} must hold text or numbers") from None
        return raw.map_values(lambda cell: self.clean_text(cell) if isinstance(cell, str) else cell)

    def find_missing(self, names: Sequence[str] = ()) -> NDArray[np.bool_]:
        """Returns a mask of the missing cells. A marker such as `NA` among `names` is a name."""
        flags = [
            is_missing(cell) and (cell is None or _find_name(str(cell), names) is None)
            for cell in self.encoded.values
        ]
        mask: NDArray[np.bool_] = np.array(flags, bool)[self.encoded.codes]
        return mask

    def read_labels(self) -> DictionaryEncodedColumn:
        """Returns text in order of appearance, and other labels in sorted or declared order."""
        labels = self.encoded
        for code, label in enumerate(labels.values):
            if label is None or (isinstance(label, str) and not label):
                location = self.describe_row(labels.find_first_row(code))
                raise InputError(f"there is no {self.name} in {location}; expected a label")
            if not isinstance(label, _LABEL_TYPES):
                raise InputError(f"the column {self.name!r} must hold text or numbers")
        if self.categories is None and any(isinstance(label, str) for label in labels.values):
            return labels.map_values(str)
        rank = None if self.categories is None else self.categories.index
        ordered = DictionaryEncodedColumn.of(labels.values, functools.partial(sorted, key=rank))
        return DictionaryEncodedColumn(ordered.values, ordered.codes[labels.codes])

    def read_numbers(
        self, parser: NumberParser, *, allow_missing: bool = False
    ) -> DictionaryEncodedColumn:
        """Returns exact numbers. With `allow_missing`, a missing cell becomes `None`."""
        return self.convert_cells(
            lambda cell: None if allow_missing and is_missing(cell) else parser.parse_number(cell)
        )

    def read_integers(
        self, parser: NumberParser, minimum: int = -MAX_INTEGER, maximum: int = MAX_INTEGER
    ) -> NDArray[np.int64]:
        """Returns each row's integer, which must lie in `[minimum, maximum]`."""
        # A column such as `round` has no repeated values, so encoding it first would be slow.
        integers = self._parse_plain_integers()
        if integers is not None and ((minimum <= integers) & (integers <= maximum)).all():
            return integers
        has_plain = any(isinstance(cell, str) and cell.isdecimal() for cell in self.encoded.values)

        def parse_cell(cell: object) -> int:
            integer = parser.parse_integer(cell, column_has_plain_integers=has_plain)
            if not minimum <= integer <= maximum:
                raise InputError(
                    f"is {reprlib.repr(cell)}; expected an integer from {minimum:,} to {maximum:,}"
                )
            return integer

        return _decode_integers(self.convert_cells(parse_cell))

    def read_indices(
        self, names: Sequence[str], resolve_number: Callable[[Any], int] | None = None
    ) -> NDArray[np.int64]:
        """Returns each row's index in `names`.

        A cell is a name, or an index from 0 if no name is a number. `resolve_number` replaces this
        rule for the cells that are not text.
        """
        has_numeric_names = any(normalize_text(name).isdecimal() for name in names)
        index_by_text = {} if has_numeric_names else {str(i): i for i in range(len(names))}

        def find_index(cell: object) -> int:
            if resolve_number and cell is not None and not isinstance(cell, str):
                return resolve_number(cell)
            text = "" if cell is None else str(cell)
            integer_text = re.sub(r"^(\d+)[.,]0+$", r"\1", normalize_text(text))
            for spelling in (text, unescape_formula(text), integer_text):
                if (index := _find_name(spelling, names)) is not None:
                    return index
            if integer_text in index_by_text:
                return index_by_text[integer_text]
            if not integer_text:
                raise InputError(f"the {self.name} is missing")
            hint = suggest_name(text[:40], names)
            if integer_text.isdecimal() and index_by_text:
                hint = f"{self.name}s are numbered from 0 to {len(names) - 1}"
            raise InputError(f"the game has no {self.name} {text[:40]!r}; {hint}")

        return _decode_integers(self.convert_cells(find_index, "in {location}, {error}"))

    def convert_cells(
        self, convert: Callable[[Any], Hashable], error_format: str = "{name} in {location} {error}"
    ) -> DictionaryEncodedColumn:
        """Applies `convert` to each distinct cell, and adds the location to an `InputError`."""
        converted = []
        for code, cell in enumerate(self.encoded.values):
            try:
                converted.append(convert(cell))
            except InputError as error:
                location = self.describe_row(self.encoded.find_first_row(code))
                message = error_format.format(name=self.name, location=location, error=error)
                raise InputError(message) from None
        return self.encoded.replace_values(converted)

    def _filter_cells(self, mask: NDArray[np.bool_]) -> Sequence[Any]:
        return list(itertools.compress(self.cells, mask.tolist()))

    def _encode_cells(self) -> DictionaryEncodedColumn:
        return DictionaryEncodedColumn.of(self.cells)

    def _parse_plain_integers(self) -> NDArray[np.int64] | None:
        """Returns the cells as integers, or `None` if some cell needs a `NumberParser`."""
        try:
            return np.fromiter(map(int, map(str, self.cells)), np.int64, len(self.cells))
        except ValueError, OverflowError:
            return None


def _find_name(text: str, names: Sequence[str]) -> int | None:
    """Returns the index of the unique match: exact, else ignoring spacing, else also case."""
    if text in names:
        return names.index(text)
    for normalize in (normalize_text, lambda name: normalize_text(name).casefold()):
        key = normalize(text)
        matches = [index for index, name in enumerate(names) if normalize(name) == key]
        if len(matches) == 1:
            return matches[0]
    return None


def _decode_integers(column: DictionaryEncodedColumn) -> NDArray[np.int64]:
    return np.array(column.values, np.int64)[column.codes]
