"""The default learner's model of the receivers: type weights, mistakes and compliance with ties."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pyalgotalk.reference.online.partial_feedback import solve_linear_system
from pyalgotalk.reference.online.table import Vector, dot

MISTAKE_MASS = 0.01


class Responses(NamedTuple):
    """Each type's best and adverse response at a posterior of a margin level."""

    best: tuple[int, ...]
    adverse: tuple[int, ...]
    level: int

    def has_tie_in(self, levels: Container[int]) -> bool:
        return self.best != self.adverse and self.level in levels


@dataclass(frozen=True)
class Hypothesis:
    """`compliance` has the share of best responses at each level, or is None if all are 1.

    The weights are fitted for the margin `level`, and ignore the ties below it.
    """

    weights: Vector
    mistake_rate: float
    compliance: Vector | None
    action_count: int
    level: int = 0

    def build_design_row(self, responses: Responses, action: int) -> list[float]:
        """The probability of `action` for each type, and last for a receiver who errs."""
        share = self.compliance[responses.level] if self.compliance else 1
        pairs = zip(responses.best, responses.adverse, strict=True)
        row = [share * (best == action) + (1 - share) * (other == action) for best, other in pairs]
        return [*row, 1 / self.action_count]

    def list_shares(self) -> list[float]:
        return [*((1 - self.mistake_rate) * weight for weight in self.weights), self.mistake_rate]

    def predict_actions(self, responses: Responses) -> list[float]:
        rows = (self.build_design_row(responses, action) for action in range(self.action_count))
        return [dot(row, self.list_shares()) for row in rows]

    def with_compliance(self, level: int, share: float) -> Hypothesis:
        compliance = list(self.compliance or ())
        compliance[level] = share
        return replace(self, compliance=compliance)


def take_step(values: Vector, step: Vector) -> list[float]:
    """Adds `step`, shortened to 95% of the distance at which a value would reach zero."""
    length = min([1, *(-0.95 * x / dx for x, dx in zip(values, step, strict=True) if dx < 0)])
    return [x + length * dx for x, dx in zip(values, step, strict=True)]


@dataclass(frozen=True)
class Sample:
    """The perturbed count of each observed action, and the perturbed prior masses."""

    terms: Sequence[tuple[Responses, int, float]]
    prior_masses: Vector

    def compute_log_likelihood(self, hypothesis: Hypothesis) -> float:
        return sum(
            count * math.log(hypothesis.predict_actions(responses)[action])
            for responses, action, count in self.terms
        )

    def fit_population(self, hypothesis: Hypothesis) -> Hypothesis:
        """Takes two EM steps, and then primal-dual Newton steps."""
        terms = [term for term in self.terms if not term[0].has_tie_in(range(hypothesis.level))]
        masses, counts = [*self.prior_masses, MISTAKE_MASS], [term[2] for term in terms]
        design = [hypothesis.build_design_row(*term[:2]) for term in terms]
        total, indices = sum(masses) + sum(counts), range(len(masses))

        def differentiate(z: Vector, *variables: int) -> float:
            """A derivative of the observations' log-likelihood, without its sign."""
            factors = (math.prod(row[i] / dot(row, z) for i in variables) for row in design)
            return dot(counts, factors)

        z = [max(share, masses[i] / total) for i, share in enumerate(hypothesis.list_shares())]
        for _ in range(2):
            z = [(z[i] * differentiate(z, i) + masses[i]) / total for i in indices]
        dual = [masses[i] / z[i] for i in indices]
        for _ in range(25):
            gradient = [differentiate(z, i) + masses[i] / z[i] - total for i in indices]
            hessian = [
                [differentiate(z, i, j) + (i == j) * dual[i] / z[i] for j in indices]
                for i in indices
            ]
            step = solve_linear_system(hessian, gradient)
            dual_step = [(masses[i] - dual[i] * step[i]) / z[i] - dual[i] for i in indices]
            z, dual = take_step(z, step), take_step(dual, dual_step)
            if dot(gradient, step) < 0.003:
                break
        weights = [share / sum(z[:-1]) for share in z[:-1]]
        return replace(hypothesis, weights=weights, mistake_rate=min(0.9, z[-1] / sum(z)))

    def compute_compliance_slope(self, hypothesis: Hypothesis, level: int, share: float) -> float:
        """The log-likelihood's derivative in one compliance, with one compliant pseudocount."""
        slope = 1 / share
        for responses, action, count in self.terms:
            if responses.level == level:
                best, adverse, mixed = (
                    hypothesis.with_compliance(level, value).predict_actions(responses)[action]
                    for value in (1, 0, share)
                )
                slope += count * (best - adverse) / mixed
        return slope

    def fit_hypothesis(self, hypothesis: Hypothesis) -> Hypothesis:
        """Fits the population, each level's compliance by bisection, and the population again."""
        levels = range(len(hypothesis.compliance or ()))
        hypothesis = self.fit_population(replace(hypothesis, compliance=[1] * len(levels) or None))
        for level in levels:
            low, high = 0.0, 1.0
            for _ in range(14 if self.compute_compliance_slope(hypothesis, level, 1) < 0 else 0):
                middle = (low + high) / 2
                is_increasing = self.compute_compliance_slope(hypothesis, level, middle) >= 0
                low, high = (middle, high) if is_increasing else (low, middle)
            hypothesis = hypothesis.with_compliance(level, high)
        is_compliant = min((hypothesis.compliance or [1])[hypothesis.level :]) == 1
        return hypothesis if is_compliant else self.fit_population(hypothesis)
