"""The bounds check for the `run` argument of a result's methods."""

from pyalgotalk.errors import InputError


def validate_run_index(run: int, first_run: int, run_count: int) -> int:
    """Returns `run`, or raises `InputError` unless `first_run <= run < first_run + run_count`."""
    if not first_run <= run < first_run + run_count:
        raise InputError(f"run is {run}; it must lie in [{first_run}, {first_run + run_count - 1}]")
    return run
