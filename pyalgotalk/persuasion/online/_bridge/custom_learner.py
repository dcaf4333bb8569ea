"""Adapts a custom learner, any Python object with a `commit` method, to the core's callbacks."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._runtime.random_streams import copy_agent_with_new_streams
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._projection import clear_denominators
from pyalgotalk.persuasion.online.commitment import Commitment
from pyalgotalk.persuasion.scheme import Scheme

_FEEDBACK_METHODS = {
    "full": ("observe_type", "observe_frequencies"),
    "partial": ("observe_action",),
}


class CustomLearner(Protocol):
    """The one method that every custom learner has, for type checkers."""

    def commit(self) -> Any: ...


def is_custom_learner(learner: object) -> bool:
    """Whether a learner is a custom object rather than a built-in specification."""
    return callable(getattr(learner, "commit", None))


def get_feedback_kind(learner: object) -> str:
    """Returns `learner.feedback`, or else the only kind of feedback that its methods accept."""
    supported = [
        kind
        for kind, names in _FEEDBACK_METHODS.items()
        if any(hasattr(learner, name) for name in names)
    ]
    feedback = getattr(learner, "feedback", supported[0] if len(supported) == 1 else None)
    if feedback not in supported:
        raise InputError(
            "a learner needs observe_type or observe_frequencies for full feedback, or "
            'observe_action for partial; with both, set its attribute feedback to "full" or '
            '"partial"'
        )
    return str(feedback)


class CustomScheme(NamedTuple):
    """A custom learner's scheme, as the core reads it."""

    probabilities: list[float]
    beliefs: list[float]
    """Flat, indexed by signal and then by state."""
    actions: list[int]
    """The best responses. Flat, indexed by signal and then by type."""
    masses: list[tuple[int, ...]]
    """Integers proportional to each belief. Empty if the receivers are exact."""


class CustomLearnerAdapter:
    """Forwards the core's callbacks to a custom learner, and validates what it returns."""

    def __init__(self, game: Game, learner: Any, exact_receivers: bool) -> None:
        self.game, self.learner, self.exact_receivers = game, learner, exact_receivers
        self.last_scheme: Commitment | Scheme | None = None
        self.signal_ids: Sequence[int] = ()
        """For each signal of `last_scheme`, the index by which the learner refers to it."""
        self.pending_signal_ids: deque[Sequence[int]] = deque()
        """`signal_ids` of each round whose feedback is pending, oldest first."""

    def start(self, seed: int) -> CustomLearnerAdapter:
        """Returns the adapter of one run: a copy of the learner with its own random streams."""
        learner = copy_agent_with_new_streams(
            self.learner, np.random.SeedSequence(seed), [self.game]
        )
        if hasattr(learner, "start"):
            learner.start(seed)
        return CustomLearnerAdapter(self.game, learner, self.exact_receivers)

    def commit(self) -> CustomScheme | None:
        """Returns the learner's scheme, or None if it is unchanged."""
        scheme = self.learner.commit()
        if not isinstance(scheme, Commitment | Scheme):
            try:
                scheme = Scheme(self.game, scheme)
            except InputError as error:
                raise InputError(f"the learner's commit returned no scheme: {error}") from None
            # `Scheme` drops all-zero columns, and names the others by their original indices.
            self.signal_ids = [int(name) for name in scheme.signals]
        elif scheme is self.last_scheme:
            return None
        else:
            self.signal_ids = range(len(scheme.weights))
        if scheme.game is not self.game and scheme.game != self.game:
            raise InputError("the learner's commit returned a scheme of another game")
        self.last_scheme, masses = scheme, list[tuple[int, ...]]()
        if isinstance(scheme, Commitment) and (scheme.margin or not self.exact_receivers):
            scheme = scheme.scheme
        if isinstance(scheme, Scheme) and not self.exact_receivers:
            masses = list(map(clear_denominators, scheme.exact_beliefs))
        return CustomScheme(
            probabilities=scheme.weights.tolist(),
            beliefs=scheme.beliefs.ravel().tolist(),
            actions=scheme.actions.ravel().tolist(),
            masses=masses,
        )

    def signal(self, state: int) -> int | None:
        """Returns the learner's signal, or None if the learner has no `signal` method."""
        self.pending_signal_ids.append(self.signal_ids)
        if not hasattr(self.learner, "signal"):
            return None
        signal = self.learner.signal(state)
        if not hasattr(signal, "__index__") or signal not in self.signal_ids:
            raise InputError(f"the learner sent signal {signal!r}, which is not in its scheme")
        return self.signal_ids.index(signal)

    def observe_type(self, type_index: int) -> None:
        self.pending_signal_ids.popleft()
        if hasattr(self.learner, "observe_type"):
            self.learner.observe_type(type_index)
        else:
            self.observe_frequencies(np.eye(1, self.game.shape[0], type_index)[0])

    def observe_frequencies(self, frequencies: NDArray[np.float64]) -> None:
        self.learner.observe_frequencies(frequencies)

    def observe_action(self, signal: int, action: int) -> None:
        self.learner.observe_action(self.pending_signal_ids.popleft()[signal], action)
