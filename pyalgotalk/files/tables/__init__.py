"""Reads a table from a CSV, Excel, Parquet or Stata file."""

from collections.abc import Sequence
from pathlib import Path

from pyalgotalk._tables.table import Table
from pyalgotalk.files.tables.binary import read_parquet_table, read_stata_table
from pyalgotalk.files.tables.delimited import read_csv_table
from pyalgotalk.files.tables.excel import read_excel_table

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".dta", *_WORKBOOK_SUFFIXES)


def read_table(path: Path, encoding: str, expected_names: Sequence[str]) -> Table:
    """Reads the format that the suffix names. A file with an unknown suffix is read as CSV.

    Args:
        path: The file.
        encoding: The encoding of a CSV file. The other formats declare their own.
        expected_names: Column names, which identify the header of a spreadsheet.
    """
    match path.suffix.lower():
        case ".parquet":
            return read_parquet_table(path)
        case ".dta":
            return read_stata_table(path)
        case suffix if suffix in _WORKBOOK_SUFFIXES:
            return read_excel_table(path, expected_names)
        case _:
            return read_csv_table(path, encoding, expected_names)
