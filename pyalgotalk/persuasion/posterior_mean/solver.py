"""Solves the posterior-mean problem by a cutting-plane method.

The core solves it on a grid of means. The grid then gains the means at which the sender's payoff
most exceeds the price function, until none does.
"""

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import create_readonly_view
from pyalgotalk._runtime import open_progress_bar
from pyalgotalk._runtime.progress import ProgressCallback
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk.persuasion._display import Floats
from pyalgotalk.persuasion.posterior_mean._intervals import (
    TOLERANCE,
    GridSolution,
    build_partition,
)
from pyalgotalk.persuasion.posterior_mean.game import MeanValue, PosteriorMeanGame, Prior, States
from pyalgotalk.persuasion.posterior_mean.solution import PosteriorMeanSolution

_MIN_GRID_STEPS = 512
_MAX_ROUNDS = 10
_MIN_SAMPLE_COUNT = 2**15
_MAX_PEAK_COUNT = 512
_ZOOM_OFFSETS = np.linspace(0, 1, 17)
_ZOOM_COUNT = 15
"""Each zoom narrows a bracket eightfold, so these narrow a sample's step to below one ulp."""
_STENCIL = np.array([0, *(sign * 4.0**-power for power in (1, 2, 3) for sign in (-1, 1))])
"""The points that join the grid around a peak, in units of the grid's step there."""


@validate_arguments
def solve_posterior_mean(
    states: States, value: MeanValue, prior: Prior | None = None, *, progress: bool | None = None
) -> PosteriorMeanSolution:
    """Finds the best scheme when the sender's payoff depends only on the posterior mean.

    A distribution of posterior means is feasible if and only if the prior is a mean-preserving
    spread of it. The means are any real numbers, not only the states. For a continuous state, give
    many states: the error of that approximation is not part of the gap.

    Args:
        states: Their number, evenly spaced on [0, 1], or their increasing values.
        value: The sender's payoff, as a function from an array of means to an array of payoffs, or
            as the points `[mean, payoff]` of a piecewise linear function. It may jump. A function
            is sampled at 32,768 means or more, and a spike between two of them is not seen.
        prior: The probability of each state. The default is uniform.
        progress: Whether to draw a progress bar. The default draws on a terminal or in a notebook.

    Returns:
        The intervals of states that are pooled or revealed, their value and the price function.

    Example:
        >>> states = (np.arange(1000) + 0.5) / 1000
        >>> solution = bp.solve_posterior_mean(states, value=lambda mean: mean >= 0.75)
        >>> round(solution.value, 6), solution.intervals["low"].to_list()
        (0.5, [0.0005, 0.5005])

    References:
        Dworczak and Martini (2019), "The simple economics of optimal persuasion", Journal of
        Political Economy 127(5).
    """
    game = PosteriorMeanGame(states, value, prior)
    is_possible = game._probabilities > 0
    support, masses = game._state_values[is_possible], game._probabilities[is_possible]
    prior_mean = np.clip([support @ masses], support[0], support[-1])
    grid = _build_initial_grid(support, np.append(game._breakpoints, prior_mean))
    with open_progress_bar(progress, "rounds") as report_progress:
        for _ in range(_MAX_ROUNDS):
            solution = _solve_grid(game, grid, support, masses, report_progress)
            peaks, excesses = _find_peaks(game, solution)
            is_violated = excesses > TOLERANCE * np.ptp(solution.values)
            if not is_violated.any():
                break
            grid = _extend_grid(grid, peaks[is_violated])
    partition = build_partition(solution, game._compute_values)
    induced_values = game._compute_values(partition.means)
    shortfalls = np.interp(partition.means, solution.grid, solution.prices) - induced_values
    prices = solution.prices + max(0, excesses.max(), -shortfalls.min())
    total = float(induced_values @ partition.probabilities)
    arrays = game._state_values, game._probabilities, partition.means, partition.probabilities
    states_, prior_, means, probabilities = map(create_readonly_view, arrays)
    return PosteriorMeanSolution(
        value=total,
        gap=max(0.0, float(prices @ solution.prior) - total),
        silent_value=float(game._compute_values(prior_mean)[0]),
        revealing_value=float(solution.values @ solution.prior),
        states=states_,
        prior=prior_,
        means=means,
        probabilities=probabilities,
        grid=create_readonly_view(solution.grid),
        values=create_readonly_view(solution.values),
        prices=create_readonly_view(prices),
        _intervals=partition.intervals,
    )


def _build_initial_grid(states: Floats, extra_means: Floats) -> Floats:
    """Returns the states, `extra_means` within their range, and even steps across wide gaps."""
    lattice = np.linspace(states[0], states[-1], _MIN_GRID_STEPS + 1)
    gaps = np.append(0, np.diff(states))[np.searchsorted(states[:-1], lattice)]
    means = np.concatenate([states, extra_means, lattice[gaps > lattice[1] - lattice[0]]])
    return np.unique(np.clip(means, states[0], states[-1]))


def _extend_grid(grid: Floats, peaks: Floats) -> Floats:
    steps = np.diff(grid)[np.clip(np.searchsorted(grid, peaks) - 1, 0, None)]
    means = peaks[:, None] + steps[:, None] * _STENCIL
    return np.union1d(grid, np.clip(means, grid[0], grid[-1]))


def _solve_grid(
    game: PosteriorMeanGame,
    grid: Floats,
    states: Floats,
    masses: Floats,
    report_progress: ProgressCallback | None,
) -> GridSolution:
    prior, values = np.zeros_like(grid), game._compute_values(grid)
    prior[np.searchsorted(grid, states)] = masses
    if len(grid) == 1:
        return GridSolution(grid, prior, values, values, prior, np.array([True]))
    offset, scale = values.min(), np.ptp(values)
    output = _core.solve_mean_distribution(
        (grid - grid[0]) / np.ptp(grid), prior, (values - offset) / (scale or 1), report_progress
    )
    prices = offset + scale * output["prices"]
    return GridSolution(grid, prior, values, prices, output["probabilities"], output["is_cut"])


def _find_peaks(game: PosteriorMeanGame, solution: GridSolution) -> tuple[Floats, Floats]:
    """Returns the local maxima of the payoff minus the price that may be highest, and those."""
    grid = solution.grid

    def compute_excesses(means: Floats) -> Floats:
        values = game._compute_values(means.ravel()).reshape(means.shape)
        return np.asarray(values - np.interp(means, grid, solution.prices))

    if not callable(game.value):
        # Both functions are linear between the grid's points.
        return grid, compute_excesses(grid)
    part_count = max(4, -(-_MIN_SAMPLE_COUNT // max(1, len(grid) - 1)))
    cells = grid[:-1, None] + np.diff(grid)[:, None] * (np.arange(part_count) / part_count)
    samples = np.pad(np.unique(np.append(cells, grid[-1])), 1, "edge")
    excesses = compute_excesses(samples)
    before, middle, after = excesses[:-2], excesses[1:-1], excesses[2:]
    indices = np.flatnonzero((middle >= before) & (middle >= after))
    # A peak beside a steep drop may rise most between the samples.
    potentials = (2 * middle - np.minimum(before, after))[indices]
    indices = indices[np.argsort(-potentials, kind="stable")[:_MAX_PEAK_COUNT]]
    low, peaks, high = (samples[indices + offset, None] for offset in range(3))
    for _ in range(_ZOOM_COUNT):
        means = np.hstack([peaks, np.minimum(low + (high - low) * _ZOOM_OFFSETS, high)])
        peaks = np.take_along_axis(means, compute_excesses(means).argmax(1)[:, None], 1)
        step = (high - low) * _ZOOM_OFFSETS[1]
        low, high = np.maximum(low, peaks - step), np.minimum(high, peaks + step)
    return peaks[:, 0], compute_excesses(peaks[:, 0])
