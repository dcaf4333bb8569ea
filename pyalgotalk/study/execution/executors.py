"""Adapts a thread pool, a Dask cluster or any `concurrent.futures.Executor` to a sweep."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from pyalgotalk._runtime import resolve_thread_count
from pyalgotalk.errors import InputError

THREAD_COUNT_REFRESH_SECONDS = 2.0
CONNECT_TIMEOUT_SECONDS = 10
DEFAULT_WORKER_COUNT = 64
"""Assumed for an executor that cannot report its size, unless `threads` is given."""

_logger = logging.getLogger("pyalgotalk.study")


@dataclass(frozen=True)
class WorkerPool:
    """An executor, and the number of batches that it can run concurrently."""

    executor: Executor
    count_workers: Callable[[], int]
    is_local: bool = False
    """Whether the sweep created it as a thread pool, so that batches can report progress."""


@contextmanager
def open_worker_pool(executor: Any, threads: int | None) -> Iterator[WorkerPool]:
    """Yields the pool for a sweep's arguments. On exit it closes only what it created."""
    with ExitStack() as stack:
        if executor is None:
            thread_count = resolve_thread_count(threads)
            thread_pool = stack.enter_context(ThreadPoolExecutor(thread_count))
            yield WorkerPool(thread_pool, lambda: thread_count, is_local=True)
            return
        if isinstance(executor, str):
            executor = stack.enter_context(_connect_to_scheduler(executor))
        if not isinstance(executor, Executor):
            yield WorkerPool(executor.get_executor(), _DaskMonitor(executor).count_threads)
        elif _is_defined_by_dask(executor):  # It has no public accessor for its client.
            yield WorkerPool(executor, _DaskMonitor(vars(executor)["_client"]).count_threads)
        else:
            yield WorkerPool(executor, lambda: threads or DEFAULT_WORKER_COUNT)


@contextmanager
def translate_executor_errors() -> Iterator[None]:
    """Converts an executor's own failures to `ConnectionError`. A task's errors pass through."""
    try:
        yield
    except Exception as error:
        if isinstance(error, CancelledError | BrokenExecutor) or _is_defined_by_dask(error):
            raise _create_connection_error(error) from error
        raise


class _DaskMonitor:
    """Polls a cluster's thread count, which changes as workers join and leave."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._thread_count: int | None = None
        self._refresh_time = -math.inf

    def count_threads(self) -> int:
        """Returns at least 1. Logs a warning whenever the cluster is left without workers.

        That is not an error, since a job queue or an adaptive cluster starts workers later.
        """
        if time.monotonic() >= self._refresh_time:
            try:
                thread_count = sum(self._client.nthreads().values())
            except OSError as error:
                raise _create_connection_error(error) from error
            if thread_count == 0 and self._thread_count != 0:
                _logger.warning("the Dask cluster has no workers; the sweep is waiting for one")
            self._thread_count = thread_count
            self._refresh_time = time.monotonic() + THREAD_COUNT_REFRESH_SECONDS
        return self._thread_count or 1


def _is_defined_by_dask(value: object) -> bool:
    return type(value).__module__.startswith("distributed.")


def _create_connection_error(cause: Exception) -> ConnectionError:
    details = " ".join(str(cause).split())
    return ConnectionError(
        f"the executor's scheduler or workers were lost ({type(cause).__name__}: {details}); "
        "a sweep with out= has stored its finished runs, so repeat the call"
    )


def _connect_to_scheduler(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler's address needs Dask; install pyalgotalk[dask]") from None
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot connect to a Dask scheduler at {address!r}: {error}") from error
