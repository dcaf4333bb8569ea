"""A game's candidate posteriors, and the helpers that all reference online learners use.

A scheme is a dict from a posterior's index to its probability. Payoffs lie in [0, 1].
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pyalgotalk.reference.rng import Rng

Vector = Sequence[float]
Scheme = dict[int, float]
TYPES, STATES, SIGNALS, LEARNER = range(4)
"""The `purpose` of each of a run's random streams."""


def dot(left: Iterable[float], right: Iterable[float]) -> float:
    return math.fsum(a * b for a, b in zip(left, right, strict=True))


def sample_index(weights: Vector, threshold: float) -> int:
    """Returns the first index at which the cumulative sum of `weights` exceeds `threshold`."""
    indices = (
        index for index, total in enumerate(itertools.accumulate(weights)) if total > threshold
    )
    return next(indices, max(index for index, weight in enumerate(weights) if weight > 0))


@dataclass(frozen=True)
class PosteriorTable:
    """A game's candidate posteriors. Posterior s puts probability 1 on state s."""

    prior: Vector
    beliefs: Sequence[Vector]
    actions: Sequence[Sequence[int]]
    payoffs: Sequence[Vector]

    @property
    def types(self) -> range:
        return range(len(self.actions[0]))

    def compute_reach(self, posterior: int) -> float:
        """The largest probability with which a scheme can induce the posterior."""
        pairs = zip(self.prior, self.beliefs[posterior], strict=True)
        return min(prior / belief for prior, belief in pairs if belief > 0)

    def compute_payoff(self, scheme: Scheme, frequencies: Vector) -> float:
        """The scheme's payoff against the types, each weighted by its frequency."""
        return dot(
            scheme.values(), (dot(self.payoffs[posterior], frequencies) for posterior in scheme)
        )

    def sample_signal(self, scheme: Scheme, state: int, rng: Rng) -> int:
        """Samples the signal for `state`, as an index into `scheme`."""
        joint = [weight * self.beliefs[posterior][state] for posterior, weight in scheme.items()]
        return sample_index(joint, rng.draw_uniform() * self.prior[state])
