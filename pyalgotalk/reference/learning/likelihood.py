"""The log-likelihood of observed choices under a learner whose own random draws do not matter."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from pyalgotalk.reference.cheap_talk import FloatGame
from pyalgotalk.reference.learning.contexts import ReceiverContext, SenderContext
from pyalgotalk.reference.learning.factory import create_learner
from pyalgotalk.reference.learning.random_bits import RECEIVER, SENDER, RandomBits


class Play(NamedTuple):
    """The indices of a state and a message, and the action's value or `None` if it is missing."""

    state: int
    message: int
    action: float | None


def compute_sender_log_likelihood(
    game_spec: Any, spec: Any, histories: Sequence[Sequence[Play]]
) -> float:
    """`histories` has the plays of each sender of one treatment, in the order of the rounds."""
    game, total = FloatGame(game_spec), 0.0
    plays = [play for history in histories for play in history]
    responses = [
        [action for _, sent, action in plays if sent == message and action is not None]
        or [game.compute_literal_action(message)]
        for message in range(game.message_count)
    ]
    for history in histories:
        learner = create_learner(spec, SenderContext(game), RandomBits(0, 0, SENDER), 0)
        for index, (state, message, action) in enumerate(history):
            learner.begin_period(is_converged=False)
            total += math.log(learner.compute_probabilities(state)[message])
            if action is not None:
                rewards = [
                    fmean(game.compute_sender_payoff(state, other, y) for y in actions)
                    for other, actions in enumerate(responses)
                ]
                rewards[message] = game.compute_sender_payoff(state, message, action)
                if discount := getattr(spec, "discount", 0):
                    next_state = history[(index + 1) % len(history)].state
                    rewards[message] += discount * max(learner.table[next_state])
                learner.learn(state, message, rewards, index + 1)
            learner.age += 1
    return total


def compute_receiver_log_likelihood(
    game_spec: Any, spec: Any, histories: Sequence[Sequence[Play]]
) -> float:
    """`histories` has the plays of each receiver, in the order of the rounds."""
    game, total = FloatGame(game_spec), 0.0
    context = ReceiverContext(game, spec.actions)
    for history in histories:
        learner = create_learner(spec, context, RandomBits(0, 0, RECEIVER), 0)
        for state, message, action in history:
            if action is not None:
                distances = [abs(candidate - action) for candidate in context.actions]
                choice = distances.index(min(distances))
                learner.begin_period(is_converged=False)
                total += math.log(learner.compute_probabilities(message)[choice])
                rewards = [game.compute_receiver_payoff(state, message, y) for y in context.actions]
                rewards[choice] = game.compute_receiver_payoff(state, message, action)
                learner.learn(message, choice, rewards, learner.age + 1)
                learner.age += 1
    return total
