"""Plots the value of partial credibility, and the solution of a posterior-mean problem."""

from fractions import Fraction
from typing import Annotated, Any

import numpy as np
from pydantic import Field, InstanceOf

from pyalgotalk import _core
from pyalgotalk import persuasion as bp
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Probability, Row
from pyalgotalk.persuasion.game import Weights
from pyalgotalk.plot import style
from pyalgotalk.plot.design import MAX_POINTS
from pyalgotalk.plot.style import COLORS, GUIDE_COLOR, Axes

_STEP_COUNT = 100


@validate_arguments
def credibility(
    game: bp.Game,
    weights: Weights | None = None,
    *,
    levels: Annotated[Row[Probability], Field(min_length=1, max_length=MAX_POINTS)] | None = None,
    label: str = "Best equilibrium",
    ax: Axes | None = None,
) -> Axes:
    """Draws the sender's value against its credibility, from cheap talk to commitment.

    The value can jump, so its points are not joined.

    Args:
        game: A game whose sender cares only about the action.
        weights: The probability of each type. The default is uniform.
        levels: The credibilities. The default is a hundred steps from 0 to 1.
        label: The legend's entry.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> ax = plot.credibility(bp.games.prosecutor(), levels=[0.5, 0.8], ax=plot.figure())
        >>> ax.lines[0].get_ydata().tolist()
        [0.0, 0.6]
    """
    steps = [Fraction(step, _STEP_COUNT) for step in range(_STEP_COUNT + 1)]
    points = sorted(map(_core.to_fraction, levels or steps))
    values = [bp.solve(game, weights, credibility=level, progress=False).value for level in points]
    ax = style.prepare_axes(ax, "Credibility", "Sender's payoff")
    series_style = style.get_series_style(style.count_series(ax))
    series_style |= {"linestyle": "none", "markersize": 2.5 if len(points) > 30 else 4.5}
    (line,) = ax.plot(np.array(points, float), np.array(values), **series_style)
    style.update_legend(ax, [(line, label)])
    return ax


@validate_arguments
def posterior_mean(
    solution: InstanceOf[bp.PosteriorMeanSolution], *, ax: Axes | None = None
) -> Axes:
    """Draws the sender's payoff against the posterior mean, with the price function above it.

    Pooled intervals are shaded, and their means are marked. Elsewhere the state is revealed.

    Args:
        solution: What `persuasion.solve_posterior_mean` returned.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> solution = bp.solve_posterior_mean(101, lambda mean: mean >= 0.75)
        >>> plot.posterior_mean(solution, ax=plot.figure()).get_xlabel()
        'Posterior mean'
    """
    ax = style.prepare_axes(ax, "Posterior mean", "Sender's payoff")
    grid, values, prices = solution.grid, solution.values, solution.prices
    entries: list[tuple[Any, str]] = [
        (ax.plot(grid, values, color=COLORS[0], linewidth=1.5)[0], "Payoff"),
        (ax.plot(grid, prices, "--", color=COLORS[1], linewidth=1.5)[0], "Price function"),
    ]
    pools = [interval for interval in solution._intervals if interval.kind != "revealed"]
    if pools:
        spans = [(pool.low, pool.high - pool.low) for pool in pools]
        shading = ax.broken_barh(
            spans, (0, 1), transform=ax.get_xaxis_transform(), facecolor=GUIDE_COLOR, alpha=0.15
        )
        shading.set(edgecolor="black", linewidth=0.8, zorder=0)
        means = [
            mean
            for pool in pools
            for mean in ([pool.mean] if pool.low_mean is None else [pool.low_mean, pool.high_mean])
        ]
        x = np.array(means, float)
        (markers,) = ax.plot(x, np.interp(x, grid, prices), "o", color="black", markersize=4.5)
        entries += [(shading, "Pooled states"), (markers, "Their posterior means")]
    style.update_legend(ax, entries)
    return ax
