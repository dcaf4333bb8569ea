"""Reads Excel and OpenDocument workbooks with fastexcel."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pyalgotalk._runtime import require_polars
from pyalgotalk._tables.column import Column
from pyalgotalk._validation.messages import format_names
from pyalgotalk.errors import InputError
from pyalgotalk.files.input_files import open_input
from pyalgotalk.files.tables.spreadsheet import Header, NumberedRow, SpreadsheetTable, find_header

if TYPE_CHECKING:
    import fastexcel


def read_excel_table(path: Path, expected_names: Sequence[str]) -> ExcelTable:
    """Reads the one visible worksheet whose header has the most expected names."""
    import fastexcel

    require_polars()
    tables = {}
    try:
        with open_input(path) as file:
            workbook = fastexcel.read_excel(file.read())
        for sheet_name in workbook.sheet_names:
            rows = _load_rows(workbook, sheet_name)
            if header := find_header(rows, expected_names):
                tables[sheet_name] = ExcelTable(header, rows)
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"the file is not a valid workbook ({reason})") from None
    if not tables:
        raise InputError("the workbook is empty")
    match_count = max(table.header.match_count for table in tables.values())
    best_names = [name for name, table in tables.items() if table.header.match_count == match_count]
    if match_count and len(best_names) > 1:
        raise InputError(
            f"the sheets {format_names(best_names)} all have the expected columns; "
            "hide or delete all but one"
        )
    return tables[best_names[0]]


class ExcelTable(SpreadsheetTable):
    """A worksheet. Its cells are text or numbers."""

    def __init__(self, header: Header, rows: list[NumberedRow]) -> None:
        super().__init__(header)
        self._rows = rows

    def load_headerless_column(self, name: str) -> Column:
        return self._build_column(name, 0, self._rows)

    def load_columns(self, indices: Mapping[str, int]) -> dict[str, Column]:
        header_number, header_cells, _ = self.header
        rows = [row for row in self._rows if row[0] > header_number and row[1] != header_cells]
        return {name: self._build_column(name, index, rows) for name, index in indices.items()}

    def _build_column(self, name: str, index: int, rows: list[NumberedRow]) -> Column:
        cells, row_numbers = [row[index] for _, row in rows], [number for number, _ in rows]
        return Column(name, cells, row_numbers, "row", self._clean_text)


def _load_rows(workbook: "fastexcel.ExcelReader", sheet_name: str) -> list[NumberedRow]:
    """Returns the rows that are not blank, and none for a hidden sheet.

    fastexcel gives a column one type. As text, a number is rounded to nine decimals. As a float,
    text such as "1.500" is parsed and a date becomes its serial number. As a boolean, a cell is
    null unless it is a number or a boolean. Together, the three give each cell's type and value.
    """
    load_sheet = functools.partial(workbook.load_sheet, sheet_name, header_row=None, skip_rows=0)
    text_sheet = load_sheet(dtypes="string")
    if text_sheet.visible != "visible":
        return []
    sheets = text_sheet, load_sheet(dtypes="float"), load_sheet(dtypes="boolean")
    rows = zip(*(sheet.to_polars().rows() for sheet in sheets), strict=True)
    return [
        (row_number, list(map(_select_cell_value, texts, floats, booleans, strict=True)))
        for row_number, (texts, floats, booleans) in enumerate(rows, start=1)
        if any(text and text.strip() for text in texts)
    ]


def _select_cell_value(
    text: str | None, number: float | None, boolean: bool | None
) -> str | int | float:
    if number is None or boolean is None or text in ("true", "false"):
        return text or ""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
