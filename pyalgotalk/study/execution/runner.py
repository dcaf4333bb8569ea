"""Validates and runs a sweep, in memory or into a study directory."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyalgotalk._io.lease import lock_directory
from pyalgotalk._io.study_guard import SWEEP_WRITER
from pyalgotalk._runtime import open_progress_bar, resolve_thread_count
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.errors import InputError, LimitError
from pyalgotalk.study.design import Design
from pyalgotalk.study.execution.batch import validate_batch
from pyalgotalk.study.execution.dispatch import BatchCallback, dispatch_batches
from pyalgotalk.study.execution.executors import open_worker_pool
from pyalgotalk.study.execution.options import ExecutionOptions
from pyalgotalk.study.execution.schedule import Schedule
from pyalgotalk.study.execution.sizes import count_max_rows_per_run, get_max_list_length
from pyalgotalk.study.frames import BatchRows
from pyalgotalk.study.models import CHEAP_TALK, get_model
from pyalgotalk.study.storage.store import StudyStore

MIN_CELLS_FOR_VALIDATION_PROGRESS = 100_000


@dataclass(frozen=True)
class StoredSweepReport:
    """The outcome of `run_in_directory`. `design` has the seed that was used."""

    design: Design
    added_run_count: int
    replayed_run_count: int
    versions: set[str]


def run_in_memory(design: Design, options: ExecutionOptions) -> tuple[BatchRows, ...]:
    """Simulates every run of `design`, and returns the rows of each batch."""
    _validate_options(design, options)
    _validate_memory(design, options)
    batches: list[BatchRows] = []

    def append_batch(batch: Design, frame: pl.DataFrame) -> None:
        assert batch.origins is not None
        batches.append((batch.origins, frame))

    schedule = Schedule(design, options.keep_snapshots)
    _validate_cells(schedule, options)
    _run_schedule(schedule, options, append_batch)
    return tuple(batches)


def run_in_directory(
    design: Design, directory: Path, has_explicit_seed: bool, options: ExecutionOptions
) -> StoredSweepReport:
    """Simulates and stores the runs of `design` that `directory` lacks.

    The directory is locked only if runs are pending, so a finished study may be read-only.
    """
    _validate_options(design, options)

    def plan_sweep() -> tuple[StudyStore, Design, Schedule]:
        store = StudyStore(directory)
        adapted_design = store.adapt_design(design, has_explicit_seed)
        return store, adapted_design, store.plan_schedule(adapted_design, options.keep_snapshots)

    store, adapted_design, schedule = plan_sweep()
    if schedule.count_pending_runs():
        _validate_cells(schedule, options)
        with lock_directory(directory, SWEEP_WRITER) as writer:
            if store.has_changed():
                store, adapted_design, schedule = plan_sweep()
            if schedule.count_pending_runs():
                store.add_axis_columns(writer, schedule.design.paths)
                _run_schedule(schedule, options, partial(store.write_batch, writer))
    return StoredSweepReport(
        adapted_design,
        schedule.count_missing_runs(),
        schedule.count_replayed_runs(),
        store.get_versions(),
    )


def _run_schedule(schedule: Schedule, options: ExecutionOptions, on_batch: BatchCallback) -> None:
    with (
        open_progress_bar(options.progress, "runs") as on_progress,
        open_worker_pool(options.executor, options.threads) as pool,
    ):
        dispatch_batches(schedule, options, pool, on_batch, on_progress)


def _validate_cells(schedule: Schedule, options: ExecutionOptions) -> None:
    """Raises `InputError` if any cell with missing runs cannot be simulated."""
    thread_count = resolve_thread_count(options.threads) if options.executor is None else 1
    worker_options = options.to_worker_options(thread_count)
    validated_count, cell_count = 0, len(schedule.design)
    progress = options.progress if cell_count > MIN_CELLS_FOR_VALIDATION_PROGRESS else False
    with open_progress_bar(progress, "cells checked") as on_progress:
        for batch in schedule.iter_validation_batches():
            validate_batch(batch, worker_options)
            validated_count += len(batch)
            if on_progress:
                on_progress(validated_count, cell_count)


def _validate_options(design: Design, options: ExecutionOptions) -> None:
    if options.memory_limit is not None and get_model(design.experiment) is not CHEAP_TALK:
        raise InputError("memory_limit is for cheap talk; a persuasion experiment has limit")
    if options.device != "cpu" and get_model(design.experiment) is not CHEAP_TALK:
        raise InputError(f"device is {options.device!r}, which does not support persuasion")
    if options.keep_snapshots and (
        count_max_rows_per_run(design, True) == count_max_rows_per_run(design, False)
    ):
        raise InputError(
            "keep_snapshots needs a cheap-talk sweep with snapshots, as in snapshots=100"
        )


def _validate_memory(design: Design, options: ExecutionOptions) -> None:
    row_count = design.total_run_count * count_max_rows_per_run(design, options.keep_snapshots)
    # Sorting the rows makes a second copy of them.
    required_bytes = 2 * row_count * (200 + 10 * get_max_list_length(design))
    if required_bytes > options.max_bytes:
        raise LimitError(
            f"the sweep's rows need about {required_bytes:,} bytes, and max_bytes is "
            f"{options.max_bytes:,}; write them to a directory with out=, or raise max_bytes"
        )
