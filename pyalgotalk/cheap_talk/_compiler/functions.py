"""Snapshots a user's function with the globals that it reads, and identifies it by its source.

The source covers all that determines the function's behaviour: its definition, and the constants
and helper functions that it reads. Stored results contain only that text, which is never executed.
"""

import ast
import copy
import dis
import inspect
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from pyalgotalk._io.checksum import compute_checksum
from pyalgotalk.errors import InputError

LIBRARIES = sys.stdlib_module_names | {"numba", "numpy", "scipy"}
"""The packages whose members are identified by name, and not by source."""

_snapshots: dict[str, FunctionType | bytes] = {}
"""By source: each function that this process has defined, or has received as a pickle."""


class UserFunction:
    """One function of a `CompiledAgent`. Two are equal if their sources are.

    Attributes:
        name: The function's name.
        source: Its definition without comments, followed by the globals that it reads.
    """

    def __init__(self, name: str, source: str) -> None:
        self.name, self.source = name, source

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFunction) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.source)

    def __repr__(self) -> str:
        return f"{self.name}#{compute_checksum(self.source.encode())[:8]}"

    def __getstate__(self) -> dict[str, Any]:
        """Includes the code, so that a worker needs no module of the user's."""
        snapshot = _snapshots.get(self.source)
        if isinstance(snapshot, FunctionType):
            import cloudpickle

            snapshot = cloudpickle.dumps(snapshot)
        return vars(self) | {"pickled": snapshot, "python": sys.implementation.cache_tag}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.name, self.source = state["name"], state["source"]
        # Bytecode is specific to a version of Python.
        if state["pickled"] and state["python"] == sys.implementation.cache_tag:
            _snapshots.setdefault(self.source, state["pickled"])

    def get_snapshot(self) -> FunctionType:
        """Returns the function, with globals of its own that no later assignment changes."""
        if self.source not in _snapshots:
            raise InputError(
                f"this process has not defined the function {self!r}, and loading never runs "
                "stored code; construct the CompiledAgent first, with the functions that "
                "update.source and compute_policy.source show"
            )
        if isinstance(snapshot := _snapshots[self.source], bytes):
            import cloudpickle

            return cloudpickle.loads(snapshot)  # type: ignore[no-any-return]
        return snapshot


def convert_function(value: Any) -> UserFunction:
    """Validates a function, a `UserFunction` or its stored form."""
    if isinstance(value, UserFunction):
        return value
    if isinstance(value, Mapping) and value.keys() == {"name", "source"}:
        return UserFunction(str(value["name"]), str(value["source"]))
    function = getattr(value, "py_func", value)  # numba's decorators have that attribute.
    if not isinstance(function, FunctionType) or function.__code__.co_argcount != 3:
        raise ValueError("it must be a Python function of three arguments")
    require_numba()
    snapshot, source = _snapshot_function(function, ())
    _snapshots[source] = snapshot
    return UserFunction(function.__name__, source)


def require_numba() -> None:
    """Raises `InputError` unless the extra `compile` is installed."""
    try:
        import cloudpickle  # noqa: F401
        import numba  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"a CompiledAgent needs numba and cloudpickle; install pyalgotalk[compile] ({error})"
        ) from error


def iter_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yields the instructions of `code` and of the functions that it defines."""
    for instruction in dis.get_instructions(code):
        yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from iter_instructions(instruction.argval)


def list_attribute_names(code: CodeType) -> list[str]:
    """Returns the name of each attribute that `code` reads."""
    return sorted({item.argval for item in iter_instructions(code) if item.opname == "LOAD_ATTR"})


def _snapshot_function(
    function: FunctionType, callers: tuple[FunctionType, ...]
) -> tuple[FunctionType, str]:
    """Returns a copy of `function` whose closure and globals are copies too, and its source."""
    if function in callers:
        raise ValueError(f"{function.__name__} is recursive; write it as a loop")
    code, lines = function.__code__, [_read_definition(function)]

    def snapshot_variable(name: str, value: Any) -> Any:
        value, text = _snapshot_value(value, code, (*callers, function))
        lines.append(f"{name} = {text}")
        return value

    names = {item.argval for item in iter_instructions(code) if item.opname == "LOAD_GLOBAL"}
    namespace = {
        name: snapshot_variable(name, function.__globals__[name])
        for name in sorted(names & function.__globals__.keys())
    }
    closure = tuple(
        CellType(snapshot_variable(name, cell.cell_contents))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
    )
    defaults = function.__defaults__ and snapshot_variable("__defaults__", function.__defaults__)
    namespace["__name__"] = "__main__"  # cloudpickle stores that module's functions by value.
    return FunctionType(code, namespace, None, defaults, closure), "\n".join(lines)


def _snapshot_value(
    value: Any, reader: CodeType, callers: tuple[FunctionType, ...]
) -> tuple[Any, str]:
    """Returns an independent copy of a global of the function `reader`, and its description."""
    value = getattr(value, "py_func", value)
    if isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] in LIBRARIES:
            return value, f"<module {value.__name__}>"
        module, texts = ModuleType(f"<{value.__name__}>"), []
        for name in list_attribute_names(reader):
            if (member := vars(value).get(name, value)) is not value:
                vars(module)[name], text = _snapshot_value(member, reader, callers)
                texts.append(f"{name}={text}")
        return module, f"<module with {', '.join(texts)}>"
    if isinstance(value, FunctionType) and str(value.__module__).partition(".")[0] not in LIBRARIES:
        snapshot, source = _snapshot_function(value, callers)
        return snapshot, f"<\n{textwrap.indent(source, '    ')}\n>"
    if callable(value) and hasattr(value, "__name__"):
        return value, f"<{getattr(value, '__module__', 'numpy')}.{value.__name__}>"
    if isinstance(value, np.ndarray):
        checksum = compute_checksum(value.tobytes())
        return value.copy(), f"<array of {value.dtype}, shape {value.shape}, sha256 {checksum}>"
    if isinstance(value, tuple):
        texts = [_snapshot_value(item, reader, callers)[1] for item in value]
        return copy.deepcopy(value), f"{getattr(value, '_fields', '')}({', '.join(texts)})"
    if isinstance(value, int | float | complex | str | np.generic | None):
        return value, repr(value)
    hint = "; draw from transition.rng" if "random" in type(value).__module__ else ""
    raise ValueError(
        f"{reader.co_name} reads a global of type {type(value).__name__}, and only a number, "
        f"string, tuple, array, module or function can be compiled{hint}"
    )


def _read_definition(function: FunctionType) -> str:
    """Returns the definition of `function` without decorators, comments or formatting.

    It is the bytecode where the text is unavailable, as on standard input, or where the file was
    edited after it was imported.
    """
    bytecode = _describe_bytecode(function.__code__)
    with suppress(OSError, SyntaxError):
        # The prefix allows an indented definition, whatever its multi-line strings contain.
        text = inspect.getsource(function.__code__)
        definition = ast.parse("if 1:\n" * text[0].isspace() + text).body[0]
        definition = definition.body[0] if isinstance(definition, ast.If) else definition
        if isinstance(definition, ast.FunctionDef):
            definition.decorator_list = []
            source = ast.unparse(definition)
            constants = compile(source, "", "exec", dont_inherit=True).co_consts
            if any(_describe_bytecode(c) == bytecode for c in constants if isinstance(c, CodeType)):
                return source
    return f"<bytecode of {function.__name__}: {bytecode}>"


def _describe_bytecode(code: CodeType) -> str:
    """Lists the instructions of `code`, without what depends on its enclosing scopes."""
    lines = [", ".join(code.co_varnames)]
    for instruction in iter_instructions(code):
        if instruction.opname in ("PUSH_NULL", "EXTENDED_ARG", "COPY_FREE_VARS", "NOP"):
            continue
        operation = instruction.opname.replace("LOAD_DEREF", "LOAD_GLOBAL")
        argument = instruction.argrepr if instruction.jump_target else instruction.argval
        lines.append(f"{operation} {'' if isinstance(argument, CodeType) else repr(argument)}")
    return "; ".join(lines)
