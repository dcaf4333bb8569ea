"""Maps a model's parameters to the coordinates in which the optimisers search.

A coordinate is log(value / unit) or asinh(value / unit). Both are logarithmic far from zero, so a
ridge on which only a ratio of two parameters matters is a straight line.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]

START_RADIUS = 3.0
"""Starting points lie within this distance of the coordinate of a typical value."""
PROFILE_RADIUS = math.log(1e4)
"""An interval that extends further than this counts as unbounded."""
SEARCH_RADIUS = 2 * PROFILE_RADIUS
"""The optimisers' limit. It is wider, so that they can follow a ridge to the end of a profile."""


@dataclass(frozen=True)
class Parameter:
    """A parameter to estimate.

    Attributes:
        name: Its name in the estimates.
        start: Its value at the first starting point.
        low, high: The ends of its range.
        unit: A typical magnitude.
        is_logarithmic: Whether it is positive, and only its order of magnitude is known.
    """

    name: str
    start: float
    low: float = -math.inf
    high: float = math.inf
    unit: float = 1.0
    is_logarithmic: bool = False


class ParameterSpace:
    """The coordinates of several parameters. A box is the array of its low and high corner."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = parameters
        self._units = np.array([parameter.unit for parameter in parameters])
        self._is_logarithmic = np.array([item.is_logarithmic for item in parameters], bool)
        self._ranges = np.array([[item.low, item.high] for item in parameters]).reshape(-1, 2).T
        self.range_box = self.to_coordinates(self._ranges)
        self.start_box, self.profile_box, self.search_box = map(
            self._build_box, (START_RADIUS, PROFILE_RADIUS, SEARCH_RADIUS)
        )
        starts = np.clip([parameter.start for parameter in parameters], *self._ranges)
        self.start: FloatArray = np.clip(self.to_coordinates(starts), *self.profile_box)

    def _build_box(self, radius: float) -> FloatArray:
        centre = np.clip(0.0, *self.range_box)
        box: FloatArray = np.clip(centre + np.array([[-radius], [radius]]), *self.range_box)
        return box

    def to_coordinates(self, values: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            ratios = values / self._units
            points: FloatArray = np.where(self._is_logarithmic, np.log(ratios), np.arcsinh(ratios))
        return points

    def to_values(self, points: FloatArray) -> FloatArray:
        """The inverse of `to_coordinates`. It maps the end of a range to exactly that value."""
        ratios = np.where(self._is_logarithmic, np.exp(points), np.sinh(points))
        values: FloatArray = ratios * self._units
        values = np.where(points <= self.range_box[0], -np.inf, values)
        values = np.where(points >= self.range_box[1], np.inf, values)
        return np.asarray(np.clip(values, self._ranges[0], self._ranges[1]))
