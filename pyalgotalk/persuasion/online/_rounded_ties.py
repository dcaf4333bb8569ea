"""Restores the receivers' ties at beliefs that a log holds in rounded numbers.

An optimal scheme puts its posteriors on hyperplanes where a type is indifferent, and rounding
moves them to either side. A belief is projected, in exact arithmetic, onto as many hyperplanes as
its rounding error allows. If those can be selected in two ways that give different actions, the
belief is ambiguous.
"""

import contextlib
import itertools
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from pyalgotalk import _core
from pyalgotalk._validation.messages import format_names
from pyalgotalk._validation.types import Exact
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._display import Floats
from pyalgotalk.persuasion._evaluation import evaluate_scheme
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._log_beliefs import LoggedBelief, Mass
from pyalgotalk.persuasion.online._projection import clear_denominators, project_onto_hyperplanes
from pyalgotalk.persuasion.response import Approximate

_MIN_DECIMALS = 4
"""A log in which no number has this many decimals is exact."""
_MIN_FLOAT32_DECIMALS = 6
_MIN_ERROR = 1e-13
"""Smaller errors are those of float64. The core restores the ties that they miss."""
_MAX_SUBSET_COUNT = 200


def restore_ties(game: Game, beliefs: Iterable[LoggedBelief], margin: Exact) -> list[Mass]:
    """Returns the mass of each of a log's `beliefs`, for receivers with the given `margin`."""
    beliefs = list(beliefs)
    log_decimals = max((max(belief.decimals, default=0) for belief in beliefs), default=0)
    if log_decimals < _MIN_DECIMALS:
        return [belief.mass for belief in beliefs]
    restorer = _TieRestorer(game, margin, log_decimals)
    return [restorer.restore_belief(belief) for belief in beliefs]


def _compute_errors(values: Sequence[float], decimals: Sequence[int]) -> Floats:
    """Bounds each value's rounding error, with that of float32 if all could be of that type."""
    exact, errors = np.array(values), 0.5001 * 10.0 ** -np.array(decimals)
    narrow = exact.astype(np.float32)
    is_float32 = max(decimals) >= _MIN_FLOAT32_DECIMALS and all(
        abs(float(rounded) - value) <= error
        or math.isclose(float(str(rounded)), value, rel_tol=1e-15)
        for rounded, value, error in zip(narrow, values, errors, strict=True)
    )
    spacings = np.spacing(narrow) * is_float32
    return np.asarray(np.maximum(errors + spacings / 2, spacings))


class _TieRestorer:
    """Holds each type's payoffs and margin, scaled so that floats can screen for ties."""

    def __init__(self, game: Game, margin: Exact, log_decimals: int) -> None:
        self._game, self._log_decimals = game, log_decimals
        self._response = Approximate(margin) if margin else None
        payoffs = np.vectorize(_core.to_fraction, [object])(np.array(game.receivers, object))
        payoffs = payoffs - payoffs[:, :1]
        exact_margin = _core.to_fraction(margin)
        scales = np.abs(payoffs).max(axis=(1, 2), keepdims=True) + exact_margin
        scales[scales == 0] = 1
        self._exact_payoffs, self._exact_margins = payoffs / scales, exact_margin / scales
        self._payoffs = self._exact_payoffs.astype(float)
        self._margins = self._exact_margins.astype(float)
        self._prior = np.array(game.exact_prior, float)

    def restore_belief(self, belief: LoggedBelief) -> Mass:
        """Restores ties at the precision of each number or, if that is ambiguous, of the log."""
        if not belief.decimals:
            return belief.mass
        # A short number, such as 0.5, has lost its trailing zeros.
        row_decimals = max(belief.decimals)
        default = row_decimals if row_decimals >= _MIN_DECIMALS else self._log_decimals
        decimals = [count if count >= _MIN_DECIMALS else default for count in belief.decimals]
        if _compute_errors(belief.values, decimals).max() < _MIN_ERROR:
            return belief.mass
        try:
            return self._find_tie(belief, decimals) or belief.mass
        except InputError:
            with contextlib.suppress(InputError):
                if mass := self._find_tie(belief, [self._log_decimals] * len(decimals)):
                    return mass
            raise

    def _find_tie(self, belief: LoggedBelief, decimals: Sequence[int]) -> Mass | None:
        """Returns the restored mass, or `None` if no tie is within the rounding error."""
        errors = _compute_errors(belief.values, decimals)
        scale = self._prior if belief.is_likelihood else np.ones(len(errors))
        normals, type_indices = self._find_near_ties(scale * belief.values, scale * errors)
        if not normals:
            return None
        is_near_zero = (np.array(belief.values) <= errors) & (scale > 0)
        normals += map(tuple, np.eye(len(errors), dtype=int)[is_near_zero].tolist())
        factors = self._game.exact_prior if belief.is_likelihood else [Fraction(1)] * len(errors)
        center, radii = (
            [factor * Fraction(f"{value:.15g}") for factor, value in zip(factors, row, strict=True)]
            for row in (belief.values, errors)
        )
        masses = _project_onto_largest_subsets(center, radii, list(dict.fromkeys(normals)))
        actions = masses and evaluate_scheme(self._game._core, masses, self._response).actions
        if len(set(map(tuple, actions))) == 1:
            return masses[0]
        subject = "the signal's probabilities are" if belief.is_likelihood else "the belief is"
        raise InputError(
            f"{subject} [{format_names(belief.values)}] with {min(decimals)} decimals, which is "
            f"within the rounding error of several ties, of the types "
            f"{format_names([self._game.type_names[index] for index in type_indices])}; "
            "expected more decimals or exact fractions"
        )

    def _find_near_ties(self, center: Floats, radii: Floats) -> tuple[list[Mass], list[int]]:
        """Returns the normals of the ties that cross the box `center ± radii`, and their types."""
        best_actions = (self._payoffs @ center).argmax(axis=1)
        best_payoffs = self._payoffs[np.arange(len(best_actions)), best_actions]
        normals = best_payoffs[:, None] - self._payoffs - self._margins
        type_indices, actions = np.nonzero(np.abs(normals @ center) < np.abs(normals) @ radii)
        exact_normals = (
            self._exact_payoffs[type_indices, best_actions[type_indices]]
            - self._exact_payoffs[type_indices, actions]
            - self._exact_margins[type_indices, 0]
        )
        # Opposite normals describe one hyperplane.
        integer_normals = [max(map(clear_denominators, (row, -row))) for row in exact_normals]
        return integer_normals, np.unique(type_indices).tolist()


def _project_onto_largest_subsets(
    center: Sequence[Fraction], radii: Sequence[Fraction], normals: Sequence[Mass]
) -> list[Mass]:
    """Projects `center` onto each largest subset of `normals` that meets within `radii` of it.

    Returns an empty list if that takes more than `_MAX_SUBSET_COUNT` subsets of one size.
    """
    for size in range(len(normals), 0, -1):
        if math.comb(len(normals), size) > _MAX_SUBSET_COUNT:
            break
        masses = []
        for subset in itertools.combinations(normals, size):
            point = project_onto_hyperplanes(center, radii, subset, [0] * size)
            if point is None or min(point) < 0 or not any(point):
                continue
            triples = zip(point, center, radii, strict=True)
            # This ellipsoid circumscribes the box of rounding errors.
            if sum(((new - old) / radius) ** 2 for new, old, radius in triples if radius) <= len(
                point
            ):
                masses.append(clear_denominators(point))
        if masses:
            return masses
    return []
