"""Builds polars frames from the core's arrays.

Nothing here runs a polars query, because the query engine's thread pool does not survive a fork.
"""

from typing import Any, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._runtime.lazy import pl

ListColumn = tuple[NDArray[Any], NDArray[np.int64]]
"""A column of numeric lists: the concatenated items, and the length of each list."""


class NullableColumn(TypedDict):
    """A column whose `values` are null wherever `is_valid` is false."""

    values: NDArray[Any]
    is_valid: NDArray[np.bool_]


Columns = dict[str, Any]
"""Columns by name: an array, a list of strings, a `ListColumn` or a `NullableColumn`."""


def to_float_array(column: NDArray[Any] | NullableColumn) -> NDArray[np.float64]:
    """Returns `column` as floats for arithmetic, with NaN in place of null."""
    if isinstance(column, dict):
        return np.where(column["is_valid"], column["values"], np.nan)
    return np.asarray(column, np.float64)


def to_nullable_column(values: NDArray[np.float64]) -> NullableColumn:
    """The inverse of `to_float_array`."""
    return NullableColumn(values=values, is_valid=~np.isnan(values))


def build_dataframe(columns: Columns) -> pl.DataFrame:
    """Builds a frame from `columns`, converting NaN to null."""
    return pl.DataFrame([_build_series(name, values) for name, values in columns.items()])


def _build_series(name: str, values: Any) -> pl.Series:
    if isinstance(values, dict) and values["values"].dtype == bool:
        return pl.Series(name, values["values"]).scatter(np.flatnonzero(~values["is_valid"]), None)
    if isinstance(values, dict):
        values = to_float_array(cast(NullableColumn, values))
    if isinstance(values, np.ndarray):
        return pl.Series(name, values, nan_to_null=True)
    if isinstance(values, tuple):
        return _build_list_series(*values).alias(name)
    return pl.Series(name, values, pl.String)


def _build_list_series(items: NDArray[Any], lengths: NDArray[np.int64]) -> pl.Series:
    # Polars has no constructor that takes items and offsets, but it imports Arrow list arrays.
    import nanoarrow

    item_type = getattr(nanoarrow, items.dtype.name)()
    item_array = nanoarrow.c_array_from_buffers(item_type, len(items), [None, items.ravel()])
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    list_array = nanoarrow.c_array_from_buffers(
        nanoarrow.large_list(item_type), len(lengths), [None, offsets], children=[item_array]
    )
    return pl.Series(list_array)


def create_readonly_view(array: NDArray[Any]) -> NDArray[Any]:
    """Returns a view of `array` with `writeable=False`."""
    view = array.view()
    view.flags.writeable = False
    return view
