"""Vectorised NumPy baselines for the online learners.

Everything that does not depend on the learner's state is drawn or computed ahead, and rounds that
share a scheme are simulated as one array. The posteriors and the spanner are given to them.
"""

import random
from bisect import bisect

import highspy
import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


class PosteriorTable:
    """A game's candidate posteriors, with payoffs in [0, 1]."""

    def __init__(self, prior: Array, beliefs: Array, actions: Indices, payoffs: Array) -> None:
        self.prior, self.beliefs, self.actions = prior, beliefs, actions
        self.min_payoff, self.payoff_range = payoffs.min(), np.ptp(payoffs)
        self.payoffs = (payoffs - self.min_payoff) / self.payoff_range
        self.likelihoods = (beliefs / prior).T.copy()
        self.max_weights = 1 / self.likelihoods.max(axis=0)

    def sample_posteriors(self, weights: Array, rng: np.random.Generator, count: int) -> Indices:
        """Samples posteriors by weight, equivalently to sampling a state and then a signal."""
        cdf = weights.cumsum()
        return cdf.searchsorted(rng.random(count) * cdf[-1])


class WarmStartedLp:
    """The LP over the posteriors, warm-started from the last basis after a change of costs."""

    def __init__(self, table: PosteriorTable) -> None:
        count, states = table.beliefs.shape
        self.payoffs, self.columns = table.payoffs, np.arange(count, dtype=np.int32)
        self.solver = solver = highspy.Highs()
        for option, value in {"output_flag": False, "presolve": "off", "threads": 1}.items():
            solver.setOptionValue(option, value)
        # New costs leave the basis primal feasible.
        solver.setOptionValue("simplex_strategy", 4)
        solver.addVars(count, np.zeros(count), np.full(count, highspy.kHighsInf))
        for state in range(states):
            mass = table.prior[state]
            solver.addRow(mass, mass, count, self.columns, table.beliefs[:, state].copy())

    def solve(self, weights: Array) -> Array:
        self.solver.changeColsCost(len(self.columns), self.columns, self.payoffs @ -weights)
        self.solver.run()
        return np.array(self.solver.getSolution().col_value)


class Hedge:
    """Multiplies the weights by stored factors, and recomputes them when the rate changes."""

    def __init__(self, payoffs: Array, rng: np.random.Generator) -> None:
        self.payoffs, self.rng = payoffs.T.copy(), rng
        self.counts, self.gap, self.budget = np.zeros(len(self.payoffs)), 0.0, 1.0
        self.recompute_weights()

    def recompute_weights(self) -> None:
        self.rate = np.log(self.payoffs.shape[1]) / self.budget
        totals = self.counts @ self.payoffs
        # The floor keeps slow subnormal numbers out.
        self.weights = np.exp(np.maximum(self.rate * (totals - totals.max()), -300))
        self.weights /= self.weights.sum()
        self.factors, self.rounds_until_recompute = (
            np.exp(self.rate * self.payoffs),
            300 / self.rate,
        )

    def commit(self) -> int:
        return int(self.weights.cumsum().searchsorted(self.rng.random()))

    def observe(self, type_index: int) -> float:
        expected = self.weights.dot(self.payoffs[type_index])
        self.weights *= self.factors[type_index]
        mass = self.weights.sum()
        self.weights *= 1 / mass
        self.counts[type_index] += 1
        self.gap += np.log(mass) / self.rate - expected
        self.rounds_until_recompute -= 1
        if self.gap > self.budget:
            self.budget, self.rounds_until_recompute = 1.25 * self.gap, 0
        if self.rounds_until_recompute <= 0:
            self.recompute_weights()
        return expected


def run_hedge(payoffs: Array, types: Indices, rng: np.random.Generator) -> float:
    """The mean payoff of Hedge over schemes with these payoffs by scheme and type."""
    learner, total = Hedge(payoffs, rng), 0.0
    for type_index in types.tolist():
        learner.commit()
        total += learner.observe(type_index)
    return total / len(types)


def run_block_exploration(
    table: PosteriorTable,
    probes: tuple[Indices, Indices, Array, Array],
    length: int,
    types: Indices,
    rng: np.random.Generator,
) -> float:
    """The mean payoff of Algorithm 1 over the perturbed leader, a block at a time.

    `probes` holds their posteriors, actions, dual vectors and exploration schemes' weights.
    """
    posteriors, actions, duals, schemes = probes
    max_weights, explored = table.max_weights[posteriors], schemes @ table.payoffs
    count, lp, probe_indices = duals.shape[1], WarmStartedLp(table), np.arange(len(duals))
    totals, squares, width, total = np.zeros(count), 1.0, 1.0, 0.0
    blocks = types[: len(types) // length * length].reshape(-1, length)
    for block in blocks:
        values = lp.solve(totals + width * rng.random(count)) @ table.payoffs
        sampled_types = block[rng.choice(length, len(duals), replace=False)]
        total += (
            values[block].sum()
            + (explored[probe_indices, sampled_types] - values[sampled_types]).sum()
        )
        hits = (rng.random(len(duals)) < max_weights) & (
            table.actions[posteriors, sampled_types] == actions
        )
        estimate = (hits / max_weights) @ duals
        totals += estimate
        squares += np.abs(estimate).sum() ** 2
        while count * width * width < squares:
            width *= 2
    return total / blocks.size


class LinearBandit:
    """Exponential weights on the posteriors, with Newton's method from the last solution."""

    def __init__(self, table: PosteriorTable, schemes: Array) -> None:
        self.table, self.exploration = table, schemes.mean(axis=0)
        count, types = table.payoffs.shape
        same_action = table.actions[:, :, None] == table.actions[:, None, :]
        self.cells = same_action / same_action.sum(axis=2, keepdims=True)
        self.flat, self.ridge = self.cells.reshape(count, -1), 1e-10 * np.eye(types)
        self.columns, self.base = table.beliefs.T.copy(), table.max_weights / count
        self.diagonal_scaling = 1 + 1e-12 * np.eye(len(table.prior))
        self.batch, self.rounds = max(16, types * len(schemes)), 0
        self.entropy, self.gap, self.budget = np.log(count), 0.0, 1.0
        self.project(np.zeros(count))
        self.open_batch()

    def project(self, logits: Array) -> bool:
        best, prior = np.inf, self.table.prior
        while True:
            weights = self.base * np.exp(logits.clip(-60, 100))
            hessian = (self.columns * weights).dot(self.table.beliefs)
            mean = hessian.sum(axis=0)
            distance = np.log(mean / prior)
            error = distance.dot(distance)
            if error < 1e-18:
                self.logits, self.weights, self.hessian = (
                    logits,
                    weights,
                    hessian * self.diagonal_scaling,
                )
                return True
            if not error < best:
                return False
            best = error
            logits = logits - dposv(hessian * self.diagonal_scaling, mean * distance)[1].dot(
                self.columns
            )

    def apply_step(self, step: Array) -> None:
        remaining = stride = 1.0
        while remaining > 0:
            gradient = self.columns.dot(self.weights * step)
            direction = step - dposv(self.hessian, gradient)[1].dot(self.columns)
            if self.project(self.logits + stride * direction):
                remaining -= stride
                stride = min(remaining, 2 * stride)
            else:
                stride /= 4

    def open_batch(self) -> None:
        share = (self.rounds + self.batch) ** -0.5
        self.scheme = (1 - share) * self.weights + share * self.exploration
        self.information = self.scheme.dot(self.flat).reshape(self.ridge.shape) + self.ridge

    def close_batch(self, cells: Array) -> None:
        rate, weights, logits = self.entropy / self.budget, self.weights, self.logits
        self.apply_step(self.table.payoffs.dot(rate * dposv(self.information, cells)[1]))
        self.gap += weights.dot(logits - self.logits) / rate
        if self.gap > self.budget:
            factor, self.budget = self.budget / (1.25 * self.gap), 1.25 * self.gap
            self.apply_step((factor - 1) * self.logits)
        self.rounds += self.batch
        self.open_batch()


def run_linear_bandit(
    table: PosteriorTable, schemes: Array, types: Indices, rng: np.random.Generator
) -> float:
    """The mean payoff of the linear bandit, a batch at a time."""
    learner, total = LinearBandit(table, schemes), 0.0
    batches = types[: len(types) // learner.batch * learner.batch].reshape(-1, learner.batch)
    for batch in batches:
        total += learner.scheme.dot(table.payoffs)[batch].sum()
        induced = table.sample_posteriors(learner.scheme, rng, len(batch))
        learner.close_batch(learner.cells[induced, batch].sum(axis=0))
    return total / batches.size


class Bootstrap:
    """The Bayesian bootstrap of `Thompson`, without its tests for mistakes and change points."""

    def __init__(self, table: PosteriorTable, rng: np.random.Generator) -> None:
        types, actions = table.actions.shape[1], np.arange(table.actions.max() + 1)
        self.table, self.rng, self.lp = table, rng, WarmStartedLp(table)
        self.members = (table.actions[:, None] == actions[:, None]).astype(float)
        self.is_informative = self.members.sum(axis=2) < types
        self.counts = np.zeros(self.is_informative.shape, dtype=int)
        self.prior, self.weights = np.full(types, min(1, 10 / types)), np.full(types, 1 / types)

    def commit(self) -> Array:
        """The weight of each posterior in the best scheme for a new draw."""
        is_observed = (self.counts > 0) & self.is_informative
        self.resample_weights(self.members[is_observed], self.counts[is_observed])
        return self.lp.solve(self.weights).clip(0)

    def resample_weights(self, sets: Array, counts: Indices) -> None:
        noisy, masses = self.rng.gamma(2 * counts) / 2, 2 * self.rng.gamma(self.prior / 2) + 1e-100
        weights, roots = self.weights, np.sqrt(self.weights)
        for step in range(30):
            type_counts = weights * (noisy / sets.dot(weights)).dot(sets) + masses
            previous_roots, roots = roots, np.sqrt(type_counts / type_counts.sum())
            momentum = step / (step + 3) * (step < 29)
            weights = np.maximum(roots + momentum * (roots - previous_roots), roots / 2) ** 2
        self.weights = weights


class Gibbs(Bootstrap):
    """The textbook sampler: it shares each set's count among its types, and draws new weights."""

    def resample_weights(self, sets: Array, counts: Indices) -> None:
        # A set of all types is uninformative, and omitting it makes the chain mix faster.
        for _ in range(30):
            shares = sets * self.weights
            type_counts = self.rng.multinomial(counts, shares / shares.sum(axis=1, keepdims=True))
            self.weights = self.rng.dirichlet(self.prior + type_counts.sum(axis=0)) + 1e-100


def run_thompson(sampler: Bootstrap, types: Indices) -> float:
    """The mean payoff of a sampler that gets a new scheme whenever the rounds have grown by 2%."""
    table, round_count, total = sampler.table, 0, 0.0
    while round_count < len(types):
        scheme, batch = (
            sampler.commit(),
            types[round_count : round_count + max(1, round_count // 50)],
        )
        total += scheme.dot(table.payoffs)[batch].sum()
        induced = table.sample_posteriors(scheme, sampler.rng, len(batch))
        np.add.at(sampler.counts, (induced, table.actions[induced, batch]), 1)
        round_count += len(batch)
    return total / round_count


class LiveThompson:
    """The `Bootstrap` sampler for one receiver at a time, with pending events in a dict."""

    def __init__(self, table: PosteriorTable, rng: np.random.Generator) -> None:
        self.sampler, self.uniform = Bootstrap(table, rng), random.Random(0).random
        self.pending_events: dict[int, int] = {}
        self.event_count = self.observation_count = self.next_update = 0

    def send(self, state: int) -> tuple[int, int]:
        """An event's id, and the posterior that it induces."""
        if self.observation_count >= self.next_update:
            scheme, self.next_update = (
                self.sampler.commit(),
                self.observation_count + max(1, self.observation_count // 50),
            )
            support = np.flatnonzero(scheme)
            sums = (self.sampler.table.likelihoods[:, support] * scheme[support]).cumsum(axis=1)
            self.support, self.sums = support.tolist(), sums.tolist()
        row = self.sums[state]
        posterior = self.pending_events[self.event_count] = self.support[
            bisect(row, self.uniform() * row[-1])
        ]
        self.event_count += 1
        return self.event_count - 1, posterior

    def observe(self, event: int, action: int) -> None:
        self.sampler.counts[self.pending_events.pop(event), action] += 1
        self.observation_count += 1
