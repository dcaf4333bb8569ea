"""Decorators for validated dataclasses (specifications) and functions, on top of pydantic."""

import dataclasses
import functools
import inspect
import reprlib
from annotationlib import Format, get_annotations
from collections.abc import Callable
from typing import Annotated, Any, Union, cast, dataclass_transform, get_args, get_origin

import pydantic
from pydantic_core import ArgsKwargs

from pyalgotalk._validation.messages import convert_validation_error
from pyalgotalk._validation.serialization import to_json as to_json

_CONFIG = pydantic.ConfigDict(extra="forbid", arbitrary_types_allowed=True)


def _format_short_repr(self: Any) -> str:
    fields = (field for field in dataclasses.fields(self) if field.repr)
    values = ((field, getattr(self, field.name)) for field in fields)
    arguments = (
        f"{field.name}={reprlib.repr(value) if isinstance(value, tuple) else repr(value)}"
        for field, value in values
        if value is not None
    )
    return f"{type(self).__name__}({', '.join(arguments)})"


def get_field_values(instance: Any) -> dict[str, Any]:
    """Returns the fields of a dataclass instance by name, without its cached properties."""
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}


def create_kind_field(kind: str) -> Any:
    """Creates the discriminator field `kind`, which identifies a union's member in JSON."""
    return dataclasses.field(default=kind, repr=False, kw_only=True)


class _SourceText(str):
    """A string whose `repr` has no quotes, for use as a default in a signature."""

    __repr__ = str.__str__


def _build_plain_signature(function: Callable[..., object]) -> inspect.Signature:
    """Builds the signature for `help` and tooltips: names and defaults, without annotations."""
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    return inspect.Signature(
        [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    )


def _build_class_signature(cls: Any) -> inspect.Signature:
    """Builds the plain signature of a dataclass, showing each default factory as a call."""
    factories: dict[str, Any] = {
        field.name: field.default_factory
        for field in dataclasses.fields(cls)
        if field.default_factory is not dataclasses.MISSING
    }
    return inspect.Signature(
        [
            parameter.replace(default=_SourceText(f"{factories[name].__name__}()"))
            if name in factories
            else parameter
            for name, parameter in _build_plain_signature(cls.__init__).parameters.items()
            if name != "kind"
        ]
    )


def simplify_signatures(package: dict[str, Any]) -> None:
    """Removes annotations from the signature of each dataclass that `package` exports."""
    for value in map(package.get, package["__all__"]):
        if dataclasses.is_dataclass(value):
            vars(vars(value)["__init__"])["__signature__"] = _build_class_signature(value)


@dataclass_transform(frozen_default=True)
def validated_dataclass[T](cls: type[T]) -> type[T]:
    """Creates a frozen dataclass whose `__init__` validates its fields and raises `InputError`."""
    if "__repr__" not in vars(cls):
        cls.__repr__ = _format_short_repr  # type: ignore[method-assign]
    dataclass_type: Any = pydantic.with_config(_CONFIG)(
        dataclasses.dataclass(frozen=True, repr=False)(cls)
    )

    @functools.wraps(dataclass_type.__init__, assigned=("__module__", "__name__", "__qualname__"))
    def __init__(self: T, *args: object, **kwargs: object) -> None:
        try:
            _get_type_adapter(dataclass_type).validator.validate_python(
                ArgsKwargs(args, kwargs), self_instance=self
            )
        except pydantic.ValidationError as error:
            raise convert_validation_error(error, dataclass_type) from None

    vars(__init__)["__signature__"] = _build_class_signature(dataclass_type)
    dataclass_type.__init__ = __init__
    return cast(type[T], dataclass_type)


def _add_support_check(annotation: Any, function: Callable[..., object]) -> Any:
    """Adds the hook `_validate_support` of a class that is a parameter's whole annotation.

    The hook can refuse values that a function does not support. An `Annotated` type has no hook.
    """
    classes = get_args(annotation) if get_origin(annotation) is Union else (annotation,)
    hooks = (getattr(cls, "_validate_support", None) for cls in classes if isinstance(cls, type))
    if not (hook := next(filter(None, hooks), None)):
        return annotation
    name = function.__qualname__.removesuffix(".__init__")
    return Annotated[annotation, pydantic.BeforeValidator(lambda value: hook(value, name))]


def validate_arguments[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Validates and converts arguments by the annotations of `function`; raises `InputError`."""

    @functools.wraps(function)
    def return_arguments(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        return args, kwargs

    @functools.cache
    def get_validator() -> Callable[..., tuple[Any, Any]]:
        # Evaluating an annotation can import polars, so it is deferred to the first call.
        annotations = get_annotations(function, format=Format.FORWARDREF)
        return_arguments.__annotations__ = {
            name: _add_support_check(annotation, function)
            for name, annotation in annotations.items()
        } | {"return": Any}
        return pydantic.validate_call(config=_CONFIG)(return_arguments)

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            validated_args, validated_kwargs = get_validator()(*args, **kwargs)
        except pydantic.ValidationError as error:
            raise convert_validation_error(error, function) from None
        return function(*validated_args, **validated_kwargs)

    vars(wrapper)["__signature__"] = _build_plain_signature(function)
    return wrapper


@functools.cache
def _get_type_adapter(cls: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(cls)
