"""One run of an extended game, computed from its seed and run index."""

import bisect
import functools
import itertools
import operator
from fractions import Fraction
from types import SimpleNamespace
from typing import Any, NamedTuple

from pyalgotalk.reference.cheap_talk import FloatGame, find_nearest_index, rescale_index
from pyalgotalk.reference.extended_games import ExtendedGame, Observation, Policy
from pyalgotalk.reference.learning.contexts import ReceiverContext, SenderContext, Table
from pyalgotalk.reference.learning.factory import create_learner
from pyalgotalk.reference.learning.learners import EpsilonGreedy, TabularLearner
from pyalgotalk.reference.learning.random_bits import RECEIVER, SENDER, RandomBits
from pyalgotalk.reference.learning.receivers import RECEIVER_CLASSES
from pyalgotalk.reference.rng import Rng

INFEASIBLE_VALUE = -1e300


def sample_index(probabilities: Any, bits: int) -> int:
    """Inverts the distribution function at the high 32 of 64 random `bits`."""
    return bisect.bisect_right(
        list(itertools.accumulate(probabilities)), Fraction(bits >> 32, 2**32)
    )


class ExtendedSenderContext(SenderContext):
    """The `rows` and the `messages` of one sender's table that a learner has."""

    def __init__(
        self, game: ExtendedGame, sender: int, rows: list[int], messages: list[int]
    ) -> None:
        super().__init__(game.games[sender])
        self.extended, self.sender, self.rows, self.messages = game, sender, rows, messages
        self.context_count, self.choice_count = len(rows), len(messages)
        self.message_values = [self.game.message_values[message] for message in messages]

    def find_truthful_message(self, observation: int) -> int:
        """Returns the observation's own message, or else the one that the fewest can send."""
        feasible = self.extended.feasible
        state = rescale_index(observation, len(feasible), self.game.state_count)
        nearest = self.game.find_truthful_message(state)
        if len(feasible) == self.game.message_count and nearest in feasible[observation]:
            return nearest
        return min(
            feasible[observation],
            key=lambda m: (sum(m in row for row in feasible), abs(m - nearest)),
        )

    def find_literal_choice(self, context: int) -> int:
        return self.messages.index(self.find_truthful_message(self.rows[context]))

    def compute_babbling_payoff(self, context: int, choice: int) -> float:
        return self.compute_revealing_payoff(context, choice, 1)

    def compute_revealing_payoff(self, context: int, choice: int, noise: Any) -> float:
        game, message = self.extended, self.messages[choice]
        truthful_messages = list(map(self.find_truthful_message, range(len(game.feasible))))
        policies = [game.build_policy(truthful_messages, noise)] * len(game.games)
        deviation = list(policies)
        deviation[self.sender] = [
            [row == self.rows[context] and m == message for m in game.messages]
            for row in range(len(game.feasible))
        ]
        total = mass = 0.0
        for observation in (each for each in game.observations if each[0][self.sender] == message):
            action = game.compute_best_response(policies, observation)
            for state, probability in enumerate(game.compute_joint(deviation, observation)):
                total += probability * self.game.compute_sender_payoff(state, message, action)
                mass += probability
        return total / mass if mass else 0.0

    def build_initial_table(self, init: Any, noise: Any, rng: Rng) -> Table:
        if isinstance(init, tuple):
            init = tuple([init[row][message] for message in self.messages] for row in self.rows)
        return super().build_initial_table(init, noise, rng)


class RestrictedEpsilonGreedy(EpsilonGreedy):
    """Explores among the feasible messages, and gives the others the lowest value."""

    def build_initial_table(self) -> Table:
        context: Any = self.agent_context
        self.game: ExtendedGame = context.extended
        return [
            [
                value if message in feasible else INFEASIBLE_VALUE
                for message, value in enumerate(row)
            ]
            for row, feasible in zip(super().build_initial_table(), self.game.feasible, strict=True)
        ]

    def compute_probabilities(self, context: int) -> list[Any]:
        return list(self.game.build_policy(self.greedy, self.compute_epsilon())[context])

    def select_choice(self, context: int, period: int) -> int:
        feasible = self.game.feasible[context]
        if self.random_bits.get_uniform(period) <= self.compute_epsilon():
            return feasible[self.random_bits.get_exploratory_choice(period, len(feasible))]
        return self.greedy[context]


class Sender:
    """One learner for all observations, or under `feasible_messages` one for each, unless it is
    ε-greedy. `cells` has each observation's learner, its context there, and its choices."""

    def __init__(
        self, spec: Any, game: ExtendedGame, index: int, seed: int, run: int, is_restricted: bool
    ) -> None:
        self.game, self.discount = game, getattr(spec, "discount", 0)
        self.random_bits = RandomBits(seed, run, SENDER, index)
        rows, messages = list(range(len(game.feasible))), list(game.messages)
        is_epsilon_greedy = getattr(spec, "exploration", spec).kind == "epsilon_greedy"
        self.cells: list[tuple[TabularLearner, int, list[int]]] = []
        if is_restricted and not is_epsilon_greedy:
            for row, feasible in enumerate(game.feasible):
                bits = RandomBits(seed, run, SENDER, index, row)
                context = ExtendedSenderContext(game, index, [row], feasible)
                self.cells.append((create_learner(spec, context, bits, 0), 0, feasible))
        else:
            create: Any = RestrictedEpsilonGreedy if is_epsilon_greedy else create_learner
            learner = create(
                spec, ExtendedSenderContext(game, index, rows, messages), self.random_bits, 0
            )
            self.cells = [(learner, row, messages) for row in rows]
        self.learners = list({id(cell[0]): cell[0] for cell in self.cells}.values())

    def select_message(self, observation: int, period: int) -> int:
        learner, context, messages = self.cells[observation]
        return messages[learner.select_choice(context, period)]

    def compute_policy(self) -> Policy:
        rows = (
            dict(zip(messages, learner.compute_probabilities(context), strict=True))
            for learner, context, messages in self.cells
        )
        return [[row.get(message, 0) for message in self.game.messages] for row in rows]

    def list_greedy_messages(self) -> list[int]:
        return [messages[learner.greedy[context]] for learner, context, messages in self.cells]

    def learn(
        self,
        observation: int,
        message: int,
        payoffs: list[float],
        next_observation: int,
        period: int,
    ) -> None:
        """`payoffs` is by message."""
        learner, context, messages = self.cells[observation]
        next_learner, next_context, _ = self.cells[next_observation]
        continuation = self.discount * max(next_learner.table[next_context])
        rewards = [payoffs[other] + continuation for other in messages]
        learner.learn(context, messages.index(message), rewards, period + 1)


class ReceiverGame(FloatGame):
    """The game of a receiver whose messages are its observations, at the messages' mean value."""

    def __init__(self, game: ExtendedGame) -> None:
        self.base, self.first_messages = game.games[0], [each[0][0] for each in game.observations]
        self.profiles = [messages for messages, _ in game.observations]
        points, values = self.base.rational.message_points, dict(vars(self.base.spec))
        values["messages"] = tuple(
            sum(points[message] for message in messages) / len(messages)
            for messages, _ in game.observations
        )
        for name in ("sender", "receiver") if self.base.has_payoff_tables else ():
            if isinstance(values[name][0][0], tuple):
                values[name] = [values[name][message] for message in self.first_messages]
        super().__init__(SimpleNamespace(**values))

    def find_literal_state(self, message: int) -> int:
        if self.has_payoff_tables:
            return self.base.find_literal_state(self.first_messages[message])
        # The mean is taken in floats, whose rounding decides where it lies midway between states.
        values = [self.base.message_values[each] for each in self.profiles[message]]
        mean = functools.reduce(operator.add, values) / len(values)
        return find_nearest_index(mean, self.state_values)

    def find_literal_action_index(self, message: int, action_count: int) -> int:
        if self.has_payoff_tables:
            return self.base.find_literal_action_index(self.first_messages[message], action_count)
        return super().find_literal_action_index(message, action_count)


class ExtendedPeriod(NamedTuple):
    """One period. The lists are by sender."""

    state: int
    observations: list[int]
    messages: list[int]
    receiver_signal: int
    action: float
    sender_payoffs: list[float]
    receiver_payoff: float


class ExtendedRun:
    """One run of an experiment without earlier phases."""

    def __init__(self, experiment: Any, run: int) -> None:
        self.game, self.receiver_spec = ExtendedGame(experiment.game), experiment.receiver
        self.convergence_window = experiment.convergence_window
        self.period = self.last_change = 0
        specs, seed = experiment.sender, experiment.seed
        specs = specs if isinstance(specs, tuple) else [specs] * len(self.game.games)
        is_restricted = experiment.game.feasible_messages is not None
        self.senders = [
            Sender(spec, self.game, index, seed, run, is_restricted)
            for index, spec in enumerate(specs)
        ]
        self.receiver_bits, game = RandomBits(seed, run, RECEIVER), ReceiverGame(self.game)
        self.receiver: Any
        if self.receiver_spec.kind in RECEIVER_CLASSES:
            self.receiver = RECEIVER_CLASSES[self.receiver_spec.kind](self.receiver_spec, game)
        else:
            context = ReceiverContext(game, self.receiver_spec.actions)
            self.receiver = create_learner(self.receiver_spec, context, self.receiver_bits, 0)
        self._draw_state(self.game.prior)

    def _draw_state(self, probabilities: Any) -> None:
        self.state = sample_index(probabilities, self.senders[0].random_bits.get_bits(self.period))
        self.observations = [
            sample_index(
                self.game.sender_signal[self.state], sender.random_bits.get_signal_bits(self.period)
            )
            for sender in self.senders
        ]

    def _select_response(self, observation: Observation) -> tuple[int, float]:
        """Returns the index and the value of this period's action after `observation`."""
        if self.receiver_spec.kind == "bayesian":
            return 0, self.game.compute_best_response(self.observed_policies, observation)
        index = self.game.observations.index(observation)
        if self.receiver_spec.kind in RECEIVER_CLASSES:
            return 0, self.receiver.select_action(index)
        choice = self.receiver.select_choice(index, self.period)
        return choice, self.receiver.agent_context.actions[choice]

    def _list_partitions(self) -> list[list[int]]:
        """Labels each sender's possible observations by the first with the same greedy message."""
        game = self.game
        is_possible = [
            any(map(min, game.prior, column, strict=True))
            for column in zip(*game.sender_signal, strict=True)
        ]
        policies = (
            list(itertools.compress(each.list_greedy_messages(), is_possible))
            for each in self.senders
        )
        return [list(map(policy.index, policy)) for policy in policies]

    def run_period(self) -> ExtendedPeriod:
        """Samples the signals, the messages and an action, and updates all players."""
        game, receiver, period = self.game, self.receiver, self.period
        state, observations, partitions = self.state, self.observations, self._list_partitions()
        learners = [learner for sender in self.senders for learner in sender.learners]
        learners += [receiver] * isinstance(receiver, TabularLearner)
        for learner in learners:
            learner.begin_period(period - self.last_change >= self.convergence_window)
        if self.receiver_spec.kind == "bayesian" and period % self.receiver_spec.every == 0:
            self.observed_policies: list[Policy] = [
                sender.compute_policy() for sender in self.senders
            ]
        messages = [
            sender.select_message(each, period)
            for sender, each in zip(self.senders, observations, strict=True)
        ]
        signal = sample_index(
            game.receiver_signal[state], self.receiver_bits.get_signal_bits(period)
        )
        choice, action = self._select_response((tuple(messages), signal))

        def compute_payoff(sender: int, message: int) -> float:
            profile, response = (*messages[:sender], message, *messages[sender + 1 :]), action
            if self.senders[sender].learners[0].needs_counterfactuals:
                response = self._select_response((profile, signal))[1]
            return game.games[sender].compute_sender_payoff(state, message, response)

        payoffs = [
            [compute_payoff(sender, message) for message in game.messages]
            for sender in range(len(messages))
        ]
        self.period += 1
        self._draw_state(game.transition[state] if game.transition else game.prior)
        for index, sender in enumerate(self.senders):
            sender.learn(
                observations[index],
                messages[index],
                payoffs[index],
                self.observations[index],
                period,
            )
        index = game.observations.index((tuple(messages), signal))
        if isinstance(receiver, TabularLearner):
            actions = self.receiver.agent_context.actions
            rewards = [
                game.games[0].compute_receiver_payoff(state, messages[0], each) for each in actions
            ]
            receiver.learn(index, choice, rewards, period + 1)
        elif self.receiver_spec.kind == "empirical":
            receiver.table[index] = receiver.compute_updated_row(index, state)
        for learner in learners:
            learner.age += 1
        if self._list_partitions() != partitions:
            self.last_change = self.period
        sender_payoffs = [row[message] for row, message in zip(payoffs, messages, strict=True)]
        receiver_payoff = game.games[0].compute_receiver_payoff(state, messages[0], action)
        return ExtendedPeriod(
            state, observations, messages, signal, action, sender_payoffs, receiver_payoff
        )
