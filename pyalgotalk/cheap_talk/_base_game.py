"""The derived values that games of one sender and of several have in common."""

import functools
import math
import reprlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._core import GameProperties, TalkGame, to_canonical_number
from pyalgotalk._validation.specifications import get_field_values, to_json
from pyalgotalk._validation.types import Exact

_MAX_PRINTED_ENTRIES = 12


class BaseGame:
    """The base of `Game` and `MultiSenderGame`, whose fields it reads."""

    if TYPE_CHECKING:
        states: Any
        sender_signal: Any
        receiver_signal: Any

    @functools.cached_property
    def _extended_core(self) -> TalkGame:
        """The core's game, for callers that support its extensions."""
        return TalkGame(to_json(self))

    @property
    def _core(self) -> TalkGame:
        """The core's game. It refuses an extended one, so that no caller solves a simpler game."""
        self._extended_core.validate_no_extension()
        return self._extended_core

    @property
    def _properties(self) -> GameProperties:
        return GameProperties(self._extended_core)

    @property
    def _extension_name(self) -> str | None:
        """The name of the first feature that makes this an extended game."""
        return self._properties.extension_name

    __getstate__ = get_field_values

    def _format_fields(self, omitted: Mapping[str, object]) -> str:
        """Returns the repr, without the fields that are `None` or have their `omitted` value."""
        omitted = {"loss_scale": 1, "best_payoff": 0, **omitted}
        formatted = (
            f"{name}={_format_field(name, value)}"
            for name, value in get_field_values(self).items()
            if value != omitted.get(name)
        )
        return f"{type(self).__name__}({', '.join(formatted)})"

    @property
    def _sender_shape(self) -> tuple[int, ...]:
        """The shape of the greedy policies: by sender if those are listed, and by observation."""
        return (len(self.sender_signal[0]) if self.sender_signal else self.state_count,)

    @property
    def _receiver_shape(self) -> tuple[int, ...]:
        """The shape of the receiver's observations: an axis for each message and any signal."""
        signal_shape = (len(self.receiver_signal[0]),) if self.receiver_signal else ()
        return (self.message_count,) * self.sender_count + signal_shape

    def _compute_joint_probabilities(self) -> NDArray[np.float64]:
        """Returns the probability of each state together with each signal of a sender."""
        joint: NDArray[np.float64] = np.array(self.sender_signal, float)
        joint *= self.state_probabilities[:, None]
        return joint

    @property
    def _observation_probabilities(self) -> NDArray[np.float64]:
        """The probability of each signal of a sender, or of each state if it observes that."""
        if not self.sender_signal:
            return self.state_probabilities
        probabilities: NDArray[np.float64] = self._compute_joint_probabilities().sum(axis=0)
        return probabilities

    @property
    def _observation_values(self) -> NDArray[np.float64]:
        """The mean of the state given each observation of a sender."""
        if not self.sender_signal:
            return self.state_values
        joint = self._compute_joint_probabilities()
        joint[:, ~joint.any(axis=0)] = self.state_probabilities[:, None]
        means: NDArray[np.float64] = self.state_values @ joint / joint.sum(axis=0)
        return means

    @property
    def sender_count(self) -> int:
        """The number of senders."""
        return math.prod(self._sender_shape[:-1])

    @property
    def state_probabilities(self) -> NDArray[np.float64]:
        """The prior, whether given or not. With `transition` it is the stationary distribution."""
        return self._properties.state_probabilities

    @property
    def state_count(self) -> int:
        """The number of states."""
        return len(self.states) if isinstance(self.states, tuple) else self.states

    @property
    def message_count(self) -> int:
        """The number of messages, whether given or not."""
        return self._properties.message_count

    @property
    def action_count(self) -> int | None:
        """The number of actions, or `None` if actions are real numbers."""
        return self._properties.action_count

    @property
    def is_cheap_talk(self) -> bool:
        """Whether messages are only labels: all are feasible, and no payoff depends on them."""
        return self._properties.is_cheap_talk

    @property
    def state_values(self) -> NDArray[np.float64]:
        """The value of each state, in the game's units."""
        return self._properties.state_values

    @property
    def message_values(self) -> NDArray[np.float64]:
        """The value of each message, in the game's units."""
        return self._properties.message_values

    @property
    def action_values(self) -> NDArray[np.float64] | None:
        """The value of each action, or `None` if actions are real numbers."""
        return self._properties.action_values

    @property
    def exponent(self) -> Exact:
        """`loss` as a number."""
        return to_canonical_number(self._properties.exponent)


def _format_field(name: str, value: Any) -> str:
    """Returns the abbreviated repr of a field, or the shape of a large table."""
    shape: list[int] = []
    row = value
    while isinstance(row, tuple) and row:
        shape, row = [*shape, len(row)], row[0]
    if len(shape) > 1 and math.prod(shape) > _MAX_PRINTED_ENTRIES:
        entry_name = "payoffs" if name in ("sender", "receiver") else "entries"
        return f"<{' × '.join(map(str, shape))} {entry_name}>"
    return reprlib.repr(value) if shape else repr(value)
