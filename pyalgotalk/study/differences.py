"""Paired differences between the cells of a sweep, with Student's and Bonett-Price intervals."""

import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.messages import format_names, suggest_name
from pyalgotalk._validation.types import convert_to_float
from pyalgotalk.errors import InputError
from pyalgotalk.study.axis import Axis
from pyalgotalk.study.design import Design, IndexArray
from pyalgotalk.study.grid import ColumnNames
from pyalgotalk.study.summary import (
    Array,
    compute_student_interval,
    select_measures,
    summarise_groups,
)


def find_baseline_cells(
    design: Design, column_names: ColumnNames, baseline: Mapping[str, Any] | None
) -> IndexArray:
    """Returns the cell that each cell is compared with, or −1 if the design lacks it."""
    if baseline is None:
        return np.zeros(len(design), np.int64)
    names = [column_names[axis.path] for axis in design.axes]
    coordinates = design.get_coordinates(np.arange(len(design)))
    for name, value in baseline.items():
        if name not in names:
            raise InputError(
                f"baseline names {name!r}, which the sweep does not vary; "
                f"{suggest_name(name, names)}"
            )
        axis_index = names.index(name)
        value_index = _find_value_index(design.axes[axis_index], name, value)
        coordinates[axis_index] = np.full(len(design), value_index)
    return design.find_cells(coordinates)


def _find_value_index(axis: Axis, name: str, value: Any) -> int:
    """Returns the index on `axis` of a value, or of its label or entry in the axis's column."""
    entries = axis.series.to_list()
    if axis.series.dtype.is_float():
        with suppress(ValueError, TypeError):
            value = convert_to_float(value)
    value = value.tolist() if isinstance(value, np.ndarray) else value
    for candidates in (entries, list(axis.values)):
        with suppress(ValueError, TypeError):
            return candidates.index(tuple(value) if isinstance(value, list) else value)
    raise InputError(
        f"baseline has {name}={reprlib.repr(value)}; expected one of {format_names(entries)}"
    )


def summarise_differences(
    runs: "pl.DataFrame",
    axis_names: Sequence[str],
    baseline_cells: IndexArray,
    measures: Any,
    level: float,
    standard_errors: bool,
) -> "pl.DataFrame":
    """Summarises each run's measures minus those of the same run of its cell's baseline."""
    names = select_measures(runs, measures, ["cell", *axis_names])
    cells, run_numbers = runs["cell"].to_numpy(), runs["run"].to_numpy()
    run_ranks = np.unique(run_numbers, return_inverse=True)[1]
    # The rows are sorted by cell and run, and a loaded study may lack some of them.
    keys, baseline_keys = (
        numbers.astype(np.int64) * len(runs) + run_ranks
        for numbers in (cells, baseline_cells[cells])
    )
    baseline_rows = np.searchsorted(keys, baseline_keys).clip(max=len(keys) - 1)
    rows = np.flatnonzero((keys[baseline_rows] == baseline_keys) & (keys != baseline_keys))
    if not len(rows):
        raise InputError(
            "the sweep has no cell to compare with its baseline; it needs two cells that differ "
            "only in the parameters that baseline names"
        )
    baseline_rows = baseline_rows[rows]
    columns = [
        runs["cell"][rows],
        runs["cell"][baseline_rows].alias("baseline_cell"),
        *(runs[name][rows] for name in axis_names),
    ]
    for name in names:
        values = runs[name].cast(pl.Int8 if runs[name].dtype == pl.Boolean else pl.Float64)
        columns.append(values[rows] - values[baseline_rows])
    return summarise_groups(
        pl.DataFrame(columns),
        ["cell"],
        ["baseline_cell", *axis_names],
        tuple(names),
        level,
        standard_errors,
        _compute_difference_interval,
    )


def _compute_difference_interval(
    column: "pl.Series", mean: Array, deviation: Array, count: Array, tail_probability: float
) -> tuple[Array, Array]:
    """Student's interval, or Bonett and Price's for the 8-bit differences of Boolean values.

    The latter is Wald's after adding one pair that differs in each direction, so it has a positive
    width even if no run differs.
    """
    if column.dtype != pl.Int8:
        return compute_student_interval(mean, deviation, count, tail_probability)
    from scipy import special

    discordant_count = (count - 1) * np.nan_to_num(deviation) ** 2 + count * mean**2
    centre = count * mean / (count + 2)
    variance = ((discordant_count + 2) / (count + 2) - centre**2) / (count + 2)
    half_width = -special.ndtri(tail_probability) * np.sqrt(variance)
    low, high = np.clip([centre - half_width, centre + half_width], -1, 1)
    return np.minimum(low, mean), np.maximum(high, mean)
