"""Runs online experiments in the core: `simulate` and `simulate_many`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk._runtime import (
    ProgressCallback,
    generate_seed,
    open_progress_bar,
    resolve_thread_count,
)
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Index, Real, Row, Seed, Threads
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online.experiment import Delay, Experiment, build_job
from pyalgotalk.persuasion.online.learners import GuardedThompson, Learner
from pyalgotalk.persuasion.online.result import Result, build_runs_frame, convert_columns
from pyalgotalk.persuasion.online.sequences import Independent, Types
from pyalgotalk.persuasion.response import Response


@validate_arguments
def simulate(
    game: Game,
    learner: Learner = GuardedThompson(),  # noqa: B008
    types: Types = Independent(),  # noqa: B008
    *,
    rounds: Count | None = None,
    runs: Count = 1,
    seed: Seed | None = None,
    first_run: Index = 0,
    limit: Count | None = None,
    response: Response | None = None,
    mistakes: Real = 0.0,
    delay: Delay = 0,
    threads: Threads | None = None,
    progress: bool | ProgressCallback | None = None,
) -> Result:
    """Simulates a learner against a sequence of types, and measures its regret.

    In each round the sender commits to a scheme, a state is drawn from the prior, and the signal
    goes to a receiver of that round's type, who best-responds. The learner then sees the type
    (full feedback) or only the action (partial feedback). The regret is the payoff per round of
    the best fixed scheme in hindsight, minus that of the committed schemes, both in expectation
    over the states. Memory does not grow with the rounds.

    Args:
        game: The game.
        learner: A learner, or a custom object with the methods of a `LiveSender`.
        types: A rule such as `Independent`, or a list of indices or names.
        rounds: The number of rounds in a run. The default is the length of a list, or else 100,000.
        runs: The number of independent runs.
        seed: With a run's number it determines every draw of the run. The default is random.
        first_run: The number of the first run.
        limit: The maximum number of candidate posteriors. The default is that of `posteriors`.
        response: How the receivers choose: `Approximate`, `Logit`, or by default exactly. The
            best scheme in hindsight is the best for such receivers.
        mistakes: The probability, at most 0.5, that a receiver takes another action than the one
            it chose. The other actions are equally likely.
        delay: The number of rounds, at most a million, by which feedback is delayed. A list or a
            dict gives one for each action of the receiver, and an action that a dict omits has 0.
        threads: The default is one for each core. It does not change the result.
        progress: Whether to draw a bar, or a function of the work done and its total. The
            default draws one on a terminal or in a notebook.

    Returns:
        The regret and the payoffs of each run, at its end and over time.

    Example:
        >>> game = bp.games.two_thresholds()
        >>> result = bp.simulate(game, types=bp.Independent([0.9, 0.1]), rounds=2000, seed=0)
        >>> result.runs["regret"][0] < 0.01
        True
    """
    seed = generate_seed() if seed is None else seed
    experiment = Experiment(
        game, learner, types, rounds, runs, seed, first_run, limit, response, mistakes, delay
    )
    return Result(experiment, _run_experiments([experiment], True, threads, progress))


@validate_arguments
def simulate_many(
    experiments: Row[Experiment],
    *,
    threads: Threads | None = None,
    progress: bool | ProgressCallback | None = None,
) -> "pl.DataFrame":
    """Simulates many experiments in one call, in parallel across all their runs.

    Experiments with equal games share the enumeration of the game.

    Args:
        experiments: The experiments.
        threads: The default is one for each core. It does not change the result.
        progress: Whether to draw a bar, or a function of the work done and its total.

    Returns:
        The experiments' `Result.runs`, stacked in order, after a first column `experiment` that
        holds the index into `experiments`.

    Example:
        >>> game = bp.games.two_thresholds()
        >>> experiments = [bp.Experiment(game, rounds=500, delay=delay) for delay in (0, 100)]
        >>> bp.simulate_many(experiments)["experiment"].to_list()
        [0, 1]
    """
    columns = _run_experiments(experiments, False, threads, progress)
    type_counts_lengths = np.array(
        [experiment.game.shape[0] for experiment in experiments], dtype=int
    )
    return build_runs_frame(columns, type_counts_lengths[columns["experiment"]], "experiment")


def _run_experiments(
    experiments: Sequence[Experiment],
    record_curves: bool,
    threads: int | None,
    progress: bool | ProgressCallback | None,
) -> dict[str, Any]:
    distinct_games: dict[Game, Game] = {}
    games_by_id = {id(experiment.game): experiment.game for experiment in experiments}
    shared_games = {key: distinct_games.setdefault(game, game) for key, game in games_by_id.items()}
    jobs = [build_job(experiment, shared_games[id(experiment.game)]) for experiment in experiments]
    # A custom learner holds the GIL, and need not be thread-safe.
    threads = 1 if any(job.custom_learner for job in jobs) else resolve_thread_count(threads)
    with open_progress_bar(progress, "rounds") as report:
        return convert_columns(_core.simulate_online(jobs, record_curves, threads, report))
