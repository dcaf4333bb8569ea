"""Generates, in LLVM IR, the C functions through which the core calls an agent.

They build numba's arguments from the core's frame, with arrays that own no memory. So once the
user's functions are inlined, a period allocates nothing and counts no references.
`rust/core/src/cheap_talk/agents/compiled/foreign.rs` specifies the frame and the statuses.
"""

import collections
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import analysis, callconv, cgutils, types
from numba.core import ir as numba_ir
from numba.np.arrayobj import populate_array

from pyalgotalk import _core

POLICY_UNCHANGED, UPDATE_RAISED, POLICY_RAISED, POLICY_COMPUTED = range(4)
ONE_BITS = 0x3FF0_0000_0000_0000
"""The float 1 as an integer."""

_OFFSETS, _PADDING = _core.get_frame_layout()
_FLOATS = types.CPointer(types.float64)
_GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
_ROW = types.Array(types.float64, 1, "C", readonly=True)
_INDEX_FIELDS = ("context", "choice", "next_context", "state", "period")
_FLOAT_FIELDS = ("reward", "action")
_TRANSITION_FIELDS = {
    **dict.fromkeys(_INDEX_FIELDS, types.int64),
    **dict.fromkeys(_FLOAT_FIELDS, types.float64),
    "probabilities": _ROW,
    "payoffs": _ROW,
    "rng": _GENERATOR,
}
Transition = collections.namedtuple("Transition", _TRANSITION_FIELDS)  # type: ignore[misc]
TRANSITION_TYPE = types.NamedTuple(tuple(_TRANSITION_FIELDS.values()), Transition)

_library_numbers = itertools.count()


def build_library(update: Any, compute_policy: Any) -> tuple[Any, list[int]]:
    """Links numba's two compilation results into a library, and returns it with three addresses.

    They are of the functions that call both, call `compute_policy`, and raise a frame's exception.
    """
    # All libraries of a process share one symbol table.
    name, context = f"pyalgotalk_agent_{next(_library_numbers)}", update.target_context
    library = context.codegen().create_library(name)
    module = library.create_ir_module(name)
    symbols = [f"{name}_{suffix}" for suffix in ("update", "compute_policy", "raise")]
    all_contexts = update.signature.args[0].ndim == 3
    step, start, raiser = (_EntryPoint(context, module, symbol, all_contexts) for symbol in symbols)

    step.emit_call(update, step.build_transition(), UPDATE_RAISED)
    is_finite = step.emit_finite_check()
    for entry_point in step, start:
        output = entry_point.build_output(compute_policy.signature.args[1])
        entry_point.emit_call(compute_policy, output, POLICY_RAISED)
    if not all_contexts:
        step.emit_unchanged_check(is_finite, _writes_one_probability(compute_policy))
    raiser.emit_raise()
    for entry_point in step, start, raiser:
        entry_point.emit_return(POLICY_COMPUTED)

    library.add_linking_library(update.library)
    library.add_linking_library(compute_policy.library)
    library.add_ir_module(module)
    return library, [library.get_pointer_to_function(symbol) for symbol in symbols]


def _writes_one_probability(compute_policy: Any) -> bool:
    """Whether the only use of `probabilities` is one store at an integer index, outside any loop.

    A greedy policy has this form, and then the rest of the output need not be scanned.
    """
    annotation = compute_policy.type_annotation
    blocks, uses = annotation.blocks, []
    graph = analysis.compute_cfg_from_blocks(blocks)
    name = annotation.func_id.arg_names[1]
    for label, block in blocks.items():
        for statement in block.body:
            is_definition = isinstance(getattr(statement, "value", None), numba_ir.Arg)
            if not is_definition and name in (variable.name for variable in statement.list_vars()):
                uses.append((statement, label))
    if len(uses) != 1:
        return False
    ((statement, label),) = uses
    return (
        isinstance(statement, numba_ir.SetItem)
        and statement.target.name == name
        and isinstance(annotation.typemap[statement.index.name], types.Integer)
        and not graph.in_loops(label)
    )


class _EntryPoint:
    """Emits the body of a C function that takes a frame and returns a 32-bit status."""

    def __init__(self, context: Any, module: Any, symbol: str, all_contexts: bool) -> None:
        function_type = ir.FunctionType(cgutils.int32_t, [cgutils.voidptr_t])
        function = ir.Function(module, function_type, symbol)
        self.context, self.builder = context, ir.IRBuilder(function.append_basic_block())
        (self.frame,) = function.args
        self.choice_count = self.load_index("choice_count", minimum=1)
        self.slot_count = self.load_index("slot_count", minimum=1)
        self.output = self.load_field("output", _FLOATS)
        if all_contexts:
            self.block_shape = [self.load_index("block_height", minimum=1), self.choice_count]
            self.memory = self.load_field("memory", _FLOATS)
        else:
            self.block_shape = [self.choice_count]
            self.memory = self.locate_row("memory", self.load_field("memory_stride"))

    def get_field_pointer(self, name: str, value_type: Any) -> Any:
        address = cgutils.gep(self.builder, self.frame, _OFFSETS[name])
        return self.builder.bitcast(address, value_type.as_pointer())

    def load_field(self, name: str, numba_type: Any = types.int64) -> Any:
        value_type = self.context.get_value_type(numba_type)
        return self.builder.load(self.get_field_pointer(name, value_type))

    def load_index(self, name: str, minimum: int = 0) -> Any:
        """Loads an integer with its lower bound, which lets LLVM remove some bounds checks."""
        value = self.load_field(name)
        self.builder.assume(self.builder.icmp_signed(">=", value, value.type(minimum)))
        return value

    def locate_row(self, name: str, stride: Any) -> Any:
        """Returns the address of the frame's context in the array `name`."""
        offset = self.builder.mul(self.load_field("context"), stride)
        return self.builder.gep(self.load_field(name, _FLOATS), [offset])

    def build_array(self, array_type: Any, data: Any, shape: Sequence[Any]) -> Any:
        array = self.context.make_array(array_type)(self.context, self.builder)
        strides = [cgutils.intp_t(8)]
        for length in reversed(shape[1:]):
            strides.insert(0, self.builder.mul(strides[0], length))
        populate_array(array, data, shape, strides, strides[-1], meminfo=None)
        return array._getvalue()

    def build_output(self, array_type: Any) -> Any:
        return self.build_array(array_type, self.output, self.block_shape)

    def build_generator(self) -> Any:
        generator = cgutils.create_struct_proxy(_GENERATOR)(self.context, self.builder)
        bit_type = self.context.data_model_manager[_GENERATOR].get_member_fe_type("bit_generator")
        bit_generator = cgutils.create_struct_proxy(bit_type)(self.context, self.builder)
        bit_generator.state = self.builder.ptrtoint(self.frame, cgutils.intp_t)
        for name in ("next_uint64", "next_uint32", "next_double"):
            setattr(bit_generator, f"fnptr_{name}", self.load_field(name))
        generator.bit_generator = bit_generator._getvalue()
        return generator._getvalue()

    def build_transition(self) -> Any:
        policy_row = self.locate_row("policy", self.choice_count)
        payoffs, payoff_count = self.load_field("payoffs", _FLOATS), self.load_field("payoff_count")
        values = [
            *map(self.load_index, _INDEX_FIELDS),
            *(self.load_field(name, types.float64) for name in _FLOAT_FIELDS),
            self.build_array(_ROW, policy_row, [self.choice_count]),
            self.build_array(_ROW, payoffs, [payoff_count]),
            self.build_generator(),
        ]
        return self.context.make_tuple(self.builder, TRANSITION_TYPE, values)

    def build_parameters(self, tuple_type: Any) -> Any:
        data = self.load_field("parameters", _FLOATS)
        pointers = (cgutils.gep(self.builder, data, index) for index in range(len(tuple_type)))
        return self.context.make_tuple(self.builder, tuple_type, map(self.builder.load, pointers))

    def emit_return(self, status: int) -> None:
        self.builder.ret(cgutils.int32_t(status))

    def emit_call(self, compiled: Any, second_argument: Any, failure_status: int) -> None:
        """Calls one of the user's functions, and returns `failure_status` if it raises."""
        memory_type, _, parameters_type = argument_types = compiled.signature.args
        memory = self.build_array(memory_type, self.memory, [self.slot_count, *self.block_shape])
        arguments = memory, second_argument, self.build_parameters(parameters_type)
        callee = self.context.declare_function(self.builder.module, compiled.fndesc)
        status, _ = self.context.call_conv.call_function(
            self.builder, callee, types.none, argument_types, arguments
        )
        with self.builder.if_then(status.is_error, likely=False):
            null = callconv.excinfo_ptr_t(None)
            exception = self.builder.select(status.is_user_exc, status.excinfoptr, null)
            self.builder.store(exception, self.get_field_pointer("exception", exception.type))
            self.emit_return(failure_status)

    def emit_reduction(self, data: Any, length: Any, combine: Callable[[Any, Any], Any]) -> Any:
        """Combines the first `length` entries of a padded array.

        The loads are atomic so that they stay scalar: a vector load would stall on a recent store.
        """
        builder, step = self.builder, cgutils.intp_t(_PADDING)
        total = cgutils.alloca_once_value(builder, data.type.pointee(0))
        with cgutils.for_range_slice(builder, step.type(0), length, step) as (offset, _):
            pointers = (
                builder.gep(data, [builder.add(offset, step.type(i))]) for i in range(_PADDING)
            )
            values = [builder.load_atomic(pointer, "unordered", 8) for pointer in pointers]
            while len(values) > 1:
                values = list(map(combine, values[::2], values[1::2], strict=True))
            builder.store(combine(builder.load(total), *values), total)
        return builder.load(total)

    def emit_finite_check(self) -> Any:
        """Returns whether the block's sum is finite, which implies that its entries are."""
        length = self.load_index("memory_stride", minimum=1)
        total = self.emit_reduction(self.memory, length, self.builder.fadd)
        difference = self.builder.fsub(total, total)
        return self.builder.fcmp_ordered("ord", difference, difference)

    def emit_unchanged_check(self, is_finite: Any, writes_one_probability: bool) -> None:
        """Returns `POLICY_UNCHANGED` if `is_finite` and the output is the frame's pure choice."""
        builder, one = self.builder, cgutils.intp_t(ONE_BITS)
        bits = builder.bitcast(self.output, one.type.as_pointer())
        chosen = builder.gep(bits, [self.load_field("pure_choice")])
        is_chosen = builder.icmp_signed("==", builder.load(chosen), one)
        with builder.if_then(builder.and_(is_finite, is_chosen), likely=True):
            builder.store(one.type(0), chosen)
            others = one.type(0)
            if not writes_one_probability:
                others = self.emit_reduction(bits, self.choice_count, builder.or_)
            with builder.if_then(cgutils.is_null(builder, others), likely=True):
                self.emit_return(POLICY_UNCHANGED)
            builder.store(one, chosen)

    def emit_raise(self) -> None:
        """Raises the frame's exception in Python. The caller holds the GIL."""
        builder, python_api = self.builder, self.context.get_python_api(self.builder)
        exception = builder.load(self.get_field_pointer("exception", callconv.excinfo_ptr_t))
        with builder.if_then(cgutils.is_not_null(builder, exception)):
            status = callconv.Status(*[None] * 7, excinfoptr=exception)
            python_api.raise_object(
                self.context.call_conv.unpack_exception(builder, python_api, status)
            )
