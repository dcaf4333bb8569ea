"""Reference block exploration (Algorithm 1) and linear bandit, which observe only actions.

Both take the spanner's probes, each a posterior and an action, as given.
"""

import math
from collections.abc import Sequence

from pyalgotalk.reference.online.full_feedback import AdaptiveRate, Hedge, PerturbedLeader
from pyalgotalk.reference.online.table import PosteriorTable, Scheme, Vector, dot
from pyalgotalk.reference.rng import Rng

Probe = tuple[int, int]


def solve_linear_system(matrix: Sequence[Vector], rhs: Vector) -> list[float]:
    """Solves a positive definite system by Gauss-Jordan elimination."""
    rows = [[*row, value] for row, value in zip(matrix, rhs, strict=True)]
    for pivot_index in range(len(rows)):
        pivot_row = [value / rows[pivot_index][pivot_index] for value in rows[pivot_index]]
        rows = [
            [a - row[pivot_index] * b for a, b in zip(row, pivot_row, strict=True)] for row in rows
        ]
        rows[pivot_index] = pivot_row
    return [row[-1] for row in rows]


def compute_probe_vector(table: PosteriorTable, probe: Probe) -> list[float]:
    """For each type, one if it takes the probe's action at the probe's posterior."""
    return [float(action == probe[1]) for action in table.actions[probe[0]]]


def build_exploration_scheme(table: PosteriorTable, posterior: int) -> Scheme:
    """Induces the posterior as often as possible, and otherwise reveals the state."""
    scheme = {posterior: table.compute_reach(posterior)}
    for state, prior in enumerate(table.prior):
        remainder = prior - scheme[posterior] * table.beliefs[posterior][state]
        if remainder > 1e-15 * prior:
            scheme[state] = remainder
    return scheme


class BlockExploration:
    """Algorithm 1: each block explores every probe once, and otherwise follows `inner`."""

    def __init__(
        self,
        table: PosteriorTable,
        probes: Sequence[Probe],
        block_length: int,
        inner: Hedge | PerturbedLeader,
        rng: Rng,
    ) -> None:
        self.table, self.probes, self.block_length = table, probes, block_length
        self.inner, self.rng, self.offset = inner, rng, 0

    def commit(self) -> Scheme:
        if self.offset == 0:
            self.scheme = self.inner.commit()
            self.estimates = [0.0] * len(self.probes)
            self.schedule: dict[int, int] = {}
            while len(self.schedule) < len(self.probes):
                self.schedule.setdefault(
                    self.rng.draw_integer(self.block_length), len(self.schedule)
                )
        if self.offset in self.schedule:
            return build_exploration_scheme(self.table, self.probes[self.schedule[self.offset]][0])
        return self.scheme

    def observe(self, posterior: int, action: int) -> None:
        probe = self.schedule.get(self.offset)
        if probe is not None and self.probes[probe] == (posterior, action):
            self.estimates[probe] = 1 / self.table.compute_reach(posterior)
        self.offset = (self.offset + 1) % self.block_length
        if self.offset == 0:
            self.inner.observe(self.estimate_frequencies(self.estimates))

    def estimate_frequencies(self, estimates: Vector) -> list[float]:
        """The shortest vector of type frequencies that gives each probe its estimate."""
        vectors = [compute_probe_vector(self.table, probe) for probe in self.probes]
        factors = solve_linear_system([[dot(a, b) for b in vectors] for a in vectors], estimates)
        return [
            dot(factors, (vector[type_index] for vector in vectors))
            for type_index in self.table.types
        ]


def estimate_type(table: PosteriorTable, scheme: Scheme, observation: Probe) -> list[float]:
    """M⁺·1_S/|S|, where S is the set of types that take the observed action."""
    information = [[1e-10 * (a == b) for b in table.types] for a in table.types]
    for posterior, weight in scheme.items():
        for type_index, action in enumerate(table.actions[posterior]):
            indicator = compute_probe_vector(table, (posterior, action))
            for other in table.types:
                information[type_index][other] += weight * indicator[other] / sum(indicator)
    indicator = compute_probe_vector(table, observation)
    return solve_linear_system(information, [member / sum(indicator) for member in indicator])


def project_onto_prior(table: PosteriorTable, exponents: Scheme) -> Scheme:
    """The weights exp(exponent + λ·belief) that average to the prior.

    λ minimises their sum minus λ·prior. The exponents are scaled up gradually (continuation), so
    that Newton's method always starts near the solution.
    """
    states = [state for state, prior in enumerate(table.prior) if prior > 0]
    beliefs = {
        posterior: [table.beliefs[posterior][state] for state in states] for posterior in exponents
    }
    multipliers, share = [0.0] * len(states), 1 / (1 + max(map(abs, exponents.values())))
    while True:
        for _ in range(200):
            weights = {
                posterior: math.exp(share * exponent + dot(multipliers, beliefs[posterior]))
                for posterior, exponent in exponents.items()
            }
            rows = list(zip(*beliefs.values(), strict=True))
            weighted = [[w * b for w, b in zip(weights.values(), row, strict=True)] for row in rows]
            residuals = [sum(row) - table.prior[s] for row, s in zip(weighted, states, strict=True)]
            if all(abs(e) < 1e-11 * table.prior[s] for e, s in zip(residuals, states, strict=True)):
                break
            hessian = [[dot(a, b) for b in rows] for a in weighted]
            for index, row in enumerate(hessian):
                row[index] *= 1 + 1e-13
            step = solve_linear_system(hessian, residuals)
            length = 1 / max(1, *(abs(dot(step, belief)) / 4 for belief in beliefs.values()))
            multipliers = [
                multiplier - length * change
                for multiplier, change in zip(multipliers, step, strict=True)
            ]
        if share == 1:
            return weights
        growth = min(1.2, 1 / share)
        share, multipliers = (
            min(1, share * 1.2),
            [multiplier * growth for multiplier in multipliers],
        )


class LinearBandit:
    """Exponential weights on the posteriors, on estimates of the type, updated in batches."""

    def __init__(self, table: PosteriorTable, probes: Sequence[Probe]) -> None:
        self.table, self.rate = table, AdaptiveRate(len(table.beliefs))
        self.explorations = [build_exploration_scheme(table, posterior) for posterior, _ in probes]
        self.batch_size = max(16, len(table.types) * len(probes))
        self.totals, self.round_count = [0.0 for _ in table.types], 0
        self.start_batch()

    def solve_leader(self) -> tuple[Scheme, float]:
        """The scheme that maximises its total payoff minus its entropy term, and that maximum."""
        table, rate, count = self.table, self.rate.value, len(self.table.beliefs)
        base = {
            posterior: table.compute_reach(posterior) / count
            for posterior in range(count)
            if table.compute_reach(posterior) > 0
        }
        payoffs = {posterior: dot(table.payoffs[posterior], self.totals) for posterior in base}
        weights = project_onto_prior(
            table,
            {
                posterior: math.log(base[posterior]) + rate * payoffs[posterior]
                for posterior in base
            },
        )
        entropy = sum(
            w * math.log(w / base[posterior]) for posterior, w in weights.items() if w > 1e-300
        )
        return weights, table.compute_payoff(weights, self.totals) - entropy / rate

    def start_batch(self) -> None:
        self.exploration_rate = 1 / math.sqrt(self.round_count + self.batch_size)
        self.weights, self.potential = self.solve_leader()
        self.scheme = {
            posterior: (1 - self.exploration_rate) * weight
            for posterior, weight in self.weights.items()
        }
        for scheme in self.explorations:
            for posterior, weight in scheme.items():
                self.scheme[posterior] += self.exploration_rate * weight / len(self.explorations)
        self.estimate = [0.0 for _ in self.totals]
        self.batch_end = self.round_count + self.batch_size

    def commit(self) -> Scheme:
        return self.scheme

    def observe(self, posterior: int, action: int) -> None:
        type_estimate = estimate_type(self.table, self.scheme, (posterior, action))
        self.estimate = [a + b for a, b in zip(self.estimate, type_estimate, strict=True)]
        self.round_count += 1
        if (
            self.round_count == self.batch_end
            or math.hypot(*self.estimate) > self.batch_size + 1 / self.exploration_rate
        ):
            expected = self.potential + self.table.compute_payoff(self.weights, self.estimate)
            self.totals = [a + b for a, b in zip(self.totals, self.estimate, strict=True)]
            self.rate.add_gap(self.solve_leader()[1] - expected)
            self.start_batch()
