"""Tables that people edit: rows of cells, with titles above the header and blank rows between."""

import itertools
import unicodedata
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pyalgotalk._tables.column import Column
from pyalgotalk._tables.normalization import normalize_column_name
from pyalgotalk._tables.table import Table

MAX_TITLE_ROWS = 50

NumberedRow = tuple[int, list[Any]]
"""The number of a row's first line, from 1, and its cells. A blank cell is the empty string."""


class Header(NamedTuple):
    """A row that may name the columns."""

    row_number: int
    cells: list[Any]
    match_count: int
    """How many of the expected column names it has."""

    @property
    def score(self) -> tuple[int, int]:
        """The best header has the most expected names, and then the most cells."""
        return self.match_count, sum(bool(str(cell).strip()) for cell in self.cells)


def find_header(rows: Iterable[NumberedRow], expected_names: Sequence[str]) -> Header | None:
    """Returns the first of the leading rows with the best score, or `None` if there are no rows."""
    expected_keys, headers = set(map(normalize_column_name, expected_names)), []
    for row_number, cells in itertools.islice(rows, MAX_TITLE_ROWS):
        keys = {normalize_column_name(str(cell)) for cell in cells}
        headers.append(Header(row_number, cells, len(keys & expected_keys)))
    return max(headers, key=lambda header: header.score, default=None)


class SpreadsheetTable(Table):
    """The rows below a header, except those that repeat it."""

    def __init__(self, header: Header) -> None:
        super().__init__([self._clean_text(str(cell)) for cell in header.cells])
        self.header = header

    @abstractmethod
    def load_headerless_column(self, name: str) -> Column:
        """Returns the first cell of every row, for a file that is a plain list."""

    @staticmethod
    def _clean_text(text: str) -> str:
        return unicodedata.normalize("NFC", text).replace("\u200b", "").strip()
