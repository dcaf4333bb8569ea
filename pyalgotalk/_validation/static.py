"""Static types for arguments that validation converts.

A caller may pass `prior=["1/3", "2/3"]`, and the code behind `@validated_dataclass` or
`@validate_arguments` then receives a tuple of numbers. So each such annotation has an input type,
for callers, and a converted type, for this package. The package's own mypy run selects the
converted type by treating `CONVERTED` as true (see pyproject.toml). At run time it is the converted
type too.

- `Accepts[T, U]` is a `T` that a caller may also pass as a `U`.
- `Stored[T]` is a dataclass field that is passed as a `T`, and has its converted type when read.

One meaning cannot serve both. A type checker gives a parameter the same type at the call and in
the body, so every body would need casts or every function a stub. For fields, mypy does not
implement the `converter` parameter of `dataclass_transform`.
"""

# ruff: noqa: UP040

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeAliasType, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Array(Protocol):
    """A NumPy array, or a polars or pandas series."""

    def __array__(self) -> Any: ...
    def __len__(self) -> int: ...


if TYPE_CHECKING:
    CONVERTED: bool

    class _FieldDescriptor[T]:
        def __get__(self, instance: object, owner: object) -> Any: ...
        def __set__(self, instance: object, value: T) -> None: ...

    # A checker that cannot evaluate this condition uses the declared aliases, which come first.
    # With `type` statements, mypy would use the first definition and pyright the last.
    if not CONVERTED:  # noqa: F821
        Accepts: TypeAlias = T | U
        Stored: TypeAlias = _FieldDescriptor[T]
    else:
        Accepts = TypeAliasType("Accepts", T, type_params=(T, U))
        Stored = TypeAliasType("Stored", T, type_params=(T,))
else:

    class Accepts:
        def __class_getitem__(cls, types: tuple[Any, Any]) -> Any:
            return types[0]

    class Stored:
        def __class_getitem__(cls, annotation: Any) -> Any:
            return annotation
