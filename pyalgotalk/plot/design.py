"""Plots a scheme's payoff against inexact receivers, and the set of attainable payoff pairs."""

from fractions import Fraction
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator

from pyalgotalk import _core
from pyalgotalk import persuasion as bp
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Row
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._evaluation import evaluate_scheme
from pyalgotalk.persuasion.game import Weights, normalise_masses
from pyalgotalk.persuasion.optimum import resolve_weights
from pyalgotalk.persuasion.response import Margin, Precision
from pyalgotalk.persuasion.solution import compute_weighted_sum
from pyalgotalk.plot import style
from pyalgotalk.plot.style import COLORS, GUIDE_COLOR, Axes

MAX_POINTS = 1000
MAX_NUMBERED_VERTICES = 12


def _require_instance(*classes: type) -> PlainValidator:
    def validate(value: object) -> object:
        if not isinstance(value, classes):
            raise ValueError(
                f"it must be a persuasion {' or '.join(cls.__name__ for cls in classes)}"
            )
        return value

    return PlainValidator(validate)


@validate_arguments
def fragility(
    scheme: Annotated[bp.Scheme | bp.Solution, _require_instance(bp.Scheme, bp.Solution)],
    weights: Weights | None = None,
    *,
    margins: Annotated[Row[Margin], Field(min_length=1, max_length=MAX_POINTS)] | None = None,
    precisions: Annotated[Row[Precision], Field(min_length=1, max_length=MAX_POINTS)] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws a scheme's payoff as receivers err more or less, beside the optimum for each.

    Args:
        scheme: A `Scheme`, or a `Solution`. A robust solution is evaluated against its worst type.
        weights: The probability of each type. The default is the solution's, or else uniform.
        margins: The margins of `Approximate` receivers. The default, if no precisions are given
            either, is twenty steps up to half of the receivers' largest payoff difference.
        precisions: The precisions of `Logit` receivers, instead of margins.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> best = bp.solve(bp.games.prosecutor())
        >>> ax = plot.fragility(best, margins=[0.2, 0.5], ax=plot.figure())
        >>> [line.get_ydata().tolist() for line in ax.lines[:2]]
        [[0.5, 0.4], [0.0, 0.0]]
    """
    if margins is not None and precisions is not None:
        raise InputError("give margins or precisions, not both")
    robust = False
    if isinstance(scheme, bp.Solution):
        robust = scheme.robust and weights is None
        scheme, weights = scheme.scheme, scheme.exact_weights if weights is None else weights
    game = scheme.game
    type_weights = normalise_masses(
        _core.to_integer_weights("weights", resolve_weights(weights, game.type_names))
    )
    levels = sorted(precisions or margins or _compute_default_margins(game))
    responses = [bp.Logit(level) if precisions else bp.Approximate(level) for level in levels]

    def compute_optimum(response: bp.Approximate | bp.Logit | None) -> float:
        if robust:
            return bp.solve_robust(game, response=response).value
        return bp.solve(game, type_weights, response=response).value

    def compute_payoff(response: bp.Approximate | bp.Logit) -> float:
        payoffs = scheme._evaluate_response(response).sender_payoffs
        return float(min(payoffs) if robust else compute_weighted_sum(type_weights, payoffs))

    curves = {"Best scheme for each": list(map(compute_optimum, responses))}
    curves["This scheme"] = list(map(compute_payoff, responses))
    x = np.array([float(min(level, 1e300)) for level in levels])
    ax = style.prepare_axes(
        ax, "Receiver's precision" if precisions else "Receiver's margin", "Sender's payoff"
    )
    entries: list[tuple[Any, str]] = [
        (
            ax.plot(x, np.array(values), **style.get_series_style(style.count_series(ax) + index))[
                0
            ],
            label,
        )
        for index, (label, values) in enumerate(curves.items())
    ]
    exact = ax.axhline(compute_optimum(None), color=GUIDE_COLOR, linestyle=":", linewidth=1)
    if x[0] > 0 and x[-1] > 50 * x[0]:
        ax.set_xscale("log")
    style.update_legend(ax, [*entries, (exact, "Best for an exact receiver")])
    return ax


def _compute_default_margins(game: bp.Game) -> list[Fraction]:
    states = (state for table in game.receivers for state in zip(*table, strict=True))
    max_loss = (
        max(_core.to_fraction(max(payoffs)) - _core.to_fraction(min(payoffs)) for payoffs in states)
        or 1
    )
    return [max_loss * Fraction(step, 40) for step in range(1, 21)]


@validate_arguments
def payoff_set(
    found: Annotated[bp.PayoffSet | bp.Game, _require_instance(bp.PayoffSet, bp.Game)],
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draws the polygon of both sides' payoffs, and marks no and full revelation.

    Up to twelve vertices are numbered by their index in the set's `schemes`.

    Args:
        found: What `persuasion.payoff_set` returned, or a game whose types are equally likely.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> plot.payoff_set(bp.games.prosecutor(), ax=plot.figure()).get_ylabel()
        "Receiver's payoff"
    """
    found = bp.payoff_set(found) if isinstance(found, bp.Game) else found
    game, points = found.game, found.vertices
    ax = style.prepare_axes(ax, "Sender's payoff", "Receiver's payoff")
    ax.fill(*points.T, color=COLORS[0], alpha=0.2, linewidth=0)
    size = 4 if len(points) <= MAX_NUMBERED_VERTICES else 1.5
    (edge,) = ax.plot(*np.vstack([points, points[:1]]).T, "o-", color=COLORS[0], markersize=size)
    outward = (points - points.mean(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-300)
    for index in range(len(points) * (len(points) <= MAX_NUMBERED_VERTICES)):
        offset = tuple(12 * outward[index] / (np.hypot(*outward[index]) or 1))
        text_style: Any = {
            "textcoords": "offset points",
            "ha": "center",
            "va": "center",
            "size": "small",
        }
        ax.annotate(str(index), tuple(points[index]), offset, **text_style)
    entries: list[tuple[Any, str]] = [(edge, "Attainable")]
    uninformative = [_core.to_integer_weights("prior", game.prior)]
    for joint, marker, label in (
        (uninformative, "s", "Saying nothing"),
        (None, "^", "Revealing all"),
    ):
        evaluation = evaluate_scheme(game._core, joint)
        payoffs = (evaluation.sender_payoffs, evaluation.receiver_payoffs)
        point = [float(compute_weighted_sum(found.exact_weights, by_type)) for by_type in payoffs]
        entries.append((ax.plot(*point, marker, color="black", mfc="none", markersize=9)[0], label))
    ax.margins(0.12)
    style.update_legend(ax, entries)
    return ax
