"""Tabular learners: ε-greedy and softmax Q-learning, Exp3, urns and UCB1, for either player."""

import itertools
import math
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

from pyalgotalk.reference.cheap_talk import to_fractions
from pyalgotalk.reference.learning.contexts import AgentContext, Table, build_noisy_policy
from pyalgotalk.reference.learning.random_bits import RandomBits

REWARD_OFFSET = 1e-130
"""Subtracted from each reward, so that no Q-value decays into the subnormal range."""
MIN_URN_WEIGHT = 1e-150
"""An urn whose weights are all below this stops forgetting, which preserves their ratios."""


def compute_softmax(values: list[float], temperature: float) -> list[float]:
    exponents = [(value - max(values)) / temperature for value in values]
    weights = [math.exp(exponent) if exponent >= -700 else 0.0 for exponent in exponents]
    return [weight / sum(weights) for weight in weights]


class TabularLearner(ABC):
    """A value for each context and choice, and each context's greedy choice.

    `age` is the number of periods since the learner was created.
    """

    tie_rule = "first"
    needs_counterfactuals = False

    def __init__(
        self, spec: Any, agent_context: AgentContext, random_bits: RandomBits, period: int
    ) -> None:
        self.spec, self.agent_context, self.random_bits, self.age = (
            spec,
            agent_context,
            random_bits,
            0,
        )
        self.table = self.build_initial_table()
        self.greedy = [
            self.find_argmax(context, period) for context in range(agent_context.context_count)
        ]

    @abstractmethod
    def build_initial_table(self) -> Table: ...

    @abstractmethod
    def compute_probabilities(self, context: int) -> list[Any]: ...

    @abstractmethod
    def compute_updated_row(self, context: int, choice: int, reward: float) -> list[float]:
        """Returns the values of `context` after `choice` has earned `reward`."""

    def learn(self, context: int, choice: int, rewards: list[float], period_count: int) -> None:
        """`rewards` is by choice. Only that of `choice` is read, unless `needs_counterfactuals`."""
        row = self.compute_updated_row(context, choice, rewards[choice])
        self.set_row(context, row, period_count)

    def begin_period(self, is_converged: bool) -> None:  # noqa: B027
        """Receives whether the sender's partition has converged, which can trigger ε decay."""

    def initialize_table(self, init: Any, noise: Any) -> Table:
        return self.agent_context.build_initial_table(
            init, noise, self.random_bits.create_initializer_rng()
        )

    def compute_policy(self) -> Table:
        return [
            self.compute_probabilities(context)
            for context in range(self.agent_context.context_count)
        ]

    def select_choice(self, context: int, period: int) -> int:
        cdf = list(itertools.accumulate(self.compute_probabilities(context)))
        return sum(total < self.random_bits.get_uniform(period) * cdf[-1] for total in cdf)

    def find_argmax(self, context: int, period_count: int) -> int:
        """Returns a choice of maximal value. `period_count` selects the tie-breaking draw."""
        row = self.table[context]
        tied_choices = [choice for choice, value in enumerate(row) if value == max(row)]
        if self.tie_rule == "first":
            return tied_choices[0]
        draw_index = period_count * self.agent_context.context_count + context
        return self.random_bits.break_tie(draw_index, tied_choices)

    def set_row(self, context: int, row: list[float], period_count: int) -> None:
        """Stores `row`. The greedy choice changes only if another is strictly better."""
        self.table[context] = row
        if max(row) > row[self.greedy[context]]:
            self.greedy[context] = self.find_argmax(context, period_count)


class QLearner(TabularLearner):
    def initialize_discounted_table(self, init: Any, noise: Any) -> Table:
        """Adds the discounted best payoff of all later periods to values that are payoffs."""
        context, discount = self.agent_context, getattr(self.spec, "discount", 0)
        is_biased_paper = init == "paper" and any(context.game.rational.biases)
        is_payoff = init in (None, "babbling", "revealing", "optimistic") or is_biased_paper
        offset = context.default_value * discount / (1 - discount) if discount < 1 else 0
        return [
            [value + offset * is_payoff for value in row]
            for row in self.initialize_table(init, noise)
        ]

    def compute_updated_row(self, context: int, choice: int, reward: float) -> list[float]:
        """Equation 1."""
        alpha = self.spec.alpha / (1 + self.spec.alpha_decay * self.age)
        row = list(self.table[context])
        row[choice] += ((reward - REWARD_OFFSET) - row[choice]) * alpha
        return row


class EpsilonGreedy(QLearner):
    decay_start_age: int | None = None

    def __init__(
        self, spec: Any, agent_context: AgentContext, random_bits: RandomBits, period: int
    ) -> None:
        self.tie_rule = spec.exploration.ties
        super().__init__(spec, agent_context, random_bits, period)

    def build_initial_table(self) -> Table:
        return self.initialize_discounted_table(self.spec.init, self.compute_epsilon())

    def begin_period(self, is_converged: bool) -> None:
        decay_from = self.spec.exploration.decay_from
        if decay_from == "paper":
            decay_from = 0 if any(self.agent_context.game.rational.biases) else "convergence"
        should_decay = is_converged if decay_from == "convergence" else self.age >= decay_from
        if should_decay and self.decay_start_age is None:
            self.decay_start_age = self.age

    def compute_epsilon(self) -> Any:
        decay_periods = 0 if self.decay_start_age is None else self.age - self.decay_start_age
        decay_factor = math.exp(-self.spec.exploration.decay * decay_periods)
        return to_fractions(self.spec.exploration.epsilon) * Fraction(decay_factor)

    def compute_probabilities(self, context: int) -> list[Any]:
        epsilon = self.compute_epsilon()
        return build_noisy_policy([self.greedy[context]], self.agent_context.choice_count, epsilon)[
            0
        ]

    def compute_policy(self) -> Table:
        return build_noisy_policy(
            self.greedy, self.agent_context.choice_count, self.compute_epsilon()
        )

    def select_choice(self, context: int, period: int) -> int:
        if self.random_bits.get_uniform(period) <= self.compute_epsilon():
            return self.random_bits.get_exploratory_choice(period, self.agent_context.choice_count)
        return self.greedy[context]


class Softmax(QLearner):
    def build_initial_table(self) -> Table:
        return self.initialize_discounted_table(self.spec.init or "revealing", 0)

    def compute_probabilities(self, context: int) -> list[Any]:
        exploration = self.spec.exploration
        initial_temperature = exploration.temperature or 0.01 * self.agent_context.payoff_scale
        temperature = initial_temperature * math.exp(-exploration.decay * self.age)
        return compute_softmax(self.table[context], max(temperature, 1e-300))


class Exp3(TabularLearner):
    def build_initial_table(self) -> Table:
        return self.initialize_table(self.spec.init, to_fractions(self.spec.gamma))

    def compute_probabilities(self, context: int) -> list[Any]:
        gamma, weights = self.spec.gamma, compute_softmax(self.table[context], 1)
        return [
            gamma / self.agent_context.choice_count + (1 - gamma) * weight for weight in weights
        ]

    def compute_updated_row(self, context: int, choice: int, reward: float) -> list[float]:
        payoff_range = self.agent_context.max_payoff - self.agent_context.min_payoff
        loss = (self.agent_context.max_payoff - reward) / payoff_range if payoff_range > 0 else 0.0
        eta = self.spec.eta or self.spec.gamma / self.agent_context.choice_count
        row = list(self.table[context])
        row[choice] -= eta * loss / self.compute_probabilities(context)[choice]
        return row


class Urn(TabularLearner):
    def get_shift(self) -> float:
        shift = self.spec.shift
        return max(0.0, -self.agent_context.min_payoff) if shift is None else float(shift)

    def build_initial_table(self) -> Table:
        init = self.spec.init or self.agent_context.max_payoff + self.get_shift() or 1.0
        if isinstance(init, tuple):
            return [list(row) for row in init]
        return [
            [init] * self.agent_context.choice_count
            for _ in range(self.agent_context.context_count)
        ]

    def compute_probabilities(self, context: int) -> list[Any]:
        return [weight / sum(self.table[context]) for weight in self.table[context]]

    def compute_updated_row(self, context: int, choice: int, reward: float) -> list[float]:
        forgetting, experimentation = self.spec.forgetting, self.spec.experimentation
        if max(self.table[context]) < MIN_URN_WEIGHT:
            forgetting = 0
        shares = [
            experimentation / max(self.agent_context.choice_count - 1, 1)
        ] * self.agent_context.choice_count
        shares[choice] = 1 - experimentation
        return [
            weight * (1 - forgetting) + share * max(reward + self.get_shift(), 0)
            for weight, share in zip(self.table[context], shares, strict=True)
        ]


class Ucb(TabularLearner):
    """The table has the mean rewards. `greedy` has the choices of highest index."""

    def build_initial_table(self) -> Table:
        shape = self.agent_context.context_count, self.agent_context.choice_count
        self.counts = [[0] * shape[1] for _ in range(shape[0])]
        return [[0.0] * shape[1] for _ in range(shape[0])]

    def find_argmax(self, context: int, period_count: int) -> int:
        counts, bonus = self.counts[context], self.spec.bonus * self.agent_context.payoff_scale
        indices = [
            mean + bonus * math.sqrt(math.log(sum(counts)) / count) if count else math.inf
            for mean, count in zip(self.table[context], counts, strict=True)
        ]
        tied_choices = [choice for choice, index in enumerate(indices) if index == max(indices)]
        draw_index = period_count * self.agent_context.context_count + context
        return self.random_bits.break_tie(draw_index, tied_choices)

    def compute_probabilities(self, context: int) -> list[Any]:
        return build_noisy_policy([self.greedy[context]], self.agent_context.choice_count, 0)[0]

    def compute_updated_row(self, context: int, choice: int, reward: float) -> list[float]:
        self.counts[context][choice] += 1
        row = list(self.table[context])
        row[choice] += (reward - row[choice]) / self.counts[context][choice]
        return row

    def set_row(self, context: int, row: list[float], period_count: int) -> None:
        self.table[context] = row
        self.greedy[context] = self.find_argmax(context, period_count)
