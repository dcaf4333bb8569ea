"""Validates and simulates one batch, which is a `Design` of a few cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyalgotalk import __version__
from pyalgotalk._runtime import ProgressCallback
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.errors import InputError
from pyalgotalk.study.design import Design
from pyalgotalk.study.execution.options import ExecutionOptions
from pyalgotalk.study.frames import concatenate_frames, nest_by_run
from pyalgotalk.study.models import CHEAP_TALK, get_model


def validate_batch(batch: Design, options: ExecutionOptions) -> None:
    """Raises the error that `simulate_batch` would, and bisects `batch` to name the cell."""
    try:
        model = get_model(batch.experiment)
        model.validate_experiments(batch.build_experiments(), **options.simulation_arguments)
    except InputError as error:
        if len(batch) == 1:
            raise type(error)(f"in a cell of the grid{batch.describe_cell(0)}, {error}") from None
        for cells in np.array_split(np.arange(len(batch)), 2):
            validate_batch(batch.select_cells(cells, batch.run_range), options)


def simulate_batch(
    batch: Design, options: ExecutionOptions, on_progress: ProgressCallback | None
) -> "pl.DataFrame":
    """Returns a row for each run of `batch`, sorted by cell and run. Workers call only this."""
    if options.version != __version__:
        raise InputError(f"a worker has pyalgotalk {__version__}; expected {options.version}")
    experiments = batch.build_experiments()
    nested_tables = {
        name for experiment in experiments for name in _list_nested_tables(experiment, options)
    }
    if nested_tables == {"snapshots"} and _have_equal_snapshots(experiments):
        return _simulate_with_snapshots(experiments, options, on_progress)
    if nested_tables:
        return _simulate_with_nested_tables(experiments, options, on_progress)
    frame: pl.DataFrame = get_model(batch.experiment).package.simulate_many(
        experiments, progress=on_progress or False, **options.simulation_arguments
    )
    frame.drop_in_place("experiment")  # `drop` is a query, which would hang in a forked worker.
    return frame


def _list_nested_tables(experiment: Any, options: ExecutionOptions) -> list[str]:
    """Returns the names of the result's tables that the sweep keeps."""
    is_requested = {
        "snapshots": options.keep_snapshots,
        "curve": getattr(experiment, "payoff_window", None) is not None,
        "partition_shares": getattr(experiment, "partition_shares_from", None) is not None,
    }
    return [name for name in is_requested if is_requested[name]]


def _have_equal_snapshots(experiments: Sequence[Any]) -> bool:
    return len({(experiment.snapshots, experiment.periods) for experiment in experiments}) == 1


def _simulate_with_snapshots(
    experiments: Sequence[Any], options: ExecutionOptions, on_progress: ProgressCallback | None
) -> "pl.DataFrame":
    """Simulates cells whose runs have equally many snapshots in one call."""
    from pyalgotalk.cheap_talk.simulation import simulate_with_snapshots

    arguments = options.simulation_arguments
    runs, snapshots = simulate_with_snapshots(experiments, on_progress, **arguments)
    snapshots.drop_in_place("run")
    row_indices = np.arange(runs.height).repeat(snapshots.height // runs.height)
    snapshots.insert_column(0, pl.Series("run", row_indices))
    return runs.hstack([nest_by_run("snapshots", snapshots, range(runs.height))])


def _simulate_with_nested_tables(
    experiments: Sequence[Any], options: ExecutionOptions, on_progress: ProgressCallback | None
) -> "pl.DataFrame":
    frames: list[pl.DataFrame] = []

    def report_progress(completed: int, total: int) -> None:
        if on_progress:
            on_progress(len(frames) * total + completed, len(experiments) * total)

    for experiment in experiments:
        result = CHEAP_TALK.package.simulate(
            **vars(experiment),
            keep_q=False,
            progress=report_progress,
            **options.simulation_arguments,
        )
        run_range = range(experiment.first_run, experiment.first_run + experiment.runs)
        nested_columns = [
            nest_by_run(name, getattr(result, name), run_range)
            for name in _list_nested_tables(experiment, options)
        ]
        frames.append(result.runs.hstack(nested_columns))
        report_progress(0, 1)
    return concatenate_frames(frames)
