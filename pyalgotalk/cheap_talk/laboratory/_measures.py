"""The descriptive statistics of one group of plays, as rows of a table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory._information import estimate_information
from pyalgotalk.cheap_talk.laboratory._jackknife import Estimate, Jackknife, sum_without_each
from pyalgotalk.cheap_talk.laboratory._payoffs import (
    compute_best_actions,
    compute_payoffs,
    create_action_grid,
)
from pyalgotalk.cheap_talk.laboratory.plays import (
    Floats,
    Integers,
    PlayArrays,
    Side,
    Variable,
    convert_to_table_units,
    find_nearest_indices,
)

Record = dict[str, Any]
"""One row of a table, by column."""

MEASURE_NAMES = (
    "information",
    "state_message_correlation",
    "state_action_correlation",
    "message_action_correlation",
    "truthful_share",
    "inflation",
    "sender_payoff",
    "receiver_payoff",
    "bayesian_receiver_payoff",
)
VARIABLES_BY_SIDE: dict[Side, tuple[Variable, Variable]] = {
    "sender": ("state", "message"),
    "receiver": ("message", "action"),
}
"""What each side observes, and what it chooses."""
_FOLD_COUNT = 10
_MIN_RELATIVE_VARIANCE = 1e-10
_UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def iter_measures(
    game: Game, plays: PlayArrays, level: float, truthful_messages: Integers
) -> Iterator[Record]:
    """Yields a row for each of `MEASURE_NAMES`, from the plays that have an action if any does."""
    has_action = ~np.isnan(plays.actions)
    plays = plays.take_rows(has_action) if has_action.any() else plays
    by_session = _has_several_sessions(plays)
    jackknife = Jackknife(plays, by_session, level)
    states, messages = game.state_values[plays.states], game.message_values[plays.messages]
    estimates = {
        "information": estimate_information(plays.states, plays.messages, jackknife),
        "state_message_correlation": _estimate_correlation(states, messages, jackknife),
        "truthful_share": jackknife.estimate_proportion(
            (plays.messages == truthful_messages[plays.states]).astype(float)
        ),
        "inflation": jackknife.estimate_mean(messages - states),
        "bayesian_receiver_payoff": _estimate_bayesian_payoff(game, plays, jackknife),
    }
    if has_action.any():
        sender, receiver = compute_payoffs(game, plays.states, plays.messages, plays.actions)
        estimates |= {
            "state_action_correlation": _estimate_correlation(states, plays.actions, jackknife),
            "message_action_correlation": _estimate_correlation(messages, plays.actions, jackknife),
            "sender_payoff": jackknife.estimate_mean(sender),
            "receiver_payoff": jackknife.estimate_mean(receiver),
        }
    for name in MEASURE_NAMES:
        estimate, note = estimates.get(name, _UNDEFINED), None
        if name not in estimates:
            note = "no play has an action"
        elif np.isnan(estimate.estimate):
            note = "undefined, since a variable is constant or there are too few plays"
        elif jackknife.cluster_count < 2:
            note = "no interval, since there is one cluster"
        elif np.isnan(estimate.low):
            note = "no interval, since the measure is undefined without one of the clusters"
        description = _describe_sample(plays, by_session, jackknife)
        yield {"measure": name, **estimate._asdict(), **description, "note": note}


def iter_policy(game: Game, plays: PlayArrays, level: float, side: Side) -> Iterator[Record]:
    """Yields the probability of each choice after each observation that occurs."""
    grid = game.message_values if side == "sender" else create_action_grid(game)
    variable = VARIABLES_BY_SIDE[side][1]
    indices = np.arange(len(grid))
    is_real = side == "receiver" and game.action_count is None
    labels = grid if is_real else convert_to_table_units(game, variable, indices)
    for key, values, description, jackknife in _split_by_observation(game, plays, level, side):
        choices = find_nearest_indices(grid, values)
        for index, label in enumerate(labels.tolist()):
            is_chosen = choices == index
            estimate = jackknife.estimate_proportion(is_chosen.astype(float))
            count = {"count": int(is_chosen.sum())}
            yield {**key, variable: label, **estimate._asdict(), **count, **description}


def iter_mean_choices(game: Game, plays: PlayArrays, level: float, side: Side) -> Iterator[Record]:
    """Yields the mean choice, in the game's units, after each observation that occurs."""
    for key, values, description, jackknife in _split_by_observation(game, plays, level, side):
        yield {**key, **jackknife.estimate_mean(values)._asdict(), **description}


def _split_by_observation(
    game: Game, plays: PlayArrays, level: float, side: Side
) -> Iterator[tuple[Record, Floats, Record, Jackknife]]:
    """Yields each observation, the values chosen after it, its sample and its jackknife."""
    if side == "receiver":
        plays = plays.take_rows(~np.isnan(plays.actions))
    variable = VARIABLES_BY_SIDE[side][0]
    observations = plays.states if side == "sender" else plays.messages
    for index in np.unique(observations):
        selected = plays.take_rows(observations == index)
        values = game.message_values[selected.messages] if side == "sender" else selected.actions
        if side == "sender":
            # The message precedes the receiver's move, so receivers do not cluster it.
            selected = replace(selected, receivers=selected.senders)
        by_session = _has_several_sessions(plays)
        jackknife = Jackknife(selected, by_session, level)
        key: Record = {variable: convert_to_table_units(game, variable, index).item()}
        yield key, values, _describe_sample(selected, by_session, jackknife), jackknife


def _has_several_sessions(plays: PlayArrays) -> bool:
    return bool(np.ptp(plays.sessions))


def _describe_sample(plays: PlayArrays, by_session: bool, jackknife: Jackknife) -> Record:
    return {
        "play_count": len(plays),
        "cluster": "session" if by_session else "subject",
        "cluster_count": jackknife.cluster_count,
    }


def _estimate_correlation(first: Floats, second: Floats, jackknife: Jackknife) -> Estimate:
    if not (np.ptp(first) and np.ptp(second)):
        return _UNDEFINED
    x, y = ((values - values.mean()) / np.ptp(values) for values in (first, second))
    moments = np.ones(len(x)), x, y, x * x, y * y, x * y

    def compute_correlation(sums: Floats) -> Floats:
        mean_x, mean_y, square_x, square_y, product = sums[1:] / sums[0]
        variances = np.array([square_x - mean_x**2, square_y - mean_y**2])
        variances[variances < _MIN_RELATIVE_VARIANCE] = np.nan
        correlation: Floats = (product - mean_x * mean_y) / np.sqrt(variances.prod(axis=0))
        return correlation.clip(-1, 1)

    def compute_without_each(clusters: Integers) -> Floats:
        return compute_correlation(np.array([sum_without_each(clusters, m) for m in moments]))

    estimate = compute_correlation(np.sum(moments, axis=1, keepdims=True))[0]
    return Estimate(*np.clip(jackknife.estimate_statistic(estimate, compute_without_each), -1, 1))


def _estimate_bayesian_payoff(game: Game, plays: PlayArrays, jackknife: Jackknife) -> Estimate:
    """Estimates the payoff of a best response to the observed frequencies.

    The response is fitted to the sample, so its payoff is biased upward. A cross-validated
    response is biased downward, and gives the lower limit.
    """
    shape = game.message_count, game.state_count
    cells = np.ravel_multi_index((plays.messages, plays.states), shape)

    def compute_actions(training_cells: Integers) -> Floats:
        counts = np.bincount(training_cells, minlength=shape[0] * shape[1]).reshape(shape)
        is_sent = counts.any(axis=1, keepdims=True)
        return compute_best_actions(game, np.where(is_sent, counts, counts.sum(axis=0)) * 1.0)

    def estimate_payoff(actions: Floats) -> Estimate:
        payoffs = compute_payoffs(game, plays.states, plays.messages, actions)[1]
        return jackknife.estimate_mean(payoffs)

    actions = compute_actions(cells)[plays.messages]
    estimate, low, high = estimate_payoff(actions)
    folds = jackknife.clusters % _FOLD_COUNT
    for fold in range(folds.max() + 1):
        is_held_out = folds == fold
        actions[is_held_out] = compute_actions(cells[~is_held_out])[plays.messages[is_held_out]]
    return Estimate(estimate, np.minimum(low, estimate_payoff(actions).low), high)
