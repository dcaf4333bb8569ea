"""Assembles the rows of batches into a sweep's frame.

No function here runs a polars query, since a query would hang in a forked process.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.study.design import Design, IndexArray
from pyalgotalk.study.models import get_model

NESTED_COLUMNS = ("snapshots", "curve", "partition_shares")
"""The columns that contain a table for each run, as a list of structs."""
COLLISION_SUFFIX = "_result"
"""Appended to a model's column that has the same name as an axis."""

type BatchRows = tuple[IndexArray, pl.DataFrame]
"""Cell numbers, and a frame with equally many consecutive rows for each. Cell −1 is skipped."""


def assemble_frame(
    batches: Iterable[BatchRows], design: Design, column_names: Mapping[str, str]
) -> "pl.DataFrame":
    """Returns the runs of `design` sorted by cell and run: `cell`, the axes, the model's columns.

    An empty batch contributes only its columns.
    """
    batches = sorted(batches, key=lambda batch: (*batch[0][:1], *batch[1]["run"][:1]))
    cells = np.concatenate(
        [np.repeat(numbers, len(frame) // max(len(numbers), 1)) for numbers, frame in batches]
    )
    columns = concatenate_frames([frame for _, frame in batches]).to_dict()
    runs, run_range = columns["run"].to_numpy().astype(np.int64), design.run_range
    row_indices = np.flatnonzero((cells >= 0) & (runs >= run_range.start) & (runs < run_range.stop))
    cell_steps = np.diff(cells)
    is_sorted = ((cell_steps > 0) | (cell_steps == 0) & (np.diff(runs) > 0)).all()
    if len(row_indices) == len(cells) and is_sorted:
        model_columns = list(columns.values())
    else:
        row_indices = row_indices[np.lexsort((runs[row_indices], cells[row_indices]))]
        model_columns = [columns.pop(name).rechunk()[row_indices] for name in list(columns)]
        cells = cells[row_indices]
    cell_column = pl.Series("cell", cells).set_sorted()
    return pl.DataFrame([cell_column, *prepend_axes(model_columns, design, cells, column_names)])


def prepend_axes(
    model_columns: Iterable["pl.Series"],
    design: Design,
    cells: IndexArray,
    column_names: Mapping[str, str],
) -> list["pl.Series"]:
    """Returns a column for each axis, then `model_columns`, whose i-th row is of `cells[i]`.

    A model's column that repeats an axis, such as `rounds`, is dropped.
    """
    axis_columns = {
        axis.path: axis.series[indices]
        for axis, indices in zip(design.axes, design.get_coordinates(cells), strict=True)
    }
    repeated_names = column_names.keys() & get_model(design.experiment).parameter_columns
    return [
        *(axis_columns[path].alias(name) for path, name in column_names.items()),
        *(
            column.alias(column.name + COLLISION_SUFFIX * (column.name in column_names.values()))
            for column in model_columns
            if column.name not in repeated_names
        ),
    ]


def concatenate_frames(frames: Sequence["pl.DataFrame"]) -> "pl.DataFrame":
    """Concatenates `frames` vertically, with nulls in a column that a frame lacks.

    The order of the columns does not depend on the order of `frames`.
    """
    frame_by_layout = {tuple(frame.columns): frame for frame in frames}
    layouts = sorted(frame_by_layout, key=lambda names: (-len(names), names))
    prototypes = {column.name: column for layout in layouts for column in frame_by_layout[layout]}

    def add_missing_columns(frame: pl.DataFrame) -> pl.DataFrame:
        if frame.columns == [*prototypes]:
            return frame
        null_columns = {name: column.clear(len(frame)) for name, column in prototypes.items()}
        return pl.DataFrame(null_columns | frame.to_dict())

    combined = add_missing_columns(frames[0]).clone()
    for frame in frames[1:]:
        combined.vstack(add_missing_columns(frame), in_place=True)
    return combined


def nest_by_run(name: str, frame: "pl.DataFrame", run_range: range) -> "pl.Series":
    """Converts a frame sorted by `run` to a column with a list of structs for each run."""
    records = pl.DataFrame([column for column in frame if column.name != "run"]).to_struct(name)
    counts = np.bincount(frame["run"].to_numpy() - run_range.start, minlength=len(run_range))
    if counts.min() == counts.max() > 0:
        return records.reshape((len(run_range), -1)).cast(pl.List(records.dtype))
    if frame.is_empty():
        return pl.Series(name, [[]] * len(run_range), pl.List(records.dtype))
    slices = zip((counts.cumsum() - counts).tolist(), counts.tolist(), strict=True)
    return pl.Series(name, [records.slice(offset, length) for offset, length in slices])
