"""Path arguments, and atomic file replacement."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from pyalgotalk._io.permissions import copy_permissions
from pyalgotalk._io.study_guard import validate_study_unaffected
from pyalgotalk._validation.types import Accepts
from pyalgotalk.errors import InputError

_OUTPUT_PATH = ContextVar[Path | None]("output_path", default=None)
RENAME_TIMEOUT_SECONDS = 2.0
MAX_SYMLINK_DEPTH = 40


def _expand_path(path: Path) -> Path:
    if b"\0" in os.fsencode(path):
        raise ValueError("a path cannot contain a null character")
    return Path(os.path.expanduser(path))


PathArgument = Annotated[Accepts[Path, str | os.PathLike[str]], AfterValidator(_expand_path)]
"""A path, in which `~` expands to the home directory."""


@contextmanager
def protect_output_path(output: Path | None) -> Iterator[None]:
    """Validates a command's `output` file early, and records it for `validate_not_output`."""
    if output is not None:
        validate_study_unaffected(Path(os.path.realpath(output)))
    token = _OUTPUT_PATH.set(output)
    try:
        yield
    finally:
        _OUTPUT_PATH.reset(token)


def validate_not_output(source: Path) -> None:
    """Raises `InputError` if the input file `source` is also the command's output file."""
    output = _OUTPUT_PATH.get()
    if output is not None and output.is_file() and source.samefile(output):
        raise InputError("the output would replace it; give --output another name")


def replace_file(path: Path, data: bytes) -> None:
    """`write_atomically` for a user's `path`, which may be a symlink, a pipe or a device."""
    if (descriptor := _resolve_file_descriptor(path)) is not None:
        sys.stdout.flush()
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
    elif path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_bytes(data)  # Raises `PermissionError` for a read-only file.
    else:
        write_atomically(Path(os.path.realpath(path)), data)


def write_atomically(path: Path, data: bytes) -> None:
    """Leaves `path` unchanged or with all of `data`, even if the process or the machine crashes.

    Raises `InputError` if the file would stop a study in the same directory from loading.
    """
    validate_study_unaffected(path)
    write_via_temporary_file(path, data, path.parent)


def write_via_temporary_file(path: Path, data: bytes, temporary_directory: Path) -> None:
    """Writes `data` to a new file in `temporary_directory`, syncs it, and renames it to `path`.

    A replaced file keeps its permissions, and its replacement is private until it has them.
    """
    temporary_path = temporary_directory / f".{os.urandom(8).hex()}.unfinished"
    try:
        is_replacement = path.exists()
        mode = 0o600 if is_replacement else 0o666
        with open(
            temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if is_replacement:
            copy_permissions(path, temporary_path)
        _rename_with_retries(temporary_path, path)
        _sync_directory(path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _rename_with_retries(source: Path, target: Path) -> None:
    """Windows raises `PermissionError` while a reader or a virus scanner has either file open."""
    import tenacity

    tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PermissionError),
        stop=tenacity.stop_after_delay(RENAME_TIMEOUT_SECONDS),
        wait=tenacity.wait_fixed(RENAME_TIMEOUT_SECONDS / 40),
        reraise=True,
    )(os.replace, source, target)


def _sync_directory(directory: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot sync a directory.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _resolve_file_descriptor(path: Path) -> int | None:
    """Returns the descriptor that a path such as /dev/stdout refers to, if any.

    Reopening such a path would truncate a log that the descriptor appends to.
    """
    for _ in range(MAX_SYMLINK_DEPTH):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
