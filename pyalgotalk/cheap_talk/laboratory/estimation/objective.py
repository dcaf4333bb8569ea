"""A log-likelihood as a function of coordinates, with its derivatives and its local maxima."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyalgotalk.cheap_talk.laboratory.estimation.parameter import FloatArray, ParameterSpace

SubjectArray = NDArray[np.uint32]
LikelihoodFunction = Callable[[FloatArray, SubjectArray], FloatArray]
"""Maps values by point and parameter, and indices of subjects, to a log-likelihood by point."""

# These three are in units of each coordinate's scale, which is about one standard error.
GRADIENT_STEP = 1e-4
GRADIENT_TOLERANCE = 3e-3
HESSIAN_STEP = 0.05

IMPOSSIBLE_LOSS = 10.0
"""A point of likelihood zero counts as this much worse than the start, so line searches retreat."""
MIN_CURVATURE = 0.25
"""The curvature that is assumed along a flat direction, in coordinates."""


class Maximum(NamedTuple):
    point: FloatArray
    value: float


def get_value(maximum: Maximum) -> float:
    return maximum.value


@dataclass(frozen=True)
class Objective:
    """The log-likelihood of `subjects`.

    Attributes:
        scales: For each coordinate, a step that lowers the maximum by about one half.
        is_smooth: Whether gradients are informative. Those of a greedy agent are zero.
        gradient_tolerance: The largest derivative at a maximum, in units of `scales`.
    """

    space: ParameterSpace
    compute_log_likelihoods: LikelihoodFunction
    subjects: SubjectArray
    scales: FloatArray
    is_smooth: bool = True
    gradient_tolerance: float = GRADIENT_TOLERANCE

    def evaluate_points(self, points: FloatArray) -> FloatArray:
        return self.compute_log_likelihoods(self.space.to_values(points), self.subjects)

    def select_best(self, points: FloatArray) -> Maximum:
        values = self.evaluate_points(points)
        return Maximum(points[values.argmax()], float(values.max()))

    def compute_gradient(
        self, point: FloatArray, indices: NDArray[np.intp]
    ) -> tuple[float, FloatArray]:
        """Returns the value at `point`, and its forward differences in coordinates `indices`."""
        steps = self._orient_steps(point, GRADIENT_STEP)[indices]
        points = np.tile(point, (len(indices) + 1, 1))
        points[np.arange(len(indices)), indices] += steps
        values = self.evaluate_points(points)
        with np.errstate(invalid="ignore"):
            gradient = (values[:-1] - values[-1]) / steps
        return float(values[-1]), np.where(np.isfinite(gradient), gradient, 0.0)

    def compute_curvature(self, point: FloatArray) -> FloatArray:
        """Returns minus the Hessian at `point`, with eigenvalues of at least `MIN_CURVATURE`."""
        steps = self._orient_steps(point, HESSIAN_STEP)
        offsets = np.vstack([np.zeros_like(steps), np.diag(steps)])
        rows, columns = np.triu_indices(len(offsets))
        values = np.empty((len(offsets), len(offsets)))
        values[rows, columns] = values[columns, rows] = self.evaluate_points(
            point + offsets[rows] + offsets[columns]
        )
        with np.errstate(invalid="ignore"):
            differences = values[1:, :1] + values[:1, 1:] - values[1:, 1:] - values[0, 0]
        matrix = np.where(np.isfinite(differences), differences, 0.0) / np.outer(steps, steps)
        eigenvalues, eigenvectors = np.linalg.eigh(matrix)
        curvature: FloatArray = eigenvectors * np.clip(abs(eigenvalues), MIN_CURVATURE, 1e12)
        return curvature @ eigenvectors.T

    def take_newton_step(self, point: FloatArray, curvature: FloatArray) -> Maximum:
        """Returns the better of `point` and one Newton step from it."""
        value, gradient = self.compute_gradient(point, np.arange(len(point)))
        target = np.clip(point + np.linalg.solve(curvature, gradient), *self.space.search_box)
        return max(Maximum(point, value), self.select_best(target[None]), key=get_value)

    def _orient_steps(self, point: FloatArray, size: float) -> FloatArray:
        """Returns a step for each coordinate that can be taken twice within the search box."""
        low, high = self.space.search_box
        steps = np.minimum(size * self.scales, (high - low) / 4)
        oriented_steps: FloatArray = np.where(point + 2 * steps <= high, steps, -steps)
        return oriented_steps

    def maximize(self, start: Maximum, fixed_index: int | None = None) -> Maximum:
        """Returns a local maximum over all coordinates but `fixed_index`, by L-BFGS-B.

        An objective that is not smooth uses the Nelder-Mead method.
        """
        from scipy.optimize import Bounds, minimize

        indices = np.flatnonzero(np.arange(len(start.point)) != fixed_index)
        if not len(indices) or start.value == -np.inf:
            return start
        scales, origin = self.scales[indices], np.zeros(len(indices))
        box = self.space.search_box[:, indices]
        low, high = (box - start.point[indices]) / scales

        def to_point(offsets: FloatArray) -> FloatArray:
            point = start.point.copy()
            inner = point[indices] + offsets * scales
            point[indices] = np.where(
                offsets <= low, box[0], np.where(offsets >= high, box[1], inner)
            )
            return point

        evaluated = [start]

        def compute_loss(offsets: FloatArray) -> float:
            evaluated.append(self.select_best(to_point(offsets)[None]))
            return min(start.value - evaluated[-1].value, 1e300)

        def compute_loss_and_gradient(offsets: FloatArray) -> tuple[float, FloatArray]:
            value, gradient = self.compute_gradient(point := to_point(offsets), indices)
            evaluated.append(Maximum(point, value))
            return start.value - value if value > -np.inf else IMPOSSIBLE_LOSS, -gradient * scales

        if self.is_smooth:
            minimize(
                compute_loss_and_gradient,
                origin,
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(low, high),
                options={"gtol": self.gradient_tolerance, "ftol": 1e-8, "maxiter": 500},
            )
        else:
            edges = np.diag(self._orient_steps(start.point, 3)[indices] / scales)
            simplex = np.vstack([origin, edges])
            minimize(
                compute_loss,
                origin,
                method="Nelder-Mead",
                bounds=Bounds(low, high),
                options={"initial_simplex": simplex, "xatol": 0.05, "fatol": 0.01},
            )
        return max(evaluated, key=get_value)
