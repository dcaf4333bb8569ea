"""The results of mediation, delegation and cheap talk with transparent motives."""

import functools
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.fractions import (
    Floats,
    Fractions,
    format_fraction,
    join_truncated,
    round_to_float,
    serialize_fractions,
    to_float_array,
)
from pyalgotalk._io.frames import create_readonly_view
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.measures import measure

Payoff = Literal["sender_payoff", "receiver_payoff"]


def compute_information(game: Game, table: Floats) -> float | None:
    """Returns the information of the signal whose probabilities `table` has by state."""
    # The unused extra column gives a table of one signal the two messages that a game requires.
    policy = np.pad(table[:, table.any(axis=0)], ((0, 0), (0, 1)))
    channel = Game(game.state_count, prior=game.prior, messages=policy.shape[1])
    return measure(channel, tuple(policy)).information


@dataclass(frozen=True, repr=False)
class Mechanism:
    """The best outcome of a protocol: a lottery over actions for each state.

    The sender gains nothing by claiming another state. One of probability zero gets the lottery
    that it likes best. If several mechanisms are optimal, the other player's payoff is that of the
    one returned. Each `exact_` attribute has a float counterpart without the prefix.

    Attributes:
        game: The game.
        protocol: "mediation", "delegation", "stochastic_delegation" or "cheap_talk".
        by: The payoff that it maximises.
        exact_sender_payoff: The sender's expected payoff.
        exact_receiver_payoff: The receiver's expected payoff.
        exact_actions: The value of each action: the game's, or else the last grid.
        last_change: What the last refinement of a grid added to the value, or `None` without one.
        version: The version of pyalgotalk that computed it.

    Example:
        >>> best = ct.solve_delegation(ct.games.cai_wang(bias=2))
        >>> best.exact_value, best.used_actions.tolist()
        (Fraction(100, 1), [2.0, 4.0, 6.0, 8.0])
    """

    game: Game
    protocol: Literal["mediation", "delegation", "stochastic_delegation", "cheap_talk"]
    by: Payoff
    exact_sender_payoff: Fraction
    exact_receiver_payoff: Fraction
    exact_actions: Fractions
    _numerators: tuple[tuple[int, ...], ...]
    """By state, integers proportional to the probability of each action."""
    last_change: float | None
    version: str = field(default=_core.__version__, compare=False, kw_only=True)

    @property
    def exact_value(self) -> Fraction:
        """The payoff that is maximised."""
        is_sender = self.by == "sender_payoff"
        return self.exact_sender_payoff if is_sender else self.exact_receiver_payoff

    @property
    def value(self) -> float:
        """The payoff that is maximised."""
        return round_to_float(self.exact_value)

    @property
    def sender_payoff(self) -> float:
        """The sender's expected payoff."""
        return round_to_float(self.exact_sender_payoff)

    @property
    def receiver_payoff(self) -> float:
        """The receiver's expected payoff."""
        return round_to_float(self.exact_receiver_payoff)

    @property
    def actions(self) -> Floats:
        """The value of each action: the game's, or else the last grid."""
        return to_float_array(self.exact_actions)

    @property
    def grid(self) -> Floats | None:
        """The last grid of actions, or `None` if the game has finitely many."""
        return self.actions if self.game.action_count is None else None

    @property
    def used_actions(self) -> Floats:
        """The values of the actions that some state induces. Under delegation, the allowed set."""
        return self.actions[[any(column) for column in zip(*self._numerators, strict=True)]]

    @functools.cached_property
    def exact_mechanism(self) -> tuple[Fractions, ...]:
        """The probability of each of `actions`, by state and action."""
        totals = zip(self._numerators, map(sum, self._numerators), strict=True)
        return tuple(tuple(Fraction(value, total) for value in row) for row, total in totals)

    @functools.cached_property
    def mechanism(self) -> Floats:
        """The probability of each of `actions`, by state and action."""
        numerators = np.array(self._numerators, object)
        return create_readonly_view((numerators / numerators.sum(1, keepdims=True)).astype(float))

    @property
    def information(self) -> float | None:
        """The mutual information of state and action over the state's entropy, if that is not 0."""
        return compute_information(self.game, self.mechanism)

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """A row for each `state` and each `action` that it induces, both in the game's units.

        The action's `probability` in that state is also a fraction, in `exact_probability`.
        """
        states, actions = np.nonzero(np.array(self._numerators, object))
        exact = (self.exact_mechanism[s][a] for s, a in zip(states, actions, strict=True))
        return pl.DataFrame(
            {
                "state": self.game.state_values[states],
                "action": self.actions[actions],
                "probability": self.mechanism[states, actions],
                "exact_probability": serialize_fractions(exact),
            }
        )

    def _describe_grid(self) -> str | None:
        if self.grid is None:
            return None
        text = f"a lower bound from a grid of {len(self.exact_actions)} actions"
        if self.last_change is not None:
            text += f", whose last refinement added {self.last_change:.2g}"
        return text

    def __repr__(self) -> str:
        sender, receiver = self.exact_sender_payoff, self.exact_receiver_payoff
        lines = [
            f"Best {self.protocol.replace('_', ' ')} for the {self.by.removesuffix('_payoff')}: "
            f"the sender expects {format_fraction(sender)}, "
            f"and the receiver {format_fraction(receiver)}"
        ]
        if grid := self._describe_grid():
            lines += [f"The value is {grid}"]
        return "\n".join([*lines, *self._format_strategies()])

    def _format_strategies(self) -> list[str]:
        states, actions = self.game.state_values, self.actions
        return [_format_lotteries("state", states, "action", actions, self.mechanism)]


@dataclass(frozen=True, repr=False)
class MixedEquilibrium(Mechanism):
    """A cheap-talk equilibrium in which both players may mix. As a `Mechanism` it is the outcome.

    A message that no state sends gets the response of message 0.

    Attributes:
        exact_policy: The sender's probabilities, by state and message.
        exact_responses: The receiver's probabilities, by message and action.

    Example:
        >>> game = ct.Game.from_tables([[0, 0], [1, 1], [2, 2]], [[2, 2], [3, 0], [0, 3]])
        >>> ct.solve_transparent_motives(game).responses.tolist()
        [[0.0, 1.0, 0.0], [0.5, 0.0, 0.5]]
    """

    exact_policy: tuple[Fractions, ...]
    exact_responses: tuple[Fractions, ...]

    @property
    def policy(self) -> Floats:
        """The sender's probabilities, by state and message."""
        return to_float_array(self.exact_policy)

    @property
    def responses(self) -> Floats:
        """The receiver's probabilities, by message and action."""
        return to_float_array(self.exact_responses)

    @property
    def information(self) -> float | None:
        """The mutual information of state and message over the state's entropy, if not 0."""
        return compute_information(self.game, self.policy)

    def _format_strategies(self) -> list[str]:
        messages = np.flatnonzero(self.policy.any(axis=0)).astype(float)
        return [
            _format_lotteries("state", self.game.state_values, "message", messages, self.policy),
            _format_lotteries("message", messages, "action", self.actions, self.responses),
        ]


def _format_lotteries(
    row_noun: str, rows: Floats, column_noun: str, columns: Floats, table: Floats
) -> str:
    def format_row(label: float, probabilities: Floats) -> str:
        is_mixed = int(np.count_nonzero(probabilities)) > 1
        entries = (
            f"{columns[index]:.6g}" + f" ({probabilities[index]:.4g})" * is_mixed
            for index in np.flatnonzero(probabilities)
        )
        return f"  {row_noun} {label:.6g}: {column_noun} {join_truncated(entries)}"

    return join_truncated(map(format_row, rows, table[: len(rows)], strict=True), "\n")
