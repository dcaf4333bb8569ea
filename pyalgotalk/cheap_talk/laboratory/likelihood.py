"""The likelihood of observed choices under an agent, which the core replays on each subject."""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import InstanceOf

from pyalgotalk import _core
from pyalgotalk._runtime import ProgressCallback, open_progress_bar, resolve_thread_count
from pyalgotalk._validation.specifications import to_json, validate_arguments
from pyalgotalk._validation.types import Threads
from pyalgotalk.cheap_talk.compiled import compile_agents
from pyalgotalk.cheap_talk.custom import Custom
from pyalgotalk.cheap_talk.experiment import Receiver, Sender, validate_sender
from pyalgotalk.cheap_talk.laboratory.data import PlayData
from pyalgotalk.cheap_talk.laboratory.estimation.objective import SubjectArray
from pyalgotalk.cheap_talk.laboratory.plays import Side
from pyalgotalk.errors import InputError

if TYPE_CHECKING:
    from pyalgotalk._core import _LogLikelihoods

DRAW_COUNT = 64
"""The number of seeds over which the likelihood of an agent with random draws is averaged."""


def select_side(sender: Any, receiver: Any) -> tuple[Side, Any]:
    """Returns the one side that has an agent, and that agent, ready to be passed to the core."""
    if (sender is None) == (receiver is None):
        problem = "neither is" if sender is None else "both are"
        raise InputError(f"exactly one of sender and receiver must be given, and {problem}")
    side: Side = "receiver" if sender is None else "sender"
    agent = receiver if sender is None else sender
    if isinstance(agent, Custom):
        raise InputError(f"{side} is a Python player; expected a built-in agent or a CompiledAgent")
    validate_sender(sender)
    compile_agents([agent])
    return side, agent


class Choices:
    """One side's choices, grouped by subject and held by the core.

    Attributes:
        order: The index in the data of each of the core's plays.
        subjects: The side's subjects, as indices into `PlayData.subject_labels`.
        counts: The number of choices of each.
        first_plays: The index in the data of the first play of each.
    """

    def __init__(self, data: PlayData, side: Side) -> None:
        data._validate_has_choices(side)
        arrays = data._arrays
        is_answered = ~np.isnan(arrays.actions)
        source = data if side == "sender" else data._filter(is_answered)
        order, offsets, self.subjects = source._group_by_subject(side)
        self.order = order = order if side == "sender" else np.flatnonzero(is_answered)[order]
        self.counts, self.first_plays = np.diff(offsets), order[offsets[:-1]]
        actions = arrays.actions
        if data.game.action_count is not None:
            actions = np.where(is_answered, arrays.action_indices, np.nan)
        self.histories = _core.PlayHistories(
            data.game._core,
            side == "sender",
            {
                "offsets": offsets.astype(np.uintp),
                "states": arrays.states.astype(np.uint32)[order],
                "messages": arrays.messages.astype(np.uint32)[order],
                "actions": actions[order],
                "treatments": arrays.treatments.astype(np.uint32)[order],
            },
        )


_CHOICES: WeakKeyDictionary[PlayData, dict[Side, Choices]] = WeakKeyDictionary()
"""Preparing the choices takes longer than a likelihood does, so it is done once for each side."""


class Replay:
    """Replays agents of the kind of `agent` on one side of `data`.

    Attributes:
        subjects: The indices of all subjects in `choices`.
        draw_count: The number of seeds that `agent` needs.
    """

    def __init__(self, data: PlayData, side: Side, agent: Any, threads: int | None) -> None:
        self.data, self.side, self.thread_count = data, side, resolve_thread_count(threads)
        if side not in (cache := _CHOICES.setdefault(data, {})):
            cache[side] = Choices(data, side)
        self.choices, self.histories = cache[side], cache[side].histories
        self.subjects: SubjectArray = np.arange(len(self.choices.subjects), dtype=np.uint32)
        is_stochastic = self.histories.is_stochastic(to_json({side: agent}), self.thread_count)
        self.draw_count = DRAW_COUNT if is_stochastic else 1

    def evaluate_models(
        self, models: bytes, subjects: SubjectArray, report: ProgressCallback | None = None
    ) -> "_LogLikelihoods":
        """Replays `subjects` under each model of a JSON array."""
        return self.histories.compute_log_likelihoods(
            models, subjects, self.draw_count, self.thread_count, report
        )

    def compute_log_likelihood(
        self, agent: Any, subjects: SubjectArray, report: ProgressCallback | None = None
    ) -> float:
        """Returns the log-likelihood of `subjects`, or names the row that `agent` cannot choose."""
        output = self.evaluate_models(to_json([{self.side: agent}]), subjects, report)
        if (play := output["impossible_plays"][0]) is not None:
            choice = "message" if self.side == "sender" else "action"
            draws = f" under each of {self.draw_count} seeds" * (self.draw_count > 1)
            row = self.data._describe_row(int(self.choices.order[play]), self.side)
            raise InputError(
                f"{row}: the {choice} has probability zero{draws} for {self.side}={agent!r}; "
                "expected an agent that can make every observed choice, such as one with a softmax "
                "or a positive epsilon"
            )
        return float(output["values"][0])


@validate_arguments
def compute_log_likelihood(
    data: InstanceOf[PlayData],
    *,
    sender: Sender | None = None,
    receiver: Receiver | None = None,
    threads: Threads | None = None,
    progress: bool | ProgressCallback | None = None,
) -> float:
    """Computes the log-likelihood of the senders' messages, or of the receivers' actions.

    Each subject gets a new agent, run by the code that `simulate` runs. In each of the subject's
    rounds it gives the probability of the observed choice, and then learns from the observed
    outcome. A message without a response counts as a choice, and teaches nothing.

    - A real-valued action counts as the nearest action of the receiver's grid.
    - The data do not show how a receiver would have responded to another message. A sender that
      learns from counterfactual payoffs gets each message's mean payoff over all the responses
      to it in the treatment, or its payoff when taken literally if it got none.
    - If the agent's own random draws matter, as with a random initial table, each subject's
      likelihood is its mean over 64 fixed seeds. The logarithm of that mean is biased downward.

    Args:
        data: The observed plays.
        sender: The model of the senders: a built-in agent or a `CompiledAgent`.
        receiver: The model of the receivers, in place of `sender`. It must be a learner that
            chooses among finitely many actions.
        threads: As in `simulate`. It does not change the result.
        progress: As in `simulate`.

    Returns:
        The natural logarithm of the probability of all that side's choices.

    Raises:
        InputError: An observed choice has probability zero. The message names its row.

    Example:
        >>> data = ct.simulate_play(ct.Game(4), ct.Ewa(), subjects=10, rounds=10, seed=0)
        >>> uniform = ct.QLearner(exploration=ct.EpsilonGreedy(1))
        >>> round(ct.compute_log_likelihood(data, sender=uniform), 3)  # 100 × ln(1/4)
        -138.629
    """
    side, agent = select_side(sender, receiver)
    replay = Replay(data, side, agent, threads)
    with open_progress_bar(progress, "subjects") as report:
        return replay.compute_log_likelihood(agent, replay.subjects, report)
