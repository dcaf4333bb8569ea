"""Maximum-likelihood mixture weights, and their profile-likelihood intervals.

Outcome s has probability (A·x)[s] and was observed c[s] times, N in all. The log-likelihood
f(x) = Σ c·ln(A·x) − N·Σx is concave on x ≥ 0, and its maximum has Σx = 1. Both problems are
solved by a primal-dual interior-point method, in which `target` is the value that each step
aims at for the complementarity products x·dual.

The last entries of x may be slack variables, which move probability between outcomes. Their columns
of A have negative entries, and Σx omits them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyalgotalk.persuasion.online._newton_systems import (
    FloatArray,
    NewtonSolver,
    select_solver,
    select_stable_solver,
)

_MAX_ITERATIONS = 200
_BATCH_FLOATS = 2**15
"""The size of a batch's arrays, chosen so that they stay in the cache."""
_TOLERANCE = 2e-6
"""The duality gap at which an interval's endpoint has converged."""


@dataclass(frozen=True)
class Likelihood:
    """The function f. `probabilities` is A, by outcome and component, and `counts` is c.

    The methods are batched: each row of an argument `x` is a separate point.
    """

    probabilities: FloatArray
    counts: FloatArray
    slack_count: int = 0

    @property
    def component_count(self) -> int:
        """The number of entries of x that are mixture weights."""
        return int(self.probabilities.shape[1]) - self.slack_count

    def evaluate(self, x: FloatArray) -> FloatArray:
        """Returns f(x)."""
        return self._compute_terms(x)[0]

    def _compute_terms(self, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Returns f(x), its gradient, and the w for which the Hessian of −f is Aᵀ·diag(w)·A."""
        fitted = x @ self.probabilities.T
        ratios, total = self.counts / fitted, self.counts.sum()
        costs = total * (np.arange(x.shape[1]) < self.component_count)
        value = np.log(fitted) @ self.counts - x @ costs
        return value, ratios @ self.probabilities - costs, ratios / fitted

    def _compute_step_length(self, *pairs: tuple[FloatArray, FloatArray]) -> FloatArray:
        """Returns the largest step ≤ 1 that keeps each (value, direction) pair above value / 10.

        The first pair is that of x. The same bound holds for A·x.
        """
        if self.slack_count:
            pairs += ((pairs[0][0] @ self.probabilities.T, pairs[0][1] @ self.probabilities.T),)
        changes = np.stack([(direction / value).min(axis=1) for value, direction in pairs])
        step: FloatArray = 0.9 / np.maximum(-changes.min(axis=0)[:, None], 0.9)
        return step

    @cached_property
    def maximizer(self) -> FloatArray:
        """A maximiser of f."""
        return self.maximize(1e-7, select_stable_solver(self.probabilities, self.slack_count))

    def maximize(self, barrier: float, solve: NewtonSolver) -> FloatArray:
        """Maximises f(x) + barrier·Σ ln x. The barrier selects a central maximiser of f."""
        size, component_count = self.probabilities.shape[1], self.component_count
        x, dual = np.full((1, size), 1 / component_count), np.full((1, size), self.counts.sum())
        fitted = self.probabilities[:, :component_count].mean(axis=1)
        x[0, component_count:] = fitted[self.probabilities[:, component_count:].argmin(axis=0)] / 2
        for _ in range(_MAX_ITERATIONS):
            _, gradient, curvatures = self._compute_terms(x)
            target = max(0.2 * (x * dual).mean(), barrier)
            rhs = (gradient + target / x)[:, :, None]
            direction = solve(curvatures, dual / x, rhs)[:, :, 0]
            dual_direction = target / x - dual - dual / x * direction
            step = self._compute_step_length((x, direction), (dual, dual_direction))
            x, dual = x + step * direction, dual + step * dual_direction
            if target == barrier and np.abs(direction).max() < 1e-7:
                break
        return np.asarray(x[0] / x[0, :component_count].sum())


class ConfidenceRegion:
    """The points x at which `likelihood` is within `max_drop` of its maximum."""

    def __init__(self, likelihood: Likelihood, group_count: int, max_drop: float) -> None:
        self._likelihood, self._group_count = likelihood, group_count
        self._min_value = likelihood.evaluate(likelihood.maximizer[None])[0] - max_drop
        self._barrier = max_drop / (2 * likelihood.probabilities.shape[1] + 2)
        self._solve = select_solver(likelihood.probabilities, group_count, likelihood.slack_count)
        self._start = likelihood.maximize(self._barrier, self._solve)

    def compute_share_intervals(self) -> tuple[FloatArray, FloatArray]:
        """Returns the minimum and maximum of each group's share of all groups' weight."""
        indicators = np.eye(self._group_count)
        shares = self.maximize_means(indicators)
        # A maximiser of one share usually sets others to zero, which settles their minima.
        lower = np.zeros(self._group_count)
        if len(positive := np.flatnonzero(shares.min(axis=0) > _TOLERANCE)):
            lower[positive] = self.maximize_means(-indicators[positive])[:, positive].diagonal()
        return lower, shares.diagonal()

    def compute_mean_interval(self, low: FloatArray, high: FloatArray) -> tuple[float, float]:
        """Returns the minimum mean of `low` and the maximum mean of `high`, both by component."""
        offset, scale = low.min(), (high.max() - low.min()) or 1
        shares = self.maximize_means(np.stack([offset - low, high - offset]) / scale)
        lower, upper = offset + scale * ((np.stack([low, high]) - offset) / scale * shares).sum(
            axis=1
        ).round(5)
        return float(lower), float(upper)

    def maximize_means(self, values: FloatArray) -> FloatArray:
        """Maximises v·shares for each row v of `values`, where |v| ≤ 1, and returns the shares.

        The shares are the first `len(v)` entries of x, divided by their sum.
        """
        batch_size = max(1, _BATCH_FLOATS // max(self._likelihood.probabilities.shape))
        size = values.shape[1]
        padded = np.pad(values, [(0, 0), (0, len(self._start) - size)])
        batches = np.split(padded, range(batch_size, len(values), batch_size))
        return np.concatenate([self._maximize_batch(batch, size) for batch in batches])[:, :size]

    def _maximize_batch(self, values: FloatArray, share_count: int) -> FloatArray:
        """Solves `maximize_means` with the constraint f(x) − slack = the minimum value."""
        likelihood = self._likelihood
        x, maximizers = np.tile(self._start, (len(values), 1)), np.empty_like(values)
        is_share = np.arange(x.shape[1]) < share_count
        multiplier = np.full((len(values), 1), 0.25 / np.sqrt(1 + likelihood.counts.sum()) + 0.05)
        dual = self._barrier * multiplier / x
        slack = (likelihood.evaluate(x) - self._min_value)[:, None]
        active = np.arange(len(values))
        for _ in range(_MAX_ITERATIONS):
            share_totals = x @ is_share
            shares = maximizers[active] = x / share_totals[:, None]
            value, gradient, curvatures = likelihood._compute_terms(x)
            violation = (self._min_value - value)[:, None]
            gap = (x * dual).sum(axis=1, keepdims=True) + multiplier * slack
            error = np.maximum(gap, multiplier * np.abs(violation + slack))
            if not (unconverged := error[:, 0] > _TOLERANCE * share_totals).all():
                if not unconverged.any():
                    break
                active = active[unconverged]
                arrays = x, dual, multiplier, slack, violation, error, shares, gradient, curvatures
                x, dual, multiplier, slack, violation, error, shares, gradient, curvatures = (
                    array[unconverged] for array in arrays
                )
            # Linearises the objective, a ratio, at the current point.
            means = (values[active] * shares).sum(axis=1, keepdims=True)
            target = 0.2 * error / (x.shape[1] + 1)
            barrier_gradient, diagonal = target / x, dual / x
            rhs = values[active] - means * is_share + multiplier * gradient + barrier_gradient
            solutions = self._solve(
                multiplier * curvatures, diagonal, np.stack([rhs, gradient], axis=2)
            )
            projections = (gradient[:, None] @ solutions)[:, 0]
            multiplier_direction = (violation + target / multiplier - projections[:, :1]) / (
                projections[:, 1:] + slack / multiplier
            )
            direction = solutions[:, :, 0] + multiplier_direction * solutions[:, :, 1]
            slack_direction = (target - slack * multiplier_direction) / multiplier - slack
            pairs = (
                (x, direction),
                (dual, barrier_gradient - dual - diagonal * direction),
                (multiplier, multiplier_direction),
                (slack, slack_direction),
            )
            step = likelihood._compute_step_length(*pairs)
            x, dual, multiplier, slack = (value + step * change for value, change in pairs)
        return maximizers
