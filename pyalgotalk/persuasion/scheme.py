"""A signalling scheme, as signal probabilities and as a distribution over posteriors."""

import dataclasses
import functools
import itertools
import math
import reprlib
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import create_readonly_view
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Index, Row
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._display import (
    Floats,
    Fractions,
    Indices,
    create_signal_table,
    format_count,
    format_fraction,
    format_nonzero_values,
    join_truncated,
    serialize_fractions,
    to_float_array,
)
from pyalgotalk.persuasion._evaluation import SchemeEvaluation, evaluate_scheme
from pyalgotalk.persuasion._joint import (
    Joint,
    ParsedScheme,
    compute_signal_table,
    compute_signal_weights,
    parse_posteriors,
    parse_table,
)
from pyalgotalk.persuasion._names import IndexLookup, create_default_names
from pyalgotalk.persuasion.game import Game, normalise_masses
from pyalgotalk.persuasion.response import Approximate, Logit, Response, serialize_response

IntegerMatrix = tuple[tuple[int, ...], ...]


@dataclasses.dataclass(frozen=True, init=False)
class Scheme:
    """A rule that draws a signal in each state (φ in the paper), stored exactly.

    Signals that are never sent are dropped. Each array of floats has an `exact_` counterpart in
    fractions.

    An optimal scheme leaves the receiver indifferent, and rounding moves a belief to one side of
    that tie. So a scheme that is given in floats, or in decimals of 15 digits or more, is projected
    onto every tie that it misses by at most the rounding error. Other fractions are used unchanged.

    Args:
        game: The game.
        table: The probability of each signal, by state and signal.
        signals: A name for each signal.
        actions: The action by signal and type, to override tie-breaking in the sender's favour.
            Each must be a best response.

    Example:
        >>> scheme = bp.Scheme(bp.games.prosecutor(), [[0, 1], [4 / 7, 3 / 7]])
        >>> scheme.beliefs.tolist()
        [[0.0, 1.0], [0.5, 0.5]]
        >>> scheme.exact_payoffs, scheme.exact_receiver_payoffs
        ((Fraction(3, 5),), (Fraction(7, 10),))
    """

    game: Game
    signals: tuple[str, ...]
    _joint: IntegerMatrix
    """Coprime integers proportional to the probability of each signal and state."""
    _actions: IntegerMatrix | None = None
    """The actions by signal and type, if some tie is not broken in the sender's favour."""
    _rounded: IntegerMatrix | None = dataclasses.field(default=None, compare=False)
    """The joint masses before ties were restored, if the input was rounded."""

    def __init__(self, game: Game, table: Any, signals: Any = None, actions: Any = None) -> None:
        self._initialize(game, parse_table(game, table, signals), signals, actions)

    @classmethod
    def from_posteriors(
        cls, game: Game, beliefs: Any, weights: Any, signals: Any = None, actions: Any = None
    ) -> Scheme:
        """Builds the scheme that induces each belief with its weight (w in the paper).

        Args:
            game: The game.
            beliefs: Probabilities by signal and state.
            weights: The probability of each belief. They must average the beliefs to the prior,
                within 1e-9.
            signals: A name for each signal.
            actions: The action by signal and type, to override tie-breaking in the sender's favour.

        Example:
            >>> game = bp.games.prosecutor()
            >>> bp.Scheme.from_posteriors(game, [[0, 1], [0.5, 0.5]], [0.4, 0.6]).exact_table[1]
            (Fraction(4, 7), Fraction(3, 7))
        """
        scheme = cls.__new__(cls)
        parsed = parse_posteriors(game, beliefs, weights, signals)
        scheme._initialize(game, parsed, signals, actions)
        return scheme

    @classmethod
    def _from_joint(
        cls, game: Game, joint: Joint, actions: Joint | None = None, signals: Any = None
    ) -> Scheme:
        scheme = cls.__new__(cls)
        scheme._initialize(game, ParsedScheme(joint, is_rounded=False), signals)
        if actions is not None:
            scheme._set_actions(actions)
        return scheme

    def _initialize(
        self, game: Game, parsed: ParsedScheme, signals: Any = None, actions: Any = None
    ) -> None:
        """Sets the fields of the frozen instance, without the signals of probability zero."""
        is_sent = [any(masses) for masses in parsed.joint]
        names = create_default_names(len(is_sent)) if signals is None else map(str, signals)
        joint = _divide_by_gcd(list(itertools.compress(parsed.joint, is_sent)))
        if parsed.is_rounded:
            vars(self)["_rounded"] = joint
            joint = _restore_ties(game, joint, None)
        vars(self).update(
            game=game, signals=tuple(itertools.compress(names, is_sent)), _joint=joint
        )
        if actions is not None:
            indices = _resolve_action_indices(game, actions, len(is_sent))
            self._set_actions(list(itertools.compress(indices, is_sent)))

    def _set_actions(self, actions: Joint) -> None:
        """Checks that `actions` are best responses, and stores them if they change a payoff."""
        default = self._evaluation
        custom = evaluate_scheme(self.game._core, self._joint, actions=actions)
        pairs = zip(custom.receiver_payoffs, default.receiver_payoffs, strict=True)
        for name, (payoff, best_payoff) in zip(self.game.type_names, pairs, strict=True):
            if payoff < best_payoff:
                raise InputError(f"actions gives type {name} an action that is not a best response")
        if custom.sender_payoffs != default.sender_payoffs:
            vars(self).update(_actions=tuple(map(tuple, actions)), _evaluation=custom)

    @functools.cached_property
    def exact_weights(self) -> Fractions:
        """The probability of each signal."""
        return compute_signal_weights(self._joint)

    @functools.cached_property
    def exact_beliefs(self) -> tuple[Fractions, ...]:
        """The posterior after each signal, by signal and state."""
        return tuple(map(normalise_masses, self._joint))

    @functools.cached_property
    def exact_table(self) -> tuple[Fractions, ...]:
        """Signal probabilities by state and signal. A zero-prior state has `exact_weights`."""
        return compute_signal_table(self._joint)

    @property
    def exact_payoffs(self) -> Fractions:
        """The sender's expected payoff against each type."""
        return tuple(self._evaluation.sender_payoffs)

    @property
    def exact_receiver_payoffs(self) -> Fractions:
        """The expected payoff of each type."""
        return tuple(self._evaluation.receiver_payoffs)

    @functools.cached_property
    def weights(self) -> Floats:
        """The probability of each signal."""
        return to_float_array(self.exact_weights)

    @functools.cached_property
    def beliefs(self) -> Floats:
        """The posterior after each signal, by signal and state."""
        return to_float_array(self.exact_beliefs)

    @functools.cached_property
    def table(self) -> Floats:
        """Signal probabilities by state and signal. A zero-prior state has `weights`.

        It prints as `exact_table`, since a rounded scheme misses the receivers' ties.
        """
        exact_table = self.exact_table
        return create_signal_table(to_float_array(exact_table), lambda: exact_table)

    @functools.cached_property
    def payoffs(self) -> Floats:
        """The sender's expected payoff against each type."""
        return to_float_array(self.exact_payoffs)

    @functools.cached_property
    def receiver_payoffs(self) -> Floats:
        """The expected payoff of each type."""
        return to_float_array(self.exact_receiver_payoffs)

    @functools.cached_property
    def actions(self) -> Indices:
        """The action of a best-responding receiver, by signal and type."""
        return create_readonly_view(np.array(self._evaluation.actions, np.uint32))

    @functools.cached_property
    def _evaluation(self) -> SchemeEvaluation:
        return evaluate_scheme(self.game._core, self._joint, actions=self._actions)

    def _evaluate_response(
        self, response: Approximate | Logit | None, game: Game | None = None
    ) -> SchemeEvaluation:
        """Evaluates the scheme under `response`, against the types of `game` or of `self.game`."""
        if response is None and game is None:
            return self._evaluation
        game = game or self.game
        if self._rounded is None:
            return evaluate_scheme(game._core, self._joint, response)
        return evaluate_scheme(game._core, _restore_ties(game, self._rounded, response), response)

    @validate_arguments
    def evaluate(self, receiver: Any = None, *, response: Response | None = None) -> Fraction:
        """Computes the sender's expected payoff against one receiver.

        Args:
            receiver: A type's index or name, or any receiver's payoffs by action and state. The
                default is the mean over the game's types.
            response: `Approximate` or `Logit`, for a boundedly rational receiver.

        Returns:
            The payoff. It is exact, except that a logit's probabilities have 15 digits.

        Example:
            >>> scheme = bp.solve(bp.games.prosecutor()).scheme
            >>> scheme.evaluate("judge"), scheme.evaluate(response=bp.Approximate(0.01))
            (Fraction(3, 5), Fraction(0, 1))
            >>> round(float(scheme.evaluate(response=bp.Logit(100))), 6)
            0.3
        """
        if receiver is None:
            return sum(self._evaluate_response(response).sender_payoffs, Fraction()) / len(
                self.game.receivers
            )
        if isinstance(receiver, str | int | np.integer):
            type_index = IndexLookup("type", self.game.type_names).get_index(receiver)
            return self._evaluate_response(response).sender_payoffs[type_index]
        game = dataclasses.replace(self.game, receivers=(receiver,), types=None)
        return self._evaluate_response(response, game).sender_payoffs[0]

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """A row for each signal.

        Its columns are `signal`, the name; `weight`, its probability; `sent_<state>`, its
        probability in each state; `belief_<state>`, the posterior; and `action_<type>`.
        """
        return self._build_frame(self.actions)

    def _build_frame(self, actions: Indices) -> pl.DataFrame:
        rows = zip(self.game.state_names, self.table, strict=True)
        return pl.DataFrame(
            {"signal": self.signals, "weight": self.weights}
            | {f"sent_{name}": row for name, row in rows}
            | build_belief_columns(self.game, self.beliefs, actions)
        )

    @functools.cached_property
    def exact_frame(self) -> pl.DataFrame:
        """`frame`, followed by each numeric column as fractions, with the prefix `exact_`."""
        return self.frame.hstack(self._build_exact_columns())

    def _build_exact_columns(self) -> pl.DataFrame:
        states, beliefs = self.game.state_names, zip(*self.exact_beliefs, strict=True)
        columns = {"weight": self.exact_weights}
        columns |= {f"sent_{name}": row for name, row in zip(states, self.exact_table, strict=True)}
        columns |= {f"belief_{name}": row for name, row in zip(states, beliefs, strict=True)}
        return pl.DataFrame(
            {f"exact_{name}": serialize_fractions(row) for name, row in columns.items()}
        )

    def __repr__(self) -> str:
        return self._format(self.actions)

    def _format(self, actions: Indices | None) -> str:
        header = f"Scheme with {format_count(len(self.signals), 'signal')}"
        return f"{header}\n" + join_truncated(self._format_signals(actions), "\n")

    def _format_signals(self, actions: Indices | None) -> Iterator[str]:
        states, action_names = self.game.state_names, self.game.action_names
        for index, signal in enumerate(self.signals):
            table_column = (row[index] for row in self.exact_table)
            text = (
                f"signal {signal}, with probability {format_fraction(self.exact_weights[index])}\n"
                f"  sent in state   {format_nonzero_values(states, table_column)}\n"
                f"  belief          {format_nonzero_values(states, self.exact_beliefs[index])}"
            )
            if actions is not None:
                type_actions = zip(self.game.type_names, actions[index], strict=True)
                labels = (f"{name}: {action_names[action]}" for name, action in type_actions)
                text += f"\n  action of type  {join_truncated(labels)}"
            yield text


def build_belief_columns(game: Game, beliefs: Floats, actions: Indices) -> dict[str, pl.Series]:
    """Builds the columns `belief_<state>` and `action_<type>`."""
    states = zip(game.state_names, beliefs.T, strict=True)
    columns = {f"belief_{name}": pl.Series(values) for name, values in states}
    names = None if game.actions is None else pl.Series(game.actions, dtype=pl.Enum(game.actions))
    for name, indices in zip(game.type_names, actions.T, strict=True):
        columns[f"action_{name}"] = pl.Series(indices) if names is None else names.gather(indices)
    return columns


def _divide_by_gcd(joint: Joint) -> IntegerMatrix:
    gcd = math.gcd(*itertools.chain(*joint))
    return tuple(tuple([value // gcd for value in masses]) for masses in joint)


def _restore_ties(
    game: Game, joint: IntegerMatrix, response: Approximate | Logit | None
) -> IntegerMatrix:
    restored = _core.restore_ties(game._core, joint, serialize_response(response))
    return joint if restored is None else _divide_by_gcd(restored)


@validate_arguments
def _resolve_action_indices(
    game: Game, actions: Row[Row[Index | str]], signal_count: int
) -> Sequence[list[int]]:
    row_lengths = [len(row) for row in actions]
    if row_lengths != [len(game.receivers)] * signal_count:
        raise InputError(
            f"actions has rows of lengths {reprlib.repr(row_lengths)}; expected a row for each of "
            f"{format_count(signal_count, 'signal')}, with an action for each of "
            f"{format_count(len(game.receivers), 'type')}"
        )
    lookup = IndexLookup("action", game.action_names)
    return [[lookup.get_index(action) for action in row] for row in actions]


def list_columns_without_actions(scheme: Scheme) -> "list[pl.Series]":
    """Selects from `scheme.exact_frame` without a query, which would hang in a forked process."""
    action_names = {f"action_{name}" for name in scheme.game.type_names}
    return [column for column in scheme.exact_frame if column.name not in action_names]
