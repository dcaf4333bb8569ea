"""Plots a persuasion game on the belief simplex: a segment for two states, a triangle for three."""

import contextlib
from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk import persuasion as bp
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Index
from pyalgotalk.errors import InputError, LimitError
from pyalgotalk.persuasion._names import IndexLookup
from pyalgotalk.persuasion.game import Weights
from pyalgotalk.persuasion.response import Response, serialize_response
from pyalgotalk.persuasion.solution import compute_weighted_sum
from pyalgotalk.plot import style
from pyalgotalk.plot.style import COLORS, GUIDE_COLOR, Axes, wrap_text

NAME_WIDTH = 16
MAX_POSTERIORS = 20_000
MAX_MARKED_POSTERIORS = 2_000
LINE_POINTS = 200
CORNERS = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])
LegendEntries = list[tuple[Any, str]]


def _require_states(game: bp.Game, count: int) -> None:
    if len(game.prior) != count:
        raise InputError(
            f"the game has {len(game.prior)} states; concavification draws games with two, "
            "and regions games with three"
        )


@validate_arguments
def concavification(
    game: bp.Game,
    weights: Weights | None = None,
    *,
    response: Response | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws the sender's payoff at each belief over two states, and its concave envelope.

    The envelope's height at the prior is the value of the optimal scheme, whose posteriors are
    marked. Where the payoff jumps, a dot shows its value at the jump.

    Args:
        game: A persuasion game with two states.
        weights: The probability of each type. The default is uniform.
        response: `Approximate` or `Logit`, for receivers who err.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> game = bp.games.prosecutor()
        >>> plot.concavification(game, response=bp.Logit(20), ax=plot.figure()).get_xlabel()
        'Posterior probability of guilty'
    """
    _require_states(game, 2)
    masses = _core.enumerate_candidate_masses(
        game._core, serialize_response(response), MAX_POSTERIORS
    )
    breakpoints = sorted(Fraction(mass[0], sum(mass)) for mass in masses)
    solution = bp.solve(game, weights, response=response)
    first_state = game.states[0] if game.states else "state 0"
    ax = style.prepare_axes(ax, f"Posterior probability of {first_state}", "Sender's payoff")
    if isinstance(response, bp.Logit):
        optimal = [belief[0] for belief in solution.scheme.exact_beliefs]
        points = _compute_payoffs(solution, sorted({*optimal, *_sample_near_ties(breakpoints)}))
        (payoff,) = ax.plot(*points.T, color=COLORS[0], linewidth=2)
    else:
        points, gap = _compute_payoffs(solution, breakpoints), [[np.nan, np.nan]]
        pieces = [
            segment
            for interval in pairwise(breakpoints)
            for segment in (_compute_payoffs(solution, _sample_interval(*interval)), gap)
        ]
        (payoff,) = ax.plot(*np.concatenate(pieces).T, color=COLORS[0], linewidth=2)
        ax.plot(*points.T, "o", color=COLORS[0], markersize=4 if len(points) < 40 else 1.5)
    envelope = np.transpose(_compute_upper_hull(points.tolist()))
    (closure,) = ax.plot(*envelope, "--", color=COLORS[1], linewidth=1.5)
    prior, posteriors = float(game.exact_prior[0]), solution.scheme.beliefs[:, 0]
    ax.axvline(prior, color=GUIDE_COLOR, linestyle=":", linewidth=1)
    (value,) = ax.plot(prior, solution.value, "*", color="black", markersize=11)
    (support,) = ax.plot(
        posteriors, np.interp(posteriors, *envelope), "o", c="black", mfc="none", ms=9
    )
    entries = [(payoff, "Payoff at the belief"), (closure, "Concave envelope")]
    entries += [
        (value, f"Value at the prior, {solution.value:.4g}"),
        (support, "Optimal posteriors"),
    ]
    style.update_legend(ax, entries)
    return ax


def _compute_payoffs(solution: bp.Solution, beliefs: list[Fraction]) -> Any:
    """Returns rows of (probability of the first state, sender's payoff) for `beliefs`."""
    masses = [(belief.numerator, belief.denominator - belief.numerator) for belief in beliefs]
    payoffs = _core.compute_sender_payoffs(
        solution.game._core, masses, serialize_response(solution.response), solution.exact_weights
    )
    return np.column_stack([np.array(beliefs, float), payoffs])


def _sample_interval(low: Fraction, high: Fraction) -> list[Fraction]:
    """Returns evenly spaced beliefs strictly between `low` and `high`."""
    count, inset = 1 + int(LINE_POINTS * (high - low)), Fraction(1, 10**6)
    shares = (inset + (1 - 2 * inset) * Fraction(step, count) for step in range(count + 1))
    return [low + (high - low) * share for share in shares]


def _sample_near_ties(breakpoints: list[Fraction]) -> list[Fraction]:
    """Returns a uniform grid, refined near `breakpoints`, where a logit response is steep."""
    steps = [Fraction(step, 2 * LINE_POINTS) for step in range(2 * LINE_POINTS + 1)]
    offsets = [Fraction(sign, 2**power) for sign in (-1, 1) for power in range(8, 18)]
    refined = (
        [cut + offset for cut in breakpoints for offset in offsets] if len(breakpoints) < 40 else []
    )
    return [belief for belief in (*steps, *breakpoints, *refined) if 0 <= belief <= 1]


def _compute_upper_hull(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    hull: list[tuple[float, float]] = []
    for x, y in points:
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) > (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    return hull


@validate_arguments
def regions(
    game: bp.Game,
    weights: Weights | None = None,
    *,
    receiver: Index | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws best-response regions on the triangle of beliefs over three states.

    One type's regions are filled and named by its action. Several types' are outlined, each in
    its own style, or all alike if there are more than 24. On top lie the prior, the optimal scheme
    and, if there are at most 2,000, the candidate posteriors.

    Args:
        game: A persuasion game with three states.
        weights: The probability of each type, for the optimal scheme. The default is uniform.
        receiver: A type's index or name, to draw the game against it alone.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> game = bp.games.random(types=1, actions=3, states=3, seed=0)
        >>> plot.regions(game, ax=plot.figure()).has_data()
        True
    """
    _require_states(game, 3)
    if receiver is not None:
        if weights is not None:
            raise InputError("give weights or receiver, not both")
        game = _restrict_to_type(game, receiver)
    solution = bp.solve(game, weights)
    ax = _draw_simplex(game, ax)
    entries = _fill_regions(ax, game) if len(game.receivers) == 1 else _outline_regions(ax, game)
    prior = np.array(game.exact_prior, float) @ CORNERS
    posteriors = solution.scheme.beliefs @ CORNERS
    for posterior in posteriors:
        ax.plot(*np.transpose([prior, posterior]), color="black", linewidth=0.8)
    marker_groups: list[tuple[Any, str, str, float, str]] = [
        (posteriors, "Optimal posteriors", "o", 9, "none"),
        (prior[None], "Prior", "*", 11, "black"),
    ]
    with contextlib.suppress(LimitError):
        candidates = bp.posteriors(game, limit=MAX_MARKED_POSTERIORS).beliefs @ CORNERS
        marker_groups.insert(
            0,
            (candidates, "Candidate posteriors", ".", 5 if len(candidates) < 200 else 1.5, "black"),
        )
    for points, label, marker, size, fill in marker_groups:
        entries.append((ax.plot(*points.T, marker, c="black", mfc=fill, ms=size)[0], label))
    style.update_legend(ax, entries, loc="upper left", bbox_to_anchor=(0.72, 1.0))
    return ax


def _restrict_to_type(game: bp.Game, receiver: int | str) -> bp.Game:
    index = IndexLookup("type", game.type_names).get_index(receiver)
    return replace(game, receivers=(game.receivers[index],), types=(game.type_names[index],))


def _draw_simplex(game: bp.Game, ax: Axes | None) -> Axes:
    ax = style.prepare_axes(ax, "", "")
    ax.set(aspect="equal", xlim=(-0.15, 1.3), ylim=(-0.1, 0.96))
    ax.set_axis_off()
    ax.fill(*CORNERS.T, fill=False, edgecolor="black", linewidth=1, zorder=2.5)
    for name, (x, y) in zip(game.state_names, CORNERS, strict=True):
        text = wrap_text(name if game.states else f"State {name}", NAME_WIDTH)
        ax.text(
            x,
            y + (0.035 if y else -0.04),
            text,
            ha="center",
            va="bottom" if y else "top",
            parse_math=False,
        )
    return ax


def _compute_region_polygons(game: bp.Game) -> dict[str, Any]:
    """Returns the ordered vertices of each two-dimensional region of a game with one type."""
    beliefs = bp.posteriors(game, limit=MAX_POSTERIORS).exact_beliefs
    table = [list(map(_core.to_fraction, row)) for row in game.receivers[0]]
    corners = defaultdict[int, list[int]](list)
    for index, belief in enumerate(beliefs):
        payoffs = [compute_weighted_sum(row, belief) for row in table]
        max_payoff = max(payoffs)
        for action in (action for action, payoff in enumerate(payoffs) if payoff == max_payoff):
            corners[action].append(index)
    names = defaultdict[tuple[int, ...], list[str]](list)
    for action, indices in sorted(corners.items()):
        if len(indices) > 2:
            names[tuple(indices)].append(
                game.actions[action] if game.actions else f"Action {action}"
            )
    polygons = {}
    for region, tied in names.items():
        points = np.array([beliefs[index] for index in region], float) @ CORNERS
        polygons[" or ".join(tied)] = points[np.arctan2(*(points - points.mean(0)).T).argsort()]
    return polygons


def _fill_regions(ax: Axes, game: bp.Game) -> LegendEntries:
    from matplotlib.colors import to_rgba

    for index, (name, points) in enumerate(_compute_region_polygons(game).items()):
        fill = to_rgba(COLORS[index % len(COLORS)], 0.3)
        ax.fill(*points.T, facecolor=fill, edgecolor=GUIDE_COLOR, linewidth=0.8)
        x, y = points.mean(0)
        ax.text(
            x,
            y,
            wrap_text(name, NAME_WIDTH),
            ha="center",
            va="center",
            size="small",
            zorder=4,
            parse_math=False,
        )
    return []


def _outline_regions(ax: Axes, game: bp.Game) -> LegendEntries:
    lines = [_compute_boundaries(_restrict_to_type(game, name)) for name in game.type_names]
    if len(lines) > style.MAX_SERIES:
        (line,) = ax.plot(*np.concatenate(lines).T, color=COLORS[0], linewidth=0.5, alpha=0.5)
        return [(line, f"Boundaries of {len(lines):,} types")]
    entries: LegendEntries = []
    for index, (name, points) in enumerate(zip(game.type_names, lines, strict=True)):
        (line,) = ax.plot(*points.T, **{**style.get_series_style(index), "marker": ""})
        entries.append((line, name if game.types else f"Type {name}"))
    return entries


def _compute_boundaries(game: bp.Game) -> Any:
    """Returns the edges between the regions of a game with one type, separated by NaN rows."""
    polygons = (
        [*map(tuple, points), tuple(points[0])]
        for points in _compute_region_polygons(game).values()
    )
    edges = Counter(tuple(sorted(edge)) for corners in polygons for edge in pairwise(corners))
    interior_edges = [(*edge, (np.nan, np.nan)) for edge, count in edges.items() if count > 1]
    return np.reshape(interior_edges, (-1, 2))
