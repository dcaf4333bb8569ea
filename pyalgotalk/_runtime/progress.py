"""Progress bars, drawn with tqdm."""

import functools
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from pyalgotalk.errors import InputError

ProgressCallback = Callable[[int, int], None]
"""Takes the completed and the total units of work. The total is 0 when it is unknown."""


def open_progress_bar(
    progress: bool | ProgressCallback | None, unit: str
) -> AbstractContextManager[ProgressCallback | None]:
    """Yields the callback that the `progress` argument of a long call selects.

    `True` yields a callback that creates a bar at its first call, so a short job draws none.
    `False` yields `None`, and a callback is yielded unchanged. `None` means `True` on a terminal
    or in a notebook, and `False` elsewhere.
    """
    if isinstance(progress, type):
        raise InputError(
            f"progress is the class {progress.__name__}; expected a function or a bool"
        )
    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    return _open_tqdm_bar(unit) if progress is True else nullcontext(progress or None)


@functools.cache
def _create_bar_class() -> Any:
    from tqdm import TqdmWarning

    # In a notebook without ipywidgets this import warns, and selects the text bar.
    with warnings.catch_warnings(action="ignore", category=TqdmWarning):
        from tqdm.auto import tqdm

    # tqdm's default lock is a pair of locks. Ctrl-C can leave one of them acquired, and then the
    # next bar deadlocks with tqdm's monitor thread.
    attributes = {"monitor_interval": 0, "_lock": threading.RLock()}
    return type("ProgressBar", (tqdm,), attributes)


@contextmanager
def _open_tqdm_bar(unit: str) -> Iterator[ProgressCallback]:
    with ExitStack() as stack:

        @functools.cache
        def get_bar() -> Any:
            bar = _create_bar_class()(unit=f" {unit}", unit_scale=True, leave=False, miniters=0)
            return stack.enter_context(bar)

        def report_progress(completed: int, total: int) -> None:
            bar = get_bar()
            bar.total = total or None
            bar.update(completed - bar.n)

        yield report_progress
