"""Reads CSV with polars, and keeps each row's line number for error messages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.formula_guard import unescape_formula
from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._tables.column import Column
from pyalgotalk._tables.text_column import TextCells, TextColumn
from pyalgotalk.errors import InputError
from pyalgotalk.files.input_files import decode_text, read_bytes
from pyalgotalk.files.tables.sender_log import remove_partial_record
from pyalgotalk.files.tables.spreadsheet import Header, NumberedRow, SpreadsheetTable, find_header

DELIMITERS = ",;\t|"
_NO_DELIMITER = "\0"
_MAX_CELL_LENGTH = 131_072
_MAX_COLUMN_COUNT = 16_384
_LEADING_LINES = re.compile(rb'(?:[\s,;|"]*+[^\n]*+\n){0,200}+')
"""The lines that are searched for the header. Blank ones do not count."""


def read_csv_table(path: Path, encoding: str, expected_names: Sequence[str]) -> CsvTable:
    """Reads a file with the delimiter that gives the best header."""
    require_polars()
    data = decode_text(remove_partial_record(read_bytes(path)), encoding).encode(errors="replace")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # The added line 0 keeps polars from taking the first bytes for a compressed file's signature.
    data = b"".join([b"\n", data, b"" if data.endswith(b"\n") else b"\n"])
    leading_lines = next(_LEADING_LINES.finditer(data))[0] or b"\n"
    tables = [
        CsvTable(header, data, delimiter)
        for delimiter in DELIMITERS
        if (delimiter == "," or delimiter.encode() in leading_lines)
        and (header := find_header(_iter_rows(leading_lines, delimiter), expected_names))
    ]
    if not tables:
        raise InputError("the file is empty")
    return max(tables, key=lambda table: table.header.score)


class CsvTable(SpreadsheetTable):
    """Delimited text, held as UTF-8 and parsed when columns are selected."""

    def __init__(self, header: Header, data: bytes, delimiter: str) -> None:
        super().__init__(header)
        self._data, self._delimiter = data, delimiter

    def load_headerless_column(self, name: str) -> Column:
        """Returns whole lines, which may hold a delimiter, without any trailing empty cells."""
        has_empty_columns = len(self.column_names) > 1 and not any(self.column_names[1:])
        delimiter = self._delimiter if has_empty_columns else _NO_DELIMITER
        return self._read_columns({name: 0}, delimiter, None)[name]

    def load_columns(self, indices: Mapping[str, int]) -> dict[str, Column]:
        return self._read_columns(indices, self._delimiter, self.header)

    def _read_columns(
        self, indices: Mapping[str, int], delimiter: str, header: Header | None
    ) -> dict[str, Column]:
        """Reads the rows below `header`, except those that are blank or repeat it."""
        data, unclosed_line = _standardize_quotes(self._data, delimiter)
        if unclosed_line:
            raise InputError(f"line {unclosed_line} opens a quote that is never closed")
        width = 1 if delimiter == _NO_DELIMITER else len(self.column_names)
        header_line = header.row_number if header else 0
        try:
            frame = _parse_cells(data, delimiter, width, truncate=False)
        except pl.exceptions.ComputeError:
            frame = _parse_cells(data, delimiter, width, truncate=True)
            for line, cell_count in _find_long_rows(data, delimiter, width):
                if header and line > header_line:
                    raise InputError(
                        f"line {line} has {cell_count} cells and the header has {width}; "
                        "put quotes around a cell that holds the delimiter"
                    ) from None
        has_multiline_cells = b'"' in data and data.count(b"\n") != frame.height
        lines = np.arange(frame.height)
        if has_multiline_cells:
            lines = _locate_rows(data, delimiter).lines
        _validate_cell_lengths(frame, lines)

        skipped_rows = [[""] * width, *([header.cells] if header else [])]
        start = int(lines.searchsorted(header_line, "right"))
        is_kept = ~_match_rows(frame[start:], skipped_rows)
        return {
            name: TextColumn(
                name, TextCells(frame[start:, index]), lines[start:], "line", self._clean_text
            ).filter_rows(is_kept)
            for name, index in indices.items()
        }

    @staticmethod
    def _clean_text(text: str) -> str:
        return unescape_formula(SpreadsheetTable._clean_text(text))


class _RowLayout(NamedTuple):
    """The location of each row in text with standard quotes."""

    lines: NDArray[np.int64]
    ends: NDArray[np.int64]
    """The offset of the row's line terminator."""
    cell_counts: NDArray[np.int64]
    delimiter_offsets: NDArray[np.int64]
    """The offsets of the delimiters of all rows."""


def _parse_cells(data: bytes, delimiter: str, width: int, *, truncate: bool) -> pl.DataFrame:
    """Parses every row as `width` text cells. A longer row is an error unless `truncate` is set."""
    return pl.read_csv(
        data,
        has_header=False,
        separator=delimiter,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        empty_string_is_null=False,
        missing_columns="insert",
        truncate_ragged_lines=truncate,
    )


def _standardize_quotes(data: bytes, delimiter: str) -> tuple[bytes, int | None]:
    """Requotes the cells that violate RFC 4180, for which polars' result is undefined.

    Those have a space before the opening quote, text after the closing one, or a quote in unquoted
    text. Also returns the line of a quote that is never closed and has later lines after it.
    """
    if b'"' not in data:
        return data, None
    ends, quoted = re.escape(delimiter).encode() + rb"\n", rb'(?:[^"]++|"")*+'
    standard_cells = rb'(?:(?:"%b"|[^"%b]*+)[%b])*+' % (quoted, ends, ends)
    next_cell = rb' *+(?:"(%b)("?))?([^%b]*+)([%b]?)' % (quoted, ends, ends)
    parts, unclosed_line = [], None
    for match in re.finditer(b"(%b)%b" % (standard_cells, next_cell), data):
        prefix, content, closing_quote, rest, terminator = match.groups(b"")
        parts.append(prefix)
        if match.end(1) == len(data):
            break
        if not closing_quote and b"\n" in content.rstrip():
            unclosed_line = data.count(b"\n", 0, match.end(1))
        parts += [b'"', content, rest.replace(b'"', b'""'), b'"', terminator or b"\n"]
    return b"".join(parts), unclosed_line


def _locate_rows(data: bytes, delimiter: str) -> _RowLayout:
    codes = np.frombuffer(data, np.uint8)
    is_unquoted = ~np.logical_xor.accumulate(codes == ord('"'))
    line_ends = np.flatnonzero(codes == ord("\n"))
    last_lines = np.flatnonzero(is_unquoted[line_ends])
    delimiter_offsets = np.flatnonzero((codes == ord(delimiter)) & is_unquoted)
    ends = line_ends[last_lines]
    cell_counts = np.diff(delimiter_offsets.searchsorted(ends), prepend=0) + 1
    return _RowLayout(np.append(0, last_lines[:-1] + 1), ends, cell_counts, delimiter_offsets)


def _iter_rows(data: bytes, delimiter: str) -> Iterator[NumberedRow]:
    """Yields each row that is not blank, with exactly its own cells. It suits short text only."""
    data, _ = _standardize_quotes(data, delimiter)
    layout = _locate_rows(data, delimiter)
    width = min(int(layout.cell_counts.max()), _MAX_COLUMN_COUNT)
    rows = _parse_cells(data, delimiter, width, truncate=True).iter_rows()
    for line, cell_count, cells in zip(layout.lines, layout.cell_counts, rows, strict=True):
        if "".join(cells).strip():
            yield int(line), list(cells[:cell_count])


def _find_long_rows(data: bytes, delimiter: str, width: int) -> Iterator[tuple[int, int]]:
    """Yields the line and the cell count of each row with text after its first `width` cells."""
    lines, ends, cell_counts, delimiter_offsets = _locate_rows(data, delimiter)
    first_delimiters = (cell_counts - 1).cumsum() - (cell_counts - 1)
    rows = np.flatnonzero(cell_counts > width)
    starts = delimiter_offsets[first_delimiters[rows] + width - 1]
    for row, start, end in zip(rows.tolist(), starts.tolist(), ends[rows].tolist(), strict=True):
        if data[start:end].translate(None, b'"' + delimiter.encode()).decode().strip():
            yield int(lines[row]), int(cell_counts[row])


def _validate_cell_lengths(frame: pl.DataFrame, lines: NDArray[np.int64]) -> None:
    for column in frame:
        if (column.str.len_bytes() > _MAX_CELL_LENGTH).any():
            for row in (column.str.len_chars() > _MAX_CELL_LENGTH).arg_true():
                raise InputError(
                    f"line {lines[row]} has a cell of over {_MAX_CELL_LENGTH:,} characters"
                )


def _match_rows(frame: pl.DataFrame, rows: Sequence[Sequence[str]]) -> NDArray[np.bool_]:
    """Returns a mask of the rows of `frame` that equal one of `rows`, apart from padding."""
    first_column, mask = frame[:, 0], np.zeros(frame.height, bool)
    # Stripping is slow, and only a cell outside this range can be blank or start with padding.
    is_padded = (first_column < "!") | (first_column >= "\x85")
    for cells in rows:
        matches = (is_padded | (first_column == cells[0])).arg_true()
        for column, cell in zip(frame, cells, strict=True):
            if not matches.is_empty():
                matches = matches.filter(column[matches].str.strip_chars() == cell.strip())
        mask[matches.to_numpy()] = True
    return mask
