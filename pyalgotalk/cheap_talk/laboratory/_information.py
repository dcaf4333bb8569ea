"""Mutual information, adjusted by its mean under permutations (Vinh, Epps and Bailey's AMI)."""

import numpy as np

from pyalgotalk.cheap_talk.laboratory._jackknife import Estimate, Jackknife
from pyalgotalk.cheap_talk.laboratory.plays import Floats, Integers, encode_keys

_TAIL_WIDTH = 10
"""The hypergeometric sum covers this many standard deviations on each side of its mean."""
_MIN_ENTROPY = 1e-6


def estimate_information(states: Integers, messages: Integers, jackknife: Jackknife) -> Estimate:
    """Estimates (I − E) / (H − E).

    I is the plug-in mutual information, H the entropy of the states, and E the mean of I over all
    permutations of the messages. So babbling has mean 0, and full revelation is exactly 1.
    """
    cells = [np.zeros_like(states), states, messages, encode_keys(states, messages)]
    counts = [np.bincount(codes) for codes in cells]
    sums = [_compute_x_log_x(each).sum(keepdims=True) for each in counts]
    # E times the number of plays hardly depends on that number, so the jackknife holds it fixed.
    null_mean = _compute_expected_joint_sum(counts[1], counts[2]) + sums[0] - sums[1] - sums[2]

    def compute_ratio(total: Floats, state: Floats, message: Floats, joint: Floats) -> Floats:
        entropy = total - state - null_mean
        ratio: Floats = (entropy + joint - message) / np.where(
            entropy > _MIN_ENTROPY, entropy, np.nan
        )
        return ratio

    def compute_without_each(clusters: Integers) -> Floats:
        return compute_ratio(*(_sum_x_log_x_without_each(clusters, codes) for codes in cells))

    estimate, low, high = jackknife.estimate_statistic(
        float(compute_ratio(*sums)[0]), compute_without_each
    )
    # The true value is not negative, so a negative estimate's upper margin starts from 0.
    deficit = min(estimate, 0)
    return Estimate(estimate, np.maximum(low, deficit), np.minimum(high - deficit, 1))


def _compute_x_log_x(counts: Integers) -> Floats:
    products: Floats = np.log(np.maximum(counts, 1.0)) * counts.astype(np.float64)
    return products


def _sum_x_log_x_without_each(clusters: Integers, cells: Integers) -> Floats:
    """Returns Σ n log n over the cells' counts without each cluster, in memory linear in plays."""
    counts = np.bincount(cells)
    keys, removed_counts = np.unique(clusters * len(counts) + cells, return_counts=True)
    key_clusters, key_cells = np.divmod(keys, len(counts))
    old_counts = counts[key_cells]
    changes = _compute_x_log_x(old_counts - removed_counts) - _compute_x_log_x(old_counts)
    sums: Floats = _compute_x_log_x(counts).sum() + np.bincount(key_clusters, changes)
    return sums


def _compute_expected_joint_sum(state_counts: Integers, message_counts: Integers) -> float:
    """Returns the mean of Σ n log n over the tables with these margins: n is hypergeometric."""
    from scipy.special import gammaln

    total, expected_sum = state_counts.sum(), 0.0
    distinct_counts, column_weights = np.unique(message_counts, return_counts=True)
    columns = distinct_counts[:, None]
    for row, row_weight in zip(*np.unique(state_counts, return_counts=True), strict=True):
        means = row * columns // total
        width = int(_TAIL_WIDTH * (np.sqrt(means.max()) + 2))
        counts = means + np.arange(-width, width + 1)
        # Outside the support a factorial has a negative argument, where gammaln is infinite.
        quadrants = counts, row - counts, columns - counts, total - row - columns + counts
        log_weights = -np.sum([gammaln(np.maximum(each + 1, 0)) for each in quadrants], axis=0)
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        cell_means = (weights * _compute_x_log_x(counts)).sum(axis=1) / weights.sum(axis=1)
        expected_sum += row_weight * (column_weights @ cell_means)
    return float(expected_sum)
