"""The entry points of a cheap-talk simulation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import build_dataframe
from pyalgotalk._runtime import (
    ProgressCallback,
    generate_seed,
    resolve_thread_count,
)
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Device, Index, Row, Seed, Threads
from pyalgotalk.cheap_talk._execution import (
    MEMORY_LIMIT,
    ExecutionOptions,
    run_experiment,
    run_experiments,
    serialize_experiments,
)
from pyalgotalk.cheap_talk.experiment import (
    Dynamics,
    Experiment,
    Phase,
    Receiver,
    Sender,
    Senders,
    Snapshots,
    Tolerance,
)
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.cheap_talk.receivers import BayesianReceiver
from pyalgotalk.cheap_talk.result import Result


@validate_arguments
def simulate(
    game: AnyGame,
    sender: Senders,
    receiver: Receiver | None = None,
    *,
    runs: Count = 1,
    periods: Index = 10_000_000,
    seed: Seed | None = None,
    first_run: Index = 0,
    stop_early: bool = True,
    snapshots: Snapshots = (),
    convergence_window: Count = 500_000,
    convergence_tolerance: Tolerance | None = None,
    payoff_window: Count | None = None,
    partition_shares_from: Index | None = None,
    dynamics: Dynamics = "sampled",
    before: Row[Phase] = (),
    threads: Threads | None = None,
    progress: bool | ProgressCallback | None = None,
    keep_q: bool = True,
    memory_limit: Count = MEMORY_LIMIT,
    device: Device = "cpu",
) -> Result:
    """Simulates a repeated game between a learning sender and a receiver.

    Each period nature draws a state, the sender sends a message, the receiver acts, and both
    learn. The arguments up to `before` are those of `Experiment`, and they alone determine the
    result. The default receiver is the Bayesian one.

    Args:
        threads: The number of threads. The default is one for each core.
        progress: Whether to draw a progress bar. The default is on a terminal or in a notebook.
            A function is called with the periods simulated and their total.
        keep_q: Whether the result contains both sides' final tables.
        memory_limit: A simulation that needs more bytes than this is refused.
        device: "cuda" simulates on an NVIDIA GPU, with the same result. It supports an ε-greedy
            sender against the Bayesian receiver under quadratic loss, and refuses anything else.

    Returns:
        What each run learned.

    Example:
        >>> result = ct.simulate(ct.Game(15), ct.QLearner(), runs=8, seed=0)
        >>> result.partitions["pools"][0].to_list()
        [2, 2, 1, 1, 1, 1, 1, 1, 1, 2, 2]
    """
    experiment = Experiment(
        game,
        sender,
        receiver or BayesianReceiver(),
        runs,
        periods,
        generate_seed() if seed is None else seed,
        first_run,
        stop_early,
        snapshots,
        convergence_window,
        convergence_tolerance,
        payoff_window,
        partition_shares_from,
        dynamics,
        before,
    )
    options = ExecutionOptions(
        resolve_thread_count(threads),
        memory_limit,
        keeps_details=True,
        keeps_agents=keep_q,
        device=device,
    )
    return Result._from_output(experiment, run_experiment(experiment, None, options, progress))


@validate_arguments
def expected_dynamics(
    game: Game,
    sender: Sender,
    receiver: Receiver | None = None,
    *,
    runs: Count = 1,
    periods: Index = 100_000,
    seed: Seed | None = None,
    **settings: Any,
) -> Result:
    """Runs the agents of `simulate`, with each update replaced by its expectation.

    The expectation is under the prior and both sides' current policies. So what happens here is
    drift, and what happens only in a simulation is noise. The seed draws only the starts.

    For smooth learners the column `residual` is the end point's distance from a fixed point: the
    largest change in one period of a probability or belief, or the largest gain of a value on its
    row's maximum, in units of the temperature or of the urn's largest weight. At a fixed point,
    `spectral_radius` is the largest modulus of an eigenvalue λ of the Jacobian of one period's map,
    and `stable` says that none lies outside the unit circle. A fixed point has a residual under a
    thousandth of the largest abs(λ − 1). Elsewhere, as on a cycle, and past 1,500 values, both are
    null. Softmax learners, Exp3 and urns are smooth, as are the naive receiver, and the Bayesian
    and the empirical one where the action varies smoothly with the belief.

    Args:
        game: The stage game.
        sender: A `QLearner`, `Exp3` or `Urn`.
        receiver: A `QReceiver`, an `Urn`, or the Bayesian (default), empirical or naive receiver.
        runs: The number of starts.
        periods: The length of a run.
        seed: With a run's number, it determines the run's start.
        settings: Further arguments of `simulate`.

    Returns:
        A result like that of `simulate`, with expected payoffs in place of realised ones.

    Example:
        >>> warm = ct.Softmax(0.4)
        >>> sender, receiver = ct.QLearner(exploration=warm), ct.QReceiver(exploration=warm)
        >>> result = ct.expected_dynamics(ct.Game.lewis(2), sender, receiver, periods=5000, seed=0)
        >>> round(result.runs["sender_payoff"][0], 6), result.runs["stable"][0]
        (0.752342, True)
    """
    settings |= {"runs": runs, "periods": periods, "seed": seed, "dynamics": "expected"}
    return simulate(game, sender, receiver, **settings)


@validate_arguments
def simulate_many(
    experiments: Row[Experiment],
    *,
    threads: Threads | None = None,
    progress: bool | ProgressCallback | None = None,
    memory_limit: Count = MEMORY_LIMIT,
    device: Device = "cpu",
) -> "pl.DataFrame":
    """Simulates many experiments in one call, in parallel across all their runs.

    Args:
        experiments: The experiments, between built-in or compiled agents.
        threads: As in `simulate`.
        progress: As in `simulate`.
        memory_limit: As in `simulate`.
        device: As in `simulate`.

    Returns:
        Their `Result.runs` frames in order, after a column `experiment` with each one's index.

    Example:
        >>> games = [ct.Game(states) for states in (3, 5)]
        >>> rows = ct.simulate_many(ct.Experiment(game, periods=1000, seed=0) for game in games)
        >>> rows["experiment"].to_list()
        [0, 1]
    """
    options = ExecutionOptions(resolve_thread_count(threads), memory_limit, device=device)
    output = run_experiments(experiments, options, progress)
    run_counts = [experiment.runs for experiment in experiments]
    indices = np.repeat(np.arange(len(experiments)), run_counts)
    return build_dataframe({"experiment": indices, **output["runs"]})


def simulate_with_snapshots(
    experiments: Sequence[Experiment],
    progress: ProgressCallback | None,
    threads: int | None = None,
    memory_limit: int = MEMORY_LIMIT,
    device: Device = "cpu",
) -> "tuple[pl.DataFrame, pl.DataFrame]":
    """Returns the `Result.runs` of all `experiments` in order, and their `Result.snapshots`."""
    thread_count = resolve_thread_count(threads)
    options = ExecutionOptions(thread_count, memory_limit, keeps_details=True, device=device)
    output = run_experiments(experiments, options, progress or False)
    return build_dataframe(output["runs"]), build_dataframe(output["snapshots"])


def validate_experiments(
    experiments: Sequence[Experiment],
    threads: int | None = None,
    memory_limit: int = MEMORY_LIMIT,
    device: Device = "cpu",
) -> None:
    """Raises what `simulate_many` would before its first period, for each experiment separately."""
    options = ExecutionOptions(resolve_thread_count(threads), memory_limit, device=device)
    _core.validate_experiments(serialize_experiments(experiments), options)
