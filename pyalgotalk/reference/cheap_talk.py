"""A signalling game in floating point: payoffs, best responses and mutual information."""

import bisect
import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from pyalgotalk.reference.equilibria import NoisyGame, expand_values


def to_fractions(value: Any) -> Any:
    """Converts floats, also in nested lists, to fractions with denominators up to 10,000."""
    if isinstance(value, tuple | list):
        return [to_fractions(item) for item in value]
    return Fraction(value).limit_denominator(10_000) if isinstance(value, float) else value


def find_nearest_index(target: Any, candidates: Sequence[Any]) -> int:
    """Returns the index of the candidate nearest to `target`, the higher index on a tie."""
    return min(range(len(candidates)), key=lambda index: (abs(candidates[index] - target), -index))


def rescale_index(index: int, old_count: int, new_count: int) -> int:
    """Maps an index below `old_count` linearly to the nearest index below `new_count`."""
    return find_nearest_index(Fraction(index * (new_count - 1), old_count - 1), range(new_count))


def build_grid(count: int, low: float, high: float) -> list[float]:
    """Returns `count` evenly spaced floats, as multiples of one rounded step."""
    return [low + index * ((high - low) * (1 / (count - 1))) for index in range(count)]


class FloatGame:
    """A `cheap_talk.Game` in floats. `rational` is the same game in fractions.

    States and messages are indices, and an action is its value. `actions` is empty if the receiver
    may choose any real number.
    """

    def __init__(self, spec: Any) -> None:
        fields = {name: to_fractions(value) for name, value in vars(spec).items()}
        self.spec, self.rational = spec, NoisyGame(Fraction(0), "prior", **fields)
        self.state_count = len(self.rational.points)
        self.message_count = len(self.rational.message_points)
        self.prior = [float(probability) for probability in self.rational.prior]
        self.state_values = self._round_points(spec.states, self.rational.points)
        self.message_values = self._round_points(spec.messages, self.rational.message_points)
        self.has_payoff_tables = bool(spec.sender)
        has_action_labels = self.has_payoff_tables and isinstance(spec.actions, tuple)
        actions = spec.actions if has_action_labels else self.rational.actions or ()
        self.actions = [float(action) for action in actions]
        self.is_quadratic = not self.actions and self.rational.exponent == 2

    def _round_points(self, field: Any, points: list[Fraction]) -> list[float]:
        """Rounds listed points individually. Points given as a count form a grid on [0, 1]."""
        if isinstance(field, tuple) or isinstance(self.spec.states, tuple):
            return [float(point) for point in points]
        return build_grid(len(points), 0.0, 1.0)

    def sample_state(self, bits: int) -> int:
        """Samples the prior by inverting its CDF at the high 32 of 64 random `bits`."""
        cdf = list(itertools.accumulate(self.rational.prior))
        return bisect.bisect_right(cdf, Fraction(bits >> 32, 2**32))

    def find_truthful_message(self, state: int) -> int:
        """Returns the message nearest to `state`: by value, or by rank if no payoff uses values."""
        if self.has_payoff_tables and not self.spec.lying_cost:
            return rescale_index(state, self.state_count, self.message_count)
        return find_nearest_index(self.rational.points[state], self.rational.message_points)

    def find_literal_state(self, message: int) -> int:
        """Returns the state nearest to `message`, by the rule of `find_truthful_message`."""
        if self.has_payoff_tables and not self.spec.lying_cost:
            return rescale_index(message, self.message_count, self.state_count)
        return find_nearest_index(self.rational.message_points[message], self.rational.points)

    def find_literal_action_index(self, message: int, action_count: int) -> int:
        """Returns the index of the action nearest to `message`, among `action_count` actions."""
        if self.has_payoff_tables:
            return rescale_index(message, self.message_count, action_count)
        points = self.rational.points
        actions = self.rational.actions or expand_values(action_count, points[0], points[-1])
        return find_nearest_index(self.rational.message_points[message], actions)

    def compute_literal_action(self, message: int) -> float:
        """Returns the best response of a receiver who believes `message`."""
        if not self.actions:
            return self.message_values[message]
        if self.has_payoff_tables or self.rational.message_points[message] in self.rational.points:
            literal_state = self.find_literal_state(message)
            belief = [state == literal_state for state in range(self.state_count)]
            return self.compute_best_response(belief, message)
        return self.actions[self.find_literal_action_index(message, len(self.actions))]

    def compute_distance_payoff(self, distance: float) -> float:
        """Returns the payoff of a real action at `distance` from a player's ideal action."""
        exponent, square = float(self.rational.exponent), distance * distance
        loss = {2.0: square, 4.0: square * square}.get(exponent, abs(distance) ** exponent)
        return float(self.rational.best_payoff) - float(self.rational.loss_scale) * float(loss)

    def compute_gross_payoffs(self, state: int, message: int, action: float) -> tuple[float, float]:
        """Returns the sender's payoff before its lying cost, and the receiver's payoff."""
        if self.actions:
            exact_action = self.rational.actions[self.actions.index(action)]
            sender, receiver = self.rational.compute_gross_payoffs(state, message, exact_action)
            return float(sender), float(receiver)
        value, bias = self.state_values[state], float(self.rational.biases[state])
        return (
            self.compute_distance_payoff(action - (value + bias)),
            self.compute_distance_payoff(action - value),
        )

    def compute_receiver_payoff(self, state: int, message: int, action: float) -> float:
        return self.compute_gross_payoffs(state, message, action)[1]

    def compute_sender_payoff(self, state: int, message: int, action: float) -> float:
        distance = self.message_values[message] - self.state_values[state]
        lying_cost = distance * distance * float(self.spec.lying_cost)
        return self.compute_gross_payoffs(state, message, action)[0] - lying_cost

    def compute_joint_probabilities(self, policy: Any, message: int) -> list[Any]:
        """Returns P(state, `message`) for each state, where `policy` is P(message | state)."""
        rows = zip(self.rational.prior, policy, strict=True)
        return [probability * Fraction(row[message]) for probability, row in rows]

    def compute_best_response(self, belief: Any, message: int) -> float:
        """Equation 3 of the paper. `belief` need not be normalised, and all zeros means the prior.

        A posterior mean is rounded as the prior mean plus the difference from it, as documented.
        """
        belief = [Fraction(weight) for weight in belief] if any(belief) else self.rational.prior
        action = self.rational.find_best_action(belief, message)
        if self.actions:
            return float(self.actions[self.rational.actions.index(action)])
        prior_mean = self.rational.find_best_action(self.rational.prior) if self.is_quadratic else 0
        return float(prior_mean) + float(action - prior_mean)

    def compute_prior_response(self, message: int) -> float:
        """Returns the best response to `message` under the prior."""
        return self.compute_best_response(self.rational.prior, message)

    def compute_information(self, policy: Any) -> float | None:
        """Equation 5, weighted by the prior: mutual information over the entropy of the state."""
        entropy = -sum(p * math.log(p) for p in self.prior if p)
        mutual_information = 0.0
        for message in range(self.message_count):
            joint = self.compute_joint_probabilities(policy, message)
            for p, row in zip(joint, policy, strict=True):
                if p:
                    mutual_information += p * math.log(Fraction(row[message]) / sum(joint))
        return mutual_information / entropy if entropy else None

    def compute_expected_payoffs(self, policy: Any) -> tuple[float, float]:
        """Returns the sender's and the receiver's payoff when the receiver best-responds."""
        sender = receiver = 0.0
        for message in range(self.message_count):
            joint = self.compute_joint_probabilities(policy, message)
            action = self.compute_best_response(joint, message)
            for state, probability in enumerate(joint):
                sender += probability * self.compute_sender_payoff(state, message, action)
                receiver += probability * self.compute_receiver_payoff(state, message, action)
        return sender, receiver
