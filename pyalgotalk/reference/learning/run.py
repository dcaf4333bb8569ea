"""One run of an experiment, sampled or in expectation, computed from its seed and run index."""

import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from pyalgotalk.reference.cheap_talk import FloatGame
from pyalgotalk.reference.learning.contexts import ReceiverContext, SenderContext
from pyalgotalk.reference.learning.factory import create_learner
from pyalgotalk.reference.learning.learners import TabularLearner
from pyalgotalk.reference.learning.random_bits import RECEIVER, SENDER, RandomBits
from pyalgotalk.reference.learning.receivers import RECEIVER_CLASSES, EmpiricalReceiver

Partition = frozenset[frozenset[int]]
WeightedUpdate = tuple[int, list[float], float]
"""A context, its row after one possible outcome, and the probability of that outcome."""


class TraceRow(NamedTuple):
    """One period, with the column names of `Result.trace`."""

    state: int
    message: int
    action: float
    sender_payoff: float
    receiver_payoff: float
    q: float
    greedy: int


class Run:
    """One run of an experiment without earlier phases. `replace_game` starts a new phase."""

    def __init__(self, experiment: Any, run: int) -> None:
        self.game = FloatGame(experiment.game)
        self.convergence_window = experiment.convergence_window
        self.period = self.last_change = self.change_count = 0
        self.periods_by_partition: Counter[Partition] = Counter()
        self.sender_bits = RandomBits(experiment.seed, run, SENDER)
        sender_context = SenderContext(self.game)
        self.sender = create_learner(experiment.sender, sender_context, self.sender_bits, 0)
        receiver_bits = RandomBits(experiment.seed, run, RECEIVER)
        self.receiver = self._create_receiver(experiment.receiver, receiver_bits)

    def _create_receiver(self, spec: Any, random_bits: RandomBits) -> Any:
        if spec.kind in RECEIVER_CLASSES:
            return RECEIVER_CLASSES[spec.kind](spec, self.game)
        return create_learner(spec, ReceiverContext(self.game, spec.actions), random_bits, 0)

    def run_period(self) -> TraceRow:
        """Samples a state, a message and an action, and updates both players."""
        game, sender, receiver, period = self.game, self.sender, self.receiver, self.period
        partition = self.begin_period()
        state = game.sample_state(self.sender_bits.get_bits(period))
        message = sender.select_choice(state, period)
        choice, action = self._select_response(message)
        sender_payoff = game.compute_sender_payoff(state, message, action)
        receiver_payoff = game.compute_receiver_payoff(state, message, action)

        next_state = game.sample_state(self.sender_bits.get_bits(period + 1))
        rewards = [self._compute_td_target(sender_payoff, next_state)] * game.message_count
        if sender.needs_counterfactuals:
            rewards = [
                game.compute_sender_payoff(state, other, self._select_response(other)[1])
                for other in range(game.message_count)
            ]
        sender.learn(state, message, rewards, period + 1)
        if isinstance(receiver, TabularLearner):
            actions = self.receiver.agent_context.actions
            rewards = [game.compute_receiver_payoff(state, message, other) for other in actions]
            receiver.learn(message, choice, rewards, period + 1)
        elif isinstance(receiver, EmpiricalReceiver):
            receiver.table[message] = receiver.compute_updated_row(message, state)
        self._end_period(partition)
        q, greedy = sender.table[state][message], sender.greedy[state]
        return TraceRow(state, message, action, sender_payoff, receiver_payoff, q, greedy)

    def run_expected_period(self) -> None:
        """Moves every value by its expected change over all outcomes of one period."""
        game, sender, receiver = self.game, self.sender, self.receiver
        partition, policy = self.begin_period(), sender.compute_policy()
        sender_updates: list[WeightedUpdate] = []
        receiver_updates: list[WeightedUpdate] = []
        for state, message in itertools.product(range(game.state_count), range(game.message_count)):
            for choice, action, action_probability in self._list_responses(message):
                probability = float(game.prior[state] * policy[state][message] * action_probability)
                if not probability:
                    continue
                payoff = game.compute_sender_payoff(state, message, action)
                for next_state, next_probability in enumerate(game.prior):
                    target = self._compute_td_target(payoff, next_state)
                    row = sender.compute_updated_row(state, message, target)
                    sender_updates.append((state, row, probability * next_probability))
                if isinstance(receiver, TabularLearner):
                    payoff = game.compute_receiver_payoff(state, message, action)
                    row = receiver.compute_updated_row(message, choice, payoff)
                    receiver_updates.append((message, row, probability))
                elif isinstance(receiver, EmpiricalReceiver):
                    row = receiver.compute_updated_row(message, state)
                    receiver_updates.append((message, row, probability))
        self._apply_expected_update(sender, sender_updates)
        self._apply_expected_update(receiver, receiver_updates)
        self._end_period(partition)

    def replace_game(self, spec: Any) -> None:
        """Applies a shock to the game. Both players keep their state."""
        self.game = FloatGame(spec)
        self.sender.agent_context = SenderContext(self.game)
        if isinstance(self.receiver, TabularLearner):
            self.receiver.agent_context = ReceiverContext(self.game, self.receiver.spec.actions)
        else:
            self.receiver.game = self.game

    def begin_period(self) -> Partition:
        """Updates exploration schedules and the receiver's view, and returns the partition."""
        is_converged = self.period - self.last_change >= self.convergence_window
        self.sender.begin_period(is_converged)
        if isinstance(self.receiver, TabularLearner):
            self.receiver.begin_period(is_converged)
        else:
            self.receiver.observe_sender(self.sender)
        return self._compute_partition()

    def _end_period(self, previous_partition: Partition) -> None:
        self.periods_by_partition[previous_partition] += 1
        self.period += 1
        self.sender.age += 1
        self.receiver.age += 1
        if self._compute_partition() != previous_partition:
            self.last_change, self.change_count = self.period, self.change_count + 1

    def _compute_partition(self) -> Partition:
        """Groups the states of positive probability by their greedy message."""
        greedy = self.sender.greedy
        support = [state for state, probability in enumerate(self.game.prior) if probability]
        return frozenset(
            frozenset(other for other in support if greedy[other] == greedy[state])
            for state in support
        )

    def _select_response(self, message: int) -> tuple[int, float]:
        """Returns the index and the value of this period's action after `message`."""
        if isinstance(self.receiver, TabularLearner):
            choice = self.receiver.select_choice(message, self.period)
            return choice, cast(ReceiverContext, self.receiver.agent_context).actions[choice]
        return 0, self.receiver.select_action(message)

    def _list_responses(self, message: int) -> Iterable[tuple[int, float, Any]]:
        """Returns the index, value and probability of each action that can follow `message`."""
        receiver = self.receiver
        if isinstance(receiver, TabularLearner):
            probabilities = receiver.compute_probabilities(message)
            return zip(itertools.count(), self.receiver.agent_context.actions, probabilities)
        return [(0, receiver.select_action(message), 1)]

    def _compute_td_target(self, payoff: float, next_state: int) -> float:
        discount: float = getattr(self.sender.spec, "discount", 0)
        return payoff + float(max(self.sender.table[next_state])) * discount

    def _apply_expected_update(self, player: Any, updates: list[WeightedUpdate]) -> None:
        new_table = [[float(value) for value in row] for row in player.table]
        for context, row, probability in updates:
            for choice, value in enumerate(row):
                new_table[context][choice] += probability * (value - player.table[context][choice])
        for context, row in enumerate(new_table):
            if isinstance(player, TabularLearner):
                player.set_row(context, row, self.period + 1)
            else:
                player.table[context] = row
