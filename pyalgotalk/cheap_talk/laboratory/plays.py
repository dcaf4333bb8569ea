"""The columnar form of observed plays, and the units in which a table gives their values."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pyalgotalk.cheap_talk.game import Game

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Side = Literal["sender", "receiver"]
Variable = Literal["state", "message", "action"]
Label = str | int | float

MISSING = -1
"""The index of an unknown receiver, state, message or action."""


@dataclass(frozen=True)
class PlayArrays:
    """One entry for each play, sorted by sender and round.

    Attributes:
        senders, receivers: Indices into `PlayLabels.subjects`. A receiver may be `MISSING`.
        rounds: The source's round numbers.
        sessions, treatments: Indices into the fields of `PlayLabels` with these names.
        states, messages: Indices from 0.
        actions: Values in the game's units, with NaN for a missing answer.
        action_indices: Indices into `Game.action_values`. They are `MISSING` for a missing answer,
            and in a game whose actions are real numbers.
        sender_rows, receiver_rows: The number of the source's row that holds each side's choice.
    """

    senders: Integers
    receivers: Integers
    rounds: Integers
    sessions: Integers
    treatments: Integers
    states: Integers
    messages: Integers
    actions: Floats
    action_indices: Integers
    sender_rows: Integers
    receiver_rows: Integers

    def __len__(self) -> int:
        return len(self.senders)

    def take_rows(self, selection: Mask | Integers) -> PlayArrays:
        """Returns the plays that a mask or an array of indices selects."""
        return PlayArrays(**{name: array[selection] for name, array in vars(self).items()})


@dataclass(frozen=True)
class PlayLabels:
    """The labels that `PlayArrays` indexes. Without such a column, the only label is `None`.

    A subject is a pair of session and label, so `subjects` repeats a label that sessions share.
    """

    subjects: tuple[Label, ...]
    sessions: tuple[Label | None, ...] = (None,)
    treatments: tuple[Label | None, ...] = (None,)


def get_game_values(game: Game, variable: Variable) -> Floats | None:
    """Returns the values of `variable` in the game's units, or `None` for real actions."""
    values: Floats | None = getattr(game, f"{variable}_values")
    return values


def is_counted(game: Game, variable: Variable) -> bool:
    """Returns whether the game gives only a count of `variable`, so that tables hold indices."""
    if variable == "action" and game.action_count is None:
        return False
    specification = getattr(game, f"{variable}s")
    if specification is None:
        return (variable == "action" and game.sender is not None) or isinstance(game.states, int)
    return isinstance(specification, int)


def convert_to_table_units(game: Game, variable: Variable, indices: Integers) -> NDArray[Any]:
    """Returns the indices if `variable` is counted, and otherwise their values."""
    values = get_game_values(game, variable)
    return indices if values is None or is_counted(game, variable) else values[indices]


def find_nearest_indices(grid: Floats, values: Floats) -> Integers:
    """Returns the index of the point of the increasing `grid` that is nearest to each value."""
    return np.searchsorted((grid[:-1] + grid[1:]) / 2, values).astype(np.int64)


def encode_keys(*columns: NDArray[Any]) -> Integers:
    """Numbers the distinct rows of `columns` from 0, in lexicographic order."""
    codes: Integers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, indices = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(values) + indices, return_inverse=True)[1]
    return codes
