"""A log of receivers' actions, reduced to the count of each action at each belief."""

import reprlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyalgotalk._tables.frames import FrameTable, convert_pandas_frame, is_polars_frame
from pyalgotalk._tables.normalization import is_missing
from pyalgotalk._tables.table import Table
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Exact
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._display import format_count
from pyalgotalk.persuasion._names import IndexLookup
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._log_beliefs import (
    UNKNOWN_BELIEF,
    LoggedBelief,
    Mass,
    compute_beliefs,
    create_scheme_key,
    get_belief,
)
from pyalgotalk.persuasion.online._log_table import UNANSWERED, ActionCounts, count_actions
from pyalgotalk.persuasion.online._rounded_ties import restore_ties


@dataclass(frozen=True, init=False, repr=False)
class ActionLog:
    """How often each action followed each belief: a sufficient statistic for the types' weights.

    `estimate_types` and `LiveSender(history=...)` take one. `files.read_actions` reads one from a
    file.

    Numbers with 4 or more decimals, and float32 values, count as rounded. A belief within its
    rounding error of a receiver's tie is moved onto the tie. If several ties are that close and
    give different actions, the log raises `InputError`. Fractions are exact.

    Args:
        game: The game.
        rows: For each receiver, the scheme that was in force, the signal that was sent and the
            action that was taken. A scheme is a `Scheme`, a `Commitment`, or a table of signal
            probabilities by state and signal. A signal is an index in it, or the name of a
            `Scheme`'s signal. An action is an index or a name, and a missing action marks an
            unanswered event. A polars or pandas frame has the columns of `files.read_actions`.

    Attributes:
        game: The game.
        counts: For each belief, as integers proportional to it, the count of each action.
        unanswered: For each belief, the count of unanswered events. An unknown belief is `()`.

    Example:
        >>> scheme = [[0.75, 0.25], [0.5, 0.5]]
        >>> bp.ActionLog(bp.games.two_thresholds(), [(scheme, 0, "approve"), (scheme, 0, "reject")])
        <ActionLog of 2 answers at 1 belief>
    """

    game: Game
    counts: tuple[tuple[Mass, tuple[int, ...]], ...]
    unanswered: tuple[tuple[Mass, int], ...] = ()
    _logged_counts: tuple[tuple[tuple[LoggedBelief, int], int], ...] = field(
        default=(), compare=False
    )
    """The counts by belief and action before ties were restored, which depends on the margin."""
    _source: Path | None = field(default=None, compare=False)
    """The file that the log was read from."""

    @validate_arguments
    def __init__(self, game: Game, rows: Any) -> None:
        action_indices, rows = IndexLookup("action", game.action_names), convert_pandas_frame(rows)
        if is_polars_frame(rows):
            self._set_fields(game, count_actions(game, FrameTable(rows), action_indices.get_index))
        else:
            self._set_fields(game, _count_rows(game, rows, action_indices))

    @classmethod
    def _from_table(cls, game: Game, table: Table, source: Path) -> ActionLog:
        log = cls.__new__(cls)
        vars(log)["_source"] = source.absolute()
        log._set_fields(game, count_actions(game, table))
        return log

    def _set_fields(self, game: Game, action_counts: ActionCounts, margin: Exact = 0.0) -> None:
        beliefs = dict.fromkeys(belief for belief, _ in action_counts)
        masses = dict(zip(beliefs, restore_ties(game, beliefs, margin), strict=True))
        counts: dict[Mass, list[int]] = {}
        unanswered = Counter[Mass]()
        for (belief, action), count in action_counts.items():
            if action == UNANSWERED:
                unanswered[masses[belief]] += count
            else:
                counts.setdefault(masses[belief], [0] * game.shape[1])[action] += count
        vars(self).update(
            game=game,
            counts=tuple((mass, tuple(row)) for mass, row in sorted(counts.items())),
            unanswered=tuple(sorted(unanswered.items())),
            _logged_counts=tuple(action_counts.items()),
        )

    def _apply_margin(self, margin: Exact) -> ActionLog:
        """Returns the log with the ties of `Approximate(margin)` receivers restored."""
        if not margin or not self._logged_counts:
            return self
        log = ActionLog.__new__(ActionLog)
        log._set_fields(self.game, ActionCounts(dict(self._logged_counts)), margin)
        return log

    def __len__(self) -> int:
        return sum(sum(counts) for _, counts in self.counts)

    def __repr__(self) -> str:
        answers, beliefs = (
            format_count(len(self), "answer"),
            format_count(len(self.counts), "belief"),
        )
        unanswered_count = sum(count for _, count in self.unanswered)
        suffix = f", and {unanswered_count:,} unanswered" if unanswered_count else ""
        return f"<ActionLog of {answers} at {beliefs}{suffix}>"


def convert_to_action_log(game: Game, log: Any) -> ActionLog:
    """Returns a log of `game`, from an `ActionLog` or from its rows."""
    if not isinstance(log, ActionLog):
        if isinstance(log, str | bytes) or hasattr(log, "__fspath__"):
            raise InputError(f"the log is {log!r}; read a file with files.read_actions(path, game)")
        return ActionLog(game, log)
    if log.game != game:
        raise InputError(f"the log is of another game, {log.game!r}; expected {game!r}")
    return log


def _count_rows(game: Game, rows: Any, action_indices: IndexLookup) -> ActionCounts:
    """Counts an iterable of `(scheme, signal, action)`, which may be a generator."""
    try:
        numbered_rows = enumerate(rows)
    except TypeError:
        raise InputError(f"rows is {reprlib.repr(rows)}; expected a list or a frame") from None
    counts = ActionCounts()
    # Each entry also references its scheme, so that an `id` in a key is not reused.
    cache: dict[object, tuple[object, dict[object, LoggedBelief]]] = {}
    for row_index, row in numbered_rows:
        try:
            if not isinstance(row, tuple | list) or len(row) != 3:
                raise InputError(
                    f"the row is {reprlib.repr(row)}; expected a scheme, a signal and an action"
                )
            scheme, signal, action = row
            is_name = isinstance(action, str) and action in action_indices
            is_unanswered = not is_name and is_missing(action)
            if is_unanswered and (is_missing(scheme) or is_missing(signal)):
                counts[UNKNOWN_BELIEF, UNANSWERED] += 1
                continue
            if (key := create_scheme_key(scheme)) not in cache:
                cache[key] = scheme, compute_beliefs(game, scheme)
            belief = get_belief(cache[key][1], signal)
            counts[belief, UNANSWERED if is_unanswered else action_indices.get_index(action)] += 1
        except InputError as error:
            raise InputError(f"in rows[{row_index}], {error}") from None
    return counts
