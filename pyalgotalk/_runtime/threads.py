"""The default thread count."""

import functools

from pyalgotalk import _core

_get_core_count = functools.cache(_core.count_cores)


def resolve_thread_count(threads: int | None) -> int:
    """Returns `threads`, or the number of CPU cores if it is `None`."""
    return threads or _get_core_count()
