"""Upgrades the batch files of earlier versions, and identifies results whose meaning changed.

A field that a specification has gained takes its default, so it needs no rule here if the default
is the earlier behaviour. A column that the runs have gained is null in earlier rows.
"""

import functools
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.mappings import parse_specification
from pyalgotalk._validation.parameters import replace_parameters
from pyalgotalk._validation.specifications import to_json
from pyalgotalk.study.design import Design, build_axes
from pyalgotalk.study.models import MODELS, PERSUASION, get_model

EXTENSIBLE_VERSIONS = ("0.1.0", "0.2.0")
"""The earlier versions whose studies can be extended. `is_outdated` has a rule for each."""
FIRST_FORMAT_RESTARTING_UNCHANGED = 3
"""Earlier formats were simulated with `Design.restart_unchanged` false."""


def upgrade_header(fields: dict[str, Any]) -> dict[str, Any]:
    """Returns a header's `fields` with every field of the current specifications."""
    if fields["format"] == 1:
        fields = _add_first_tie_rule(fields)
    experiment, grid = fields["experiment"], fields["grid"]
    run_fields = {name: experiment.pop(name) for name in ("first_run", "runs")}
    specification_axes = {
        path: values for path, values in grid.items() if {str, dict} & set(map(type, values))
    }
    experiment, specification_axes = _fill_defaults(
        json.dumps([fields["model"], experiment, specification_axes])
    )
    return fields | {"experiment": experiment | run_fields, "grid": grid | specification_axes}


def _add_first_tie_rule(stored: Any) -> Any:
    """Adds `ties="first"`, the only rule of format 1, to every ε-greedy specification."""
    if isinstance(stored, list) and dict in map(type, stored):
        return list(map(_add_first_tie_rule, stored))
    if not isinstance(stored, dict):
        return stored
    tie_rule = {"ties": "first"} if stored.get("kind") == "epsilon_greedy" else {}
    return {key: _add_first_tie_rule(value) for key, value in stored.items()} | tie_rule


@functools.lru_cache(16)
def _fill_defaults(json_text: str) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Parses and serializes `[model, experiment, grid]`. The argument is text to be hashable."""
    model_name, experiment_fields, grid = json.loads(json_text)
    experiment = parse_specification(MODELS[model_name].package.Experiment, experiment_fields)
    axes = build_axes(experiment, grid)
    return json.loads(to_json(experiment)), {axis.path: list(axis.stored) for axis in axes}


_PAYOFF_INITIALIZERS = (None, "babbling", "revealing", "optimistic", "paper")


def adopt_stored_init(stored_experiment: dict[str, Any], design: Design) -> Design:
    """Replaces `sender.init=None` by a stored "diagonal" where the two are equivalent.

    Version 0.1.0 stored the default as "diagonal". The default is still that for an undiscounted
    ε-greedy sender in a game on [0, 1].
    """
    sender = getattr(design.experiment, "sender", None)
    if (
        getattr(sender, "init", "") is None
        and stored_experiment.get("sender", {}).get("init") == "diagonal"
        and {"game", "sender", "sender.exploration"}.isdisjoint(design.paths)
        and design.experiment.sender.exploration.kind == "epsilon_greedy"
        and not any(design.get_parameter_values("sender.discount"))
        and design.get_parameter_values("game.sender") == [None]
        and all(isinstance(states, int) for states in design.get_parameter_values("game.states"))
    ):
        (experiment,) = replace_parameters([design.experiment], {"sender.init": ["diagonal"]})
        return replace(design, experiment=experiment)
    return design


def is_outdated(version: str, batch: Design, read_rows: Callable[[], "pl.DataFrame"]) -> bool:
    """Whether the current version may give different rows for a batch that `version` simulated.

    Such rows must not be averaged with new ones.
    """
    if get_model(batch.experiment) is PERSUASION:
        return version == "0.1.0"  # The column `bound` was redefined in 0.2.0.
    experiments = batch.build_experiments()
    if any(map(_has_changed_since_0_2_0, experiments)):
        return True
    if version != "0.1.0":
        return False
    rows_by_cell = read_rows().iter_slices(len(batch.run_range))
    return any(map(_has_changed_since_0_1_0, experiments, rows_by_cell, strict=True))


def _has_changed_since_0_2_0(experiment: Any) -> bool:
    """The changes are to `stable`, to mixing senders, and to discounted initial values."""
    agents = [
        agent
        for phase in (*experiment.before, experiment)
        for agent in (phase.sender, phase.receiver)
    ]
    return experiment.dynamics == "expected" or any(
        getattr(agent, "exploration", agent).kind in ("softmax", "exp3", "urn")
        or (getattr(agent, "discount", 0) and agent.init in _PAYOFF_INITIALIZERS)
        for agent in filter(None, agents)
    )


def _has_changed_since_0_1_0(experiment: Any, rows: "pl.DataFrame") -> bool:
    game, receiver = experiment.game, experiment.receiver
    may_be_final = rows["is_equilibrium"] | (rows["periods_played"] < experiment.periods)
    return bool(
        receiver.kind != "bayesian"
        or receiver.every != 1
        or game.sender is not None
        or 0 in (game.prior or ())
        or (may_be_final & ~rows["converged"]).any()
        or rows["noise"].is_between(0, 2**-32, closed="right").any()
    )
