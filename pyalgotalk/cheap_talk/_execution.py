"""Passes experiments to the core, and completes the columns that it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import NullableColumn, to_float_array
from pyalgotalk._runtime import ProgressCallback, open_progress_bar
from pyalgotalk._validation.specifications import to_json
from pyalgotalk._validation.types import Device
from pyalgotalk.cheap_talk.compiled import compile_agents
from pyalgotalk.cheap_talk.custom import Custom, create_player_factories
from pyalgotalk.cheap_talk.experiment import Experiment, list_agents_by_phase
from pyalgotalk.errors import InputError

if TYPE_CHECKING:
    from pyalgotalk._core import _ExperimentInput, _SavedRuns, _SimulationOutput

MEMORY_LIMIT = 4 * 2**30


@dataclass(frozen=True)
class ExecutionOptions:
    """How the core runs experiments, and what it keeps. No option changes the course of a run."""

    thread_count: int
    memory_limit: int = MEMORY_LIMIT
    keeps_details: bool = False
    """Whether to keep snapshots, payoff windows and the receiver's actions."""
    keeps_agents: bool = False
    """Whether to keep the agents' tables and the checkpoints."""
    device: Device = "cpu"

    def __post_init__(self) -> None:
        if self.device == "cuda":
            from pyalgotalk._runtime.cuda import load_nvrtc

            load_nvrtc()


def has_python_player(experiment: Experiment) -> bool:
    """Returns whether any phase of `experiment` has a `Custom` agent."""
    phases = list_agents_by_phase(experiment)
    return any(isinstance(agent, Custom) for agents in phases for agent in agents)


def _compile_experiment(experiment: Experiment) -> None:
    compile_agents(chain.from_iterable(list_agents_by_phase(experiment)))


def serialize_experiment(experiment: Experiment) -> "_ExperimentInput":
    """Returns the JSON of `experiment`, with the factories of its Python players."""
    _compile_experiment(experiment)
    factories = create_player_factories(list_agents_by_phase(experiment), experiment.seed)
    return {"json": to_json(experiment), "factories": factories}


def serialize_experiments(experiments: Sequence[Experiment]) -> bytes:
    """Returns a JSON array of `experiments`, which must have no Python player."""
    if any(map(has_python_player, experiments)):
        raise InputError("experiments contains a Python player; pass that one to simulate")
    for experiment in experiments:
        _compile_experiment(experiment)
    return b"[" + b",".join(map(to_json, experiments)) + b"]"


def find_sweeps(experiments: Sequence[Experiment]) -> list[list[int]]:
    """Returns the sets of `experiments` that run faster in one call, since they share draws."""
    return _core.find_sweeps(serialize_experiments(experiments))


def run_experiment(
    experiment: Experiment,
    saved: "_SavedRuns | None",
    options: ExecutionOptions,
    progress: bool | ProgressCallback | None,
) -> "_SimulationOutput":
    """Simulates the runs of `experiment` from their start, or from their `saved` checkpoints."""
    if has_python_player(experiment):
        # Python players need the GIL, so more threads would only contend for it.
        options = replace(options, thread_count=1)
    with open_progress_bar(progress, "periods") as report:
        output = _core.simulate_experiment(serialize_experiment(experiment), saved, options, report)
    return add_stability_columns(output)


def run_experiments(
    experiments: Sequence[Experiment],
    options: ExecutionOptions,
    progress: bool | ProgressCallback | None,
) -> "_SimulationOutput":
    """Simulates the runs of all `experiments` in one call, so that they can share their draws."""
    with open_progress_bar(progress, "periods") as report:
        output = _core.simulate_experiments(serialize_experiments(experiments), options, report)
    return add_stability_columns(output)


def add_stability_columns(output: "_SimulationOutput") -> "_SimulationOutput":
    """Adds `spectral_radius` and `stable` to the runs. Both are null away from a fixed point."""
    entries, sizes = output["jacobians"]
    residuals, ends = to_float_array(output["runs"]["residual"]), np.cumsum(sizes)
    radii = np.zeros(len(sizes))
    is_stable, is_fixed_point = np.zeros((2, len(sizes)), bool)
    for run in np.flatnonzero(sizes):
        jacobian = entries[ends[run] - sizes[run] : ends[run]].reshape(round(sizes[run] ** 0.5), -1)
        eigenvalues = np.linalg.eigvals(jacobian)
        radii[run], max_rate = np.abs(eigenvalues).max(), np.abs(eigenvalues - 1).max()
        is_fixed_point[run] = residuals[run] <= _core.MAX_RELATIVE_RESIDUAL * max_rate + 1e-15
        # The derivatives are finite differences, whose error grows with the fastest rate.
        is_stable[run] = radii[run] - 1 <= 1e-6 * max_rate + 1e-11
    output["runs"] |= {
        "spectral_radius": NullableColumn(values=radii, is_valid=is_fixed_point),
        "stable": NullableColumn(values=is_stable, is_valid=is_fixed_point),
    }
    return output
