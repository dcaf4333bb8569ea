"""Rules that generate receiver types. All are oblivious: none depends on the sender's choices."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field

from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import (
    Accepts,
    Count,
    Index,
    Real,
    Row,
    Stored,
    convert_labelled_series,
    require_range,
)
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._names import IndexLookup
from pyalgotalk.persuasion.online.labels import LabelList


def _validate_unit_sum(weights: tuple[Any, ...]) -> tuple[Any, ...]:
    total = math.fsum(weight[1] if isinstance(weight, tuple) else weight for weight in weights)
    if abs(total - 1) > 1e-9:
        raise ValueError(f"it sums to {total:.12g}, and must sum to 1")
    return weights


Weight = Annotated[Real, require_range(0, 1)]
Weights = Annotated[Row[Weight], AfterValidator(_validate_unit_sum)]


def convert_to_pairs(value: object) -> object:
    value = convert_labelled_series(value)
    return tuple(value.items()) if isinstance(value, Mapping) else value


NamedWeights = Annotated[
    Accepts[Row[tuple[str, Weight]], Mapping[str, Real]],
    BeforeValidator(convert_to_pairs),
    AfterValidator(_validate_unit_sum),
]


@validated_dataclass
class Independent:
    """Each round's type is drawn independently from one distribution.

    Args:
        weights: The probability of each type, as a list or by name. The default is uniform.

    Example:
        >>> game = bp.games.two_thresholds()
        >>> bp.simulate(game, types=bp.Independent([0, 1]), rounds=3).type_sequence().tolist()
        [1, 1, 1]
    """

    weights: Stored[Weights | NamedWeights | None] = None
    kind: Literal["independent"] = create_kind_field("independent")


@validated_dataclass
class Switching:
    """Phases of equal length, each with one type or with its own distribution of types.

    Args:
        phases: For each phase a type, or the probability of each type. The list repeats
            cyclically. The default is each type in turn.
        every: The rounds per phase. The default divides the horizon equally among the phases.

    Example:
        >>> game = bp.games.two_thresholds()
        >>> rule = bp.Switching([1, 0], every=2)
        >>> bp.simulate(game, types=rule, rounds=5).type_sequence().tolist()
        [1, 1, 0, 0, 1]
    """

    phases: Stored[
        Annotated[Row[Weights | NamedWeights | str | Index], Field(min_length=1)] | None
    ] = None
    every: Count | None = None
    kind: Literal["switching"] = create_kind_field("switching")


@validated_dataclass
class Periodic:
    """A list of types, repeated for as long as the run lasts.

    Args:
        pattern: Indices or names. The default is each type in turn.

    Example:
        >>> game = bp.games.two_thresholds()
        >>> bp.simulate(game, types=bp.Periodic([0, 0, 1]), rounds=6).type_sequence().tolist()
        [0, 0, 1, 0, 0, 1]
    """

    pattern: Stored[LabelList | None] = None
    kind: Literal["periodic"] = create_kind_field("periodic")


@validated_dataclass
class Recorded:
    """A list of types, one for each round. A plain list, array or series is read as this.

    Args:
        types: Indices or names.

    Example:
        >>> game = bp.games.two_thresholds()
        >>> bp.simulate(game, types=bp.Recorded([1, 0, 1])).runs["rounds"][0]
        3
    """

    types: Stored[LabelList]
    kind: Literal["recorded"] = create_kind_field("recorded")


@validated_dataclass
class AgainstLeader:
    """An adversarial sequence on which follow-the-leader has linear regret.

    It finds two types and a mixture of them at which the best scheme changes. Each round then
    has the type against which the leading scheme is worse, or a random one of the two if the
    schemes tie. If no pair of types has such a mixture, the types alternate cyclically.

    Example:
        >>> game = bp.games.two_thresholds()
        >>> bp.simulate(game, bp.Hedge(), bp.AgainstLeader(), rounds=999).runs["regret"][0] < 0.1
        True
    """

    kind: Literal["against_leader"] = create_kind_field("against_leader")


Rule = Independent | Switching | Periodic | Recorded | AgainstLeader


def _convert_to_rule(value: Any) -> object:
    is_serialized = isinstance(value, dict) and "kind" in value
    return value if is_serialized or isinstance(value, Rule) else Recorded(value)


Types = Annotated[
    Accepts[Rule, Row[int | str]], Discriminator("kind"), BeforeValidator(_convert_to_rule)
]
"""A `Rule`, or a list of indices or names."""


def serialize_rule(
    rule: Rule, type_indices: IndexLookup, rounds: int
) -> tuple[dict[str, Any], NDArray[np.uint32] | None]:
    """Returns the fields that the core deserializes, and the rule's type indices or None."""
    type_count = len(type_indices.names)
    match rule:
        case Independent(weights):
            phases = [_serialize_phase(weights or (1 / type_count,) * type_count, type_indices)]
            return {"kind": "draws", "phases": phases, "every": rounds}, None
        case Switching(configured_phases, every):
            phases = [
                _serialize_phase(phase, type_indices)
                for phase in configured_phases or range(type_count)
            ]
            every = every or -(-rounds // len(phases))
            return {"kind": "draws", "phases": phases, "every": every}, None
        case Recorded(types) if len(types) < rounds:
            raise InputError(
                f"rounds is {rounds}, and types lists only {len(types)}; Periodic repeats a list"
            )
        case Recorded(types) | Periodic(types) if types is not None:
            return {"kind": "cycle"}, types.get_indices(type_indices)
        case Periodic():
            return {"kind": "cycle"}, np.arange(type_count, dtype=np.uint32)
    return {"kind": rule.kind}, None


def _serialize_phase(
    phase: tuple[Any, ...] | str | int, type_indices: IndexLookup
) -> int | list[float]:
    """Returns a type's index, or each type's probability from named or ordered weights."""
    if not isinstance(phase, tuple):
        return type_indices.get_index(phase)
    if not isinstance(phase[0], tuple):
        return list(phase)
    weights = [0.0] * len(type_indices.names)
    for label, weight in phase:
        weights[type_indices.get_index(label)] += weight
    return weights
