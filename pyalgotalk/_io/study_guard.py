"""Keeps other writers from adding files that would stop a study directory from loading."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.errors import InputError

BATCH_FILE_PATTERN = "[!._]*.parquet"
"""Every file of a study directory that matches this pattern is read as runs."""
HEADER_KEY = "pyalgotalk"
"""The key of a batch file's header in its Parquet metadata."""
STAGING_PREFIX = ".staging-"
"""A directory's writer has a subdirectory named with this prefix and the kind of writer."""
SWEEP_WRITER = "sweep"
_MAX_INSPECTED_FILES = 16
"""Every Parquet file of a loadable study has a header, so a sample identifies one."""


def validate_study_unaffected(path: Path) -> None:
    """Raises `InputError` if a study would read a file at `path` as runs."""
    if path.match(BATCH_FILE_PATTERN, case_sensitive=False) and _is_study_directory(path.parent):
        raise InputError(
            f"{path.parent} is the directory of a study, which reads every Parquet file in it as "
            "runs; choose another directory or a subdirectory"
        )


def _is_study_directory(directory: Path) -> bool:
    if any(directory.glob(f"{STAGING_PREFIX}{SWEEP_WRITER}-*")):
        return True
    return any(map(_has_header, islice(directory.glob(BATCH_FILE_PATTERN), _MAX_INSPECTED_FILES)))


def _has_header(path: Path) -> bool:
    require_polars()
    with suppress(OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if path.is_file():
            with path.open("rb") as file:
                return HEADER_KEY in pl.read_parquet_metadata(file)
    return False
