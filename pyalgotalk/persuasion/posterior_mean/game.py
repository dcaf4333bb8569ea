"""The specification of a posterior-mean problem."""

import functools
import math
import reprlib
from collections.abc import Callable
from numbers import Number
from typing import Annotated, Any

import numpy as np
from pydantic import Discriminator, Field, Tag

from pyalgotalk._validation.specifications import get_field_values, validated_dataclass
from pyalgotalk._validation.types import Count, Real, Row, Stored, require_range
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._display import Floats

MAX_VALUE = 1e100
_SUM_TOLERANCE = 1e-9

_Coordinate = Annotated[Real, require_range(-MAX_VALUE, MAX_VALUE)]
States = Annotated[
    Annotated[Count, Field(ge=2, le=10**6), Tag("<one>")]
    | Annotated[Row[_Coordinate], Tag("<list>")],
    Discriminator(lambda value: "<one>" if isinstance(value, Number) else "<list>"),
]
MeanValue = Annotated[
    Annotated[Callable[[Floats], Any], Tag("<function>")]
    | Annotated[Row[Row[_Coordinate]], Tag("<points>")],
    Discriminator(lambda value: "<function>" if callable(value) else "<points>"),
]
Prior = Row[Annotated[Real, require_range(0, 1 + _SUM_TOLERANCE)]]


@validated_dataclass
class PosteriorMeanGame:
    """A real state, and a sender whose payoff is a function of the receiver's posterior mean.

    Its fields are the arguments of `solve_posterior_mean`, and the keys of its game file.

    Args:
        states: Their number, evenly spaced on [0, 1], or their increasing values.
        value: The sender's payoff, as a function from an array of means to an array of payoffs, or
            as the points `[mean, payoff]` of a piecewise linear function. Two points with one mean
            make a jump, at which the higher payoff counts.
        prior: The probability of each state. The default is uniform.

    Example:
        >>> game = bp.PosteriorMeanGame(2, [[0, 0], [0.5, 0], [0.5, 1], [1, 1]], [0.7, 0.3])
        >>> round(bp.solve_posterior_mean(game.states, game.value, game.prior).value, 6)
        0.6
    """

    states: Stored[States]
    value: Stored[MeanValue]
    prior: Stored[Prior | None] = None

    def __post_init__(self) -> None:
        states = self._state_values
        if not len(states):
            raise InputError("states is empty; expected a count, or increasing values")
        _validate_order("states[{}]", states, np.diff(states) <= 0, "increase")
        if self.prior is not None and len(self.prior) != len(states):
            raise InputError(
                f"prior has {len(self.prior)} entries; expected {len(states)}, one for each state"
            )
        if self.prior is not None and abs(math.fsum(self.prior) - 1) > _SUM_TOLERANCE:
            raise InputError(f"prior sums to {math.fsum(self.prior)}; it must sum to 1")
        if callable(self.value):
            return
        if {len(point) for point in self.value} != {2}:
            raise InputError(
                f"value is {reprlib.repr(self.value)}; expected a function, or points "
                "[mean, payoff]"
            )
        means = self._breakpoints
        _validate_order("value[{}][0]", means, np.diff(means) < 0, "not decrease")
        if means[0] > states[0] or means[-1] < states[-1]:
            raise InputError(
                f"value has means from {means[0]} to {means[-1]}; they must cover the states, from "
                f"{states[0]} to {states[-1]}"
            )

    __getstate__ = get_field_values

    @functools.cached_property
    def _state_values(self) -> Floats:
        if isinstance(self.states, int):
            return np.arange(self.states) / (self.states - 1)
        return np.array(self.states, float)

    @functools.cached_property
    def _probabilities(self) -> Floats:
        weights = np.ones_like(self._state_values) if self.prior is None else np.array(self.prior)
        return np.asarray(weights / weights.sum())

    @functools.cached_property
    def _points(self) -> Floats:
        return np.empty((0, 2)) if callable(self.value) else np.array(self.value, float)

    @property
    def _breakpoints(self) -> Floats:
        return self._points[:, 0]

    def _compute_values(self, means: Floats) -> Floats:
        """Returns the validated payoffs at the one-dimensional `means`."""
        if not callable(self.value):
            return self._interpolate_points(means)
        try:
            output = self.value(means.copy())
        except (TypeError, ValueError) as error:
            raise InputError(
                f"value raised {error!r} for an array of {len(means)} means; it must map an array "
                "to an array, as np.vectorize(function) does"
            ) from error
        values = np.asarray(output)
        if values.shape not in ((), means.shape) or values.dtype.kind not in "biuf":
            raise InputError(
                f"value returned {reprlib.repr(output)} for an array of {len(means)} means; "
                "expected a real number for each"
            )
        values = np.broadcast_to(values, means.shape).astype(float)
        for index in np.flatnonzero(~(abs(values) <= MAX_VALUE))[:1]:
            raise InputError(
                f"value is {values[index]} at the mean {means[index]}; it must lie within "
                f"±{MAX_VALUE:g}"
            )
        return values

    def _interpolate_points(self, means: Floats) -> Floats:
        knots, payoffs = self._points.T
        distinct_knots, starts = np.unique(knots, return_index=True)
        index = np.searchsorted(distinct_knots, means)
        at_knots = np.maximum.reduceat(payoffs, starts)[index]
        low, high = np.maximum(starts[index] - 1, 0), starts[index]
        is_knot = distinct_knots[index] == means
        share = (means - knots[low]) / np.where(is_knot, 1, knots[high] - knots[low])
        between = payoffs[low] + np.where(is_knot, 0, share) * (payoffs[high] - payoffs[low])
        return np.where(is_knot, at_knots, between)


def _validate_order(name: str, values: Floats, is_misordered: Any, verb: str) -> None:
    for index in np.flatnonzero(is_misordered)[:1] + 1:
        raise InputError(
            f"{name.format(index)} is {values[index]}, after {values[index - 1]}; they must {verb}"
        )
