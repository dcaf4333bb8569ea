"""Serializes specifications to JSON with the standard library's encoder.

pydantic's serializer is not used, because it discards any exception raised in a union member's
Python callback, including the `KeyboardInterrupt` of Ctrl-C. Two of its annotations are honoured
here: `PlainSerializer` and `Field(exclude_if=...)`.
"""

import dataclasses
import functools
import json
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import PlainSerializer

from pyalgotalk._validation.parameters import NamedNumbers, get_field_types

_Callback = Callable[[Any], Any]


def to_json(specification: Any) -> bytes:
    """Serializes a specification as the core reads it and as studies store it.

    Raises `TypeError` for an object that has no JSON representation.
    """
    return _ENCODER.encode(specification).encode()


def to_json_values(annotation: Any, values: Iterable[Any]) -> list[Any]:
    """Converts values of a field with the given `annotation` to JSON-compatible objects."""
    serializer = _find_serializer(annotation)
    return list(json.loads(to_json(list(map(serializer, values) if serializer else values))))


def _encode_object(value: Any) -> Any:
    if not dataclasses.is_dataclass(value):
        if isinstance(value, Fraction):
            return str(value)
        if isinstance(value, NamedNumbers):
            return dict(value)
        raise TypeError(f"a {type(value).__name__} cannot be serialized to JSON")
    fields = {}
    for name, serializer, exclude_if in _inspect_fields(value.__class__):
        field_value = getattr(value, name)
        if not (exclude_if and exclude_if(field_value)):
            fields[name] = serializer(field_value) if serializer else field_value
    return fields


_ENCODER = json.JSONEncoder(default=_encode_object, separators=(",", ":"), check_circular=False)


@functools.cache
def _inspect_fields(cls: Any) -> list[tuple[str, _Callback | None, _Callback | None]]:
    """Returns the name, serializer and `exclude_if` predicate of each dataclass field."""
    return [
        (name, _find_serializer(annotation), _find_exclude_if(annotation))
        for name, annotation in get_field_types(cls).items()
    ]


def _find_serializer(annotation: Any) -> _Callback | None:
    """Returns the annotation's `PlainSerializer`, restricted to the union member that has it."""
    for member, metadata in _iter_metadata(annotation):
        if isinstance(metadata, PlainSerializer):
            return functools.partial(_serialize_instance, member, metadata.func)
    return None


def _serialize_instance(cls: type, serializer: Any, value: Any) -> Any:
    return serializer(value) if isinstance(value, cls) else value


def _find_exclude_if(annotation: Any) -> _Callback | None:
    predicates = (getattr(item, "exclude_if", None) for _, item in _iter_metadata(annotation))
    return next(filter(None, predicates), None)


def _iter_metadata(annotation: Any) -> Iterator[tuple[Any, Any]]:
    """Yields `(T, item)` for each item of each `Annotated[T, ...]`, also inside unions."""
    if get_origin(annotation) is Annotated:
        member, *metadata = get_args(annotation)
        yield from ((member, item) for item in metadata)
        yield from _iter_metadata(member)
    elif get_origin(annotation) is Union:
        for member in get_args(annotation):
            yield from _iter_metadata(member)
