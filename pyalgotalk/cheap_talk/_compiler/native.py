"""Compiles an agent's functions with numba, and describes their errors and exceptions."""

import collections
import ctypes
import re
import traceback
from collections.abc import Sequence
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
from numba.core import errors, types
from numba.core.compiler_lock import global_compiler_lock

from pyalgotalk.cheap_talk._compiler.entry_points import TRANSITION_TYPE, build_library
from pyalgotalk.cheap_talk._compiler.functions import (
    LIBRARIES,
    UserFunction,
    list_attribute_names,
)
from pyalgotalk.errors import InputError

ROLES = ("update", "compute_policy")
UNCHECKED_ATTRIBUTES = {"as_strided", "ctypes", "flat", "itemset"}
"""The ways to index an array that numba's bounds checks do not cover."""


class NativeProgram(NamedTuple):
    """An agent's machine code, as the core registers it."""

    sources: tuple[str, ...]
    parameter_names: tuple[str, ...]
    all_contexts: bool
    function_names: tuple[str, ...]
    addresses: tuple[int, ...]
    reads_payoffs: bool
    owners: tuple[object, ...]
    """The objects that must stay alive while the addresses are in use."""


def compile_program(
    functions: Sequence[UserFunction], parameter_names: tuple[str, ...], all_contexts: bool
) -> NativeProgram:
    """Compiles `update` and `compute_policy`. Raises `InputError` if numba cannot."""
    if numba.config.DISABLE_JIT or numba.config.BOUNDSCHECK == 0:
        raise InputError("NUMBA_DISABLE_JIT=1 or NUMBA_BOUNDSCHECK=0 is set; unset it to simulate")
    parameter_class = collections.namedtuple("Parameters", parameter_names)  # type: ignore[misc]
    parameters = types.NamedTuple((types.float64,) * len(parameter_names), parameter_class)
    memory = types.Array(types.float64, 2 + all_contexts, "C")
    signatures = (
        (memory, TRANSITION_TYPE, parameters),
        (memory.copy(readonly=True), memory.copy(ndim=memory.ndim - 1), parameters),
    )
    names = tuple(
        role if function.name == role else f"{role} ({function.name})"
        for role, function in zip(ROLES, functions, strict=True)
    )
    attribute_names: set[str] = set()
    with global_compiler_lock:
        compiled = [
            _compile_function(name, function.get_snapshot(), signature, attribute_names)
            for name, function, signature in zip(names, functions, signatures, strict=True)
        ]
        library, (*addresses, raise_address) = build_library(*compiled)
    describer = _create_describer(raise_address)
    return NativeProgram(
        sources=tuple(function.source for function in functions),
        parameter_names=parameter_names,
        all_contexts=all_contexts,
        function_names=names,
        addresses=(*addresses, ctypes.cast(describer, ctypes.c_void_p).value or 0),
        reads_payoffs="payoffs" in attribute_names,
        owners=(library, describer, compiled),
    )


def _compile_function(
    name: str, function: FunctionType, signature: tuple[Any, ...], attribute_names: set[str]
) -> Any:
    """Returns numba's compilation result, and adds the attributes that it reads to the set."""
    dispatcher = _wrap_global(function, attribute_names)
    if unchecked := attribute_names & UNCHECKED_ATTRIBUTES:
        raise InputError(f"{name} uses .{min(unchecked)}, which has no bounds check; use an index")
    try:
        dispatcher.compile(signature)
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        summary = _summarize_error(error, signature)
        raise InputError(f"{name} cannot be compiled{summary}") from error
    result = dispatcher.overloads[signature]
    if result.signature.return_type != types.none:
        raise InputError(f"{name} returns a value; it must write to its arguments instead")
    if re.search(r"numba_get_\w+_random_state", result.library.get_llvm_str()):
        raise InputError(
            f"{name} draws from a global generator, which seed does not control; draw from "
            "transition.rng in update"
        )
    return result


def _wrap_global(value: Any, attribute_names: set[str]) -> Any:
    """Replaces each user's function that `value` reaches by one compiled with bounds checks."""
    if isinstance(value, ModuleType) and value.__name__.startswith("<"):
        module = ModuleType(value.__name__)
        vars(module).update({k: _wrap_global(v, attribute_names) for k, v in vars(value).items()})
        return module
    if not isinstance(value, FunctionType) or value.__module__.partition(".")[0] in LIBRARIES:
        return value
    attribute_names.update(list_attribute_names(value.__code__))
    namespace = {k: _wrap_global(v, attribute_names) for k, v in value.__globals__.items()}
    cells = (_wrap_global(cell.cell_contents, attribute_names) for cell in value.__closure__ or ())
    closure = tuple(map(CellType, cells))
    function = FunctionType(value.__code__, namespace, None, value.__defaults__, closure)
    options = {"boundscheck": True, "forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(function, no_cfunc_wrapper=True, **options)


def _summarize_error(error: Exception, signature: tuple[Any, ...]) -> str:
    """Returns the location of the user's line and numba's reason, without its candidate lists."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines()]
    lines = [line for line in lines if line and not line.startswith("Failed in nopython")]
    reason = " ".join(lines[:2] if lines[0].endswith(":") else lines[:1])
    for tuple_type in signature:
        if isinstance(tuple_type, types.BaseNamedTuple) and reason.startswith("Unknown attribute"):
            name = tuple_type.instance_class.__name__
            fields = ", ".join(tuple_type.fields) or "no field"
            reason = re.sub(rf"of type {name}\(.*", f"of {name.lower()}; it has {fields}", reason)
    locations = re.findall(r'File "(.+)", line (\d+):', text)
    locations = [location for location in locations if "site-packages/numba" not in location[0]]
    if not locations and (location := getattr(error, "loc", None)):
        locations = [(location.filename, location.line)]
    if not locations:
        return f": {reason}"
    path, line_number = locations[0]
    source_line = re.search(rf"line {line_number}:\n(?:.*\n){{1,2}}?(.*)\n *\^", text)
    quotation = f" ({source_line[1].strip()})" if source_line else ""
    return f" at {path}, line {line_number}{quotation}: {reason}"


def _create_describer(raise_address: int) -> Any:
    """Returns the C callback that writes the text of a frame's exception to a buffer."""
    raise_exception = ctypes.PYFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(raise_address)

    def describe_exception(frame: int, buffer: int, capacity: int) -> int:
        text = "an exception"
        try:
            raise_exception(frame)
        except BaseException as error:
            text = f"{type(error).__name__}: {error}".removesuffix(": ")
            for entry in traceback.extract_tb(error.__traceback__)[1:]:
                if "site-packages/numba" not in entry.filename:
                    text += f" (at {entry.filename}, line {entry.lineno})"
        data = text.encode(errors="replace")[:capacity]
        ctypes.memmove(buffer, data, len(data))
        return len(data)

    size, pointer = ctypes.c_size_t, ctypes.c_void_p
    return ctypes.CFUNCTYPE(size, pointer, pointer, size)(describe_exception)
