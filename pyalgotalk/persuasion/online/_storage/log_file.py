"""The location, header and labels of a live sender's log. The core reads and writes its records."""

import csv
import os
from contextlib import suppress
from pathlib import Path

from pyalgotalk._io.formula_guard import escape_formula
from pyalgotalk._migrations.action_log_format_1 import migrate_log
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._storage.document import LogReference


def _join_lines(name: str) -> str:
    """A record is one line. The table readers match a name regardless of its spacing."""
    return " ".join(name.splitlines())


class LogFile:
    """The arguments of the core's `open_log`."""

    def __init__(self, path: Path, game: Game, sync: bool) -> None:
        self.path, self.sync = path.absolute(), sync
        beliefs = [f"belief_{_join_lines(name)}" for name in game.state_names]
        self.columns = ["event", "signal", "action", *beliefs]
        self.columns += ["state", "value", "record", "operation"]
        self.states, self.actions = (
            [escape_formula(_join_lines(name)) for name in names]
            for names in (game.state_names, game.action_names)
        )
        for labels in self.states, self.actions:
            if len(set(labels)) < len(labels):
                raise InputError(
                    f"the game has two names that a log writes as {max(labels, key=labels.count)!r}"
                    "; expected names that differ in more than line breaks"
                )

    def is_same_file(self, path: Path) -> bool:
        """Whether `path` resolves to the log's path. The log need not exist."""
        return os.path.realpath(path) == os.path.realpath(self.path)

    def prepare_file(self) -> None:
        """Creates a missing file, and rewrites a log of format 1 with the current columns."""
        try:
            self.path.open("ab").close()
        except OSError as error:
            raise InputError(
                f"log is {str(self.path)!r}; expected a writable file ({error.strerror})"
            ) from None
        migrate_log(self.path, self.columns)

    def read_seed(self, default: int) -> int:
        """Returns the seed in the log's first record, or `default` if there is none."""
        if self.path.is_file():
            with (
                self.path.open(encoding="utf-8-sig", newline="") as file,
                suppress(ValueError, csv.Error, StopIteration),
            ):
                row = next(csv.DictReader(file))
                if row.get("operation") == "start":
                    return int(row.get("value", ""))
        return default

    def flush(self) -> None:
        """Flushes the log to the storage device, so that it is not older than a checkpoint."""
        # A checkpoint is worth the most when its log has failed.
        with suppress(OSError), self.path.open("ab") as file:
            os.fsync(file.fileno())

    def create_reference(self, checkpoint_path: Path | None) -> LogReference:
        """Describes the log for the checkpoint at `checkpoint_path`, or else for a pickle."""
        relative_path = None
        if checkpoint_path is not None:
            with suppress(ValueError):  # Windows has no relative path to another drive.
                relative_path = os.path.relpath(self.path, checkpoint_path.absolute().parent)
        return LogReference(str(self.path), relative_path, self.sync)


def locate_log(reference: LogReference, checkpoint_path: Path) -> Path:
    """Returns the log of a checkpoint, which may have been moved with its log or without it."""
    candidates = [Path(reference.path)]
    if reference.relative_path is not None:
        candidates.insert(0, checkpoint_path.parent / reference.relative_path)
    for path in filter(Path.exists, candidates):
        return path
    raise InputError(
        f"its log, {reference.path!r}, does not exist; pass log= the log's new path, a new file "
        "to continue in, or False for no log"
    )
