"""Maximum likelihood from several starting points, with intervals and cross-validation."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._runtime import ProgressCallback
from pyalgotalk.cheap_talk.laboratory.estimation.objective import (
    LikelihoodFunction,
    Maximum,
    Objective,
    get_value,
)
from pyalgotalk.cheap_talk.laboratory.estimation.parameter import (
    FloatArray,
    Parameter,
    ParameterSpace,
)
from pyalgotalk.cheap_talk.laboratory.estimation.profile import VALUE_TOLERANCE, Profiler
from pyalgotalk.cheap_talk.laboratory.estimation.result import Fit
from pyalgotalk.errors import InputError

CANDIDATES_PER_START = 16
"""The starting points are the best of this many times as many random points."""
SEARCH_CHOICE_COUNT = 4000
"""The search from several starting points uses a subsample of subjects with this many choices."""
MAX_SEARCH_DEFICIT = 10.0
"""A local maximum of the subsample is refined on all subjects if it is this close to the best."""
MAX_PROFILE_PASS_COUNT = 4
"""The profiles are recomputed when they find a higher maximum, up to this many times in all."""


@dataclass(frozen=True)
class FitOptions:
    """The arguments of `fit_agent` with these names."""

    level: float = 0.95
    start_count: int = 4
    fold_count: int = 5


class ZeroLikelihoodError(InputError):
    """Every point that was tried has likelihood zero. `values` is one of them."""

    values: FloatArray


def estimate_model(
    parameters: Sequence[Parameter],
    compute_log_likelihoods: LikelihoodFunction,
    choice_counts: NDArray[np.int64],
    options: FitOptions,
    report_progress: ProgressCallback | None = None,
) -> Fit:
    """Fits one set of `parameters` to all subjects. `choice_counts` has an entry for each."""
    space, choice_count = ParameterSpace(parameters), int(choice_counts.sum())
    subjects = np.arange(len(choice_counts), dtype=np.uint32)
    fold_count = min(options.fold_count, len(subjects))
    step_count, steps = 1 + len(parameters) + fold_count, itertools.count(1)

    def report_step() -> None:
        if report_progress:
            report_progress(min(next(steps), step_count), step_count)

    scales = _guess_scales(len(parameters), choice_count)
    objective = Objective(space, compute_log_likelihoods, subjects, scales)
    objective, maximum = _search_maximum(objective, choice_counts, options.start_count)
    report_step()

    quantile = -NormalDist().inv_cdf((1 - options.level) / 2)
    for _ in range(MAX_PROFILE_PASS_COUNT):
        objective, curvature = _rescale_objective(objective, maximum)
        profiler = Profiler(objective, objective.maximize(maximum), curvature, quantile)
        rows = []
        for index in range(len(parameters)):
            rows.append(profiler.compute_estimate(index))
            report_step()
        maximum = profiler.best
        if maximum.value < profiler.maximum.value + 2 * VALUE_TOLERANCE:
            break

    held_out_values = []
    for fold in range(fold_count if fold_count > 1 else 0):
        is_held_out = subjects % fold_count == fold
        training = replace(objective, subjects=subjects[~is_held_out])
        training_curvature = curvature * (len(training.subjects) / len(subjects))
        start = training.take_newton_step(profiler.maximum.point, training_curvature)
        point = training.maximize(start).point
        held_out = replace(objective, subjects=subjects[is_held_out])
        held_out_values.append(held_out.select_best(point[None]).value)
        report_step()
    return Fit(
        tuple(rows),
        profiler.maximum.value,
        sum(held_out_values) if held_out_values else None,
        choice_count,
        len(subjects),
        options.level,
    )


def _guess_scales(parameter_count: int, choice_count: int) -> FloatArray:
    """Returns `Objective.scales` for a Fisher information of about 0.1 for each choice."""
    return np.full(parameter_count, min(1.0, 3 / choice_count**0.5))


def _rescale_objective(objective: Objective, maximum: Maximum) -> tuple[Objective, FloatArray]:
    """Returns `objective` with the scales of its curvature at `maximum`, and that curvature."""
    if not objective.is_smooth:
        return objective, np.diag(objective.scales**-2)
    curvature = objective.compute_curvature(maximum.point)
    return replace(objective, scales=np.diag(curvature) ** -0.5), curvature


def _search_maximum(
    objective: Objective, choice_counts: NDArray[np.int64], start_count: int
) -> tuple[Objective, Maximum]:
    """Returns `objective` with `is_smooth` determined, and the best of its local maxima."""
    space, rng = objective.space, np.random.default_rng(0)
    stride = max(1, int(choice_counts.sum()) // SEARCH_CHOICE_COUNT)
    subjects = np.sort(rng.permutation(objective.subjects)[::stride])
    scales = _guess_scales(len(space.start), int(choice_counts[subjects].sum()))
    subsample = replace(objective, subjects=subjects, scales=scales)

    shape = CANDIDATES_PER_START * start_count, len(space.start)
    points = np.vstack([space.start, rng.uniform(*space.start_box, size=shape)])
    values = subsample.evaluate_points(points)
    # The caller's point is always a start, unless its likelihood is zero.
    ranks = np.argsort(np.r_[-np.inf if values[0] > -np.inf else np.inf, -values[1:]], stable=True)
    starts = [Maximum(points[rank], float(values[rank])) for rank in ranks[:start_count]]

    is_smooth = not _has_step_coordinate(subsample, starts)
    objective, subsample = (replace(item, is_smooth=is_smooth) for item in (objective, subsample))
    maxima = sorted(map(subsample.maximize, starts), key=get_value, reverse=True)
    if stride > 1:
        distinct_maxima = maxima[:1] + [
            maximum
            for previous, maximum in itertools.pairwise(maxima)
            if maxima[0].value - MAX_SEARCH_DEFICIT < maximum.value < previous.value - 0.05
        ]
        maxima = [_refine_maximum(objective, item.point, starts) for item in distinct_maxima]
    best = max(maxima, key=get_value)
    if best.value == -np.inf:
        error = ZeroLikelihoodError("the data have probability zero for all parameters tried")
        error.values = space.to_values(points[-1])
        raise error
    return objective, best


def _has_step_coordinate(objective: Objective, starts: list[Maximum]) -> bool:
    """Returns whether a coordinate has no derivative at any of `starts`, and yet has an effect."""
    indices = np.arange(len(objective.scales))
    gradients = [objective.compute_gradient(start.point, indices)[1] for start in starts]
    flat_indices = indices[~np.any(gradients, axis=0)]
    low, high = objective.space.start_box
    for index, start in itertools.product(flat_indices, starts):
        points = np.where(indices == index, np.linspace(low, high, 8), start.point)
        if not np.allclose(objective.evaluate_points(points), start.value, 0, VALUE_TOLERANCE):
            return True
    return False


def _refine_maximum(objective: Objective, point: FloatArray, starts: list[Maximum]) -> Maximum:
    """Maximises from the subsample's `point`, or from a start if other subjects rule that out."""
    start = objective.select_best(np.array([point, *(start.point for start in starts)]))
    objective, curvature = _rescale_objective(objective, start)
    return objective.maximize(objective.take_newton_step(start.point, curvature))
