"""Parses specifications from the nested mappings of TOML and JSON files."""

import dataclasses
import re
import reprlib
from collections.abc import Mapping
from typing import Any, get_origin

from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.parameters import get_field_default, get_field_types, get_union_members
from pyalgotalk.errors import InputError

_MAX_SUGGESTION_DEPTH = 2
"""The number of nesting levels searched for a key that is in the wrong mapping."""


def parse_specification(
    annotation: Any, value: Any, field_path: str = "", default: Any = None
) -> Any:
    """Converts `value` to the specification that `annotation` expects, or returns it unchanged.

    A mapping's key `kind` selects a member of a union. Without that key, the member with the most
    matching fields is selected. A string is shorthand for `{"kind": value}`.

    Args:
        annotation: The type of the field that holds `value`.
        value: The parsed TOML or JSON value.
        field_path: The dotted path of that field, for error messages.
        default: The field's default. Its class wins a tie between members.
    """
    if isinstance(value, list) and _accepts_specification_list(annotation):
        return [
            parse_specification(annotation, item, f"{field_path}[{index}]", default)
            if isinstance(item, str | Mapping)
            else item
            for index, item in enumerate(value)
        ]
    members = get_union_members(annotation) if isinstance(value, str | Mapping) else []
    classes: list[Any] = [member for member in members if dataclasses.is_dataclass(member)]
    if not classes:
        return value
    if isinstance(value, str) and all(map(_get_kind, classes)):
        value = {"kind": value}
    if not isinstance(value, Mapping):
        return value
    classes.sort(key=lambda cls: not isinstance(default, cls))
    cls = _select_class(classes, value, field_path)
    defaults = {field.name: get_field_default(field) for field in dataclasses.fields(cls)}
    field_types = get_field_types(cls)
    prefix = f"{field_path}." if field_path else ""
    for key in value:
        if key not in field_types:
            raise InputError(f"there is no key {f'{prefix}{key}'!r}; {_suggest_key(str(key), cls)}")
    arguments = {
        key: parse_specification(field_types[key], item, prefix + key, defaults[key])
        for key, item in value.items()
        if key != "kind"
    }
    try:
        return cls(**arguments)
    except InputError as error:
        raise type(error)(f"in {field_path}, {error}" if field_path else str(error)) from None


def _accepts_specification_list(annotation: Any) -> bool:
    """Whether a field holds either one specification or a tuple of them."""
    members = get_union_members(annotation)
    has_tuple = any(get_origin(member) is tuple for member in members)
    return has_tuple and any(map(dataclasses.is_dataclass, members))


def normalize_name(name: object) -> str:
    """Removes case and separators, so that `cai-wang`, `cai_wang` and `CaiWang` compare equal."""
    return re.sub(r"[\W_]", "", str(name)).lower()


def _get_kind(cls: Any) -> str:
    """Returns the discriminator value of a specification class, or "" if it has none."""
    return str(getattr(cls, "kind", ""))


def _select_class(classes: list[Any], mapping: Mapping[str, Any], field_path: str) -> Any:
    if "kind" not in mapping or not any(map(_get_kind, classes)):
        # A key that belongs one level below the default class is misplaced, and selects no other.
        names = {cls: {*get_field_types(cls)} for cls in classes}
        for annotation in get_field_types(classes[0]).values():
            members: list[Any] = [*filter(dataclasses.is_dataclass, get_union_members(annotation))]
            for member in members:
                names[classes[0]] |= get_field_types(member).keys()
        return max(classes, key=lambda cls: len(mapping.keys() & names[cls]))
    for cls in classes:
        if normalize_name(mapping["kind"]) in map(normalize_name, (_get_kind(cls), cls.__name__)):
            return cls
    suggestion = suggest_name(mapping["kind"], filter(None, map(_get_kind, classes)))
    raise InputError(f"{field_path}.kind is {reprlib.repr(mapping['kind'])}; {suggestion}")


def _suggest_key(key: str, cls: Any) -> str:
    """Suggests a nested field named `key`, by breadth-first search, or else a similar name."""
    queue = [("", cls)]
    for prefix, parent in queue:
        for name, annotation in get_field_types(parent).items():
            if name == key:
                return f"did you mean {prefix + name!r}?"
            if prefix.count(".") < _MAX_SUGGESTION_DEPTH:
                children = filter(dataclasses.is_dataclass, get_union_members(annotation))
                queue.extend((f"{prefix}{name}.", child) for child in children)
    return suggest_name(key, get_field_types(cls))
