"""Payoffs and best responses at arrays of observed states, messages and actions."""

import numpy as np

from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory.plays import Floats, Integers, find_nearest_indices
from pyalgotalk.cheap_talk.receivers import NaiveReceiver
from pyalgotalk.cheap_talk.senders import QLearner
from pyalgotalk.cheap_talk.simulation import simulate

_BISECTION_STEP_COUNT = 60


def compute_payoffs(
    game: Game, states: Integers, messages: Integers, actions: Floats
) -> tuple[Floats, Floats]:
    """Returns both sides' payoffs, which are NaN where the action is. The arrays broadcast."""
    state_values, action_values = game.state_values[states], game.action_values
    if game.sender is not None and action_values is not None:
        indices = messages, find_nearest_indices(action_values, actions), states
        shape = game.message_count, len(action_values), game.state_count
        sender, receiver = (
            np.broadcast_to(np.array(table, float), shape)[indices] + 0 * actions
            for table in (game.sender, game.receiver)
        )
    else:
        biases = np.broadcast_to(np.array(game.bias, float), game.state_count)[states]
        sender, receiver = (
            float(game.best_payoff)
            - float(game.loss_scale) * np.abs(actions - ideal) ** float(game.exponent)
            for ideal in (state_values + biases, state_values)
        )
    lying_costs = float(game.lying_cost) * (game.message_values[messages] - state_values) ** 2
    return sender - lying_costs, receiver + 0 * lying_costs


def create_action_grid(game: Game) -> Floats:
    """Returns the game's actions, or for real actions the default grid of a `QReceiver`."""
    if (values := game.action_values) is not None:
        return values
    return np.linspace(game.state_values[0], game.state_values[-1], 2 * game.state_count - 1)


def compute_best_actions(game: Game, weights: Floats) -> Floats:
    """Returns the receiver's best action after each message, for `weights[message, state]`."""
    states = np.arange(game.state_count)
    if (actions := game.action_values) is not None:
        tables = (
            compute_payoffs(game, states, np.array(message), actions[:, None])[1]
            for message in range(len(weights) if game.sender else 1)
        )
        if game.sender is None:
            return actions[np.argmax(weights @ next(tables).T, axis=1)]
        return actions[[np.argmax(table @ row) for table, row in zip(tables, weights, strict=True)]]
    # The loss of real actions is convex, so its derivative has one sign change.
    lowest, span = game.state_values[0], np.ptp(game.state_values)
    positions = (game.state_values - lowest) / span
    candidates: Floats = np.full(len(weights), 0.5)
    for step in range(2, _BISECTION_STEP_COUNT):
        distances = candidates[:, None] - positions
        slopes = weights * np.sign(distances) * np.abs(distances) ** (float(game.exponent) - 1)
        candidates = candidates - np.sign(slopes.sum(axis=1)) * 2.0**-step
    best_actions: Floats = lowest + span * candidates
    return best_actions


def compute_literal_policies(game: Game) -> tuple[Integers, Floats]:
    """Returns the truthful message in each state, and the naive action after each message."""
    sender = QLearner(init="diagonal")
    start = simulate(game, sender, NaiveReceiver(), periods=0, seed=0, threads=1, keep_q=False)
    return start.policies[0].astype(np.int64), start.actions[0]
