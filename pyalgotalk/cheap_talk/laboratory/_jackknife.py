"""Cluster-robust confidence intervals from the delete-one-cluster jackknife and Student's t."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyalgotalk.cheap_talk.laboratory.plays import (
    MISSING,
    Floats,
    Integers,
    PlayArrays,
    encode_keys,
)

Statistic = Callable[[Integers], Floats]
"""Maps each play's cluster, numbered from 0, to the statistic without each cluster."""


class Estimate(NamedTuple):
    """A point estimate and its confidence limits. An undefined one is NaN."""

    estimate: float
    low: float
    high: float


def sum_without_each(clusters: Integers, values: Floats) -> Floats:
    """Returns the sum of `values` without each cluster."""
    totals = np.bincount(clusters, values)
    remainders: Floats = totals.sum() - totals
    return remainders


class Jackknife:
    """Intervals for statistics of one set of plays.

    Clusters are sessions, or else subjects. Rematched senders and receivers are two crossed
    clusterings, so the variance is the sum of theirs less that of their pairs.

    Attributes:
        cluster_count: The number of clusters, or with two clusterings the smaller number.
    """

    def __init__(self, plays: PlayArrays, by_session: bool, level: float) -> None:
        from scipy import special

        self._senders = encode_keys(plays.senders)
        self._clusterings = [encode_keys(plays.sessions) if by_session else self._senders]
        if not by_session:
            is_known = plays.receivers != MISSING
            receivers = encode_keys(np.where(is_known, plays.receivers, -1 - plays.senders))
            pairs = encode_keys(self._senders, receivers)
            if pairs.max() > min(self._senders.max(), receivers.max()):
                self._clusterings += [receivers, pairs]
        self.cluster_count = int(min(clusters.max() for clusters in self._clusterings)) + 1
        self._tail = (1 - level) / 2
        # Clusters of unequal sizes count as Kish's effective number of equal ones.
        squared_sizes = max((np.bincount(each) ** 2.0).sum() for each in self._clusterings)
        degrees_of_freedom = max(len(plays) ** 2 / squared_sizes - 1, 1)
        self._t_quantile = -special.stdtrit(degrees_of_freedom, self._tail)
        self._normal_quantile = -special.ndtri(self._tail)

    @property
    def clusters(self) -> Integers:
        """Each play's session, or else its sender, numbered from 0."""
        return self._clusterings[0]

    def estimate_statistic(self, estimate: float, statistic: Statistic) -> Estimate:
        """Returns limits that span the t intervals around `estimate` and its bias correction."""
        variance, bias = self._compute_variance_and_bias(estimate, statistic)
        margin = self._t_quantile * np.sqrt(variance)
        return Estimate(
            estimate, estimate - max(bias, 0) - margin, estimate - min(bias, 0) + margin
        )

    def estimate_mean(self, values: Floats) -> Estimate:
        mean = float(values.mean())
        margin = self._t_quantile * np.sqrt(self._compute_mean_variance(values))
        return Estimate(mean, mean - margin, mean + margin)

    def estimate_proportion(self, is_event: Floats) -> Estimate:
        """Returns Clopper and Pearson's interval at Korn and Graubard's effective sample size."""
        from scipy import special

        share, variance = float(is_event.mean()), self._compute_mean_variance(is_event)
        if np.isnan(variance):
            return Estimate(share, np.nan, np.nan)
        if share in (0, 1):
            # No variance shows, and each subject may always make the same choice.
            size = float(self._senders.max() + 1)
        else:
            binomial_variance = share * (1 - share)
            size = binomial_variance / max(variance, binomial_variance / len(is_event))
            size *= (self._normal_quantile / self._t_quantile) ** 2 if self._tail < 0.5 else 1
        events, others = size * share, size * (1 - share)
        low = special.betaincinv(events, others + 1, self._tail) if share > 0 else 0
        high = 1 - special.betaincinv(others, events + 1, self._tail) if share < 1 else 1
        return Estimate(share, low, high)

    def _compute_mean_variance(self, values: Floats) -> float:
        deviations, ones = values - values.mean(), np.ones(len(values))

        def compute_means(clusters: Integers) -> Floats:
            return sum_without_each(clusters, deviations) / sum_without_each(clusters, ones)

        return self._compute_variance_and_bias(0.0, compute_means)[0]

    def _compute_variance_and_bias(
        self, estimate: float, statistic: Statistic
    ) -> tuple[float, float]:
        if self.cluster_count < 2 or np.isnan(estimate):
            return np.nan, np.nan
        deviations = [statistic(clusters) - estimate for clusters in self._clusterings]
        variances = [(len(each) - 1) * np.mean(each**2) for each in deviations]
        if len(variances) > 1:
            variances[2] = variances[0] + variances[1] - variances[2]
        return float(np.max(variances)), float((len(deviations[0]) - 1) * deviations[0].mean())
