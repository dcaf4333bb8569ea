"""Validates a plot's input rows, and groups them into series."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cheap_talk import Experiment
from pyalgotalk.cheap_talk._time_series import count_listed_senders
from pyalgotalk.errors import InputError
from pyalgotalk.plot.style import format_values
from pyalgotalk.study.summary import get_runs_frame, require_numbers, resolve_columns


def get_validated_frame(
    data: Any, required: Iterable[str], coordinates: Iterable[str] = ()
) -> "pl.DataFrame":
    """Returns the runs of a result, sweep or frame, which must be non-empty and have `required`.

    The columns `coordinates` position the rows in the plot, so they must be numeric and non-null.
    """
    frame = get_runs_frame(data)
    resolve_columns(frame, required)
    if frame.is_empty():
        raise InputError("data has no rows, so there is nothing to draw")
    require_numbers(frame, coordinates := resolve_columns(frame, coordinates))
    for name in coordinates:
        if np.isnan(frame[name].cast(float).to_numpy()).any():
            raise InputError(f"the column {name!r} has a missing value")
    return frame


def get_series_columns(
    data: Any, by: str | Iterable[str] | None, plotted: Iterable[str]
) -> list[str]:
    """Returns the columns that define series: `by`, or else a sweep's axes, except `plotted`."""
    if by is None:
        grid: dict[str, list[Any]] = getattr(data, "grid", {})
        return [name for name, values in grid.items() if len(values) > 1 and name not in plotted]
    return [name for name in resolve_columns(get_runs_frame(data), by) if name not in plotted]


def require_no_other_axes(data: Any, plotted: Iterable[str]) -> None:
    """Raises `InputError` if `data` is a sweep that varies a parameter outside `plotted`."""
    if others := get_series_columns(data, None, plotted):
        raise InputError(f"the sweep also varies {others[0]}; filter its runs to one value of it")


def split_series(frame: "pl.DataFrame", by: list[str]) -> Iterator[tuple[str, "pl.DataFrame"]]:
    """Yields the label and the rows of each series."""
    if not by:
        yield "", frame
        return
    keys = pl.DataFrame({str(index): frame[name] for index, name in enumerate(by)})
    row_indices = keys.with_row_index().group_by(keys.columns, maintain_order=True).agg("index")
    groups = [(key, frame[rows]) for *key, rows in row_indices.iter_rows()]
    labels_by_column = []
    for name, values in zip(by, zip(*(key for key, _ in groups), strict=True), strict=True):
        omit_name = (
            isinstance(values[0], str) and sum(frame[other].dtype == pl.String for other in by) < 2
        )
        prefix = "" if omit_name else f"{name.replace('_', ' ')} "
        labels_by_column.append([prefix + text for text in format_values(values)])
    for label_parts, (_, rows) in zip(zip(*labels_by_column, strict=True), groups, strict=True):
        yield ", ".join(label_parts), rows


def list_players(frame: "pl.DataFrame") -> tuple[str, ...]:
    """Returns the prefixes of the payoff columns: the sender or each sender, and the receiver."""
    sender_count = count_listed_senders(frame.columns)
    senders = (
        [f"sender_{index}" for index in range(sender_count)] if sender_count > 1 else ["sender"]
    )
    return *senders, "receiver"


def get_experiments(data: Any) -> list[Any]:
    """Returns the cheap-talk experiments of a result or a sweep. A frame has none."""
    experiments = getattr(data, "experiments", None) or [getattr(data, "experiment", None)]
    return [experiment for experiment in experiments if isinstance(experiment, Experiment)]
