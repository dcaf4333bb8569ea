"""Receivers that best-respond to a belief about the state: naive, Bayesian and empirical."""

from typing import Any

from pyalgotalk.reference.cheap_talk import FloatGame
from pyalgotalk.reference.learning.contexts import Table, build_noisy_policy
from pyalgotalk.reference.learning.learners import TabularLearner


class NaiveReceiver:
    """Acts as if the state were the message. Subclasses store what they learn in `table`."""

    def __init__(self, spec: Any, game: FloatGame) -> None:
        self.spec, self.game, self.age = spec, game, 0
        self.table: Table = []

    def observe_sender(self, sender: TabularLearner) -> None:
        """Called at the start of each period."""

    def select_action(self, message: int) -> float:
        return self.game.compute_literal_action(message)


class BayesianReceiver(NaiveReceiver):
    """Best-responds to the sender's policy, which it observes every `spec.every` periods."""

    def observe_sender(self, sender: TabularLearner) -> None:
        if self.age % self.spec.every == 0:
            self.observed_policy, self.observed_game = sender.compute_policy(), self.game

    def select_action(self, message: int) -> float:
        joint = self.observed_game.compute_joint_probabilities(self.observed_policy, message)
        return self.observed_game.compute_best_response(joint, message)


class EmpiricalReceiver(NaiveReceiver):
    """Keeps an exponential moving average of the states that follow each message.

    A row of `table` is a belief, or under quadratic loss only the belief's mean.
    """

    def __init__(self, spec: Any, game: FloatGame) -> None:
        super().__init__(spec, game)
        self.stores_means = game.is_quadratic
        messages = range(game.message_count)
        if spec.credulous:
            literal_states = [game.find_literal_state(message) for message in messages]
            self.initial_beliefs = build_noisy_policy(literal_states, game.state_count, 0)
            self.initial_actions = [game.compute_literal_action(message) for message in messages]
        else:
            self.initial_beliefs = [game.rational.prior] * game.message_count
            self.initial_actions = [game.compute_prior_response(message) for message in messages]
        initial_means = [[action] for action in self.initial_actions]
        self.table = initial_means if self.stores_means else list(self.initial_beliefs)

    def select_action(self, message: int) -> float:
        row = self.table[message]
        if self.stores_means:
            return float(row[0])
        if row is self.initial_beliefs[message]:
            return self.initial_actions[message]
        return self.game.compute_best_response(row, message)

    def compute_updated_row(self, message: int, state: int) -> list[float]:
        """Returns the row of `message`, moved toward the observed `state`."""
        if self.stores_means:
            target = [self.game.state_values[state]]
        else:
            target = build_noisy_policy([state], self.game.state_count, 0)[0]
        pairs = zip(self.table[message], target, strict=True)
        return [old + self.spec.rate * (new - old) for old, new in pairs]


RECEIVER_CLASSES = {
    "naive": NaiveReceiver,
    "bayesian": BayesianReceiver,
    "empirical": EmpiricalReceiver,
}
