"""The finite mixture model of the actions in a log: its fit, its intervals and its identification.

The components are the groups of types that act alike and, if the mistake rate is estimated, one
that acts uniformly at random. An outcome is an action at a belief.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk.errors import LimitError
from pyalgotalk.persuasion.online._newton_systems import FloatArray
from pyalgotalk.persuasion.online.likelihood import ConfidenceRegion, Likelihood

_MAX_SLACK_COUNT = 3000
_LOG_LIKELIHOOD_TOLERANCE = 1e-3
_NEGLIGIBLE_WEIGHT = 1e-9


@dataclass(frozen=True)
class Mixture:
    """The model of one log.

    Attributes:
        actions: The best responses, by belief and group.
        counts: The number of answers, by belief and action.
        unanswered_counts: The number of unanswered events, by belief.
        unlocated_count: The number of unanswered events that may have been at any belief.
        random_share: The probability of a uniformly random action, or `None` to estimate it.
        level: The confidence level.
    """

    actions: NDArray[np.uint32]
    counts: NDArray[np.uint64]
    unanswered_counts: NDArray[np.uint64]
    unlocated_count: int
    random_share: float | None
    level: float

    @property
    def group_count(self) -> int:
        return int(self.actions.shape[1])

    def append_random_component(self, values: FloatArray, random_value: float) -> FloatArray:
        """Converts expectations by group, on the last axis, to expectations by component."""
        if self.random_share is None:
            return np.concatenate([values, np.full((*values.shape[:-1], 1), random_value)], axis=-1)
        return (1 - self.random_share) * values + self.random_share * random_value

    def _compute_probabilities(self, actions: NDArray[np.uint32]) -> FloatArray:
        """Returns the probabilities by belief, action and component."""
        action_count = self.counts.shape[1]
        members = actions[:, None] == np.arange(action_count)[:, None]
        return self.append_random_component(members.astype(float), 1 / action_count)

    def _merge_outcomes(self, is_included: NDArray[np.bool_]) -> Likelihood:
        """Returns the likelihood of the answers at the included beliefs, with equal rows merged."""
        counts = self.counts[is_included]
        members = self.actions[is_included, None] == np.arange(counts.shape[1])[:, None]
        members, indices = np.unique(members[counts > 0], axis=0, return_inverse=True)
        return Likelihood(
            self.append_random_component(members.astype(float), 1 / counts.shape[1]),
            np.bincount(indices.ravel(), counts[counts > 0]).astype(float),
        )

    @cached_property
    def _answer_likelihood(self) -> Likelihood:
        """The likelihood of the answers alone."""
        return self._merge_outcomes(np.ones(len(self.counts), bool))

    @cached_property
    def weights(self) -> FloatArray:
        """The maximum-likelihood weights for the answers. They have no mistakes if that fits."""
        likelihood = self._answer_likelihood
        weights, groups = likelihood.maximizer, likelihood.probabilities[:, : self.group_count]
        if self.random_share is None and groups.any(axis=1).all():
            restricted = np.append(weights[:-1] / weights[:-1].sum(), 0)
            if weights[-1] > _NEGLIGIBLE_WEIGHT:
                restricted[:-1] = Likelihood(groups, likelihood.counts).maximizer
            maximum, restricted_maximum = likelihood.evaluate(np.stack([weights, restricted]))
            if maximum - restricted_maximum < _LOG_LIKELIHOOD_TOLERANCE:
                return restricted
        return weights

    @cached_property
    def _censored_counts(self) -> tuple[NDArray[np.uint32], FloatArray, FloatArray]:
        """The actions and both counts of the censored beliefs, merged where the actions agree."""
        is_censored = self._is_censored
        actions, indices = np.unique(self.actions[is_censored], axis=0, return_inverse=True)
        counts = np.zeros((len(actions), self.counts.shape[1]))
        np.add.at(counts, indices.ravel(), self.counts[is_censored])
        unanswered = np.bincount(indices.ravel(), self.unanswered_counts[is_censored])
        return actions, counts, unanswered + float(self.unlocated_count)

    @property
    def _is_censored(self) -> NDArray[np.bool_]:
        """Whether each belief may have had unanswered events."""
        return (self.unanswered_counts > 0) | (self.unlocated_count > 0)

    @property
    def has_intervals(self) -> bool:
        """Whether the number of slack variables is within its limit."""
        return bool(np.count_nonzero(self._censored_counts[1]) <= _MAX_SLACK_COUNT)

    @cached_property
    def likelihood(self) -> Likelihood:
        """The likelihood of the answers and of the unanswered events, whose actions are unknown.

        At a belief with unanswered events, each observed action has a slack variable: the
        probability that it is taken and not reported. The slack moves to the outcome "unanswered".
        """
        if not self._is_censored.any():
            return self._answer_likelihood
        complete = self._merge_outcomes(~self._is_censored)
        actions, counts, unanswered = self._censored_counts
        is_observed, probabilities = counts > 0, self._compute_probabilities(actions)
        slack_count = int(is_observed.sum())
        if not self.has_intervals:
            raise LimitError(
                f"the log has {slack_count:,} distinct outcomes at beliefs with unanswered events; "
                f"intervals are computed for at most {_MAX_SLACK_COUNT:,}; merge similar types"
            )
        slack_beliefs = np.arange(len(actions))[:, None] == is_observed.nonzero()[0]
        blocks: list[list[NDArray[Any]]] = [
            [complete.probabilities, np.zeros((len(complete.counts), slack_count))],
            [probabilities[is_observed], -np.eye(slack_count)],
            [(probabilities * ~is_observed[:, :, None]).sum(axis=1), slack_beliefs],
        ]
        all_counts = np.r_[complete.counts, counts[is_observed], unanswered]
        return Likelihood(np.block(blocks), all_counts, slack_count)

    @cached_property
    def region(self) -> ConfidenceRegion:
        max_drop = NormalDist().inv_cdf((1 + self.level) / 2) ** 2 / 2
        return ConfidenceRegion(self.likelihood, self.group_count, max_drop)

    @cached_property
    def _row_space(self) -> FloatArray:
        """An orthonormal basis of the functions of the weights that the outcomes determine."""
        probabilities = self._compute_probabilities(self.actions)
        rows = probabilities.reshape(-1, probabilities.shape[2])
        eigenvalues, eigenvectors = np.linalg.eigh(rows.T @ rows)
        return np.asarray(eigenvectors[:, eigenvalues > 1e-13 * eigenvalues[-1]].T)

    def check_identified(self, values: FloatArray) -> NDArray[np.bool_]:
        """Returns whether the outcome probabilities determine each row's mean of `values`."""
        residuals = values - values @ self._row_space.T @ self._row_space
        return np.asarray(np.abs(residuals).max(axis=1) <= 1e-6 * np.abs(values).max(axis=1))
