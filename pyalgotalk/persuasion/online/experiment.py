"""The specification of an online simulation, and its conversion to a job for the core."""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator
from pydantic_core import to_json

from pyalgotalk import _core
from pyalgotalk._runtime import generate_seed
from pyalgotalk._runtime.random_streams import copy_agent
from pyalgotalk._validation.specifications import get_field_values, validated_dataclass
from pyalgotalk._validation.types import (
    Accepts,
    Count,
    Index,
    Real,
    Row,
    Seed,
    Stored,
    require_range,
)
from pyalgotalk.persuasion._names import IndexLookup
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online import learners, sequences
from pyalgotalk.persuasion.online._bridge.custom_learner import CustomLearnerAdapter
from pyalgotalk.persuasion.response import Response

DEFAULT_ROUND_COUNT = 100_000
MAX_DELAY = 1_000_000

_RoundDelay = Annotated[Index, require_range(0, MAX_DELAY)]
_NamedDelays = Annotated[
    Accepts[Row[tuple[str, _RoundDelay]], Mapping[str, int]],
    BeforeValidator(sequences.convert_to_pairs),
]
Delay = _RoundDelay | Row[_RoundDelay] | _NamedDelays
"""The delay of all feedback, or that of each action in order or by name."""


@validated_dataclass
class Experiment:
    """A simulation's specification: a game, a learner, a sequence of types and the runs.

    Args:
        game: The game.
        learner: A learner, or a custom object with the methods of a `LiveSender`. A custom
            learner is copied, so later changes to it do not affect a replay.
        types: A rule for the types, or a list of indices or names.
        rounds: The rounds per run (T). The default is the length of a list, or else 100,000.
        runs: The number of runs.
        seed: With a run's number it determines every draw of the run. The default is random.
        first_run: The number of the first run.
        limit: The maximum number of candidate posteriors. The default is that of `posteriors`.
        response: How the receivers choose: `Approximate`, `Logit`, or by default exactly.
        mistakes: The probability, at most 0.5, that a receiver takes another action than the one
            it chose. The other actions are equally likely.
        delay: The number of rounds, at most a million, by which feedback is delayed. A list or a
            dict gives one for each action of the receiver, and an action that a dict omits has 0.

    Example:
        >>> late = bp.Experiment(bp.games.two_thresholds(), rounds=500, seed=0, delay=50)
        >>> bp.simulate_many([late])["rounds"].to_list()
        [500]
    """

    game: Game
    learner: learners.Learner = field(default_factory=learners.GuardedThompson)
    types: sequences.Types = field(default_factory=sequences.Independent)
    rounds: Count | None = None
    runs: Count = 1
    seed: Seed = field(default_factory=generate_seed)
    first_run: Index = 0
    limit: Count | None = None
    response: Response | None = None
    mistakes: Stored[Annotated[Real, require_range(0, 0.5)]] = 0.0
    delay: Stored[Delay] = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "rounds", get_round_count(self))
        job = build_job(self, self.game)
        _core.validate_online_job(job)
        if job.custom_learner is not None:
            object.__setattr__(
                self, "learner", copy_agent(self.learner, {id(self.game): self.game})
            )


def get_round_count(experiment: Experiment) -> int:
    """Returns `experiment.rounds`, or its default if that is None."""
    rule = experiment.types
    default_count = len(rule.types) if isinstance(rule, sequences.Recorded) else DEFAULT_ROUND_COUNT
    return experiment.rounds or default_count


class OnlineJob(NamedTuple):
    """An experiment, as the core reads it."""

    game: _core.PersuasionGame
    settings: bytes
    """The experiment's other fields, as JSON."""
    type_pattern: NDArray[np.uint32] | None
    """The type indices of a `Recorded` or `Periodic` sequence."""
    custom_learner: CustomLearnerAdapter | None


def build_job(experiment: Experiment, game: Game) -> OnlineJob:
    """Converts `experiment` for the core. `game` equals its game, and jobs may share it."""
    learner, custom = learners.serialize_learner(experiment.learner, game)
    type_indices = IndexLookup("type", experiment.game.type_names)
    types, pattern = sequences.serialize_rule(
        experiment.types, type_indices, get_round_count(experiment)
    )
    settings = {**get_field_values(experiment), "game": None, "learner": learner, "types": types}
    if isinstance(experiment.delay, tuple):
        settings["delay"] = learners.order_pairs("delay", experiment.delay, game.action_names)
    adapter = (
        None
        if custom is None
        else CustomLearnerAdapter(experiment.game, custom, experiment.response is None)
    )
    return OnlineJob(game._core, to_json(settings), pattern, adapter)
