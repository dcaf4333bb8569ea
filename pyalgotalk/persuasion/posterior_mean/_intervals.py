"""Converts the interior-point method's distribution of means to intervals of states.

That distribution is feasible only within a tolerance, and blurred where the optimum is not unique.
Only its cuts are kept. The states between two cuts get one signal, or two (Arieli, Babichenko,
Smorodinsky and Yamashita, 2023), so the result is a scheme whatever the error in the cuts.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyalgotalk.persuasion._display import Floats
from pyalgotalk.persuasion.posterior_mean.solution import Interval

TOLERANCE = 1e-9
"""The tolerance on means and payoffs, relative to their ranges."""
_MIN_SHARE = 1e-11
"""A smaller part of a state's probability is rounding error."""
_MAX_RESIDUE = 1e-7
"""The interior-point method can leave this probability in a pool that is empty at the optimum."""
_TAIL_PROBABILITIES = (1e-12, 1e-8)
"""The largest tails that join a pool, whose mean they move, and that join revealed states."""


class GridSolution(NamedTuple):
    """The optimum on a grid of means. Each array has an entry for each point."""

    grid: Floats
    prior: Floats
    values: Floats
    prices: Floats
    probabilities: Floats
    is_cut: NDArray[np.bool_]


class Partition(NamedTuple):
    intervals: tuple[Interval, ...]
    means: Floats
    probabilities: Floats


def build_partition(
    solution: GridSolution, compute_values: Callable[[Floats], Floats]
) -> Partition:
    """Returns the intervals of `solution`, and the distribution of means that they induce."""
    solution = solution._replace(is_cut=_select_cuts(solution))
    grid, prior = solution.grid, solution.prior
    left, right = _split_cut_states(solution)
    revealed = np.where(solution.is_cut, prior - left - right, 0)
    cuts, selector = np.flatnonzero(solution.is_cut), _MeanSelector(solution, compute_values)
    pools: list[Interval] = []
    signals: list[tuple[float, float]] = []
    for low, high in np.stack([cuts[:-1], cuts[1:]], 1)[np.diff(cuts) > 1].tolist():
        points = slice(low, high + 1)
        masses = np.concatenate(
            [right[low : low + 1], prior[low + 1 : high], left[high : high + 1]]
        )
        members = np.flatnonzero(masses)
        is_residue = masses.sum() < _MAX_RESIDUE and (masses <= prior[points] / 100).all()
        if len(members) < 2 or is_residue:
            revealed[points] += masses
            continue
        # The revealed rest of a state at either end joins the pool if that costs nothing.
        for end in (0, high - low):
            widened = masses.copy()
            widened[end] += revealed[low + end] * (masses[end] > 0)
            if widened[end] > masses[end] and selector.find_mean(points, widened) is not None:
                masses, revealed[low + end] = widened, 0
        probabilities = selector.select_means(points, masses)
        # A signal whose mean is the state at either end reveals that state.
        for end, mean in zip(members[[0, -1]], list(probabilities), strict=False):
            if len(probabilities) == 2 and abs(grid[low + end] - mean) <= selector.mean_tolerance:
                share = min(probabilities.pop(mean), masses[end])
                masses[end] -= share
                revealed[low + end] += share
        states, mean = grid[points][np.flatnonzero(masses)], selector.compute_mean(points, masses)
        kind: Any = "pooled" if len(probabilities) == 1 else "bipooled"
        means = list(probabilities) if kind == "bipooled" else []
        pools.append(Interval(kind, states[0], states[-1], float(masses.sum()), mean, *means))
        signals += probabilities.items()
    is_revealed = revealed > 0
    states, masses = grid[is_revealed], revealed[is_revealed]
    intervals = sorted([*pools, *_group_revealed_states(states, masses, pools)], key=_get_range)
    table = np.concatenate(
        [np.reshape(signals, (-1, 2)), np.stack([selector.snap_to_contacts(states), masses], 1)]
    )
    means, probabilities = table[np.argsort(table[:, 0], kind="stable")].T
    return Partition(tuple(intervals), means.copy(), probabilities.copy())


def _select_cuts(solution: GridSolution) -> NDArray[np.bool_]:
    """Returns the cuts at states. One between two states implies cuts at both."""
    is_cut = solution.is_cut.copy()
    # The method cannot resolve a tail of negligible probability, so that continues its neighbour.
    for flags, prior in ((is_cut, solution.prior), (is_cut[::-1], solution.prior[::-1])):
        outer, inner = np.searchsorted(np.cumsum(prior), _TAIL_PROBABILITIES)
        if flags[inner]:
            flags[:inner] = True
        else:
            flags[1:outer] = False
    return is_cut & (solution.prior > 0)


def _get_range(interval: Interval) -> tuple[float, float]:
    return interval.low, interval.high


def _split_cut_states(solution: GridSolution) -> tuple[Floats, Floats]:
    """Returns the probability that the state at each cut gives to the pools below and above it."""
    prior, is_cut = solution.prior, solution.is_cut
    # The probability of the states up to each point whose posterior mean lies above it.
    outflow = np.cumsum(prior - solution.probabilities)
    # Between two adjacent cuts there is no pool.
    has_pool_above = np.append(~is_cut[1:], False)
    has_pool_below = np.append(False, ~is_cut[:-1])
    right = np.clip(outflow * has_pool_above, 0, prior)
    left = np.clip(-np.append(0, outflow[:-1]) * has_pool_below, 0, prior - right)
    for share in (left, right):
        share[share < _MIN_SHARE] = 0
    # An end state that is too improbable to be split joins the pool beside it.
    for share, has_pool, end in ((right, has_pool_above, 0), (left, has_pool_below, -1)):
        share[end] += prior[end] * (has_pool[end] and prior[end] < _MIN_SHARE)
    is_exhausted = (prior - left - right < _MIN_SHARE) & (left + right > 0)
    left = np.where(is_exhausted & (right == 0), prior, left)
    return left, np.where(is_exhausted, prior - left, right)


class _MeanSelector:
    """Selects the posterior means of a pool, which has the `masses` at the grid's `points`."""

    def __init__(self, solution: GridSolution, compute_values: Callable[[Floats], Floats]) -> None:
        self.solution, self.compute_values = solution, compute_values
        self.payoff_tolerance = TOLERANCE * np.ptp(solution.values)
        self.mean_tolerance = TOLERANCE * np.ptp(solution.grid)
        # A contact is a mean at which the payoff reaches the price.
        self.is_contact = solution.prices - solution.values <= self.payoff_tolerance
        self.contacts = solution.grid[self.is_contact]

    def compute_mean(self, points: slice, masses: Floats) -> float:
        grid = self.solution.grid[points]
        return float(np.clip(grid @ (masses / masses.sum()), grid[0], grid[-1]))

    def snap_to_contacts(self, means: Floats) -> Floats:
        """Moves each of `means` to a contact within the tolerance, if there is one.

        A mean may lie just on the wrong side of a jump in the payoff: by rounding, or because a
        strict threshold at a state is passed only by pooling it with a trace of another.
        """
        contacts = np.concatenate([[-np.inf], self.contacts, [np.inf]])
        indices = np.searchsorted(contacts, means)
        below, above = contacts[indices - 1], contacts[indices]
        nearest = np.where(above - means <= means - below, above, below)
        return np.where(abs(nearest - means) <= self.mean_tolerance, nearest, means)

    def find_mean(self, points: slice, masses: Floats) -> float | None:
        """Returns the pool's mean if the payoff reaches the price there."""
        mean = self.compute_mean(points, masses)
        price = np.interp(mean, self.solution.grid[points], self.solution.prices[points])
        if price - self.compute_values(np.array([mean]))[0] <= self.payoff_tolerance:
            return mean
        snapped = float(self.snap_to_contacts(np.array([mean]))[0])
        return snapped if snapped in self.contacts else None

    def select_means(self, points: slice, masses: Floats) -> dict[float, float]:
        """Returns one mean or two, each with its probability."""
        total = float(masses.sum())
        if (single_mean := self.find_mean(points, masses)) is not None:
            return {single_mean: total}
        mean = self.compute_mean(points, masses)
        contacts = self.solution.grid[points][self.is_contact[points]]
        below, above = contacts[contacts < mean], contacts[contacts > mean]
        if not (len(below) and len(above)):
            return {mean: total}
        low, high = float(below[-1]), float(above[0])
        share = (mean - low) / (high - low)
        return {low: total * (1 - share), high: total * share}


def _group_revealed_states(
    states: Floats, masses: Floats, pools: list[Interval]
) -> Iterator[Interval]:
    """Yields an interval for each run of revealed `states` that no pool interrupts."""
    breaks = np.searchsorted(states, [pool.low for pool in pools], "right")
    for run, weights in zip(np.split(states, breaks), np.split(masses, breaks), strict=True):
        if len(run):
            total = float(weights.sum())
            yield Interval("revealed", run[0], run[-1], total, float(run @ (weights / total)))
