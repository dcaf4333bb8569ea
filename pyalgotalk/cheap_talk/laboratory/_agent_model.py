"""An agent as a statistical model: its free parameters, and its likelihood at their values."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.parameters import (
    get_parameter,
    iter_parameters,
    replace_parameters,
    resolve_parameter_path,
)
from pyalgotalk._validation.specifications import to_json
from pyalgotalk.cheap_talk.laboratory.estimation import Parameter
from pyalgotalk.cheap_talk.laboratory.estimation.objective import SubjectArray
from pyalgotalk.cheap_talk.laboratory.estimation.parameter import FloatArray
from pyalgotalk.cheap_talk.laboratory.likelihood import Replay
from pyalgotalk.errors import InputError

Bounds = Mapping[str, tuple[float | None, float | None]]

# The typical magnitude of a built-in agent's parameter, by the name of its range in the core.
_PROBABILITY_UNIT = 0.3
_PLAIN_UNITS = {"alpha": 0.1, "eta": 0.1, "decay": 0.01, "bonus": 1.0, "experience": 1.0}
_PAYOFF_UNITS = {"temperature": 0.05, "slope": 0.05, "truth_bonus": 0.05, "reference": 0.3}
_PAYOFF_UNITS |= {"shift": 1.0, "initial_regret": 0.3, "largest_initial_weight": 1.0}
"""These are multiples of the payoff scale."""
_RANGE_NAMES = {"alpha_decay": "decay", "epsilon_decay": "decay", "init": "largest_initial_weight"}


class AgentModel:
    """`agent` with the parameters `names` free, on the choices of `replay`."""

    def __init__(self, replay: Replay, agent: Any, names: Sequence[str], bounds: Bounds) -> None:
        self.replay, self.agent = replay, agent
        paths = [path for path, _ in iter_parameters(agent)]
        self.paths = [_resolve_path(name, paths, agent) for name in names]
        if len(set(self.paths)) < len(names):
            raise InputError(f"parameters is {list(names)}; it must name each parameter once")
        for name in bounds.keys() - set(names):
            raise InputError(f"bounds has {name!r}, which is not one of parameters={list(names)}")
        self.parameters = [
            _restrict_range(self._describe_parameter(name, path), bounds.get(name, (None, None)))
            for name, path in zip(names, self.paths, strict=True)
        ]
        # Each point is written into one JSON tree, which is much faster than validating an agent.
        self._tree = json.loads(to_json({replay.side: agent}))
        self._fields = [_find_field(self._tree[replay.side], path) for path in self.paths]

    def _describe_parameter(self, name: str, path: str) -> Parameter:
        value, field_name = get_parameter(self.agent, path), path.rpartition(".")[2]
        if path.startswith("parameters.") and isinstance(value, float):
            return Parameter(
                name, value, unit=min(max(abs(value), 1e-100), 1e100) if value else 1.0
            )
        range_name = _RANGE_NAMES.get(field_name, field_name)
        has_default = value is None and range_name in _PAYOFF_UNITS.keys() | _PLAIN_UNITS.keys()
        is_initializer = field_name == "init" and self.agent.kind != "urn"
        if is_initializer or not (isinstance(value, float) or has_default):
            raise InputError(
                f"parameters has {name!r}, which is not a real number of {self.agent!r}"
            )

        histories, game = self.replay.histories, self.replay.data.game
        unit = _PLAIN_UNITS.get(range_name, _PROBABILITY_UNIT)
        if range_name in _PAYOFF_UNITS:
            unit = _PAYOFF_UNITS[range_name] * max(histories.payoff_scale, 1e-100)
        if range_name == "slope":
            values = game.message_values if self.replay.side == "sender" else game.action_values
            unit /= max(float(np.ptp(game.state_values if values is None else values)), 1e-100)
        valid = _core.get_parameter_range(range_name)
        low = -histories.min_payoff if range_name == "shift" else valid["low"]
        high = valid["high"] * (1 - 1e-9 * valid["exclude_high"])
        is_logarithmic = valid["exclude_low"] or field_name == "init"
        return Parameter(name, unit if value is None else value, low, high, unit, is_logarithmic)

    def build_agent(self, values: Sequence[float]) -> Any:
        """Returns the agent whose free parameters have these `values`."""
        columns = {path: [float(value)] for path, value in zip(self.paths, values, strict=True)}
        return replace_parameters([self.agent], columns)[0]

    def compute_log_likelihoods(self, values: FloatArray, subjects: SubjectArray) -> FloatArray:
        """Returns the log-likelihood at each row of `values`, or −∞ where the agent fails."""
        models = []
        for row in values.tolist():
            for (parent, key), value in zip(self._fields, row, strict=True):
                parent[key] = value
            models.append(json.dumps(self._tree))
        try:
            return self.replay.evaluate_models(f"[{','.join(models)}]".encode(), subjects)["values"]
        except InputError:
            # A compiled agent's parameters have no stated range, and may fail at extreme values.
            if len(values) == 1:
                return np.array([-np.inf])
        return np.concatenate([self.compute_log_likelihoods(row[None], subjects) for row in values])


def _resolve_path(name: str, paths: Sequence[str], agent: Any) -> str:
    if not any(f".{path}".endswith(f".{name}") for path in paths):
        names = dict.fromkeys(path.rpartition(".")[2] for path in paths)
        raise InputError(
            f"parameters has {name!r}, which {agent!r} does not have; {suggest_name(name, names)}"
        )
    return resolve_parameter_path(name, paths)


def _find_field(tree: Any, path: str) -> tuple[dict[str, Any], str]:
    """Returns the JSON object that holds the field at `path`, and the field's key."""
    *parent_keys, key = path.split(".")
    for parent_key in parent_keys:
        tree = tree[parent_key]
    return tree, key


def _restrict_range(parameter: Parameter, bounds: tuple[float | None, float | None]) -> Parameter:
    low = max(parameter.low, -math.inf if bounds[0] is None else bounds[0])
    high = min(parameter.high, math.inf if bounds[1] is None else bounds[1])
    if not low < high:
        raise InputError(
            f"bounds[{parameter.name!r}] is {bounds}; expected an interval that overlaps the "
            f"parameter's range, {parameter.low:g} to {parameter.high:g}"
        )
    return replace(parameter, low=low, high=high)
