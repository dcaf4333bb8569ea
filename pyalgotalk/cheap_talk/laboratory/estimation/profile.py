"""Profile-likelihood intervals, and the status of an estimate that follows from them.

The profile of a parameter is the log-likelihood maximised over all other parameters. Its interval
is where the root, √(2 × (maximum − profile)), is below a quantile of the normal distribution.
"""

import functools
import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from pyalgotalk.cheap_talk.laboratory.estimation.objective import Maximum, Objective, get_value
from pyalgotalk.cheap_talk.laboratory.estimation.parameter import FloatArray

Status = Literal["ok", "boundary", "not identified"]

VALUE_TOLERANCE = 0.005
"""Two log-likelihoods that differ by less count as equal."""
ROOT_TOLERANCE = 0.005
"""An end of an interval is accepted once its root is this close to the quantile."""
MAX_REMAINING_GAIN = 5e-4
"""The search for a point of a profile stops once it can gain about this little."""
MAX_STEP_GROWTH = 4.0


class Estimate(NamedTuple):
    """One row of `Fit.estimates`, with NaN for null."""

    parameter: str
    estimate: float
    low: float
    high: float
    standard_error: float
    status: Status


class _IntervalEnd(NamedTuple):
    value: float
    is_crossing: bool = False
    """Whether the profile falls to the threshold there. Otherwise the search reached its limit."""
    is_unbounded: bool = False
    """Whether that limit only stands for zero or infinity, which the parameter cannot equal."""
    is_maximum: bool = False
    """Whether the profile at that limit equals the maximum."""


class Profiler:
    """Computes intervals around `maximum`. `best` is the best point that it has evaluated."""

    def __init__(
        self, objective: Objective, maximum: Maximum, curvature: FloatArray, quantile: float
    ) -> None:
        # A gradient g along the flattest direction, of curvature c, leaves a gain of g² / 2c.
        eigenvalues = np.linalg.eigvalsh(curvature * np.outer(objective.scales, objective.scales))
        tolerance = math.sqrt(2 * MAX_REMAINING_GAIN * abs(eigenvalues.min(initial=1)))
        tolerance = max(tolerance, objective.gradient_tolerance)
        self.objective = replace(objective, gradient_tolerance=tolerance)
        self.maximum = self.best = maximum
        self.covariance: FloatArray = np.linalg.inv(curvature).astype(np.float64)
        self.quantile = quantile

    def compute_estimate(self, index: int) -> Estimate:
        """Returns the estimate, interval and status of the parameter `index`."""
        space = self.objective.space
        estimate = float(space.to_values(self.maximum.point)[index])
        ends = [self._find_end(index, side) for side in (0, 1)]
        distances = [abs(end.value - estimate) for end in ends if end.is_crossing]
        status: Status = "ok"
        if distances and any(end.is_maximum for end in ends):
            status = "boundary"
        elif not distances or any(end.is_unbounded for end in ends):
            status = "not identified"
        standard_error = float(np.mean(distances)) / self.quantile if status == "ok" else math.nan
        name = space.parameters[index].name
        return Estimate(name, estimate, ends[0].value, ends[1].value, standard_error, status)

    def _find_end(self, index: int, side: int) -> _IntervalEnd:
        """Finds the low end of the interval if `side` is 0, and the high end if it is 1."""
        from scipy.optimize import brentq

        space, origin, sign = self.objective.space, self.maximum.point, 2 * side - 1
        limit = space.profile_box[side, index]
        max_distance = float(sign * (limit - origin[index]))
        solutions = {0.0: origin}

        @functools.cache
        def compute_root(distance: float) -> float:
            if distance == 0:
                return 0.0
            # The start is the nearest solution, as it is or moved along the path to it.
            nearest = min(solutions, key=lambda solved: abs(solved - distance))
            direction = sign * self.covariance[index] / self.covariance[index, index]
            if nearest:
                direction = (solutions[nearest] - origin) / nearest
            starts = np.clip([origin + distance * direction, solutions[nearest]], *space.search_box)
            starts[:, index] = (
                limit if distance == max_distance else origin[index] + sign * distance
            )
            solution = self.objective.maximize(self.objective.select_best(starts), index)
            solutions[distance] = solution.point
            self.best = max(self.best, solution, key=get_value)
            return math.sqrt(2 * np.clip(self.maximum.value - solution.value, 0, 1e3))

        def compute_excess(distance: float) -> float:
            excess = compute_root(distance) - self.quantile
            return excess if abs(excess) > ROOT_TOLERANCE * min(self.quantile, 1) else 0.0

        inner, outer = 0.0, self.quantile * math.sqrt(self.covariance[index, index])
        while inner < max_distance:
            outer = min(outer, max_distance)
            if compute_excess(outer) >= 0:
                distance = brentq(compute_excess, inner, outer, xtol=1e-4 * outer)
                point = origin + sign * distance * (np.arange(len(origin)) == index)
                return _IntervalEnd(float(space.to_values(point)[index]), is_crossing=True)
            # The root of a quadratic log-likelihood is proportional to the distance. Overshooting
            # by a further half of the step brackets the end of a profile that flattens.
            growth = self.quantile / max(compute_root(outer), self.quantile / MAX_STEP_GROWTH)
            inner, outer = outer, outer * (growth if inner == 0 else max(1.5 * growth - 0.5, 1.1))

        parameter = space.parameters[index]
        is_unbounded = bool(limit != space.range_box[side, index])
        is_infinite = is_unbounded and (side == 1 or not parameter.is_logarithmic)
        return _IntervalEnd(
            math.nan if is_infinite else (parameter.low, parameter.high)[side],
            is_unbounded=is_unbounded,
            is_maximum=compute_root(inner) ** 2 / 2 < VALUE_TOLERANCE,
        )
