"""One axis of a parameter grid: a parameter's path and the values that it takes."""

import functools
import json
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass, replace
from fractions import Fraction
from typing import Any

import pydantic

from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.mappings import parse_specification
from pyalgotalk._validation.messages import describe_error
from pyalgotalk._validation.parameters import format_specification, get_union_members
from pyalgotalk._validation.serialization import to_json_values
from pyalgotalk._validation.specifications import get_field_values
from pyalgotalk.errors import InputError


@dataclass(frozen=True)
class Axis:
    """The values of the parameter at `path`. Pickled sweeps depend on the field names.

    Attributes:
        path: The parameter's dotted path, such as `game.bias`.
        values: The validated values.
        stored: The JSON-compatible form of each value.
        column_type: The Python type of the axis's column: bool, int, float or str.
        labels: The user's label for a value, keyed by the JSON text of its `stored` form.
    """

    path: str
    values: Sequence[Any]
    stored: Sequence[Any]
    column_type: type
    labels: Mapping[str, str] | None = None

    @classmethod
    def from_values(cls, path: str, annotation: Any, values: Sequence[Any]) -> Axis:
        """Validates `values` against the parameter's `annotation`. Duplicates are kept."""
        if any(map(is_dataclass, get_union_members(annotation))):
            values = [parse_specification(annotation, value, path) for value in values]
        try:
            values = _get_list_adapter(annotation).validate_python(values)
        except pydantic.ValidationError as error:
            details = error.errors()[0]
            invalid_value = reprlib.repr(values[int(details["loc"][0])])
            raise InputError(f"{path} is {invalid_value}: {describe_error(details)}") from None
        stored = serialize_values(annotation, values)
        return cls(path, values, stored, _infer_column_type(annotation, values))

    def __len__(self) -> int:
        return len(self.values)

    def select_values(self, indices: Sequence[int]) -> Axis:
        """Returns the axis with only the values at `indices`, in that order."""
        values, stored = ([items[i] for i in indices] for items in (self.values, self.stored))
        return replace(self, values=values, stored=stored)

    def drop_duplicates(self) -> Axis:
        """Returns the axis with only the first occurrence of each value."""
        indices = list(self._first_index_by_key.values())
        return self if len(indices) == len(self) else self.select_values(sorted(indices))

    def find_indices(self, stored_values: Iterable[Any]) -> list[int]:
        """Returns the index of each JSON-compatible value, or −1 if the axis lacks it."""
        index_by_key = self._first_index_by_key
        return [index_by_key.get(key, -1) for key in _iter_keys(stored_values)]

    def with_labels(self, value_labels: Sequence[str | None]) -> Axis:
        """Returns the axis with a label, or None, for each value. Labels must be one-to-one."""
        label_by_key: dict[str, str] = {}
        key_by_label: dict[str, str] = {}
        for key, label in zip(map(json.dumps, self.stored), value_labels, strict=True):
            if label is None:
                continue
            if label_by_key.setdefault(key, label) != label:
                raise InputError(f"{label_by_key[key]!r} and {label!r} label the same {self.path}")
            if key_by_label.setdefault(label, key) != key:
                raise InputError(f"{label!r} labels two values of {self.path}")
        return replace(self, labels=label_by_key)

    def get_value_labels(self) -> list[str | None]:
        """Returns each value's label, or None where it has none."""
        return [(self.labels or {}).get(json.dumps(value)) for value in self.stored]

    @functools.cached_property
    def series(self) -> "pl.Series":
        """The values as a column: numeric or Boolean if all of them are, and otherwise text."""
        if self.labels:
            texts = [
                format_specification(value) if label is None else label
                for label, value in zip(self.get_value_labels(), self.values, strict=True)
            ]
            return pl.Series(self.path, texts)
        convert = format_specification if self.column_type is str else self.column_type
        values = [None if value is None else convert(value) for value in self.values]
        return pl.Series(self.path, values, dtype=pl.DataType.from_python(self.column_type))

    @functools.cached_property
    def _first_index_by_key(self) -> dict[Hashable, int]:
        reversed_keys = _iter_keys(reversed(self.stored))
        return dict(zip(reversed_keys, range(len(self) - 1, -1, -1), strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return get_field_values(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Recomputes `stored`, since specifications gain fields between versions."""
        vars(self).update(state)
        if any(map(is_dataclass, self.values)):
            value_labels = self.get_value_labels()
            with suppress(TypeError):  # A list of receiver types is not a specification.
                vars(self)["stored"] = to_json_values(None, self.values)
            if self.labels:
                vars(self)["labels"] = self.with_labels(value_labels).labels


def serialize_values(annotation: Any, values: Sequence[Any]) -> list[Any]:
    """Converts `values` to JSON-compatible objects, and rejects learners written in Python."""
    with suppress(TypeError):
        stored = to_json_values(annotation, values)
        if not any(map(_contains_custom_agent, stored)):
            return stored
    raise InputError(
        "a sweep stores its specification, so it accepts only built-in learners and a "
        "CompiledAgent; call simulate in a loop for any other learner written in Python"
    )


def _contains_custom_agent(stored: Any) -> bool:
    if isinstance(stored, list):
        has_objects = bool(stored) and isinstance(stored[0], dict)
        return has_objects and any(map(_contains_custom_agent, stored))
    return isinstance(stored, dict) and (
        stored.get("kind") == "custom" or any(map(_contains_custom_agent, stored.values()))
    )


def _iter_keys(stored_values: Iterable[Any]) -> Iterable[Hashable]:
    return (json.dumps(item) if isinstance(item, list | dict) else item for item in stored_values)


@functools.cache
def _get_list_adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    return pydantic.TypeAdapter(list[annotation], config=config)


def _infer_column_type(annotation: Any, values: Sequence[Any]) -> type:
    """Infers the type from `values`, or from `annotation` if all of them are None."""
    allowed_types = set(get_union_members(annotation)) - {type(None)}
    value_types = set(map(type, values)) - {type(None)} or allowed_types
    for exact_type in (bool, int):
        if value_types == {exact_type}:
            return exact_type
    return float if value_types <= {int, float, Fraction} else str
