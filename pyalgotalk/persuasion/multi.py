"""The specification of a persuasion game in which several receivers act simultaneously."""

import functools
import math
import reprlib
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainValidator

from pyalgotalk import _core
from pyalgotalk._validation.specifications import (
    get_field_values,
    validate_arguments,
    validated_dataclass,
)
from pyalgotalk._validation.types import (
    Accepts,
    Array,
    Count,
    Number,
    Row,
    Stored,
    validate_unmasked,
)
from pyalgotalk.errors import InputError, LimitError
from pyalgotalk.persuasion._display import format_count
from pyalgotalk.persuasion._names import create_default_names, validate_names
from pyalgotalk.persuasion.game import Table

_MAX_PAYOFFS = 5_000_000


def _validate_payoff_array(value: Any) -> tuple[Any, ...]:
    """Converts a rectangular array of two or more dimensions to nested tuples of numbers."""
    validate_unmasked(value)
    array = value if isinstance(value, np.ndarray) else np.array(value, object)
    if array.size > _MAX_PAYOFFS:
        raise ValueError(f"it must have at most {_MAX_PAYOFFS:,} payoffs")
    # `tolist` would widen a float32, whose precision determines the fraction that it denotes.
    entries = list(array.flat) if array.dtype.kind == "f" else array.ravel().tolist()
    if (
        array.ndim < 2
        or not entries
        or any(isinstance(entry, list | tuple | np.ndarray) for entry in entries)
    ):
        raise ValueError(
            "it must have an axis for each receiver's action and then one for the state, and the "
            "lists along each axis must have the same length"
        )
    items = list(map(_core.to_canonical_number, entries))
    for size in reversed(array.shape):
        items = list(zip(*[iter(items)] * size, strict=True))  # type: ignore[arg-type]
    return items[0]  # type: ignore[return-value]


Payoffs = Annotated[
    Accepts[tuple[Any, ...], Sequence[Any] | Array], PlainValidator(_validate_payoff_array)
]
"""Payoffs by each receiver's action, and then by state."""


def _get_shape(table: Any) -> tuple[int, ...]:
    return (len(table), *_get_shape(table[0])) if isinstance(table, tuple) else ()


def _flatten_profiles(table: Any, receiver_count: int) -> list[Any]:
    """Flattens the action axes of `table`, to give one row for each profile."""
    rows = [table]
    for _ in range(receiver_count):
        rows = [row for block in rows for row in block]
    return rows


@validated_dataclass
class MultiReceiverGame:
    """A sender informs several receivers, who then act simultaneously.

    A *profile* has an action for each receiver, and everyone's payoff may depend on the whole
    profile and on the state. `solve` finds the optimal private signals or, with `public=True`, the
    optimal signal that all receivers observe. `voting` builds a voting game.

    Args:
        prior: The probability of each state.
        sender: The sender's payoffs, by the first receiver's action, ..., the last receiver's
            action, and the state.
        receivers: One such table for each receiver.
        states: A name for each state.
        actions: For each receiver, a name for each of its actions.
        names: A name for each receiver.

    Example:
        The sender wants two investors to enter. Each gains in the first state and loses in the
        second, and loses more alone.

        >>> first = [[[0, 0], [0, 0]], [[1, -3], [1, -1]]]
        >>> second = [[[0, 0], [1, -3]], [[0, 0], [1, -1]]]
        >>> both = [[[0, 0], [0, 0]], [[0, 0], [1, 1]]]
        >>> bp.solve(bp.MultiReceiverGame([0.25, 0.75], both, [first, second])).value
        0.5

    References:
        Bergemann and Morris (2016), "Bayes correlated equilibrium and the comparison of information
        structures in games", Theoretical Economics 11(2).
    """

    prior: Stored[Row[Number]]
    sender: Stored[Payoffs]
    receivers: Stored[Row[Payoffs]]
    states: Row[str] | None = None
    actions: Row[Row[str]] | None = None
    names: Row[str] | None = None

    def __post_init__(self) -> None:
        *action_counts, state_count = shape = _get_shape(self.sender)
        if len(action_counts) != len(self.receivers) or state_count != len(self.prior):
            raise InputError(
                f"sender has the shape {shape}; expected an axis for each of the "
                f"{format_count(len(self.receivers), 'receiver')}, and then "
                f"{format_count(len(self.prior), 'state')}"
            )
        for index, actual in enumerate(map(_get_shape, self.receivers)):
            if actual != shape:
                raise InputError(f"receivers[{index}] has the shape {actual}; expected {shape}")
        validate_names("states", self.states, state_count)
        validate_names("names", self.names, len(action_counts))
        if self.actions is not None and len(self.actions) != len(action_counts):
            raise InputError(
                f"actions has {format_count(len(self.actions), 'list')} of names; "
                f"expected {len(action_counts)}, one for each receiver"
            )
        for index, names in enumerate(self.actions or ()):
            validate_names(f"actions[{index}]", names, action_counts[index])
        _ = self._core  # Building the core's game validates the prior and the payoffs.

    @classmethod
    def voting(
        cls,
        prior: Any,
        voters: Any,
        *,
        quota: int | None = None,
        sender: Any = None,
        cares_about: Literal["vote", "outcome"] = "vote",
        states: Any = None,
        actions: Any = ("no", "yes"),
        names: Any = None,
    ) -> MultiReceiverGame:
        """Builds a vote on a proposal, which passes if enough voters take their second action.

        Args:
            prior: The probability of each state.
            voters: For each voter, its payoffs by action (no, then yes) and state.
            quota: The votes that the proposal needs. The default is a simple majority.
            sender: The sender's payoffs by outcome (rejected, then passed) and state. The default
                is 1 if the proposal passes, and 0 otherwise.
            cares_about: With "vote", a voter's payoff follows its own vote. With "outcome", it
                follows the decision. A voter who cannot change the decision then obeys any
                recommendation, so the sender determines the outcome unless the quota is unanimity
                or one vote.
            states: A name for each state.
            actions: The names of the two votes.
            names: A name for each voter.

        Example:
            >>> juror = [[1, 0], [0, 1]]
            >>> jury = bp.MultiReceiverGame.voting([0.7, 0.3], [juror] * 3, quota=2)
            >>> bp.solve(jury).value, bp.solve(jury, public=True).value
            (0.75, 0.6)
        """
        prior, sender, receivers = _build_voting_payoffs(prior, voters, quota, sender, cares_about)
        action_names = None if actions is None else (actions,) * len(receivers)
        return cls(prior, sender, receivers, states, action_names, names)

    @functools.cached_property
    def _core(self) -> _core.PersuasionGame:
        """The game with an action for each profile, and a type for each receiver."""
        tables = (self.sender, *self.receivers)
        sender, *receivers = (_flatten_profiles(table, len(self.receivers)) for table in tables)
        return _core.PersuasionGame(self.prior, sender, receivers)

    __getstate__ = get_field_values

    def __repr__(self) -> str:
        states, receivers = (
            format_count(len(self.prior), "state"),
            format_count(len(self.shape), "receiver"),
        )
        profiles = format_count(math.prod(self.shape), "profile")
        return f"<MultiReceiverGame with {states}, {receivers} and {profiles} of actions>"

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of each receiver's actions."""
        return _get_shape(self.sender)[:-1]

    @property
    def state_names(self) -> tuple[str, ...]:
        """The states' names, or their indices as strings."""
        return self.states or create_default_names(len(self.prior))

    @property
    def action_names(self) -> tuple[tuple[str, ...], ...]:
        """For each receiver, its actions' names, or their indices as strings."""
        return self.actions or tuple(map(create_default_names, self.shape))

    @property
    def receiver_names(self) -> tuple[str, ...]:
        """The receivers' names, or their indices as strings."""
        return self.names or create_default_names(len(self.receivers))


@validate_arguments
def _build_voting_payoffs(
    prior: Row[Number],
    voters: Row[Table],
    quota: Count | None,
    sender: Table | None,
    cares_about: Literal["vote", "outcome"],
) -> tuple[tuple[float | Fraction, ...], Any, Any]:
    """Returns the validated prior, the sender's payoff array and the voters' payoff arrays."""
    voter_count, state_count = len(voters), len(prior)
    quota = voter_count // 2 + 1 if quota is None else quota
    if quota > voter_count:
        raise InputError(
            f"quota is {quota}; it must be at most the number of voters, {voter_count}"
        )
    if (voter_count + 1) * state_count * 2**voter_count > _MAX_PAYOFFS:
        raise LimitError(
            f"{voter_count} voters and {state_count} states need over {_MAX_PAYOFFS:,} payoffs, "
            "which is the limit; use fewer voters"
        )
    tables = {"sender": ((0,) * state_count, (1,) * state_count) if sender is None else sender}
    tables |= {f"voters[{index}]": table for index, table in enumerate(voters)}
    for name, table in tables.items():
        row_lengths = [len(row) for row in table]
        if row_lengths != [state_count, state_count]:
            raise InputError(
                f"{name} has rows of lengths {reprlib.repr(row_lengths)}; expected two rows, "
                f"for no and yes, with {state_count} payoffs in each"
            )
    votes = np.indices((2,) * voter_count)
    outcomes = (votes.sum(axis=0) >= quota).astype(int)
    row_indices = [outcomes, *(votes if cares_about == "vote" else [outcomes] * voter_count)]
    pairs = zip(tables.values(), row_indices, strict=True)
    sender_payoffs, *voter_payoffs = (np.array(table, object)[rows] for table, rows in pairs)
    return prior, sender_payoffs, tuple(voter_payoffs)
