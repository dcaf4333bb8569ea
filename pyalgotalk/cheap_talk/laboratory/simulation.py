"""Simulates a laboratory experiment between learning agents."""

from typing import Annotated

import numpy as np
from pydantic import Field

from pyalgotalk import _core
from pyalgotalk._runtime import ProgressCallback, generate_seed, open_progress_bar
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Seed
from pyalgotalk.cheap_talk._execution import serialize_experiment
from pyalgotalk.cheap_talk.experiment import Experiment, Receiver, Sender
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory.data import PlayData
from pyalgotalk.cheap_talk.laboratory.plays import (
    MISSING,
    PlayArrays,
    PlayLabels,
    find_nearest_indices,
)
from pyalgotalk.cheap_talk.receivers import BayesianReceiver
from pyalgotalk.errors import InputError, LimitError

_MIN_PLAYS_WITH_BAR = 100_000


@validate_arguments
def simulate_play(
    game: Game,
    sender: Sender,
    receiver: Receiver | None = None,
    *,
    subjects: Count = 40,
    rounds: Count = 40,
    sessions: Count = 1,
    seed: Seed | None = None,
    limit: Annotated[Count, Field(le=10**10)] = 20_000_000,
    progress: bool | ProgressCallback | None = None,
) -> PlayData:
    """Simulates an experiment with fixed pairs, and returns its plays as if they were observed.

    Sender i plays run i of `simulate` with the same seed, against the receiver `subjects + i`.
    Rounds count from 1. The sessions are called `simulated-1` and so on, so that an exported
    table is still labelled as simulated.

    Args:
        game: The stage game.
        sender: The agent of every sender.
        receiver: The agent of every receiver. The default is the Bayesian one.
        subjects: The number of senders.
        rounds: The number of rounds.
        sessions: The number of sessions, among which the pairs are divided evenly.
        seed: It determines the plays. The default is a new one, which `PlayData.seed` records.
        limit: The maximum number of plays.
        progress: As in `simulate`.

    Returns:
        The plays.

    Example:
        >>> data = ct.simulate_play(ct.games.cai_wang(), ct.QLearner(), subjects=6, seed=0)
        >>> len(data), data.is_simulated
        (240, True)
    """
    if sessions > subjects:
        raise InputError(f"sessions is {sessions}; expected at most subjects={subjects}")
    if (play_count := subjects * rounds) > limit:
        raise LimitError(
            f"subjects × rounds is {play_count:,} and limit is {limit:,}; raise limit, or use "
            "simulate for summaries of long runs"
        )
    seed = generate_seed() if seed is None else seed
    experiment = Experiment(game, sender, receiver or BayesianReceiver(), subjects, rounds, seed)
    serialized = serialize_experiment(experiment)
    states, messages = np.empty((2, subjects, rounds), np.int64)
    actions = np.empty((subjects, rounds))
    if progress is None and play_count < _MIN_PLAYS_WITH_BAR:
        progress = False
    with open_progress_bar(progress, "subjects") as report:
        for run in range(subjects):
            trace = _core.trace_run(serialized, run, 0, rounds, None)
            states[run], messages[run] = trace["state"], trace["message"]
            actions[run] = trace["action"]
            if report:
                report(run + 1, subjects)
    senders, rows = np.repeat(np.arange(subjects), rounds), np.arange(play_count)
    action_values = game.action_values
    plays = PlayArrays(
        senders=senders,
        receivers=senders + subjects,
        rounds=rows % rounds + 1,
        sessions=senders * sessions // subjects,
        treatments=np.zeros(play_count, np.int64),
        states=states.ravel(),
        messages=messages.ravel(),
        actions=actions.ravel(),
        action_indices=(
            np.full(play_count, MISSING)
            if action_values is None
            else find_nearest_indices(action_values, actions.ravel())
        ),
        sender_rows=rows,
        receiver_rows=rows,
    )
    session_labels = tuple(f"simulated-{index + 1}" for index in range(sessions))
    labels = PlayLabels(tuple(range(2 * subjects)), session_labels)
    return PlayData._from_fields(game=game, seed=seed, _arrays=plays, _labels=labels)
