"""Exclusive write access to a directory: a lease, fenced by a staging subdirectory.

The lease is an ordinary file, so it works on file systems without `flock`. It expires when its
owner stops renewing it, but a suspended owner may resume and continue writing. The fence stops
that: each writer publishes and deletes files only by renaming them out of or into its staging
subdirectory, and a new writer removes all other staging subdirectories before it reads anything.
A stale writer's rename then fails in the file system, with no interval between check and write.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pyalgotalk._io.disk import write_via_temporary_file
from pyalgotalk._io.study_guard import STAGING_PREFIX
from pyalgotalk.errors import InputError

LEASE_SECONDS = 5.0
"""A lease that has not been renewed for this long expires."""
LEASE_FILE_NAME = ".lease"


@dataclass(frozen=True)
class DirectoryWriter:
    """Changes the files of `directory`, or raises `InputError` once another writer has taken it."""

    directory: Path
    staging_directory: Path

    def write_file(self, path: Path, data: bytes) -> None:
        """Atomically creates or replaces `path`."""
        with self._detect_takeover():
            write_via_temporary_file(path, data, self.staging_directory)

    def delete_file(self, path: Path) -> None:
        """Deletes `path` if it exists."""
        with suppress(FileNotFoundError), self._detect_takeover():
            path.replace(self.staging_directory / "deleted")

    @contextmanager
    def _detect_takeover(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            if self.staging_directory.exists() or not self.directory.exists():
                raise
            raise InputError(
                f"another process took over {self.directory} while this one was suspended; "
                "the stored files are intact, so repeat the call"
            ) from None


@contextmanager
def lock_directory(
    directory: Path, writer_kind: str, wait_seconds: float = 0
) -> Iterator[DirectoryWriter]:
    """Creates and locks `directory`, and removes the temporary files of earlier writers.

    Args:
        directory: The directory to lock.
        writer_kind: A word for the operation, which is part of the staging subdirectory's name.
        wait_seconds: How long to wait for a live writer, beyond the time for a lease to expire.
    """
    import filelock

    def generate_staging_path() -> Path:
        return directory / f"{STAGING_PREFIX}{writer_kind}-{os.urandom(8).hex()}"

    directory.mkdir(parents=True, exist_ok=True)
    lease = filelock.SoftFileLease(
        directory / LEASE_FILE_NAME,
        lease_duration=LEASE_SECONDS,
        heartbeat_interval=LEASE_SECONDS / 10,
    )
    try:
        acquired_lease = lease.acquire(timeout=1.2 * LEASE_SECONDS + wait_seconds)
    except filelock.Timeout:
        raise InputError(
            f"another sweep is writing to {directory}, or a result is being saved there; wait for "
            f"it, or choose another directory. If neither runs, delete {LEASE_FILE_NAME} there"
        ) from None
    with acquired_lease:
        staging_directory = generate_staging_path()
        try:
            staging_directory.mkdir()
            for stale_directory in set(directory.glob(f"{STAGING_PREFIX}*")) - {staging_directory}:
                # The rename is atomic, and succeeds even if another user owns the contents.
                with suppress(FileNotFoundError):
                    renamed = stale_directory.rename(generate_staging_path())
                    shutil.rmtree(renamed, ignore_errors=True)
            yield DirectoryWriter(directory, staging_directory)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)
