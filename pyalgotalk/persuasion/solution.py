"""The result of `solve` for a `Game`: the optimal scheme, its value and its dual prices."""

import functools
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import create_readonly_view
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.persuasion._display import (
    Floats,
    Fractions,
    Indices,
    format_fraction,
    join_truncated,
    round_to_float,
    to_float_array,
)
from pyalgotalk.persuasion._evaluation import SchemeEvaluation, evaluate_scheme
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.response import Approximate, Logit
from pyalgotalk.persuasion.scheme import Scheme

_SENDER_OBJECTIVE = (Fraction(1), Fraction(0))


class DualPricesMixin:
    """Mixin for a solution's objective value and the dual prices of the states."""

    exact_value: Fraction
    _prices: tuple[int, ...]
    """The numerators of the prices, then their common denominator."""

    @property
    def value(self) -> float:
        """The objective's value."""
        return round_to_float(self.exact_value)

    @functools.cached_property
    def exact_prices(self) -> Fractions:
        """The dual price of each state."""
        *numerators, denominator = self._prices
        return tuple(Fraction(numerator, denominator) for numerator in numerators)

    @property
    def prices(self) -> Floats:
        """The dual price of each state."""
        # A state with a tiny prior can have a price that overflows float64, so prices are clamped.
        max_float = Fraction(sys.float_info.max)
        return to_float_array(
            [max(-max_float, min(price, max_float)) for price in self.exact_prices]
        )


@dataclass(frozen=True)
class Solution(DualPricesMixin):
    """An optimal scheme, its value, and the dual prices that certify its optimality.

    At the prior the prices average to the value. At every belief they average to at least the
    objective there, weighted over types. So no scheme is better. Three cases differ:

    - With floors, the objective includes each payoff's excess over its floor, times its price.
    - With `max_signals`, the prices cover the beliefs at which the receivers act as they do after
      one of the scheme's signals.
    - Against `Logit` receivers the prices average to the value plus the gap, and cover the beliefs
      that the prior allows.

    With `receiver_prior`, `game` is the equivalent game whose common prior is the receiver's: the
    sender's payoffs are multiplied by its own prior over that one. So the scheme's `beliefs` and
    `weights` are the receiver's, and each side's payoff is what it expects under its own prior.

    Each `exact_` attribute has a float counterpart without the prefix.

    Attributes:
        scheme: The scheme.
        exact_value: The objective's value. By default that is the sender's expected payoff or, if
            `robust`, its minimum over types.
        exact_weights: The weights on types. If `robust`, they are the sender's worst case.
        robust: Whether `solve_robust` computed it.
        method: The linear program that computed it.
        version: The version of pyalgotalk that computed it.
        response: The receivers' response model, or `None` for exact best responses.
        exact_gap: An upper bound on the optimum minus the value. It is zero except for `Logit`.
        exact_objective: The objective's weights on the sender's payoff and on the receiver's.
        exact_floor_prices: The dual prices of the sender's floor and of the receiver's: the
            decrease in the objective for a unit increase in each.
        exact_sender_prior: The sender's prior if `receiver_prior` was given, and otherwise `None`.

    Example:
        >>> solution = bp.solve(bp.games.prosecutor())
        >>> solution.value, solution.receiver_payoff, solution.revealing_value
        (0.6, 0.7, 0.3)
        >>> solution.exact_prices
        (Fraction(2, 1), Fraction(0, 1))
    """

    scheme: Scheme
    exact_value: Fraction
    exact_weights: Fractions
    _prices: tuple[int, ...]
    robust: bool
    method: Literal["posteriors", "direct"]
    version: str = field(default=_core.__version__)
    response: Approximate | Logit | None = None
    exact_gap: Fraction = Fraction(0)
    exact_objective: Fractions = _SENDER_OBJECTIVE
    exact_floor_prices: Fractions = (Fraction(0), Fraction(0))
    exact_sender_prior: Fractions | None = None

    @property
    def game(self) -> Game:
        """The game."""
        return self.scheme.game

    @property
    def gap(self) -> float:
        """An upper bound on the optimum minus the value. It is zero except for `Logit`."""
        return round_to_float(self.exact_gap)

    @property
    def weights(self) -> Floats:
        """The weights on types."""
        return to_float_array(self.exact_weights)

    @property
    def objective(self) -> Floats:
        """The objective's weights on the sender's payoff and on the receiver's."""
        return to_float_array(self.exact_objective)

    @property
    def floor_prices(self) -> Floats:
        """The dual price of the sender's floor and of the receiver's."""
        return to_float_array(self.exact_floor_prices)

    @property
    def sender_prior(self) -> Floats | None:
        """The sender's prior if `receiver_prior` was given, and otherwise `None`."""
        return None if self.exact_sender_prior is None else to_float_array(self.exact_sender_prior)

    @property
    def exact_sender_payoff(self) -> Fraction:
        """The sender's expected payoff or, if `robust`, its minimum over types."""
        return self._aggregate_types(self._evaluation.sender_payoffs)

    @property
    def exact_receiver_payoff(self) -> Fraction:
        """The receiver's expected payoff or, if `robust`, its minimum over types."""
        return self._aggregate_types(self._evaluation.receiver_payoffs)

    @property
    def sender_payoff(self) -> float:
        """The sender's expected payoff or, if `robust`, its minimum over types."""
        return round_to_float(self.exact_sender_payoff)

    @property
    def receiver_payoff(self) -> float:
        """The receiver's expected payoff or, if `robust`, its minimum over types."""
        return round_to_float(self.exact_receiver_payoff)

    @functools.cached_property
    def exact_silent_value(self) -> Fraction:
        """The objective's value under the uninformative scheme."""
        return self._compute_objective([_core.to_integer_weights("prior", self.game.prior)])

    @functools.cached_property
    def exact_revealing_value(self) -> Fraction:
        """The objective's value under full revelation."""
        return self._compute_objective(None)

    @property
    def silent_value(self) -> float:
        """The objective's value under the uninformative scheme."""
        return round_to_float(self.exact_silent_value)

    @property
    def revealing_value(self) -> float:
        """The objective's value under full revelation."""
        return round_to_float(self.exact_revealing_value)

    @functools.cached_property
    def actions(self) -> Indices:
        """The action under `response`, by signal and type. A logit receiver's is its likeliest."""
        return create_readonly_view(np.array(self._evaluation.actions, np.uint32))

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """The scheme's `exact_frame`, with the actions that are played under `response`."""
        return self.scheme._build_frame(self.actions).hstack(self.scheme._build_exact_columns())

    @functools.cached_property
    def _evaluation(self) -> SchemeEvaluation:
        return self.scheme._evaluate_response(self.response)

    def _aggregate_types(self, payoffs: Sequence[Fraction]) -> Fraction:
        return min(payoffs) if self.robust else compute_weighted_sum(self.exact_weights, payoffs)

    def _compute_objective(self, joint: list[list[int]] | None) -> Fraction:
        """Evaluates the scheme `joint`, or full revelation if it is `None`."""
        evaluation = evaluate_scheme(self.game._core, joint, self.response)
        payoffs = map(
            self._aggregate_types, (evaluation.sender_payoffs, evaluation.receiver_payoffs)
        )
        return compute_weighted_sum(self.exact_objective, list(payoffs))

    def __repr__(self) -> str:
        lines = [
            f"{'Worst-case value' if self.robust else 'Value'} {format_fraction(self.exact_value)} "
            f"(saying nothing {format_fraction(self.exact_silent_value)}, "
            f"revealing everything {format_fraction(self.exact_revealing_value)})"
        ]
        if isinstance(self.response, Logit):
            lines += [
                f"Against {self.response}, no scheme is better by more than {self.gap:.2g}. "
                "The actions below are the likeliest"
            ]
        elif self.response:
            lines += [f"Against {self.response}. The actions below are the sender's worst"]
        if self.exact_objective != _SENDER_OBJECTIVE or any(self.exact_floor_prices):
            sender, receiver = (
                format_fraction(self.exact_sender_payoff),
                format_fraction(self.exact_receiver_payoff),
            )
            lines += [f"The sender expects {sender}, and the receiver {receiver}"]
        if self.exact_sender_prior is not None:
            columns = zip(*self.scheme.exact_table, strict=True)
            weights = (compute_weighted_sum(self.exact_sender_prior, row) for row in columns)
            lines += [
                "Probabilities and beliefs below are the receiver's. For the sender the signals "
                f"have probabilities {join_truncated(map(format_fraction, weights))}"
            ]
        return "\n".join([*lines, self.scheme._format(self.actions)])


@dataclass(frozen=True)
class ProtocolSolution(ABC):
    """The fields that the solutions for a menu and for partial credibility share."""

    exact_value: Fraction
    exact_weights: Fractions
    version: str = field(default=_core.__version__, kw_only=True)

    @property
    @abstractmethod
    def exact_receiver_payoff(self) -> Fraction:
        """The receiver's expected payoff, averaged over types."""

    @property
    def exact_sender_payoff(self) -> Fraction:
        """The sender's expected payoff."""
        return self.exact_value

    @property
    def value(self) -> float:
        """The sender's expected payoff."""
        return round_to_float(self.exact_value)

    sender_payoff = value

    @property
    def receiver_payoff(self) -> float:
        """The receiver's expected payoff, averaged over types."""
        return round_to_float(self.exact_receiver_payoff)

    @property
    def weights(self) -> Floats:
        """The probability of each type."""
        return to_float_array(self.exact_weights)


def compute_weighted_sum(weights: Sequence[Fraction], values: Sequence[Fraction]) -> Fraction:
    """Returns the exact dot product of `weights` and `values`."""
    return sum(map(operator.mul, weights, values, strict=True), Fraction())
