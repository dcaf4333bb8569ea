"""Validation of the names of states, actions and types, and lookup by name or by index."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.types import convert_labelled_series
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._display import format_count


class IndexLookup(dict[object, int]):
    """Maps each name to its index, and each index to itself unless it is another item's name.

    Args:
        noun: What the names denote in error messages, such as "state".
        names: The names, in index order.
    """

    def __init__(self, noun: str, names: Iterable[str]) -> None:
        self.noun, self.names = noun, tuple(names)
        super().__init__({name: index for index, name in enumerate(self.names)})
        indices = range(len(self.names))
        self.update({index: index for index in indices if self.get(str(index), index) == index})

    def get_index(self, label: object) -> int:
        """Returns the index of `label`, a name or an index, or raises `InputError`."""
        try:
            return self[label]
        except KeyError, TypeError:
            raise InputError(self._format_lookup_error(label)) from None

    def _format_lookup_error(self, label: object) -> str:
        hint = f"it must be a name or an index from 0 to {len(self.names) - 1}"
        if isinstance(label, str):
            hint = suggest_name(label, self.names)
        elif (
            isinstance(label, int | float | np.integer | np.floating)
            and label % 1 == 0
            and (name := str(int(label))) in self
        ):
            hint = f"write {name!r} for the {self.noun} of that name"
            if 0 <= int(name) < len(self.names):
                return (
                    f"{self.noun} {name} could be a name or an index; {hint}, or "
                    f"{self.names[int(name)]!r} for the one at index {name}"
                )
        return f"the game has no {self.noun} {reprlib.repr(label)}; {hint}"


def create_default_names(count: int) -> tuple[str, ...]:
    """Returns the default names of `count` items: their indices as strings."""
    return tuple(map(str, range(count)))


def validate_names(parameter: str, names: Sequence[str] | None, expected_count: int) -> None:
    """Raises `InputError` unless `names` is `None` or has `expected_count` distinct names."""
    if names is None:
        return
    if len(names) != expected_count:
        raise InputError(
            f"{parameter} has {format_count(len(names), 'name')}; expected {expected_count}"
        )
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{parameter} has the name {name!r} {count} times; names must be unique")


def order_by_name(parameter: str, values: Any, names: Sequence[str]) -> Any:
    """Converts probabilities keyed by name to a list in the order of `names`.

    A missing name gets zero. An unlabelled sequence is returned unchanged.
    """
    values = convert_labelled_series(values)
    if not isinstance(values, Mapping):
        labels = [str(label) for label in values.index] if hasattr(values, "iloc") else names
        if list(labels) != list(names) and sorted(labels) == sorted(names):
            raise InputError(
                f"the index of {parameter} could hold names or positions; "
                "write .to_dict() for names, or .to_numpy() for positions"
            )
        return values
    values_by_name = {str(name): value for name, value in values.items()}
    if unknown_names := values_by_name.keys() - set(names):
        name = min(unknown_names)
        raise InputError(f"{parameter} has the unknown name {name!r}; {suggest_name(name, names)}")
    return [values_by_name.get(name, 0) for name in names]
