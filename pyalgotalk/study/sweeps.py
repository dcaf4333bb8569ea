"""The public functions that run a sweep and open a stored one."""

from dataclasses import replace
from typing import Any

from pydantic import SkipValidation

from pyalgotalk._io.disk import PathArgument
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Device, Threads
from pyalgotalk.errors import InputError
from pyalgotalk.study.axis import serialize_values
from pyalgotalk.study.execution.options import DEFAULT_MAX_BYTES, ExecutionOptions
from pyalgotalk.study.grid import Grid, build_design, infer_column_names
from pyalgotalk.study.models import get_model
from pyalgotalk.study.result import Sweep
from pyalgotalk.study.storage.store import StudyStore


@validate_arguments
def sweep(
    *arguments: Any,
    grid: SkipValidation[Grid],
    out: PathArgument | None = None,
    keep_snapshots: bool = False,
    executor: Any = None,
    threads: Threads | None = None,
    progress: bool | None = None,
    max_bytes: Count = DEFAULT_MAX_BYTES,
    memory_limit: Count | None = None,
    device: Device = "cpu",
    **settings: Any,
) -> Sweep:
    """Simulates an experiment of either model at every combination of the values in a grid.

    One combination is a *cell*. Run r of every cell draws from the same random stream, and a
    cell's rows equal those of `simulate` with its parameters, for any executor and thread count.
    Every cell is validated before any is simulated.

    Args:
        *arguments: The game and the players, as `simulate` takes them, or one `Experiment`.
        grid: The values of each parameter to vary, as in `{"bias": [0, 0.1]}`. A name is a path
            such as `"sender.exploration.epsilon"`, or a suffix that matches only one path. The
            keys of a dict of values label them. A list of grids stands for the union of their
            cells. A name that starts with `then.`, as in `then.periods` and `then.bias`, belongs
            to a later phase, in which the runs continue from their learned state.
        out: A directory that stores finished runs. A later call simulates only the runs that it
            lacks, and uses the stored seed if `seed` is not given.
        keep_snapshots: Whether to keep each snapshot that `snapshots` requests, as
            `Sweep.snapshots`. Their averages are always in the runs' rows.
        executor: A Dask client, a Dask scheduler's address, or any
            `concurrent.futures.Executor`. The default is a thread pool in this process.
        threads: The number of threads, or the number of workers of an executor other than Dask.
        progress: Whether to draw a progress bar. The default draws on a terminal or in a notebook.
        max_bytes: The memory limit for the rows of a sweep without `out`.
        memory_limit: The memory limit for simulating one cheap-talk cell, as in `simulate`.
        device: Where cheap-talk runs are simulated, as in `simulate`.
        **settings: The other arguments of `simulate`, such as `runs`, `periods` and `seed`.

    Returns:
        The runs of every cell.

    Example:
        >>> grid = {"bias": [0, 0.1], "sender": {"Q": ct.QLearner(), "Exp3": ct.Exp3()}}
        >>> result = study.sweep(ct.Game(states=3), grid=grid, runs=2, periods=100, seed=0)
        >>> result.summary("information").select("bias", "sender").rows()
        [(0.0, 'Q'), (0.0, 'Exp3'), (0.1, 'Q'), (0.1, 'Exp3')]
    """
    experiment, has_explicit_seed = _build_experiment(arguments, settings)
    design, column_names = build_design(experiment, grid)
    options = ExecutionOptions(
        keep_snapshots=keep_snapshots,
        executor=executor,
        threads=threads,
        progress=progress,
        max_bytes=max_bytes,
        memory_limit=memory_limit,
        device=device,
    )
    return Sweep._run_design(design, column_names, out, options, has_explicit_seed)


@validate_arguments
def load(folder: PathArgument) -> Sweep:
    """Opens all finished runs in a study directory, even while a sweep is writing to it.

    Args:
        folder: The `out` of one or more sweeps. Nothing is written to it.

    Returns:
        A sweep of all the stored cells. A parameter's column is named by the last component of
        its path, or by the full path if that component is ambiguous.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as out:
        ...     _ = study.sweep(ct.Game(states=3), grid={"bias": [0, 0.1]}, periods=100, out=out)
        ...     study.load(out).grid
        {'bias': [0.0, 0.1]}
    """
    store = StudyStore(folder.absolute())
    design, versions = store.build_design(), ", ".join(sorted(store.get_versions()))
    return Sweep(design, infer_column_names(design), (), store.directory, 0, versions, _whole=False)


@validate_arguments
def scan(folder: PathArgument) -> "pl.LazyFrame":
    """Returns `load(folder).runs` as a lazy query, for more rows than fit in memory.

    Args:
        folder: The `out` of one or more sweeps. Its files' checksums are verified immediately.

    Returns:
        A polars `LazyFrame`, which reads only the columns that a query needs.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as out:
        ...     _ = study.sweep(ct.Game(states=3), grid={"bias": [0, 0.1]}, periods=100, out=out)
        ...     study.scan(out).filter(pl.col("bias") > 0).select("cell").collect().item()
        1
    """
    return load(folder).scan()


def _build_experiment(arguments: tuple[Any, ...], settings: dict[str, Any]) -> tuple[Any, bool]:
    """Returns the base experiment, and whether the caller specified its seed."""
    if settings.get("seed", 0) is None:
        del settings["seed"]
    first_argument = arguments[0] if arguments else settings.get("game")
    experiment_class = get_model(first_argument).package.Experiment
    if not isinstance(first_argument, experiment_class):
        experiment, has_explicit_seed = experiment_class(*arguments, **settings), "seed" in settings
    elif len(arguments) == 1:
        experiment, has_explicit_seed = replace(first_argument, **settings), True
    else:
        raise InputError("after an experiment, give the other arguments by name, as in grid=...")
    serialize_values(experiment_class, [experiment])  # Rejects a learner written in Python.
    return experiment, has_explicit_seed
