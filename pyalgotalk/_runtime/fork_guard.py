"""Keeps polars from deadlocking in a forked process.

A fork does not copy threads. Once a process has run a polars query, a query in its forked child
waits forever for the parent's thread pool.
"""

import functools
import io
import os
import sys
import threading

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.errors import InputError

_POLL_SECONDS = 0.01
_TIMEOUT_SECONDS = 20.0
_TIMEOUT_AFTER_FORK_SECONDS = 0.5

_polars_imported_at_fork: list[bool] = []
"""For each fork that led to this process, whether the parent had imported polars."""


def require_polars() -> None:
    """Raises `InputError` if a polars query would deadlock in this process."""
    if not is_polars_responsive():
        raise InputError(
            "polars cannot summarise, plot or use files in a process forked from one that has "
            "used it; start the process with multiprocessing's 'spawn' method, or pass the pool "
            "to sweep as executor="
        )


def is_polars_responsive() -> bool:
    """Returns whether polars can run a query in this process."""
    return _run_probe_query(os.getpid())


@functools.cache
def _run_probe_query(process_id: int) -> bool:
    """Returns whether a small query finishes before the timeout. The PID is the cache key."""
    frame = pl.DataFrame({"process_id": [process_id] * 2})

    def run_query() -> None:
        frame.group_by("process_id").len().write_parquet(io.BytesIO())

    thread = threading.Thread(target=run_query, daemon=True)
    thread.start()
    timeout = _TIMEOUT_AFTER_FORK_SECONDS if any(_polars_imported_at_fork) else _TIMEOUT_SECONDS
    # Counting short waits excludes from the timeout any time that the process spends suspended.
    for _ in range(round(timeout / _POLL_SECONDS)):
        thread.join(_POLL_SECONDS)
    return not thread.is_alive()


def _disable_main_module_preload() -> None:
    """Makes each `forkserver` worker import `__main__` itself, as a `spawn` worker does.

    By default the server imports `__main__` and then forks, so one module-level polars query in a
    user's script would leave every worker with a dead thread pool.
    """
    from multiprocessing import forkserver

    # multiprocessing has no public getter for the list, which the user may have set already.
    module_names = vars(forkserver)["_forkserver"]._preload_modules
    forkserver.set_forkserver_preload([name for name in module_names if name != "__main__"])


if sys.platform != "win32":
    os.register_at_fork(
        after_in_child=lambda: _polars_imported_at_fork.append("polars" in sys.modules)
    )
    _disable_main_module_preload()
