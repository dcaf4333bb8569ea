"""Per-run random streams for agents that users write in Python."""

import copy
import random
from collections.abc import Iterable
from types import BuiltinMethodType
from typing import Any

import numpy as np

from pyalgotalk.errors import InputError


def copy_agent[T](agent: T, memo: dict[int, Any] | None = None) -> T:
    """Returns a deep copy of `agent` that shares no random generator with it.

    Args:
        agent: The user's object.
        memo: The memo of `copy.deepcopy`. On return its values include every copied object.
    """
    memo = {} if memo is None else memo
    try:
        agent_copy = copy.deepcopy(agent, memo)
    except (TypeError, NotImplementedError) as error:
        raise InputError(
            f"{type(agent).__qualname__} does not support copy.deepcopy ({error}); "
            "each run needs its own copy"
        ) from error
    for value in _list_copies(memo):
        _rebind_generator_methods(value, memo)
    return agent_copy


def copy_agent_with_new_streams[T](
    agent: T, seed_sequence: "np.random.SeedSequence", shared_objects: Iterable[object] = ()
) -> T:
    """Returns a deep copy of `agent` in which every random generator has a new stream.

    The generators are NumPy's `Generator`, `BitGenerator` and `RandomState`, and `random.Random`.
    Each takes the next child of `seed_sequence`, in the order in which `copy.deepcopy` visits
    them. References to one generator remain references to one generator.

    Args:
        agent: The user's object, which is not modified.
        seed_sequence: Identifies the run and the agent.
        shared_objects: Objects that the copy refers to without copying them.
    """
    memo: dict[int, Any] = {id(value): value for value in shared_objects}
    agent_copy = copy_agent(agent, memo)
    for value in _list_copies(memo):
        # A `Generator` or `RandomState` draws from a `BitGenerator`, which has its own memo entry.
        if isinstance(value, np.random.BitGenerator):
            # The pickle state includes the seed sequence, from which `spawn` derives children.
            new_generator = type(value)(seed_sequence.spawn(1)[0])
            value.__setstate__(new_generator.__getstate__())  # type: ignore[attr-defined]
        elif isinstance(value, np.random.RandomState):
            # Discards the cached normal variate, which every run would otherwise draw first.
            value.set_state(value.get_state(legacy=False) | {"has_gauss": 0})
        elif isinstance(value, random.Random):
            value.seed(seed_sequence.spawn(1)[0].generate_state(8).astype("<u4").tobytes())
    return agent_copy


def _list_copies(memo: dict[int, Any]) -> list[Any]:
    """The copies in a `copy.deepcopy` memo, without shared objects and the list of originals."""
    return [value for key, value in memo.items() if key not in (id(value), id(memo))]


def _rebind_generator_methods(container: Any, memo: dict[int, Any]) -> None:
    """Binds stored methods such as `random.Random().random` to a copy of their generator.

    `copy.deepcopy` treats a method implemented in C as atomic, so it would stay bound to the
    original generator.
    """
    if isinstance(container, list):
        items = list(enumerate(container))
    else:
        container = container if isinstance(container, dict) else getattr(container, "__dict__", {})
        items = list(container.items())
    for key, value in items:
        if isinstance(value, BuiltinMethodType) and isinstance(value.__self__, random.Random):
            container[key] = getattr(copy.deepcopy(value.__self__, memo), value.__name__)
