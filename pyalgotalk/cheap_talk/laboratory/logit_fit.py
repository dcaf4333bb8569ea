"""Maximum likelihood over the branches of the agent logit equilibrium.

A branch may fold, so one precision can have several equilibria. The likelihood is therefore
maximised along each path, and not over the precision.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from pydantic import InstanceOf

from pyalgotalk._runtime import ProgressCallback, open_progress_bar
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Index
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory._choices import list_choices
from pyalgotalk.cheap_talk.laboratory._logit_branches import LogitSystem, solve_from_truth
from pyalgotalk.cheap_talk.laboratory.data import Level, PlayData
from pyalgotalk.cheap_talk.laboratory.estimation import Fit
from pyalgotalk.cheap_talk.laboratory.estimation.profile import VALUE_TOLERANCE, Estimate, Status
from pyalgotalk.cheap_talk.laboratory.logit_equilibrium import (
    Branch,
    LogitEquilibrium,
    build_equilibrium,
    create_system,
)
from pyalgotalk.cheap_talk.laboratory.plays import Floats, Side

_PRECISION_PER_SQUARED_STATE = 40
"""The scaled precision at which a search ends, over states². Adjacent states' payoffs differ by
about 1 / states² of the range, so their logits then differ by about this much."""
_MIN_ANCHOR_PRECISION = 12
"""The lowest scaled precision at which a truthful branch is sought. Under quadratic loss,
communication first becomes possible at about 9."""
_ANCHOR_COUNT = 5
_REFINED_PEAK_COUNT = 3


@dataclass(frozen=True, repr=False)
class LogitFit(Fit):
    """The result of `fit_logit_equilibrium`, with the attributes of `Fit`.

    Attributes:
        equilibrium: The equilibrium of maximum likelihood.

    Example:
        >>> data = ct.simulate_play(ct.Game.lewis(2), ct.QLearner(), seed=0)
        >>> ct.fit_logit_equilibrium(data).equilibrium.branch
        'truthful'
    """

    equilibrium: LogitEquilibrium


class _Path:
    """A branch, at positions from 0 to `len(points) − 1` that interpolate its traced points."""

    def __init__(self, system: LogitSystem, branch: Branch, points: list[Floats]) -> None:
        self.system, self.branch, self.points = system, branch, points
        self.log_probabilities = np.array(list(map(self.compute_log_probabilities, points)))

    def compute_point(self, position: float) -> Floats:
        index, fraction = divmod(position, 1)
        first = self.points[int(index)]
        if not fraction:
            return first
        return self.system.interpolate_point(first, self.points[int(index) + 1], fraction)

    def compute_log_probabilities(self, point: Floats) -> Floats:
        """Returns both sides' flattened policies, the sender's first."""
        return np.concatenate(self.system.compute_policies(point), axis=None)

    def compute_log_likelihood(self, position: float, counts: Floats) -> float:
        return float(self.compute_log_probabilities(self.compute_point(position)) @ counts)


class _Peak(NamedTuple):
    value: float
    path: _Path
    position: float


@validate_arguments
def fit_logit_equilibrium(
    data: InstanceOf[PlayData],
    side: Literal["sender", "receiver", "both"] = "sender",
    *,
    principal_only: bool = False,
    level: Level = 0.95,
    fold_count: Index = 5,
    progress: bool | ProgressCallback | None = None,
) -> LogitFit:
    """Estimates the precision of the equilibria of `solve_logit_equilibrium`.

    The search follows the principal branch, and the branches through the truthful equilibria at
    five precisions, around their folds. It ends where the precision times the range of payoffs is
    40 × states². The interval holds the precisions of all equilibria on those branches that a
    likelihood-ratio test does not reject.

    Args:
        data: The observed plays.
        side: Whose choices to fit: "sender", "receiver" or "both".
        principal_only: Whether to search only the principal branch, as Gambit does.
        level: The confidence level.
        fold_count: As in `fit_agent`.
        progress: As in `simulate`.

    Returns:
        The estimate of `precision`, and its equilibrium.

    Example:
        >>> noisy = ct.QLearner(exploration=ct.EpsilonGreedy(0.2))
        >>> data = ct.simulate_play(ct.Game.lewis(2), noisy, seed=0)
        >>> round(ct.fit_logit_equilibrium(data).equilibrium.sender_policy[0, 0].item(), 1)
        0.9
    """
    system = create_system(data.game)
    sides: list[Side] = ["sender", "receiver"] if side == "both" else [side]
    offsets = {"sender": 0, "receiver": system.tables.truthful_policy.size}
    choices = [list_choices(data, each) for each in sides]
    cells = np.concatenate(
        [x.cells + offsets[each] for each, x in zip(sides, choices, strict=True)]
    )
    subjects, ranks = np.unique_inverse(np.concatenate([each.subjects for each in choices]))
    with open_progress_bar(progress, "branches") as report:
        paths = list(_trace_paths(system, data.game, principal_only, report))
    count_cells = functools.partial(np.bincount, minlength=paths[0].log_probabilities.shape[1])
    counts = count_cells(cells).astype(float)

    peaks = _find_peaks(paths, counts)
    fold_count = min(fold_count, len(subjects))
    held_out_values = []
    for fold in range(fold_count if fold_count > 1 else 0):
        held_out_counts = count_cells(cells[ranks % fold_count == fold]).astype(float)
        _, path, position = _find_peaks(paths, counts - held_out_counts)[0]
        held_out_values.append(path.compute_log_likelihood(position, held_out_counts))
    value, path, position = peaks[0]
    return LogitFit(
        (_estimate_precision(paths, peaks, counts, level, _get_max_precision(data.game)),),
        value,
        sum(held_out_values) if held_out_values else None,
        len(cells),
        len(subjects),
        level,
        build_equilibrium(data.game, system, path.compute_point(position), path.branch),
    )


def _get_max_precision(game: Game) -> float:
    return _PRECISION_PER_SQUARED_STATE * min(game.state_count, 50) ** 2


def _trace_paths(
    system: LogitSystem, game: Game, principal_only: bool, report: ProgressCallback | None
) -> Iterator[_Path]:
    max_precision = _get_max_precision(game)
    traced = [system.trace_path(system.create_origin(), 1, max_precision)]
    yield _Path(system, "principal", traced[0])
    precisions = np.geomspace(_MIN_ANCHOR_PRECISION, 0.99 * max_precision, _ANCHOR_COUNT).tolist()
    for index, precision in enumerate([] if principal_only else precisions):
        if report:
            report(index + 1, _ANCHOR_COUNT + 1)
        anchor = solve_from_truth(system.tables, precision)
        if anchor is not None and not any(system.passes_through(x, anchor) for x in traced):
            lower, upper = (system.trace_path(anchor, sign, max_precision) for sign in (-1, 1))
            traced.append(lower[:0:-1] + upper)
            yield _Path(system, "truthful", traced[-1])


def _find_peaks(paths: list[_Path], counts: Floats) -> list[_Peak]:
    """Returns the highest local maxima along `paths`, the best first."""
    from scipy.optimize import minimize_scalar

    def refine_peak(peak: _Peak) -> _Peak:
        path, index = peak.path, peak.position
        bounds = max(index - 1, 0), min(index + 1, len(path.points) - 1)
        solution = minimize_scalar(
            lambda position: -path.compute_log_likelihood(position, counts),
            bounds=bounds,
            method="bounded",
            options={"xatol": 1e-4},
        )
        return _Peak(-float(solution.fun), path, solution.x) if -solution.fun > peak.value else peak

    def round_loss(peak: _Peak) -> float:
        # Rounding error must not decide a tie, which goes to the principal branch.
        return -round(peak.value, 7)

    peaks = []
    for path in paths:
        values = path.log_probabilities @ counts
        padded = np.pad(values, 1, constant_values=-np.inf).round(7)
        is_peak = (padded[1:-1] > padded[:-2]) & (padded[1:-1] >= padded[2:])
        peaks += [
            _Peak(float(values[index]), path, int(index)) for index in np.flatnonzero(is_peak)
        ]
    best_peaks = sorted(peaks, key=round_loss)[:_REFINED_PEAK_COUNT]
    return sorted(map(refine_peak, best_peaks), key=round_loss)


def _estimate_precision(
    paths: list[_Path], peaks: list[_Peak], counts: Floats, level: float, max_precision: float
) -> Estimate:
    from scipy.optimize import brentq

    best, quantile = peaks[0], -NormalDist().inv_cdf((1 - level) / 2)
    threshold = best.value - quantile**2 / 2

    def compute_excess(position: float, path: _Path) -> float:
        return path.compute_log_likelihood(position, counts) - threshold

    estimate = float(best.path.compute_point(best.position)[-1])
    accepted, maximizers = [estimate], [estimate]
    for path in paths:
        positions = np.union1d(
            range(len(path.points)), [x.position for x in peaks if x.path is path]
        )
        excesses = np.array([compute_excess(position, path) for position in positions])
        crossings = [
            brentq(
                compute_excess,
                float(positions[index]),
                float(positions[index + 1]),
                args=(path,),
                xtol=1e-6,
            )
            for index in np.flatnonzero(np.diff(excesses >= 0))
        ]
        accepted += [path.compute_point(x)[-1] for x in (*positions[excesses >= 0], *crossings)]
        is_maximum = excesses > quantile**2 / 2 - VALUE_TOLERANCE
        maximizers += [path.compute_point(x)[-1] for x in positions[is_maximum]]
    low, high = float(min(accepted)), float(max(accepted))
    status: Status = "ok"
    if (min(maximizers) == 0) != (max(maximizers) == max_precision) and high - low < max_precision:
        status = "boundary"
    elif high == max_precision:
        status = "not identified"
    scale = best.path.system.tables.scale
    error = (high - low) / (2 * quantile) if low > 0 else (high - estimate) / quantile
    return Estimate(
        "precision",
        estimate / scale,
        low / scale,
        math.nan if high == max_precision else high / scale,
        error / scale if status == "ok" else math.nan,
        status,
    )
