"""Serializes a frame as CSV, LaTeX, JSON or Parquet. Users' text stays text in every format."""

import io

from pyalgotalk._io.formula_guard import escape_formula
from pyalgotalk._io.latex import LatexOptions, format_latex_table
from pyalgotalk._runtime.lazy import pl

FORMATS_BY_SUFFIX = {".csv": "csv", ".tex": "latex", ".json": "json", ".parquet": "parquet"}


def serialize_frame(
    frame: "pl.DataFrame", output_format: str, latex_options: LatexOptions | None = None
) -> bytes:
    """Returns the frame in one of the formats of `FORMATS_BY_SUFFIX`. Only LaTeX is rounded."""
    if output_format == "latex":
        return format_latex_table(flatten_columns(frame), latex_options or LatexOptions()).encode()
    buffer = io.BytesIO()
    if output_format == "csv":
        _flatten_and_escape(frame).write_csv(buffer)
    elif output_format == "json":
        frame.write_json(buffer)
        buffer.write(b"\n")
    else:
        frame.write_parquet(buffer)
    return buffer.getvalue()


def flatten_columns(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Converts lists to their items joined by spaces, and categories to text."""
    lists = pl.selectors.list() | pl.selectors.array()
    categories = pl.selectors.enum() | pl.selectors.categorical()
    return frame.with_columns(
        lists.cast(pl.List(pl.String)).list.join(" "), categories.cast(pl.String)
    )


def _flatten_and_escape(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Applies the formula guard to the column names and to text, but not to lists of numbers."""
    columns = {}
    for column, dtype in zip(flatten_columns(frame), frame.dtypes, strict=True):
        name = escape_formula(column.name)
        is_numeric_list = isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()
        if column.dtype == pl.String and not is_numeric_list:
            # An empty name keeps polars from reading one such as `^x$` as a pattern.
            column = column.alias("")
            texts = column.unique().drop_nulls().to_list()
            column = column.replace(texts, list(map(escape_formula, texts))) if texts else column
        columns[name] = column
    return pl.DataFrame(columns)
