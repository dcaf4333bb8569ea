"""Reads and replaces the fields of nested specifications by dotted path, such as `game.bias`."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.types import Real
from pyalgotalk.errors import InputError


class NamedNumbers(Mapping[str, float]):
    """An immutable mapping whose keys are parameters, like the fields of a specification."""

    def __init__(self, /, **numbers: float) -> None:
        self._numbers = dict(sorted(numbers.items()))

    def __getitem__(self, name: str) -> float:
        return self._numbers[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __hash__(self) -> int:
        return hash(tuple(self._numbers.items()))

    def __repr__(self) -> str:
        return repr(self._numbers)


@dataclasses.dataclass(frozen=True, eq=False)
class IndexedItems:
    """Marks a field whose items, if it is a tuple, are parameters such as `sender.0`."""

    annotation: Any


@functools.cache
def get_field_types(cls: Any) -> dict[str, Any]:
    """Returns the annotation of each `__init__` field of a dataclass."""
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


def get_union_members(annotation: Any) -> list[Any]:
    """Flattens nested unions and `Annotated` into a list of member types."""
    if get_origin(annotation) is Annotated:
        return get_union_members(get_args(annotation)[0])
    if get_origin(annotation) is Union:
        return [
            member for argument in get_args(annotation) for member in get_union_members(argument)
        ]
    return [annotation]


def iter_parameters(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the dotted path and the annotation of every nested field of a specification."""
    if isinstance(value, NamedNumbers):
        yield from ((prefix + name, Real) for name in value)
    elif dataclasses.is_dataclass(value):
        for name, annotation in get_field_types(value.__class__).items():
            if name != "kind":
                yield prefix + name, annotation
                yield from iter_parameters(getattr(value, name), f"{prefix}{name}.")
                yield from _iter_items(getattr(value, name), annotation, f"{prefix}{name}.")


def _iter_items(value: Any, annotation: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for marker in get_args(annotation) if isinstance(value, tuple) else ():
        if isinstance(marker, IndexedItems):
            for index, item in enumerate(value):
                yield f"{prefix}{index}", marker.annotation
                yield from iter_parameters(item, f"{prefix}{index}.")


def resolve_parameter_path(name: str, paths: Sequence[str]) -> str:
    """Returns the unique path that equals `name` or ends in it, as `game.bias` ends in `bias`."""
    if name in paths:
        return name
    matches = [path for path in paths if path.endswith(f".{name}")]
    if len(matches) > 1:
        raise InputError(f"{name!r} is ambiguous; write {' or '.join(matches)}")
    if not matches:
        valid_names = paths if "." in name else dict.fromkeys(path.split(".")[-1] for path in paths)
        raise InputError(
            f"the experiment has no parameter {name!r}; {suggest_name(name, valid_names)}"
        )
    return matches[0]


def is_subpath(path: str, parent_path: str) -> bool:
    """Returns whether `path` names a field nested inside `parent_path`."""
    return path.startswith(f"{parent_path}.")


def _get_field(value: Any, name: str) -> Any:
    if isinstance(value, tuple) and name.isdigit():
        return value[int(name)]
    return value[name] if isinstance(value, NamedNumbers) else getattr(value, name)


def get_parameter(experiment: Any, path: str) -> Any:
    try:
        return functools.reduce(_get_field, path.split("."), experiment)
    except AttributeError, LookupError:
        raise InputError(f"the experiment has no parameter {path!r}") from None


def replace_parameters(bases: Sequence[Any], columns: Mapping[str, Sequence[Any]]) -> Sequence[Any]:
    """Returns, for each i, a copy of `bases[i]` with `columns[path][i]` at every `path`.

    The empty path replaces the base itself. A nested specification that several results share, by
    identity, is constructed and validated once.
    """
    bases = columns.get("", bases)
    columns_by_field: dict[str, dict[str, Sequence[Any]]] = {}
    for path, column in columns.items():
        if path:
            name, _, subpath = path.partition(".")
            columns_by_field.setdefault(name, {})[subpath] = column
    if not columns_by_field:
        return bases
    bases_by_id = dict(zip(map(id, bases), bases, strict=True))
    arguments_by_id = {
        base_id: _get_init_arguments(base, columns_by_field)
        for base_id, base in bases_by_id.items()
    }
    field_columns = [
        replace_parameters([arguments_by_id[id(base)][name] for base in bases], subcolumns)
        for name, subcolumns in columns_by_field.items()
    ]
    keys = list(zip(*(map(id, column) for column in (bases, *field_columns)), strict=True))
    distinct_rows = dict(zip(keys, zip(bases, *field_columns, strict=True), strict=True))
    results = {}
    for key, (base, *values) in distinct_rows.items():
        arguments = arguments_by_id[id(base)]
        arguments.update(zip(columns_by_field, values))  # noqa: B905
        is_tuple = isinstance(base, tuple)
        results[key] = tuple(arguments.values()) if is_tuple else base.__class__(**arguments)
    return [results[key] for key in keys]


def _get_init_arguments(base: Any, required_names: Iterable[str]) -> dict[str, Any]:
    names: Mapping[str, Any] = base if isinstance(base, NamedNumbers) else {}
    if dataclasses.is_dataclass(base):
        names = get_field_types(base.__class__)
    elif isinstance(base, tuple):
        names = dict.fromkeys(map(str, range(len(base))))
    for name in required_names:
        if name not in names:
            raise InputError(f"{format_specification(base)} has no parameter {name!r}")
    return {name: _get_field(base, name) for name in names}


def format_specification(value: Any) -> str:
    """Formats `value` as a constructor call, omitting arguments that equal their defaults."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(format_specification, value))}]"
    if not dataclasses.is_dataclass(value):
        return str(value) if isinstance(value, str | Fraction) else repr(value)
    arguments = (
        f"{field.name}={format_specification(getattr(value, field.name))}"
        for field in dataclasses.fields(value)
        if field.init and getattr(value, field.name) != get_field_default(field)
    )
    return f"{value.__class__.__name__}({', '.join(arguments)})"


def get_field_default(field: dataclasses.Field[Any]) -> Any:
    """Returns the default of `field`, or `dataclasses.MISSING`."""
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()
