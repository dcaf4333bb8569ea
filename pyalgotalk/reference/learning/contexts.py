"""Each player's decision problem as a contextual bandit, and the initializers of its table.

The sender's contexts are states and its choices are messages. The receiver's contexts are messages
and its choices are actions.
"""

import itertools
from abc import ABC, abstractmethod
from typing import Any

from pyalgotalk.reference.cheap_talk import FloatGame, build_grid
from pyalgotalk.reference.learning.random_bits import RECEIVER, SENDER
from pyalgotalk.reference.rng import Rng

Table = list[list[Any]]


def build_noisy_policy(greedy_choices: list[int], choice_count: int, noise: Any) -> Table:
    """Equation 2: a pure policy mixed with the uniform one, which has probability `noise`."""
    low, high = noise / choice_count, noise / choice_count + (1 - noise)
    return [
        [high if choice == greedy else low for choice in range(choice_count)]
        for greedy in greedy_choices
    ]


class AgentContext(ABC):
    """The shape of a player's table and the range of its payoffs.

    Attributes:
        min_payoff, max_payoff: Bounds on the player's payoff.
        default_value: The initial value of the literal choice under the default initializer.
        payoff_scale: The unit of the default initializer and of the default temperature.
    """

    player_id: int
    context_count: int
    choice_count: int

    def __init__(self, game: FloatGame) -> None:
        self.game, states, messages = game, game.state_values, game.message_values
        is_sender, state_range = self.player_id == SENDER, states[-1] - states[0]
        max_lie = max(messages[-1] - states[0], states[-1] - messages[0])
        if game.actions:
            outcomes = itertools.product(range(len(states)), range(len(messages)), game.actions)
            payoffs = [game.compute_gross_payoffs(*outcome)[self.player_id] for outcome in outcomes]
        else:
            # A receiver who believes a message may act outside the range of the states.
            max_bias = float(max(map(abs, game.rational.biases))) if is_sender else 0.0
            max_distance = max(state_range, max_lie) + max_bias
            payoffs = [game.compute_distance_payoff(distance) for distance in (max_distance, 0)]
        max_lying_cost = max_lie * max_lie * float(game.spec.lying_cost) if is_sender else 0.0
        self.min_payoff, self.max_payoff = min(payoffs) - max_lying_cost, max(payoffs)
        if game.has_payoff_tables:
            self.default_value = max(payoffs)
            self.payoff_scale = max(payoffs) - min(payoffs) or 1.0
        else:
            self.default_value = game.compute_distance_payoff(0)
            self.payoff_scale = self.default_value - game.compute_distance_payoff(state_range)

    @abstractmethod
    def find_literal_choice(self, context: int) -> int:
        """Returns the truthful message, or the action of a receiver who believes the message."""

    @abstractmethod
    def compute_babbling_payoff(self, context: int, choice: int) -> float:
        """Returns the payoff of `choice` when messages carry no information."""

    @abstractmethod
    def compute_revealing_payoff(self, context: int, choice: int, noise: Any) -> float:
        """Returns the payoff of `choice` when the sender is truthful except for `noise`."""

    def compute_prior_payoff(self, message: int, action: float) -> float:
        """Returns the expected payoff of `action` under the prior, before any lying cost."""
        return sum(
            probability * self.game.compute_gross_payoffs(state, message, action)[self.player_id]
            for state, probability in enumerate(self.game.prior)
        )

    def build_initial_table(self, init: Any, noise: Any, rng: Rng) -> Table:
        """`init` is a table, an initializer's name, or `None` for "diagonal" in payoff units."""
        if init == "paper":
            init = "revealing" if any(self.game.rational.biases) else "diagonal"
        if isinstance(init, tuple):
            return [list(row) for row in init]
        contexts, choices = range(self.context_count), range(self.choice_count)
        uniforms = [[rng.draw_uniform() for _ in choices] for _ in contexts]
        max_value, scale = (self.default_value, self.payoff_scale) if init is None else (0.0, 1.0)
        babbling_payoff = self.compute_prior_payoff(0, self.game.compute_prior_response(0))

        def compute_value(context: int, choice: int) -> float:
            uniform = uniforms[context][choice]
            match init:
                case "diagonal" | None if choice == self.find_literal_choice(context):
                    return max_value
                case "constant":
                    return uniforms[0][0] - 1
                case "zero":
                    return 0.0
                case "babbling":
                    return self.compute_babbling_payoff(context, choice) + (0.1 * uniform - 0.05)
                case "revealing":
                    return self.compute_revealing_payoff(context, choice, noise)
                case "optimistic":
                    return babbling_payoff + (self.max_payoff - babbling_payoff) * uniform
            return max_value - scale + scale * uniform

        return [[compute_value(context, choice) for choice in choices] for context in contexts]


class SenderContext(AgentContext):
    """Chooses a message in each state."""

    player_id = SENDER

    def __init__(self, game: FloatGame) -> None:
        super().__init__(game)
        self.context_count, self.choice_count = game.state_count, game.message_count
        self.message_values = game.message_values

    def find_literal_choice(self, context: int) -> int:
        return self.game.find_truthful_message(context)

    def compute_babbling_payoff(self, context: int, choice: int) -> float:
        action = self.game.compute_prior_response(choice)
        return self.game.compute_sender_payoff(context, choice, action)

    def compute_revealing_payoff(self, context: int, choice: int, noise: Any) -> float:
        truthful_messages = [self.find_literal_choice(state) for state in range(self.context_count)]
        policy = build_noisy_policy(truthful_messages, self.choice_count, noise)
        joint = self.game.compute_joint_probabilities(policy, choice)
        action = self.game.compute_best_response(joint, choice)
        return self.game.compute_sender_payoff(context, choice, action)


class ReceiverContext(AgentContext):
    """Chooses one of `actions` after each message: the game's own, or a grid over the states."""

    player_id = RECEIVER

    def __init__(self, game: FloatGame, action_count: int | None) -> None:
        super().__init__(game)
        bounds = game.state_values[0], float(game.rational.points[-1])
        self.actions = game.actions or build_grid(action_count or 2 * game.state_count - 1, *bounds)
        self.context_count, self.choice_count = game.message_count, len(self.actions)

    def find_literal_choice(self, context: int) -> int:
        return self.game.find_literal_action_index(context, self.choice_count)

    def compute_babbling_payoff(self, context: int, choice: int) -> float:
        return self.compute_prior_payoff(context, self.actions[choice])

    def compute_revealing_payoff(self, context: int, choice: int, noise: Any) -> float:
        state = self.game.find_literal_state(context)
        return self.game.compute_receiver_payoff(state, context, self.actions[choice])
