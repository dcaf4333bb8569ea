"""The reference default learner, for small games with immediate feedback.

It omits the core's protection against ruinous payoffs, and EM, which larger games use.
A scheme is a dict from an exact belief to its probability.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache

from pyalgotalk.reference import persuasion as exact
from pyalgotalk.reference.online.receiver_model import Hypothesis, Responses, Sample
from pyalgotalk.reference.online.table import Vector, dot
from pyalgotalk.reference.online.thompson import compute_log_bayes_factor, sample_gamma
from pyalgotalk.reference.rng import Rng

Belief = exact.Vector
Scheme = dict[Belief, float]
MARGINS = [Fraction(0), *(Fraction(1, 2**power) for power in (14, 11, 9, 7, 6, 5, 4, 3, 2, 1, 0))]
LEVEL_COUNT = len(MARGINS) - 1


def mix_schemes(scheme: Scheme, other: Scheme, share: float) -> Scheme:
    return {
        belief: (1 - share) * scheme.get(belief, 0) + share * other.get(belief, 0)
        for belief in scheme | other
    }


def shift_payoffs(table: exact.Table) -> exact.Table:
    """Subtracts the maximum in each state, and scales the result to [−1, 0]."""
    shifted = [
        exact.subtract_vectors(row, list(map(max, zip(*table, strict=True)))) for row in table
    ]
    scale = -min(map(min, shifted))
    return [[payoff / scale for payoff in row] for row in shifted]


class Planner:
    """The game, its margin games and their extreme schemes."""

    def __init__(
        self, prior: Belief, sender: exact.Table, receivers: Sequence[exact.Table]
    ) -> None:
        self.prior, self.sender = prior, shift_payoffs(sender)
        self.receivers = list(map(shift_payoffs, receivers))
        self.actions, self.types = range(len(sender)), range(len(receivers))
        self.point_masses = [exact.build_unit_vector(s, len(prior)) for s in range(len(prior))]
        self.levels = dict.fromkeys(self.point_masses, 0)
        self.list_schemes, self.select_actions = cache(self._list_schemes), cache(self._select)

    def build_margin_game(self, level: int) -> list[exact.Table]:
        unit = 2**20
        penalty = [[MARGINS[level] * round(u * unit) / unit for u in row] for row in self.sender]
        return [
            list(map(exact.subtract_vectors, table, penalty, strict=True))
            for table in self.receivers
        ]

    def _list_schemes(self, level: int) -> list[Scheme]:
        schemes = exact.enumerate_schemes(self.prior, self.build_margin_game(level))
        return [{belief: float(weight) for belief, weight in each.items()} for each in schemes]

    def _select(self, belief: Belief, level: int) -> tuple[int, ...]:
        game = self.build_margin_game(level)
        return tuple(exact.select_action(self.sender, receiver, belief) for receiver in game)

    def list_payoffs(self, belief: Belief) -> list[float]:
        return [dot(map(float, row), map(float, belief)) for row in self.sender]

    def find_responses(self, belief: Belief) -> Responses:
        level = self.levels.get(belief, 0)
        best, adverse = self.select_actions(belief, 0), self.select_actions(belief, level + 1)
        return Responses(best, adverse, level if best != adverse else 0)

    def compute_type_payoffs(self, scheme: Scheme, level: int = 0) -> list[float]:
        return [
            sum(
                p * self.list_payoffs(b)[self.select_actions(b, level)[k]]
                for b, p in scheme.items()
            )
            for k in self.types
        ]

    def compute_value(self, scheme: Scheme, hypothesis: Hypothesis) -> float:
        return sum(
            p * dot(hypothesis.predict_actions(self.find_responses(b)), self.list_payoffs(b))
            for b, p in scheme.items()
        )

    def find_best_scheme(self, weights: Vector, level: int) -> Scheme:
        scheme = max(
            self.list_schemes(level),
            key=lambda scheme: dot(weights, self.compute_type_payoffs(scheme, level)),
        )
        self.levels = dict.fromkeys(scheme, level) | self.levels
        return scheme

    def build_probe(self, belief: Belief) -> Scheme:
        reach = min(prior / entry for prior, entry in zip(self.prior, belief, strict=True) if entry)
        remainders = zip(self.point_masses, self.prior, belief, strict=True)
        scheme = {state: float(prior - reach * entry) for state, prior, entry in remainders}
        return scheme | {belief: float(reach)}


class Guard:
    """Estimates the regret against the schemes over `cells`, the game's candidate posteriors."""

    def __init__(self, planner: Planner, cells: Sequence[Belief]) -> None:
        self.planner, self.cells = planner, cells
        self.estimates: dict[tuple[Belief, int], float] = {}
        self.realized_total, self.round_count, self.has_triggered = 0.0, 0, False
        baseline = planner.compute_type_payoffs({planner.prior: 1})
        uniform = planner.find_best_scheme([1 for _ in planner.types], 0)
        min_gain = max(
            min(u - v for u, v in zip(planner.compute_type_payoffs(scheme), baseline, strict=True))
            for scheme in (uniform, planner.build_probe(planner.point_masses[0]))
        )
        self.rate_floor = max(0.000005, 0.003 * min_gain)

    def compute_rate_limit(self) -> float:
        return 0.05 / math.cbrt(max(self.round_count, 1))

    def compute_leader_rate(self) -> float:
        return 1 / math.cbrt(
            self.round_count / len(self.planner.actions) / len(self.cells) ** 2 + 8
        )

    def maximize_estimate(self, noise: dict[tuple[Belief, int], float]) -> tuple[float, Scheme]:
        def compute_total(scheme: Scheme) -> float:
            return sum(
                p * (self.estimates.get((b, a), 0) + noise.get((b, a), 0)) * (payoff + 1)
                for b, p in scheme.items()
                for a, payoff in enumerate(self.planner.list_payoffs(b))
            )

        scheme = max(self.planner.list_schemes(0), key=compute_total)
        return compute_total(scheme), scheme

    def finish_block(self, rng: Rng) -> Scheme | None:
        """Tests the estimated regret. After it has failed, returns the perturbed leader."""
        increment = len(self.cells) / min(self.compute_rate_limit(), self.rate_floor)
        scale = len(self.planner.prior) * increment
        threshold = 3 * math.sqrt(scale * self.round_count) + 6 * scale
        if not self.has_triggered:
            if self.maximize_estimate({})[0] - self.realized_total <= threshold:
                return None
            self.estimates, self.has_triggered = {}, True
        width = 2 * (len(self.cells) / self.compute_leader_rate()) ** 2
        noise = {
            (b, a): width * rng.draw_uniform() for b in self.cells for a in self.planner.actions
        }
        return self.maximize_estimate(noise)[1]


class GuardedThompson:
    def __init__(self, planner: Planner, cells: Sequence[Belief], rng: Rng) -> None:
        self.planner, self.guard, self.rng = planner, Guard(planner, cells), rng
        weights = [1 / len(planner.types) for _ in planner.types]
        self.leader, self.previous_level = Hypothesis(weights, 0.01, None, len(planner.actions)), 0
        self.counts: dict[Responses, Counter[int]] = {}
        self.recent_counts: dict[Responses, Counter[int]] = {}
        self.probe: tuple[Belief, float] | None = None
        self.next_resample = self.block_end = self.reset_count = self.change_round = 0
        self.surprise, self.next_reset = 0.0, 0

    def observe(self, belief: Belief, action: int) -> None:
        guard, responses = self.guard, self.planner.find_responses(belief)
        for counts in self.counts, self.recent_counts:
            counts.setdefault(responses, Counter())[action] += 1
        guard.round_count += 1
        guard.realized_total += self.planner.list_payoffs(belief)[action] + 1
        if self.probe and belief == self.probe[0]:
            weight = len(guard.cells) / self.scheme[belief]
            guard.estimates[belief, action] = guard.estimates.get((belief, action), 0) + weight
            is_best = action == max(
                responses.best, key=self.planner.list_payoffs(belief).__getitem__
            )
            p = self.leader.predict_actions(responses)[action]
            ratio = (0.8 * p + 0.2 * is_best) / (0.98 * p + 0.02 * is_best)
            self.surprise = min(24, max(0, self.surprise + math.log(ratio)))

    def commit(self) -> Scheme:
        round_count = self.guard.round_count
        if (
            round_count >= self.next_resample or self.surprise > 12
        ) and not self.guard.has_triggered:
            self.handle_change()
            batch_size = max(1, self.count_observations() // 25)
            self.plan, self.next_resample = self.resample_plan(batch_size), round_count + batch_size
        if round_count >= self.block_end:
            self.plan = self.guard.finish_block(self.rng) or self.plan
            self.block_end = round_count + self.start_block() if round_count else 20
        self.scheme = self.plan
        if self.probe:
            self.scheme = mix_schemes(
                self.plan, self.planner.build_probe(self.probe[0]), self.probe[1]
            )
        return self.scheme

    def count_observations(self) -> int:
        return sum(counts.total() for counts in self.counts.values())

    def handle_change(self) -> None:
        actions = self.planner.actions
        evidence = {
            row: compute_log_bayes_factor(
                *([each[a] for a in actions] for each in (self.counts[row], recent))
            )
            for row, recent in self.recent_counts.items()
        }
        self.recent_counts = {row: self.recent_counts[row] for row in evidence if evidence[row] > 0}
        if max([self.surprise, *evidence.values()]) > 12:
            self.change_round, self.surprise = self.guard.round_count, 0.0
            min_length = max(100 * len(self.planner.types), self.change_round // 50)
            if self.reset_count and self.count_observations() < min_length:
                self.next_reset = 2 * self.change_round
            elif self.change_round >= self.next_reset:
                self.counts, self.recent_counts = {row: Counter() for row in self.counts}, {}
                self.reset_count += 1

    def start_block(self) -> int:
        """Draws the probe, and returns the length of the block."""
        guard, planner = self.guard, self.planner
        boost = min(40, math.exp(self.surprise)) if self.surprise > 1 else 1
        boost = max(boost, 8 if guard.round_count < 2 * self.change_round else 1)
        max_rate = min(0.5, boost * guard.compute_rate_limit())
        rate = max_rate = guard.compute_leader_rate() if guard.has_triggered else max_rate
        cell = guard.cells[self.rng.draw_integer(len(guard.cells))]
        value = planner.compute_value(self.plan, self.leader)
        gain = value - planner.compute_value({planner.prior: 1}, self.leader)
        cost = value - planner.compute_value(planner.build_probe(cell), self.leader)
        if cost > 0 and not guard.has_triggered:
            rate = min(max_rate, boost * max(guard.rate_floor, 0.0003 * gain / cost))
        self.probe = cell, rate
        return int(1 / max_rate)

    def perturb_counts(self, dispersion: float, prior_dispersion: float) -> Sample:
        terms = [
            (row, action, dispersion * sample_gamma(counts[action] / dispersion, self.rng))
            for row, counts in self.counts.items()
            for action in sorted(counts)
        ]
        shape = min(1, 10 / len(self.planner.types)) / prior_dispersion
        masses = [prior_dispersion * sample_gamma(shape, self.rng) for _ in self.planner.types]
        return Sample(terms, [max(0.01, mass) for mass in masses])

    def challenge_ties(self, sample: Sample) -> tuple[Hypothesis, float] | None:
        """Fits receivers who need a random margin. Returns the fit if it needs a test."""
        level = (3, 6, 8)[self.rng.draw_integer(3)]
        compliances = ([share] * level + [1] * (LEVEL_COUNT - level) for share in (0, 0.5))
        fits = [
            sample.fit_population(replace(self.leader, compliance=each)) for each in compliances
        ]
        fit = replace(max(fits, key=sample.compute_log_likelihood), level=level)
        surplus = sample.compute_log_likelihood(fit) - sample.compute_log_likelihood(self.leader)
        if surplus > 10:
            self.leader = fit
        return (fit, 2 * (1 + max(surplus, 0))) if -4 < surplus <= 10 else None

    def draw_level(self, default: int) -> int:
        level = self.rng.draw_integer(2 * LEVEL_COUNT)
        return level if level < LEVEL_COUNT else default

    def find_plan(self, hypothesis: Hypothesis) -> Scheme:
        return self.planner.find_best_scheme(hypothesis.weights, hypothesis.level)

    def try_level(self, level: int, sample: Sample, batch_size: int) -> Scheme:
        """Moves the leader to `level`, or gives that a share, if its scheme seems better."""
        other, plan = (
            sample.fit_hypothesis(replace(self.leader, level=level)),
            self.find_plan(self.leader),
        )
        trial, value = self.find_plan(other), self.planner.compute_value
        if value(trial, other) <= value(plan, self.leader):
            return plan
        trial_count = 16 + sum(count for row, _, count in sample.terms if row.has_tie_in([level]))
        if trial_count >= batch_size:
            self.previous_level, self.leader = self.leader.level, other
            return trial
        self.previous_level = level
        return mix_schemes(plan, trial, trial_count / batch_size)

    def resample_plan(self, batch_size: int) -> Scheme:
        sample = self.perturb_counts(0.4, 1)
        self.leader = challenger = sample.fit_hypothesis(self.leader)
        plan = self.find_plan(self.leader)
        if self.leader.compliance:
            level = self.draw_level(self.previous_level)
            challenger = replace(challenger, level=self.draw_level(challenger.level))
            plan = plan if level == self.leader.level else self.try_level(level, sample, batch_size)
        elif self.guard.round_count and self.rng.draw_integer(4) == 0:
            test = self.challenge_ties(sample)
            return (
                self.mix_in_test(plan, *test, batch_size) if test else self.find_plan(self.leader)
            )
        wide_sample = self.perturb_counts(
            *((24, 24) if self.rng.draw_uniform() < 0.15 else (1.3, 4))
        )
        return self.mix_in_test(plan, wide_sample.fit_hypothesis(challenger), 0.5, batch_size)

    def mix_in_test(
        self, plan: Scheme, challenger: Hypothesis, information: float, batch_size: int
    ) -> Scheme:
        """Gives the challenger's scheme the share that collects about `information` nats."""
        test, leader, value = self.find_plan(challenger), self.leader, self.planner.compute_value
        gain = value(test, challenger) - value(plan, challenger)
        loss = max(0, value(plan, leader) - value(test, leader))
        if gain <= 1e-9 * abs(value(plan, challenger)):
            return plan
        divergence = 0.0
        for belief, probability in test.items():
            responses = self.planner.find_responses(belief)
            p, q = (
                map(math.sqrt, each.predict_actions(responses)) for each in (leader, challenger)
            )
            divergence += 2 * probability * math.dist(list(p), list(q)) ** 2
        information *= 1 + 0.15 * math.sqrt(batch_size)
        test_count = information * gain / (gain + loss) / divergence
        return mix_schemes(plan, test, min(0.5, test_count / batch_size))
