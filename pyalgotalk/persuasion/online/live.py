"""`LiveSender`: an online learner that serves real receivers and can be saved and restored."""

import json
import os
import reprlib
import sys
import threading
import uuid
import warnings
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pyalgotalk import _core
from pyalgotalk._io.disk import PathArgument, replace_file
from pyalgotalk._io.formula_guard import escape_formula
from pyalgotalk._migrations.action_log_format_1 import find_last_learned_record
from pyalgotalk._runtime import generate_seed, resolve_thread_count
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Index, Row, Seed
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._names import IndexLookup, order_by_name
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._bridge.posterior_table import build_posterior_table
from pyalgotalk.persuasion.online._storage import document
from pyalgotalk.persuasion.online._storage.log_file import LogFile, locate_log
from pyalgotalk.persuasion.online.action_log import convert_to_action_log
from pyalgotalk.persuasion.online.commitment import Commitment, build_commitment
from pyalgotalk.persuasion.online.diagnostics import Diagnostics, build_diagnostics
from pyalgotalk.persuasion.online.estimation import ConfidenceLevel, TypeEstimate, build_estimate
from pyalgotalk.persuasion.online.learners import GuardedThompson, Learner, serialize_learner

EventId = int | str | uuid.UUID
_MAX_ID_LENGTH = 200

_core.seed_event_ids(generate_seed())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _core.seed_event_ids(generate_seed()))


class Event(NamedTuple):
    """A signal that has been sent and whose feedback is pending.

    Attributes:
        id: The id to pass to `LiveSender.observe`: the caller's, or else an integer of 15 digits.
        signal: The signal, as an index into `commitment`.
        commitment: The scheme that it was drawn from.

    Example:
        >>> event = bp.LiveSender(bp.games.prosecutor(), seed=0).send("guilty", id="case-1")
        >>> event.id, event.belief
        ('case-1', array([0.5, 0.5]))
    """

    id: EventId
    signal: int
    commitment: Commitment

    @property
    def belief(self) -> NDArray[np.float64]:
        """The receiver's probability of each state after this signal."""
        belief: NDArray[np.float64] = self.commitment.beliefs[self.signal]
        return belief


@validate_arguments
def _validate_frequencies(frequencies: Row[float]) -> tuple[float, ...]:
    return frequencies


def _validate_index(name: str, value: Any) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and 0 <= value < 2**63:
        return int(value)
    raise InputError(f"{name} is {reprlib.repr(value)}; it must be an index from 0 to 2**63 - 1")


def _convert_id(value: Any) -> int | str:
    """Validates an event's id, and returns it as the log holds it."""
    text = str(value) if isinstance(value, uuid.UUID) else value
    if not isinstance(text, str):
        return _validate_index("id", value)
    if not (0 < len(text) <= _MAX_ID_LENGTH and text.isprintable()):
        raise InputError(
            f"id is {reprlib.repr(value)}; expected 1 to {_MAX_ID_LENGTH} printable characters"
        )
    return escape_formula(text)


class LiveSender:
    """A sender that learns from real receivers, with the same learners as `simulate`.

    `send` draws a signal for a state and returns an `Event`. `observe` takes the receiver's
    action at any later time, in any order, or never. The scheme changes only after feedback.

    With a `log`, each call is written to it before it returns. After a crash, `load` or the same
    constructor call replays the log, and learns each acknowledged action exactly once. Senders in
    several processes may share a log, and then act as one.

    A call that raises `InputError` leaves the sender unchanged, and one that raises `OSError` can
    be repeated. The sender is thread-safe. It can be saved or pickled at any point, and then
    continues identically. `copy.deepcopy` gives a sender without the log.

    Args:
        game: The game.
        learner: A built-in learner. `BlockExploration` needs a horizon.
        seed: It determines the sender's draws, which are those of run 0 of a simulation. The
            default is the seed that `log` was started with, or else random.
        history: An `ActionLog`, or the rows of one, for the default or `Thompson` to start from.
        log: A CSV file that records every signal and its feedback. The sender first learns what
            the file already holds. `files.read_actions` reads it.
        sync: Whether to flush each record to the storage device, so that it also survives a power
            failure. That typically takes a millisecond or more.
        default_action: The action, by index or name, of a receiver who does not answer in time.
        timeout: An event gets `default_action` once this many later ones have been sent.
        max_waiting: The maximum number of pending events. Beyond it, the oldest expires.
        expire_after: An event also expires once this many later ones have been sent.
        limit: The maximum number of candidate posteriors. The default is that of `posteriors`.

    Example:
        >>> sender = bp.LiveSender(bp.games.prosecutor(), seed=0)
        >>> first, second = sender.send("guilty"), sender.send("innocent")
        >>> sender.observe(first.id, "convict")
        >>> sender.rounds, sender.waiting
        (1, 1)
    """

    @validate_arguments
    def __init__(
        self,
        game: Game,
        learner: Learner = GuardedThompson(),  # noqa: B008
        seed: Seed | None = None,
        *,
        history: Any = None,
        log: PathArgument | None = None,
        sync: bool = False,
        default_action: Index | str | None = None,
        timeout: Count | None = None,
        max_waiting: Count = document.DEFAULT_MAX_WAITING,
        expire_after: Count = document.DEFAULT_EXPIRE_AFTER,
        limit: Count | None = None,
    ) -> None:
        if serialize_learner(learner, game)[1] is not None:
            raise InputError(f"learner is {learner!r}: custom learners run in simulate only")
        if (default_action is None) != (timeout is None):
            raise InputError(
                f"default_action is {default_action!r} and timeout is {timeout}; expected both or "
                "neither. To discard unanswered events instead, set expire_after"
            )
        if sync and log is None:
            raise InputError("sync is True and log is None; expected a log to flush")
        self.learner, action_index = learner, None
        if default_action is not None:
            self._require_partial_feedback("default_action")
            action_index = IndexLookup("action", game.action_names).get_index(default_action)
        log_file = None if log is None else LogFile(log, game, sync)
        history_counts: Any = ()
        if history is not None:
            history = convert_to_action_log(game, history)
            # The replay counts the actions of the sender's own log.
            if not (log_file and history._source and log_file.is_same_file(history._source)):
                history_counts = history._apply_margin(getattr(learner, "margin", 0.0)).counts

        def start_sender(seed: int) -> None:
            limits = limit, max_waiting, expire_after, timeout, action_index
            self._initialize(document.Settings(game, learner, seed, *limits), history_counts, None)
            self._open_log(log_file)

        if seed is not None or log_file is None:
            start_sender(generate_seed() if seed is None else seed)
        else:
            start_sender(log_file.read_seed(default=generate_seed()))
            # Another process may have started the log in the meantime.
            if (logged_seed := log_file.read_seed(default=self.seed)) != self.seed:
                start_sender(logged_seed)

    def _initialize(self, settings: document.Settings, history: Any, state: bytes | None) -> None:
        self._settings, game = settings, settings.game
        self.game, self.learner = game, settings.learner
        self.seed: int = settings.seed
        table = build_posterior_table(
            game, serialize_learner(self.learner, game)[0], settings.limit
        )
        self._core = _core.OnlineSender(table, settings, history, state, resolve_thread_count(None))
        self._margin = getattr(self.learner, "margin", 0.0)
        self._states = IndexLookup("state", game.state_names)
        self._actions = IndexLookup("action", game.action_names)
        self._types = IndexLookup("type", game.type_names)
        self._lock = threading.Lock()
        self._log: LogFile | None = None

    def _open_log(self, log: LogFile | None) -> None:
        if log is not None:
            log.prepare_file()
            self._core.open_log(log, resolve_thread_count(None))
            self._log = log

    def _restore(self, stored: document.StoredSender, log: LogFile | None) -> None:
        self._load_state(stored.settings, stored.state)
        if log is not None and "log_position" not in stored.state:
            log.prepare_file()
            record = find_last_learned_record(log.path, stored.state)
            self._load_state(stored.settings, stored.state | {"log_position": record})
        self._open_log(log)

    def _load_state(self, settings: document.Settings, state: dict[str, Any]) -> None:
        try:
            self._initialize(settings, (), json.dumps(state).encode())
        except InputError as error:
            raise type(error)(f"the stored sender is damaged: {error}") from None

    def _require_partial_feedback(self, operation: str) -> None:
        if self.feedback == "full":
            raise InputError(
                f"{operation} requires a learner with partial feedback; "
                f"learner is {self.learner!r}, which takes full feedback"
            )

    @property
    def feedback(self) -> str:
        """Whether the learner takes "full" feedback, the type, or "partial", the action."""
        return self.learner.feedback

    @property
    def rounds(self) -> int:
        """The number of rounds whose feedback has been observed."""
        return self._core.get_event_counts().round_count

    @property
    def waiting(self) -> int:
        """The number of events whose feedback is pending."""
        return self._core.get_event_counts().pending_count

    @property
    def expired(self) -> int:
        """The number of events that expired without feedback."""
        return self._core.get_event_counts().expired_count

    @property
    def unexplained(self) -> int:
        """The number of observed actions that no type takes. They count as mistakes."""
        return self._core.get_event_counts().unexplained_count

    def commit(self) -> Commitment:
        """Returns the scheme that the next signal is drawn from, to publish to the receivers."""
        with self._lock:
            if (arrays := self._core.commit_scheme()) is not None:
                self._commitment = build_commitment(self.game, arrays, self._margin)
            return self._commitment

    def send(self, state: int | str, *, id: EventId | None = None) -> Event:
        """Draws the signal for a state from the scheme of `commit`.

        Args:
            state: The state, by index or name.
            id: The event's id: text, a UUID or a non-negative integer. `17` and `"17"` are one id.
                It must differ from the latest `max_waiting` given ones. The default is a new id.
        """
        converted_id = None if id is None else _convert_id(id)
        with self._lock:
            generated_id, signal, arrays = self._core.send_event(
                self._states.get_index(state), converted_id
            )
            if arrays is not None:
                self._commitment = build_commitment(self.game, arrays, self._margin)
            event = generated_id if id is None else id, signal, self._commitment
            return tuple.__new__(Event, event)

    def observe(self, id: EventId, action: int | str) -> None:
        """Records the receiver's action, by index or name, for the event `id`.

        Raises `InputError` if `id` is unknown, expired, timed out or already observed.
        """
        if type(id) is not int or not 0 <= id < 2**63:
            id = _convert_id(id)
        self._core.observe_event(id, self._actions.get_index(action))

    def get_event(self, id: EventId) -> Event:
        """Returns the pending event `id`, to repeat its signal when a request is retried."""
        signal, arrays = self._core.get_event(_convert_id(id))
        return Event(id, signal, build_commitment(self.game, arrays, self._margin))

    def get_diagnostics(self) -> Diagnostics:
        """Returns the learner's status, the event counts and a test of the game's prior."""
        return build_diagnostics(self.game, self.learner, self._core)

    def signal(self, state: int | str) -> int:
        """Draws a signal without an id, whose feedback goes to `observe_action` or `observe_type`.

        The scheme is then fixed until every such signal has its feedback, or `drop_unanswered` is
        called. If feedback may be delayed or missing, use `send`.
        """
        return self._core.send_signal(self._states.get_index(state))

    def observe_action(self, signal: int, action: int | str) -> None:
        """Partial feedback: records the action taken after a `signal` of the current scheme."""
        if type(signal) is not int or not 0 <= signal < 2**63:
            signal = _validate_index("signal", signal)
        self._core.observe_action(signal, self._actions.get_index(action))

    def observe_type(self, type: int | str, *, id: EventId | None = None) -> None:
        """Full feedback: records the receiver's type for the event `id`, or else for a `signal`."""
        self._core.observe_type(
            None if id is None else _convert_id(id), self._types.get_index(type)
        )

    def observe_frequencies(self, frequencies: Any) -> None:
        """Full feedback: a weight for each type, in order or by name, such as a day's counts.

        It counts as the feedback of every pending signal without an id.
        """
        ordered = order_by_name("frequencies", frequencies, self._types.names)
        self._core.observe_frequencies(_validate_frequencies(ordered))

    def drop_unanswered(self) -> None:
        """Discards the pending signals without an id, so that the scheme may change again."""
        self._core.drop_unanswered()

    @validate_arguments
    def estimate(self, level: ConfidenceLevel = 0.95) -> TypeEstimate:
        """Returns the current estimate of the types' weights, by the method of `estimate_types`.

        The default learner and `Thompson` use the actions since the last detected change. The
        intervals allow for any actions in the pending and the expired events.

        Args:
            level: The confidence level of each interval.
        """
        self._require_partial_feedback("estimate")
        counts = self._core.get_event_counts()
        pending_count = counts.pending_count + counts.unanswered_count
        return build_estimate(
            self.game,
            self._core.get_action_counts(),
            level,
            self._margin,
            self._settings.limit,
            unlocated_count=pending_count + counts.expired_count + counts.dropped_count,
        )

    @validate_arguments
    def save(self, path: PathArgument) -> None:
        """Writes the learner's state and the pending events to a JSON file, atomically.

        The file names the log and the position in it, so that `load` replays only what follows.

        Args:
            path: A new file, an empty file or a saved live sender. The sender's log and any other
                existing file raise `InputError`, and nothing is written.
        """
        if self._log is not None and self._log.is_same_file(path):
            raise InputError(f"path is {str(path)!r}, which is the sender's log; use another path")
        document.validate_replaceable(path)
        content = self._build_document(path)
        if self._log is not None:
            self._log.flush()
        replace_file(path, json.dumps(content, separators=(",", ":")).encode())

    @classmethod
    @validate_arguments
    def load(cls, path: PathArgument, *, log: Literal[False] | PathArgument | None = None) -> Self:
        """Loads a sender that `save` wrote, and replays the rest of its log.

        It executes no code, and rejects a file whose values were changed.

        Args:
            path: The JSON file.
            log: The log to replay and continue. The default is the saved sender's, which must
                exist. `False` gives the sender as it was saved, without a log.
        """
        sender = cls.__new__(cls)
        try:
            content = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: it cannot be read ({error.strerror})") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: it is damaged, or not JSON ({error})") from None
        try:
            stored = document.parse_document(content)
            if log is None and stored.log is not None:
                log = locate_log(stored.log, path)
            sync = stored.log is not None and stored.log.sync
            sender._restore(stored, LogFile(log, stored.settings.game, sync) if log else None)
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None
        return sender

    def _build_document(self, checkpoint_path: Path | None) -> dict[str, Any]:
        log = None if self._log is None else self._log.create_reference(checkpoint_path)
        return document.build_document(self._settings, self._core.save_state(), log)

    def __getstate__(self) -> dict[str, Any]:
        return self._build_document(None)

    def __setstate__(self, serialized: Any) -> None:
        stored, log = document.parse_document(serialized), None
        if stored.log is not None and os.path.exists(stored.log.path):
            log = LogFile(Path(stored.log.path), stored.settings.game, stored.log.sync)
        elif stored.log is not None:
            message = f"the log {stored.log.path!r} does not exist, so the sender has no log"
            warnings.warn(message, stacklevel=2)
        self._restore(stored, log)

    def __deepcopy__(self, memo: object) -> Self:
        sender = type(self).__new__(type(self))
        sender._initialize(self._settings, (), self._core.save_state().encode())
        return sender

    def __repr__(self) -> str:
        counts = self._core.get_event_counts()
        details = {
            "waiting": counts.pending_count,
            "timed out": counts.timed_out_count,
            "expired": counts.expired_count,
            "unexplained": counts.unexplained_count,
            "unanswered": counts.unanswered_count,
        }
        suffix = "".join(f", {count:,} {name}" for name, count in details.items() if count)
        summary = f"after {counts.round_count:,} rounds{suffix}"
        return f"LiveSender({self.learner!r}, seed={self.seed}, {summary})"
