"""NumPy and numba baselines for the equilibria of the uniform, quadratic game.

All of them compare floats with a tolerance, and unused messages induce the prior.
"""

import numba
import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-12


def build_pool_tables(states: int, bias: float, noise: float) -> tuple[NDArray, NDArray, NDArray]:
    """For each pool [i, j): its action, its entropy, and whether it prefers that to the prior's."""
    start, end = np.ogrid[: states + 1, : states + 1]
    size = np.maximum(end - start, 1)
    mean = (start + end - 1) / (2 * (states - 1))
    weight = size * (1 - noise) + noise
    action = (size * (1 - noise) * mean + noise / 2) / weight
    noise_mass = noise / states
    entropy = -weight / states * np.log(weight / states) + (
        noise_mass * np.log(noise_mass) if noise else 0
    )
    ideals = (start / (states - 1) + bias, (end - 1) / (states - 1) + bias)
    low, high = (abs(action - ideal) <= abs(0.5 - ideal) + TOLERANCE for ideal in ideals)
    return action, entropy, low & high


def enumerate_partitions(states: int, bias: float, noise: float) -> tuple[int, list[int]]:
    """The number of equilibria and the best one's pools, from a table of all partitions.

    Each boundary is tested in turn, and a partition is dropped as soon as it fails.
    """
    action, entropy, resists_prior = build_pool_tables(states, bias, noise)
    cuts = (np.arange(2 ** (states - 1), dtype=np.int32) << 1) | (1 << states)
    start, previous_actions = np.zeros(len(cuts), np.int8), np.zeros(len(cuts))
    score, revealing = np.zeros(len(cuts)), cuts[-1]
    for end in range(1, states + 1):
        closed = np.flatnonzero(cuts >> end & 1)
        first = start[closed]
        pool_action, previous_value = action[first, end], previous_actions[closed]
        ideal = first / (states - 1) + bias
        lower_ideal = ideal - 1 / (states - 1)
        is_stable = (abs(pool_action - ideal) <= abs(previous_value - ideal) + TOLERANCE) & (
            abs(previous_value - lower_ideal) <= abs(pool_action - lower_ideal) + TOLERANCE
        )
        keep = np.ones(len(cuts), bool)
        keep[closed] = (is_stable | (first == 0)) & (
            resists_prior[first, end] | (cuts[closed] == revealing)
        )
        score[closed] += entropy[first, end]
        start[closed], previous_actions[closed] = end, pool_action
        cuts, start, previous_actions, score = (
            cuts[keep],
            start[keep],
            previous_actions[keep],
            score[keep],
        )
    edges = np.flatnonzero(cuts[score.argmax()] >> np.arange(states + 1) & 1)
    return len(cuts), np.diff(edges, prepend=0).tolist()


@numba.njit(cache=True)
def _run_dynamic_program(
    action: NDArray, entropy: NDArray, resists_prior: NDArray, bias: float
) -> tuple[float, list[int]]:
    states = len(action) - 1
    count, best = np.zeros(action.shape), np.full(action.shape, -np.inf)
    previous = np.zeros(action.shape, np.int32)
    for end in range(1, states + 1):
        if resists_prior[0, end]:
            count[0, end], best[0, end] = 1, entropy[0, end]
    for start in range(1, states):
        lower_ideal, ideal = (start - 1) / (states - 1) + bias, start / (states - 1) + bias
        for previous_index in np.flatnonzero(count[:start, start]):
            previous_value = action[previous_index, start]
            for end in range(start + 1, states + 1):
                pool_action = action[start, end]
                if (
                    abs(pool_action - ideal) <= abs(previous_value - ideal) + TOLERANCE
                    and abs(previous_value - lower_ideal)
                    <= abs(pool_action - lower_ideal) + TOLERANCE
                    and resists_prior[start, end]
                ):
                    count[start, end] += count[previous_index, start]
                    total = best[previous_index, start] + entropy[start, end]
                    if total > best[start, end]:
                        best[start, end], previous[start, end] = total, previous_index
    start, end, pools = best[:, states].argmax(), states, []
    while end:
        pools.append(end - start)
        start, end = previous[start, end], start
    return count[:, states].sum(), pools[::-1]


def search_pure_partitions(states: int, bias: float, noise: float) -> tuple[float, list[int]]:
    """The number of equilibria and the best one's pools, by dynamic programming over pools."""
    return _run_dynamic_program(*build_pool_tables(states, bias, noise), bias)


@numba.njit(cache=True)
def find_best_mixing_payoff(states: int, bias: float, noise: float) -> float:
    """The receiver's best payoff when pools mix uniformly, by dynamic programming over pools.

    Each reachable pool stores its action, and its minimum loss for each count of used messages. In
    the first pass no pool may gain from an unused message; in the second every message is used.
    """
    points = np.linspace(0, 1, states)
    sums, squares = np.zeros(states + 1), np.zeros(states + 1)
    sums[1:], squares[1:] = points.cumsum() / states, (points**2).cumsum() / states
    variance, min_loss = squares[-1] - 0.25, np.inf
    for allows_unused in (True, False):
        actions = [[0.0][:0] for _ in range(states + 1)]
        losses = [[np.zeros(0)][:0] for _ in range(states + 1)]
        for start in range(states):
            order = np.argsort(np.array(actions[start]))
            previous_actions = np.array(actions[start])[order]
            ideal, lower_ideal = points[start] + bias, points[start - 1] + bias
            for end in range(start + 1, states + 1):
                for count in range(1, states + 1):
                    noise_mass = count * noise / states
                    mass = noise_mass + (1 - noise) * (end - start) / states
                    total = noise_mass / 2 + (1 - noise) * (sums[end] - sums[start])
                    pool_action, upper_ideal = total / mass, points[end - 1] + bias
                    deviation_gain = max(
                        abs(pool_action - ideal) - abs(0.5 - ideal),
                        abs(pool_action - upper_ideal) - abs(0.5 - upper_ideal),
                    )
                    if allows_unused and deviation_gain > TOLERANCE:
                        continue
                    low = np.searchsorted(
                        previous_actions, 2 * lower_ideal - pool_action - TOLERANCE
                    )
                    high = np.searchsorted(
                        previous_actions, min(2 * ideal - pool_action + TOLERANCE, pool_action)
                    )
                    if start and low >= high:
                        continue
                    row = np.full(states + 1, np.inf)
                    if start == 0:
                        row[count] = 0
                    shifted = row[count:]
                    for previous_index in order[low:high]:
                        previous_value = losses[start][previous_index]
                        for used in range(len(shifted)):
                            shifted[used] = min(shifted[used], previous_value[used])
                    if row.min() < np.inf:
                        square = noise_mass * squares[-1] + (1 - noise) * (
                            squares[end] - squares[start]
                        )
                        row += square - total * pool_action - noise_mass * variance
                        actions[end].append(pool_action)
                        losses[end].append(row)
        for row in losses[states]:
            min_loss = min(min_loss, row.min() if allows_unused else row[-1])
    return -min_loss - noise * variance
