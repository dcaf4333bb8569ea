"""Reads Parquet files with polars, and Stata files with pandas."""

import io
import struct
from pathlib import Path

from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._tables.frames import FrameTable, convert_pandas_frame
from pyalgotalk.errors import InputError
from pyalgotalk.files.input_files import open_input


def read_parquet_table(path: Path) -> FrameTable:
    require_polars()
    with open_input(path) as file:
        data = file.read()
    try:
        return FrameTable(pl.read_parquet(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"the file is not valid Parquet ({reason})") from None


def read_stata_table(path: Path) -> FrameTable:
    """Reads a `.dta` file. A variable with value labels is read as its labels."""
    try:
        import pandas  # type: ignore[import-untyped]
    except ImportError:
        raise InputError("reading a Stata file needs pandas; run `pip install pandas`") from None
    with open_input(path) as file:
        data = file.read()
    try:
        frame = pandas.read_stata(io.BytesIO(data))
    except (ValueError, LookupError, OverflowError, struct.error) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"the file is not a valid Stata file ({reason})") from None
    return FrameTable(convert_pandas_frame(frame))
