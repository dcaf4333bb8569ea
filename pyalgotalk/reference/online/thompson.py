"""Reference Thompson sampling from actions, with change detection and a linear-bandit fallback."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from pyalgotalk.reference.online.partial_feedback import LinearBandit, Probe
from pyalgotalk.reference.online.table import PosteriorTable, Scheme, Vector, dot
from pyalgotalk.reference.rng import Rng

MIN_WEIGHT = 1e-100


def sample_gamma(shape: float, rng: Rng) -> float:
    """Marsaglia and Tsang's method, on normal variables from the polar method."""
    if shape < 1:
        return sample_gamma(shape + 1, rng) * math.pow(1 - rng.draw_uniform(), 1 / shape)
    d = shape - 1 / 3
    while True:
        x, y = 2 * rng.draw_uniform() - 1, 2 * rng.draw_uniform() - 1
        if 0 < (s := x * x + y * y) < 1:
            z = x * math.sqrt(-2 * math.log(s) / s)
            v, u = (1 + z / math.sqrt(9 * d)) ** 3, rng.draw_uniform()
            if v > 0 and math.log(u) < z * z / 2 + d * (1 - v + math.log(v)):
                return d * v


def compute_log_marginal(counts: Vector) -> float:
    """The log marginal likelihood of `counts` under a Jeffreys prior, up to a constant."""
    return sum(math.lgamma(c + 0.5) for c in counts) - math.lgamma(sum(counts) + len(counts) / 2)


def compute_log_bayes_factor(counts: Vector, recent: Vector) -> float:
    """ln of the Bayes factor for `recent` having another distribution than the rest of `counts`."""
    earlier = [a - b for a, b in zip(counts, recent, strict=True)]
    if not any(earlier):
        return 0.0
    separate = compute_log_marginal(recent) + compute_log_marginal(earlier)
    return separate - compute_log_marginal(counts) - compute_log_marginal([0] * len(counts))


@dataclass
class AlternativeHypothesis:
    """Other type weights that explain the same actions, and the log evidence for them."""

    weights: list[float]
    evidence: float = 0.0
    log_ratios: dict[int, list[float]] = field(default_factory=dict)


class Thompson:
    """`payoffs_by_action` is the sender's payoff from any action, by posterior and action."""

    def __init__(
        self,
        table: PosteriorTable,
        payoffs_by_action: Sequence[Vector],
        schemes: Sequence[Scheme],
        probes: Sequence[Probe],
        rng: Rng,
    ) -> None:
        self.table, self.payoffs_by_action, self.schemes = table, payoffs_by_action, schemes
        self.rng, self.actions = rng, range(len(payoffs_by_action[0]))
        self.prior = [min(1, 10 / len(table.types)) for _ in table.types]
        self.weights, self.error_rate = [1 / len(table.types) for _ in table.types], 0.01
        self.counts: dict[int, list[int]] = {}
        self.recent_counts: dict[int, list[int]] = {}
        self.alternative: AlternativeHypothesis | None = None
        self.probes = probes
        self.fallback: LinearBandit | None = None
        self.observation_count = self.next_update = self.change_count = 0

    def observe(self, posterior: int, action: int) -> None:
        for action_counts in self.counts, self.recent_counts:
            action_counts.setdefault(posterior, [0 for _ in self.actions])[action] += 1
        self.observation_count += 1
        if self.alternative and posterior in self.alternative.log_ratios:
            self.alternative.evidence += self.alternative.log_ratios[posterior][action]
        if self.fallback:
            self.fallback.observe(posterior, action)

    def commit(self) -> Scheme:
        if self.observation_count >= self.next_update and not self.fallback:
            self.detect_change()
        if self.fallback:
            return self.fallback.commit()
        if self.observation_count >= self.next_update:
            self.sample_weights()
            self.next_update = self.observation_count + max(1, self.count_observations() // 50)
            self.scheme = self.mix_in_alternative(self.find_best_scheme(self.weights))
        return self.scheme

    def count_observations(self) -> int:
        return sum(map(sum, self.counts.values()))

    def detect_change(self) -> None:
        evidence = {
            posterior: compute_log_bayes_factor(self.counts[posterior], recent)
            for posterior, recent in self.recent_counts.items()
        }
        self.recent_counts = {
            posterior: recent
            for posterior, recent in self.recent_counts.items()
            if evidence[posterior] > 0
        }
        if max(evidence.values(), default=0) <= 12:
            return
        if self.count_observations() >= self.observation_count // 50:
            self.counts, self.recent_counts, self.alternative = {}, {}, None
            self.change_count += 1
        elif self.change_count >= 25 and self.observation_count >= 100 * len(self.weights) ** 2:
            self.fallback = LinearBandit(self.table, self.probes)

    def sample_weights(self) -> None:
        """Perturbs the counts and the prior, and takes 30 steps of EM with momentum."""
        types, sets = self.table.types, dict[frozenset[int], float]()
        for posterior, counts in self.counts.items():
            for action, count in enumerate(counts):
                members = frozenset(k for k in types if self.table.actions[posterior][k] == action)
                sets[members] = sets.get(members, 0) + count
        sets = {members: count for members, count in sets.items() if count}
        informative_sets = [members for members in sets if 0 < len(members) < len(types)]
        sets |= {
            members: sample_gamma(2 * sets[members], self.rng) / 2 for members in informative_sets
        }
        masses = [2 * sample_gamma(mass / 2, self.rng) for mass in self.prior]
        roots = list(map(math.sqrt, self.weights))
        for step in range(30):
            w, actions = self.weights, len(self.actions) if sets else 1
            random_mass = sum(w) * self.error_rate / actions / (1 - self.error_rate)
            shares = {s: count / (sum(w[k] for k in s) + random_mass) for s, count in sets.items()}
            error_count = random_mass * sum(shares.values())
            self.error_rate = min(
                0.9, (error_count + 0.01) / (sum(sets.values()) + sum(self.prior) + 0.01)
            )
            expected_counts = [
                w[k] * sum(shares[s] for s in informative_sets if k in s) + masses[k] + MIN_WEIGHT
                for k in types
            ]
            previous_roots = roots
            roots = [math.sqrt(count / sum(expected_counts)) for count in expected_counts]
            momentum = step / (step + 3) if step < 29 else 0
            pairs = zip(roots, previous_roots, strict=True)
            self.weights = [max(new + momentum * (new - old), new / 2) ** 2 for new, old in pairs]

    def compute_action_probabilities(
        self, posterior: int, weights: Vector, error_rate: float
    ) -> list[float]:
        responses = self.table.actions[posterior]
        masses = (
            sum(w for w, response in zip(weights, responses, strict=True) if response == a)
            for a in self.actions
        )
        return [error_rate / len(self.actions) + (1 - error_rate) * mass for mass in masses]

    def compute_payoff_correction(self, posterior: int) -> float:
        """The part of a posterior's surplus over its predicted payoff that is significant."""
        counts, payoffs = self.counts.get(posterior, []), self.payoffs_by_action[posterior]
        if (total := sum(counts)) <= 9:
            return 0.0
        predicted = dot(
            self.compute_action_probabilities(posterior, self.weights, self.error_rate), payoffs
        )
        surplus = dot(counts, payoffs) / total - predicted
        significant = abs(surplus) - 3 * (max(payoffs) - min(payoffs)) / (2 * math.sqrt(total))
        return math.copysign(max(significant, 0), surplus) / (1 - self.error_rate)

    def compute_payoff(self, scheme: Scheme, weights: Vector) -> float:
        correction = dot(scheme.values(), map(self.compute_payoff_correction, scheme))
        return self.table.compute_payoff(scheme, weights) + correction

    def find_best_scheme(self, weights: Vector) -> Scheme:
        return max(self.schemes, key=lambda scheme: self.compute_payoff(scheme, weights))

    def sample_alternative(self, scheme: Scheme) -> AlternativeHypothesis:
        """Weights on few types, scaled in turn to match the actions after each signal."""
        power = 4 * len(self.weights)
        weights = [max(MIN_WEIGHT, (1 - self.rng.draw_uniform()) ** power) for _ in self.weights]
        for posterior in 8 * sorted(scheme):
            target, current = (
                self.compute_action_probabilities(posterior, w, 0) for w in (self.weights, weights)
            )
            responses = zip(weights, self.table.actions[posterior], strict=True)
            weights = [max(MIN_WEIGHT, w * target[a] / current[a]) for w, a in responses]
        return AlternativeHypothesis(weights)

    def mix_in_alternative(self, scheme: Scheme) -> Scheme:
        """Mixes `scheme` with the best scheme of an alternative hypothesis, to test the latter."""
        previous, self.alternative = self.alternative, None
        if previous and previous.evidence > 0.1:
            alternative = AlternativeHypothesis(previous.weights, 0.9 * previous.evidence)
        else:
            alternative = self.sample_alternative(scheme)
        candidate, payoff = self.find_best_scheme(alternative.weights), self.compute_payoff
        gain = payoff(candidate, alternative.weights) - payoff(scheme, alternative.weights)
        loss = payoff(scheme, self.weights) - payoff(candidate, self.weights)
        if gain <= 1e-9:
            return scheme
        cost = (1.5 if self.change_count else 0.04) * gain / math.sqrt(self.observation_count + 1)
        new_posteriors = candidate.keys() - scheme.keys()
        test_probability = max(0.01, sum(candidate[posterior] for posterior in new_posteriors))
        batch_size = self.next_update - self.observation_count
        test_rate = math.expm1(min(50, alternative.evidence)) / batch_size
        share = min(0.5, cost / max(loss, gain / 100) + test_rate / test_probability)
        for posterior in new_posteriors:
            probabilities = (
                self.compute_action_probabilities(posterior, weights, self.error_rate)
                for weights in (self.weights, alternative.weights)
            )
            alternative.log_ratios[posterior] = [
                math.log((1 + b / a) / 2) for a, b in zip(*probabilities, strict=True)
            ]
        self.alternative = alternative
        return {
            posterior: (1 - share) * scheme.get(posterior, 0) + share * candidate.get(posterior, 0)
            for posterior in scheme | candidate
        }
