"""Migrates the state of a live sender from format 1 (pickles of version 0.1.0) to format 2.

Format 1 is that version's private structs in the postcard encoding. The layouts here describe
them: a dict is a struct, a list of one layout is a sequence, a tuple is a tuple, and an
`_OneOf` is an enum.
"""

import io
import struct
from typing import Any


class _Enum(tuple[Any, ...]):
    """A variant index, followed by a value with the layout at that index."""


_FLOATS, _INTS, _VECTORS = [float], [int], [(float,) * 8]


def _define_struct(names: str, **layouts: Any) -> dict[str, Any]:
    """Returns a struct's layout. A field without an entry in `layouts` is a list of floats."""
    return {name: layouts.get(name, _FLOATS) for name in names.split()}


_MATRIX = ([(int, int, _FLOATS)], _FLOATS, int)
_INVERSE = ([_FLOATS], _INTS, _INTS, [[(int, float)]])
_SIMPLEX = _define_struct(
    "tables basis inverse perturbed values pivots",
    tables=(_MATRIX, _FLOATS, _FLOATS, _INTS, _FLOATS), basis=_INTS, inverse=_INVERSE, pivots=int,
)  # fmt: skip
_TABLE = _define_struct(
    "types prior sender beliefs actions payoffs reach simplex floor range",
    types=int, actions=_INTS, simplex=_Enum(((), _SIMPLEX)), floor=float, range=float,
)  # fmt: skip
_SCHEME = _define_struct("signals payoffs running", signals=[(int, float)])
_RATE = {"entropy": float, "gap": float, "budget": float}
_HEDGE = _define_struct(
    "experts rate totals distances contenders weights sums scheme",
    experts=((_INTS, _INTS, _FLOATS, _FLOATS), _VECTORS, _FLOATS), rate=_RATE,
    distances=(float, float), contenders=_INTS, weights=(_VECTORS, _VECTORS), sums=(float, float),
    scheme=_SCHEME,
)  # fmt: skip
_LEADER = _define_struct(
    "lazy payoffs simplex costs scheme totals squares width noise perturbed unchanged",
    lazy=int, simplex=_SIMPLEX, scheme=_SCHEME, squares=float, width=float, unchanged=int,
)  # fmt: skip
_FULL = _Enum((_HEDGE, _LEADER))
_BLOCKS = _define_struct(
    "probes vectors duals hidden schemes sizes visible threshold length hits inner scheme "
    "schedule offset",
    probes=[(int, int, float)], vectors=[_FLOATS], duals=[_FLOATS], hidden=_INTS,
    schemes=[_SCHEME], sizes=(float,) * 5, visible=_Enum(((), _TABLE)), threshold=float,
    length=int, hits=_INTS, inner=_FULL, scheme=_SCHEME, schedule=[(int, int)], offset=int,
)  # fmt: skip
_SQUARE, _COLUMNS = (int, _VECTORS), (_FLOATS, _VECTORS, _VECTORS, _VECTORS)
_POINT = (_VECTORS, _VECTORS, _FLOATS, _FLOATS, float, _SQUARE, _FLOATS, _FLOATS, _VECTORS)
_BANDIT = _define_struct(
    "design tilted rate scores rounds estimate limit inverse scratch masses scheme",
    design=((int, _INTS, _VECTORS), [(int, float)], _SQUARE, int, int, float, float),
    tilted=(_COLUMNS, _VECTORS, _FLOATS, _INTS, int, float, int, _COLUMNS, _POINT, _POINT, _VECTORS,
            _FLOATS, _FLOATS),
    rate=_RATE, rounds=(int, int), estimate=_VECTORS, limit=float, inverse=_SQUARE, scheme=_SCHEME,
)  # fmt: skip
_SENDER = _define_struct(
    "table learner choices signals committed rounds",
    table=_TABLE, learner=_Enum((_FULL, _Enum((_BLOCKS, _BANDIT)))), choices=int, signals=int,
    committed=int, rounds=int,
)  # fmt: skip


def _decode(layout: Any, data: io.BytesIO) -> Any:
    if layout is float:
        return struct.unpack("<d", data.read(8))[0]
    if layout is int:
        byte = data.read(1)[0]
        return byte if byte < 128 else byte - 128 + (_decode(int, data) << 7)
    if isinstance(layout, _Enum):
        return _decode(layout[_decode(int, data)], data)
    if isinstance(layout, dict):
        return {name: _decode(field, data) for name, field in layout.items()}
    if layout == _FLOATS:
        count = _decode(int, data)
        return list(struct.unpack(f"<{count}d", data.read(8 * count)))
    layouts = layout * _decode(int, data) if isinstance(layout, list) else layout
    return [_decode(item, data) for item in layouts]


def migrate_sender_state(stored: bytes, unit: float) -> dict[str, Any]:
    """Returns the format 2 state. `unit` is the payoff that the core now rescales to 1."""
    old = _decode(_SENDER, io.BytesIO(stored))
    table, learner, committed = old["table"], old["learner"], bool(old["committed"])
    scale, state_count = table["range"] / unit, len(table["prior"])
    scheme = _migrate_scheme(learner["scheme"])
    if "probes" in learner:
        learned, scheme = _migrate_block_exploration(learner, committed, table["types"], scale)
    else:
        learned = (
            _migrate_bandit(learner, scale)
            if "design" in learner
            else _migrate_full_feedback(learner, scale)
        )
    counts = dict.fromkeys(("sent", "expired", "unexplained", "unanswered"), 0)
    beliefs = zip(*[iter(table["beliefs"])] * state_count, strict=True)
    return {
        "learned": learned,
        "counts": counts | {"rounds": old["rounds"]},
        "tallies": [],
        "schemes": [scheme] if scheme else [],
        "scheme": 0 if scheme else None,
        "committed": committed,
        "waiting": [],
        "learner_stream": {"x": old["choices"]},
        "signal_stream": {"x": old["signals"]},
        "posteriors": dict(enumerate(beliefs)),
    }


def _migrate_scheme(old: dict[str, Any], probe: int | None = None) -> dict[str, Any] | None:
    if not old["signals"]:
        return None
    posteriors, probabilities = zip(*old["signals"], strict=True)
    return {"posteriors": posteriors, "probabilities": probabilities, "probe": probe}


def _migrate_rate(old: dict[str, Any], scale: float) -> dict[str, float]:
    return {name: scale * old["rate"][name] for name in ("gap", "budget")}


def _migrate_full_feedback(old: dict[str, Any], scale: float) -> dict[str, Any]:
    if "experts" in old:
        return {"type_totals": old["totals"], **_migrate_rate(old, scale)}
    leading = {"leading_posteriors": sorted(old["simplex"]["basis"])}
    return {
        "type_totals": old["totals"],
        "squares": old["squares"],
        "noise": old["noise"],
    } | leading


def _migrate_bandit(old: dict[str, Any], scale: float) -> dict[str, Any]:
    rate, scores = old["rate"]["entropy"] / old["rate"]["budget"], old["scores"]
    return {
        "type_totals": [score / rate for score in scores],
        "batch_totals": [total for vector in old["estimate"] for total in vector][: len(scores)],
        "answers": old["rounds"][0],
        "batch_answers": old["rounds"][1],
        "prices": [],
        **_migrate_rate(old, scale),
    }


def _migrate_block_exploration(
    old: dict[str, Any], committed: bool, type_count: int, scale: float
) -> tuple[Any, Any]:
    """Returns the learner's state and its current scheme.

    Format 1 counts a round when it ends, and format 2 when it starts.
    """
    schedule, started_count, scheme = (
        old["schedule"],
        old["offset"] + committed,
        _migrate_scheme(old["scheme"]),
    )
    awaited, frequencies = [0] * len(old["probes"]), [0.0] * type_count
    for hit, (_, _, reach), dual in zip(old["hits"], old["probes"], old["duals"], strict=True):
        if hit and started_count:
            frequencies = [
                total + increment / reach
                for total, increment in zip(frequencies, dual, strict=True)
            ]
    learned = {
        "learner": _migrate_full_feedback(old["inner"], scale),
        "block_length": old["length"],
        "block_scheme": scheme,
        "rounds_begun": started_count,
        "explorations": schedule,
        "awaited": awaited,
        "frequencies": frequencies,
    }
    if committed and schedule and schedule[-1][0] == old["offset"]:
        probe = schedule.pop()[1]
        awaited[probe], scheme = 1, _migrate_scheme(old["schemes"][probe], probe)
    return learned, scheme
