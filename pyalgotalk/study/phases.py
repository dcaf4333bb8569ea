"""Parameter paths and experiments of sweeps that have several phases.

A path that starts with `then.` names a parameter of the next phase: `then.periods` is that phase's
length, and `then.game.bias` its bias. The prefix `then.then.` names the phase after that.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pyalgotalk._validation.parameters import (
    iter_parameters,
    replace_parameters,
    resolve_parameter_path,
)
from pyalgotalk.errors import InputError

NEXT_PHASE_PREFIX = "then."
AGENT_FIELDS = ("sender", "receiver")
PHASE_FIELDS = ("periods", "game", *AGENT_FIELDS)


def split_prefix(path: str) -> tuple[str, str]:
    """Splits a path into its leading repetitions of `then.` and the remainder."""
    remainder = re.sub(r"^(then\.)*", "", path)
    return path.removesuffix(remainder), remainder


def list_prefixes(paths: Iterable[str]) -> list[str]:
    """Returns the prefix of each phase, from the first ("") to the last that `paths` name."""
    max_length = max((len(split_prefix(path)[0]) for path in paths), default=0)
    return [NEXT_PHASE_PREFIX * count for count in range(max_length // len(NEXT_PHASE_PREFIX) + 1)]


def collect_annotations(
    experiment: Any, specifications: Mapping[str, Iterable[Any]], names: Iterable[str] = ()
) -> dict[str, Any]:
    """Returns the type annotation of every parameter path.

    Args:
        experiment: The base experiment.
        specifications: By path, the specifications that replace a part of `experiment`. Their
            fields are parameters too.
        names: The result covers each phase up to the last one that these names refer to.
    """
    phase_annotations = dict(iter_parameters(experiment))
    annotations: dict[str, Any] = {}
    for prefix in list_prefixes(names):
        if prefix and not hasattr(experiment, "resumed"):
            raise InputError("only cheap-talk runs can have a later phase, named with 'then.'")
        for path, values in _select_phase(specifications, prefix).items():
            for value in values:
                phase_annotations.update(iter_parameters(value, f"{path}."))
        annotations |= {prefix + path: annotation for path, annotation in phase_annotations.items()}
        phase_annotations = {
            path: annotation
            for path, annotation in phase_annotations.items()
            if path.partition(".")[0] in PHASE_FIELDS
        }
    return annotations


def resolve_path(name: str, paths: Iterable[str]) -> str:
    """Expands an abbreviated `name` to one of the `paths` of the same phase."""
    prefix, suffix = split_prefix(name)
    return prefix + resolve_parameter_path(suffix, [*_select_phase(dict.fromkeys(paths), prefix)])


def build_experiments(
    base: Any, cell_count: int, columns: Mapping[str, Sequence[Any]], restart_unchanged: bool
) -> Sequence[Any]:
    """Returns `cell_count` experiments, of which the i-th has `columns[path][i]` at each path.

    An agent's decay schedules restart where its specification changes. With `restart_unchanged`,
    an agent that `columns` name also restarts in a cell that leaves it unchanged, so that it
    restarts in all cells or in none.
    """
    experiments: Sequence[Any] = [base] * cell_count
    for prefix in list_prefixes(columns):
        phase_columns = _select_phase(columns, prefix)
        named_fields = {path.partition(".")[0] for path in phase_columns}
        restarted = [name for name in AGENT_FIELDS if restart_unchanged and name in named_fields]
        if not prefix:
            experiments = replace_parameters(experiments, phase_columns)
            for name in restarted:
                experiments = [_restart_agent(experiment, name) for experiment in experiments]
            continue
        if "periods" not in phase_columns:
            raise InputError(f"the grid needs {prefix}periods, the length of that phase")
        period_counts = phase_columns.pop("periods")
        updated_experiments = replace_parameters(experiments, phase_columns)
        experiments = [
            _append_phase(*arguments, restarted)
            for arguments in zip(experiments, updated_experiments, period_counts, strict=True)
        ]
    return experiments


def _select_phase[T](by_path: Mapping[str, T], prefix: str) -> dict[str, T]:
    """Returns the entries of one phase, with `prefix` removed from their keys."""
    return {
        path.removeprefix(prefix): value
        for path, value in by_path.items()
        if split_prefix(path)[0] == prefix
    }


def _append_phase(previous: Any, updated: Any, period_count: int, restarted: list[str]) -> Any:
    """`Experiment.resumed` restarts exactly the agents that it is passed."""
    agents = {
        name: getattr(updated, name)
        for name in AGENT_FIELDS
        if name in restarted or getattr(updated, name) != getattr(previous, name)
    }
    return previous.resumed(period_count, game=updated.game, **agents)


def _restart_agent(experiment: Any, name: str) -> Any:
    """Restarts agent `name` where it replaces an equal agent of a phase in `experiment.before`."""
    earlier_phases = list(experiment.before)
    for index, phase in reversed(list(enumerate(earlier_phases))):
        if (agent := getattr(phase, name)) is None:
            continue
        if agent != getattr(experiment, name) or name in phase.restarts:
            break
        earlier_phases[index] = replace(phase, restarts=(*phase.restarts, name))
        return replace(experiment, before=earlier_phases)
    return experiment
