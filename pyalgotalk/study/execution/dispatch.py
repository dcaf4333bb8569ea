"""Submits a schedule's batches to a worker pool, and collects their rows."""

import threading
import uuid
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import chain, islice

from pyalgotalk._runtime import ProgressCallback
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.study.design import Design
from pyalgotalk.study.execution.batch import simulate_batch
from pyalgotalk.study.execution.executors import WorkerPool, translate_executor_errors
from pyalgotalk.study.execution.options import ExecutionOptions
from pyalgotalk.study.execution.schedule import Schedule

POLL_SECONDS = 0.1

type BatchCallback = Callable[[Design, pl.DataFrame], None]
"""Receives a finished batch and its rows."""


class _BatchCancelledError(Exception):
    """Raised in a progress callback to stop a batch that is running on a local thread."""


@dataclass
class _Job:
    """A submitted batch, its estimated cost in nanoseconds, and its progress."""

    batch: Design
    cost: float
    cancellation: threading.Event
    completed_fraction: float = 0.0

    def record_progress(self, completed: int, total: int) -> None:
        if self.cancellation.is_set():
            raise _BatchCancelledError
        self.completed_fraction = completed / total if total else 0.0


def _run_task(
    batch: Design, options: ExecutionOptions, on_progress: ProgressCallback | None, _nonce: str
) -> "pl.DataFrame":
    """`_nonce` is unique, since Dask gives equal calls one result, even a cancelled one."""
    return simulate_batch(batch, options, on_progress)


def dispatch_batches(
    schedule: Schedule,
    options: ExecutionOptions,
    pool: WorkerPool,
    on_batch: BatchCallback,
    on_progress: ProgressCallback | None,
) -> None:
    """Simulates the pending runs, and passes each finished batch to `on_batch`, even on error.

    About two batches for each worker exist at a time, so memory does not grow with the grid.
    """
    run_count, total_cost = schedule.count_pending_runs(), schedule.estimate_pending_cost()
    with translate_executor_errors():
        worker_count = pool.count_workers()
    batches = schedule.iter_batches(worker_count, is_gpu=options.device == "cuda")
    first_batches = list(islice(batches, worker_count))
    batches = chain(first_batches, batches)
    # With fewer batches than local threads, each batch uses several threads.
    worker_options = options.to_worker_options(
        worker_count // len(first_batches) if pool.is_local else 1
    )
    jobs: dict[Future[pl.DataFrame], _Job] = {}
    cancellation, finished_cost = threading.Event(), 0.0
    try:
        while True:
            with translate_executor_errors():
                for batch in islice(batches, max(2 * pool.count_workers() + 2 - len(jobs), 0)):
                    job = _Job(batch, schedule.estimate_cost(batch), cancellation)
                    callback = job.record_progress if pool.is_local else None
                    nonce = uuid.uuid4().hex
                    jobs[
                        pool.executor.submit(_run_task, batch, worker_options, callback, nonce)
                    ] = job
            if not jobs:
                return
            for future in wait(jobs, POLL_SECONDS, FIRST_COMPLETED).done:
                with translate_executor_errors():
                    frame = future.result()
                on_batch(jobs[future].batch, frame)
                finished_cost += jobs.pop(future).cost
            if on_progress:
                partial_cost = sum(job.cost * job.completed_fraction for job in jobs.values())
                on_progress(
                    round(run_count * (finished_cost + partial_cost) / total_cost), run_count
                )
    finally:
        cancellation.set()
        finished_futures = [future for future in jobs if not future.cancel() and future.done()]
        for future in finished_futures:
            if not future.exception():
                on_batch(jobs[future].batch, future.result())
