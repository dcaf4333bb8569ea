"""Data frames of polars or pandas as input."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pyalgotalk._runtime.lazy import pl
from pyalgotalk._tables.column import Column
from pyalgotalk._tables.table import Table
from pyalgotalk.errors import InputError


def is_polars_frame(value: object) -> bool:
    """Returns whether `value` is a polars frame, without importing polars."""
    return "polars" in sys.modules and isinstance(value, pl.DataFrame)


def convert_pandas_frame(value: Any) -> Any:
    """Returns a pandas frame as a polars frame, and any other value unchanged.

    Named index levels become columns, and NaN becomes null. `pl.from_pandas` is not used, because
    it needs pyarrow for text and rejects columns of objects such as fractions or schemes.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(value, pandas.DataFrame):
        return value
    levels = [name for name in value.index.names if name is not None and name not in value.columns]
    frame = value.reset_index(levels) if levels else value
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        duplicate = max(names, key=names.count)
        raise InputError(f"the frame has the column {duplicate!r} twice; expected distinct names")
    return pl.DataFrame([_convert_series(str(name), series) for name, series in frame.items()])


def _convert_series(name: str, series: Any) -> "pl.Series":
    if (array := series.to_numpy()).dtype.kind in "biuf":
        return pl.Series(name, array, nan_to_null=True)
    cells = series.astype(object).where(series.notna(), None).tolist()
    if getattr(series.dtype, "ordered", False):
        labels = [None if cell is None else str(cell) for cell in cells]
        categories = list(dict.fromkeys(map(str, series.dtype.categories)))
        return pl.Series(name, labels, pl.Enum(categories))
    # Polars would coerce mixed types to one, and unpack a dataclass such as a scheme.
    cell_types = {type(cell) for cell in cells if cell is not None}
    if len(cell_types) <= 1 and not any(map(dataclasses.is_dataclass, cell_types)):
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(name, cells)
    return pl.Series(name, cells, pl.Object)


class FrameTable(Table):
    """A polars frame as a `Table`. Its rows are numbered from 0."""

    def __init__(self, frame: "pl.DataFrame") -> None:
        super().__init__(frame.columns)
        self._frame = frame

    def _match_columns(self, name: str, requested: Sequence[str]) -> list[int]:
        # A frame's names are identifiers, so `signal` is not confused with `signal_probability`.
        if name in self.column_names:
            return [self.column_names.index(name)]
        return super()._match_columns(name, requested)

    def load_columns(self, indices: Mapping[str, int]) -> dict[str, Column]:
        return {
            name: _load_series(name, self._frame.to_series(index))
            for name, index in indices.items()
        }


def _load_series(name: str, series: "pl.Series") -> Column:
    dtype = series.dtype
    # A NumPy scalar keeps a narrow float's type, so it is read at its own precision.
    is_narrow_float = dtype.is_float() and dtype != pl.Float64
    cells = list(series.to_numpy()) if is_narrow_float else series.to_list()
    if dtype.is_float():
        cells = [cell if cell == cell else None for cell in cells]
    categories = dtype.categories.to_list() if isinstance(dtype, pl.Enum) else None
    return Column(name, cells, range(len(cells)), "row", categories=categories)
