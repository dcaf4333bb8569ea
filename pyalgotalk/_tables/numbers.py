"""Parses a table's cells as exact numbers, in the notations that spreadsheets export.

Text such as `1.500` or `1,500` has two interpretations. It is resolved by the decimal separator
that the table's unambiguous numbers use, and is rejected if they show none.
"""

import functools
import re
import reprlib
from collections.abc import Iterable
from fractions import Fraction

from pyalgotalk import _core
from pyalgotalk._tables.normalization import normalize_text
from pyalgotalk.errors import InputError

_OTHER_SEPARATOR = {".": ",", ",": "."}
_PLAIN = re.compile(r"[-\d./]*")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}%?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?%?")
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?%?")


class NumberParser:
    """Parses the cells of one table. An error's message continues after the cell's location.

    Args:
        columns: The cells of every numeric column. They are scanned only if a cell is ambiguous.
    """

    def __init__(self, *columns: Iterable[object]) -> None:
        self._columns = columns

    def parse_number(self, cell: object) -> float | Fraction:
        """Returns the number in a cell, in the canonical form of `_core.to_canonical_number`."""
        if not isinstance(cell, str):
            return _convert_number(cell, cell)
        text = _normalize_notation(cell)
        if ambiguous := _AMBIGUOUS.fullmatch(text):
            if self._decimal_separators != {ambiguous[1]}:
                decimal = re.sub(r"[.,](\d{3})", r".\g<1>0", text)
                raise InputError(
                    f"is {normalize_text(cell)!r}, where {ambiguous[1]!r} may mark thousands or "
                    f"decimals; write {text.replace(ambiguous[1], '')} or {decimal}"
                )
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        text = text.replace(",", ".")
        return _convert_number(f"{text[:-1]}/100" if text.endswith("%") else text, cell)

    def parse_integer(self, cell: object, *, column_has_plain_integers: bool = False) -> int:
        """Returns the integer in a cell.

        An ambiguous separator marks thousands if no number uses it for decimals, and either the
        other separator is decimal or the column also has integers without any separator.
        """
        ambiguous = isinstance(cell, str) and _AMBIGUOUS.fullmatch(_normalize_notation(cell))
        has_thousands = (
            ambiguous
            and ambiguous[1] not in self._decimal_separators
            and (column_has_plain_integers or self._decimal_separators)
        )
        ungrouped = ambiguous[0].replace(ambiguous[1], "") if ambiguous and has_thousands else cell
        number = _core.to_fraction(self.parse_number(ungrouped))
        if number.denominator != 1:
            raise InputError(f"is {reprlib.repr(cell)}, not an integer")
        return number.numerator

    @functools.cached_property
    def _decimal_separators(self) -> set[str]:
        texts = {cell for column in self._columns for cell in column if isinstance(cell, str)}
        separators = set()
        for text in map(_normalize_notation, texts):
            if _AMBIGUOUS.fullmatch(text):
                continue
            if grouped := _GROUPED.fullmatch(text):
                separators.add(_OTHER_SEPARATOR[grouped[1]])
            elif decimal := _DECIMAL.fullmatch(text):
                separators.add(decimal[1])
        return separators


def _normalize_notation(cell: str) -> str:
    """Removes spaces and apostrophes between thousands, and writes `−1` and `(1)` as `-1`."""
    if _PLAIN.fullmatch(cell):
        return cell
    text = re.sub(r"(?<=\d)[ '’](?=\d{3}(?!\d)[^/]*$)| (?=%)", "", normalize_text(cell))
    return re.sub(r"^\(([\d.,]+%?)\)$", r"-\1", text).replace("−", "-")


def _convert_number(value: object, cell: object) -> float | Fraction:
    try:
        return _core.to_canonical_number(value)
    except ValueError:
        formatted = "empty" if cell in (None, "") else reprlib.repr(cell)
        raise InputError(f"is {formatted}, not a number such as 2, 0.25 or 1/3") from None
