"""Reference Hedge with the AdaHedge rate, and follow-the-perturbed-leader."""

import math
from collections.abc import Sequence

from pyalgotalk.reference.online.table import PosteriorTable, Scheme, Vector, dot, sample_index
from pyalgotalk.reference.rng import Rng


class AdaptiveRate:
    """AdaHedge's rate, updated only when the cumulative mixability gap exceeds `budget`."""

    def __init__(self, expert_count: int) -> None:
        self.entropy, self.gap, self.budget = math.log(max(expert_count, 2)), 0.0, 1.0

    @property
    def value(self) -> float:
        return self.entropy / self.budget

    def add_gap(self, gap: float) -> None:
        self.gap += gap
        if self.gap > self.budget:
            self.budget = 1.25 * self.gap


class Hedge:
    """Exponential weights over a list of schemes."""

    def __init__(self, table: PosteriorTable, schemes: Sequence[Scheme], rng: Rng) -> None:
        self.table, self.schemes, self.rng = table, schemes, rng
        self.totals, self.rate = [0.0] * len(schemes), AdaptiveRate(len(schemes))

    def compute_potential(self) -> float:
        best, rate = max(self.totals), self.rate.value
        return best + math.log(sum(math.exp(rate * (t - best)) for t in self.totals)) / rate

    def compute_probabilities(self) -> list[float]:
        potential = self.compute_potential()
        return [math.exp(self.rate.value * (total - potential)) for total in self.totals]

    def commit(self) -> Scheme:
        return self.schemes[sample_index(self.compute_probabilities(), self.rng.draw_uniform())]

    def observe(self, frequencies: Vector) -> None:
        payoffs = [self.table.compute_payoff(scheme, frequencies) for scheme in self.schemes]
        expected = self.compute_potential() + dot(self.compute_probabilities(), payoffs)
        self.totals = [total + payoff for total, payoff in zip(self.totals, payoffs, strict=True)]
        self.rate.add_gap(self.compute_potential() - expected)


class PerturbedLeader:
    """The best of a list of schemes for the counts of the types, plus noise."""

    def __init__(
        self, table: PosteriorTable, schemes: Sequence[Scheme], rng: Rng, lazy: bool
    ) -> None:
        self.table, self.schemes, self.rng, self.lazy = table, schemes, rng, lazy
        self.counts = [0.0 for _ in table.types]
        self.squares, self.width = 1.0, 1.0
        self.noise: list[float] = []
        self.perturbed: list[float] = []

    def commit(self) -> Scheme:
        width = self.width
        if not (self.lazy and self.noise):
            self.noise = [width * self.rng.draw_uniform() for _ in self.counts]
        self.perturbed = [
            noise + (width * math.ceil((count - noise) / width) if self.lazy else count)
            for count, noise in zip(self.counts, self.noise, strict=True)
        ]
        return max(
            self.schemes, key=lambda scheme: self.table.compute_payoff(scheme, self.perturbed)
        )

    def observe(self, frequencies: Vector) -> None:
        self.counts = [
            count + frequency for count, frequency in zip(self.counts, frequencies, strict=True)
        ]
        self.squares += sum(map(abs, frequencies)) ** 2
        while len(self.counts) * self.width**2 < self.squares:
            self.width, self.noise = 2 * self.width, []
