"""Experience-weighted attraction, policy gradient and regret matching, for either player."""

from typing import Any

from pyalgotalk.reference.learning.contexts import Table
from pyalgotalk.reference.learning.learners import TabularLearner, compute_softmax
from pyalgotalk.reference.learning.random_bits import SENDER


class MixingLearner(TabularLearner):
    """Its greedy choice is the first of highest score."""

    needs_counterfactuals = True

    def compute_scores(self, context: int) -> list[float]:
        return self.table[context]

    def find_argmax(self, context: int, period_count: int) -> int:
        scores = self.compute_scores(context)
        return scores.index(max(scores))

    def set_row(self, context: int, row: list[float], period_count: int) -> None:
        self.table[context] = row
        self.greedy[context] = self.find_argmax(context, period_count)

    def compute_updated_row(self, context: int, choice: int, reward: float) -> list[float]:
        raise TypeError("this learner has no expected dynamics")

    def compute_probabilities(self, context: int) -> list[Any]:
        temperature = self.spec.temperature or 0.01 * self.agent_context.payoff_scale
        return compute_softmax(self.compute_scores(context), temperature)


class Ewa(MixingLearner):
    """Equations 2.1 and 2.2 of Camerer and Ho (1999), with ρ = φ(1 − κ)."""

    def build_initial_table(self) -> Table:
        context: Any = self.agent_context
        self.experience = [self.spec.experience] * context.context_count
        values = context.message_values if context.player_id == SENDER else context.actions
        return [
            [cell + self.spec.slope * value for cell, value in zip(row, values, strict=True)]
            for row in self.initialize_table(self.spec.init, 0)
        ]

    def compute_scores(self, context: int) -> list[float]:
        scores = list(self.table[context])
        scores[self.agent_context.find_literal_choice(context)] += self.spec.truth_bonus
        return scores

    def learn(self, context: int, choice: int, rewards: list[float], period_count: int) -> None:
        spec = self.spec
        reinforcements = [
            (1 if index == choice else spec.delta) * (reward - spec.reference)
            for index, reward in enumerate(rewards)
        ]
        for row_index, previous in enumerate(self.experience):
            if weight := 1 if row_index == context else spec.spillover:
                phi, rho = (1 - weight * (1 - x) for x in (spec.phi, spec.phi * (1 - spec.kappa)))
                self.experience[row_index] = experience = rho * previous + weight
                pairs = zip(self.table[row_index], reinforcements, strict=True)
                row = [(phi * previous * old + weight * gain) / experience for old, gain in pairs]
                self.set_row(row_index, row, period_count)


class PolicyGradient(MixingLearner):
    def build_initial_table(self) -> Table:
        self.baselines = [self.agent_context.default_value] * self.agent_context.context_count
        return self.initialize_table(self.spec.init, 0)

    def learn(self, context: int, choice: int, rewards: list[float], period_count: int) -> None:
        advantage = rewards[choice] - self.baselines[context]
        self.baselines[context] += self.spec.baseline_rate * advantage
        row = [
            self.table[context][index] + self.spec.alpha * advantage * ((index == choice) - share)
            for index, share in enumerate(self.compute_probabilities(context))
        ]
        self.set_row(context, row, period_count)


class RegretMatching(MixingLearner):
    def build_initial_table(self) -> Table:
        context, regret = self.agent_context, self.spec.initial_regret
        regret = 0.01 * context.payoff_scale if regret is None else regret
        return [
            [regret * (choice == literal) for choice in range(context.choice_count)]
            for literal in map(context.find_literal_choice, range(context.context_count))
        ]

    def compute_probabilities(self, context: int) -> list[Any]:
        weights, epsilon = [max(regret, 0) for regret in self.table[context]], self.spec.epsilon
        weights = weights if any(weights) else [1] * len(weights)
        return [epsilon / len(weights) + (1 - epsilon) * w / sum(weights) for w in weights]

    def learn(self, context: int, choice: int, rewards: list[float], period_count: int) -> None:
        row = [
            regret * (1 - self.spec.forgetting) + (reward - rewards[choice])
            for regret, reward in zip(self.table[context], rewards, strict=True)
        ]
        self.set_row(context, [max(x, 0.0) for x in row] if self.spec.clip else row, period_count)
