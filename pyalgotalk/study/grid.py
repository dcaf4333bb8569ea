"""Parses the `grid` argument of a sweep into a `Design`.

A grid is one *block* or a list of blocks. A block maps parameter names to values and stands for
their Cartesian product. A list of blocks stands for the union of their cells.
"""

import dataclasses
import itertools
import math
import reprlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set, Sized
from typing import Any

import numpy as np

from pyalgotalk._validation.parameters import (
    get_field_types,
    get_parameter,
    get_union_members,
    is_subpath,
)
from pyalgotalk.errors import InputError, LimitError
from pyalgotalk.study import phases
from pyalgotalk.study.axis import Axis
from pyalgotalk.study.design import (
    MAX_CELL_COUNT,
    Design,
    IndexArray,
    collect_annotations,
    encode_coordinates,
    validate_product_size,
)

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]
ColumnNames = Mapping[str, str]
"""The name of each axis's column, by the axis's path."""
_Block = dict[str, Any]

MAX_VALUES = 2_000_000


def build_design(experiment: Any, grid: Grid) -> tuple[Design, ColumnNames]:
    """Returns the design of `grid`. Its columns have the names that `grid` uses."""
    blocks = [_normalize_block(block) for block in _list_blocks(grid)]
    _validate_cell_count(sum(math.prod(map(len, block.values())) for block in blocks))
    axes = _build_axes(experiment, blocks)
    unique_axes = tuple(axis.drop_duplicates() for axis in axes.values())
    codes = _encode_union(blocks, axes, unique_axes) if len(blocks) > 1 and axes else None
    return Design(experiment, unique_axes, codes), {axis.path: name for name, axis in axes.items()}


def append_phase(design: Design, changes: Mapping[str, Any]) -> tuple[Design, ColumnNames]:
    """Returns `design` with a further phase whose grid is `changes`, and the new columns' names."""
    prefix = phases.list_prefixes(design.paths)[-1] + phases.NEXT_PHASE_PREFIX
    block = _normalize_block({prefix + name: values for name, values in changes.items()})
    axes = _build_axes(design.experiment, [block], design.axes)
    new_axes = tuple(axis.drop_duplicates() for axis in axes.values())
    combination_count, codes = math.prod(map(len, new_axes)), design.codes
    _validate_cell_count(len(design) * combination_count)
    if codes is not None:
        codes = np.add.outer(codes * combination_count, np.arange(combination_count)).ravel()
    column_names = {axis.path: name for name, axis in axes.items()}
    return Design(design.experiment, (*design.axes, *new_axes), codes), column_names


def infer_column_names(design: Design) -> ColumnNames:
    """Names each axis by the last component of its path, or by the path if that is ambiguous."""
    paths = collect_annotations(design.experiment, design.axes, design.paths)
    short_names = {path: _shorten_path(path) for path in (*paths, *design.paths)}
    counts = Counter(short_names.values())
    return {
        path: short_names[path] if counts[short_names[path]] == 1 else path for path in design.paths
    }


def _shorten_path(path: str) -> str:
    """Keeps the phase and the last component. An index keeps the name of its field too."""
    components = path.split(".")
    return phases.split_prefix(path)[0] + ".".join(
        components[-2 if components[-1].isdigit() else -1 :]
    )


def is_labelled(mapping: Mapping[Any, Any], annotation: Any) -> bool:
    """Whether `mapping` maps labels to values, as opposed to the fields of one specification."""
    classes: list[Any] = list(filter(dataclasses.is_dataclass, get_union_members(annotation)))
    field_names = {name for cls in classes for name in get_field_types(cls)}
    if not mapping or "kind" in mapping or mapping.keys() <= field_names:
        return False
    return not classes or all(
        isinstance(value, Mapping | str | None) or dataclasses.is_dataclass(value)
        for value in mapping.values()
    )


def _validate_cell_count(cell_count: int) -> None:
    if cell_count > MAX_CELL_COUNT:
        raise LimitError(
            f"the grid has {cell_count:,} cells, and a sweep accepts at most {MAX_CELL_COUNT:,}; "
            "split it into several sweeps"
        )


def _list_blocks(grid: Grid) -> Sequence[Mapping[str, Any]]:
    blocks: Sequence[Any] = grid if isinstance(grid, list | tuple) and grid else [grid]
    for block in blocks:
        if not isinstance(block, Mapping) or not all(isinstance(name, str) for name in block):
            raise InputError(
                f"grid is {reprlib.repr(grid)}; it must map names of parameters to their values, "
                "as in {'bias': [0, 0.1]}, or be a list of such maps"
            )
    return blocks


def _normalize_block(block: Mapping[str, Any]) -> _Block:
    """Converts each parameter's values to a list. A mapping is left for `_build_axis`."""
    return {
        name: values if isinstance(values, Mapping) else _list_values(name, values)
        for name, values in block.items()
    }


def _list_values(name: str, values: Any) -> list[Any]:
    if isinstance(values, Set):
        raise InputError(f"the grid's values of {name} must have an order, as a list has")
    if isinstance(values, Iterator):
        values = list(itertools.islice(values, MAX_VALUES + 1))
    is_scalar = isinstance(values, str) or getattr(values, "shape", None) == ()
    if is_scalar or not isinstance(values, Sized):
        return [values]
    value_count = len(values[: MAX_VALUES + 1] if isinstance(values, range) else values)
    if value_count > MAX_VALUES:
        raise LimitError(f"the grid gives {name} over {MAX_VALUES:,} values; split the sweep")
    if not value_count:
        raise InputError(f"the grid gives {name} no values")
    return _convert_sequence(name, values)


def _convert_sequence(name: str, values: Any) -> list[Any]:
    if not hasattr(values, "shape"):
        return list(values)
    if np.ma.is_masked(values):
        raise InputError(f"the grid gives {name} masked values; remove them with .compressed()")
    array = np.asarray(values)
    # A float16 or float32 keeps its type, which determines the fraction that it is read as.
    return list(array if array.dtype in (np.float16, np.float32) else array.tolist())


def _build_axes(
    experiment: Any, blocks: Sequence[_Block], existing_axes: Sequence[Axis] = ()
) -> dict[str, Axis]:
    """Returns, by name, an axis with the concatenated values of all `blocks`.

    A block that omits a name is updated in place with the experiment's value for it.
    """
    names = list(dict.fromkeys(name for block in blocks for name in block))
    axes: dict[str, Axis] = {}
    while len(axes) < len(names):
        known_axes = (*existing_axes, *axes.values())
        annotations = collect_annotations(experiment, known_axes, names)
        name, path = _resolve_shallowest([name for name in names if name not in axes], annotations)
        if path in ("runs", "first_run"):
            raise InputError(f"{path} cannot vary between cells; pass it as an argument of sweep")
        for other_name, axis in axes.items():
            if axis.path == path:
                raise InputError(f"the grid names {path} twice, as {other_name!r} and {name!r}")
        for block in blocks:
            if name not in block:
                if path.startswith(phases.NEXT_PHASE_PREFIX):
                    raise InputError(f"{name} belongs to a later phase, so each grid must give it")
                if any(is_subpath(path, axis.path) for axis in known_axes):
                    raise InputError(f"{name} is part of another axis, so each grid must give it")
                block[name] = [get_parameter(experiment, path)]
        axes[name] = _build_axis(path, annotations[path], name, blocks)
    return {name: axes[name] for name in names}


def _build_axis(path: str, annotation: Any, name: str, blocks: Sequence[_Block]) -> Axis:
    """Concatenates the values of `name`, and replaces any mapping in `blocks` with a list."""
    labels: list[str | None] = []
    for block in blocks:
        values = block[name]
        if isinstance(values, Mapping) and is_labelled(values, annotation):
            block[name] = list(values.values())
            labels += map(str, values)
        else:
            block[name] = [values] if isinstance(values, Mapping) else values
            labels += [None] * len(block[name])
    axis = Axis.from_values(path, annotation, [value for block in blocks for value in block[name]])
    return axis.with_labels(labels) if set(labels) != {None} else axis


def _resolve_shallowest(names: Sequence[str], paths: Mapping[str, Any]) -> tuple[str, str]:
    """Returns the name whose path has the fewest components, and that path.

    Its values may be specifications that define the paths of the other names.
    """
    matches, errors = [], []
    for name in names:
        try:
            matches.append((name, phases.resolve_path(name, paths)))
        except InputError as error:
            errors.append(error)
    if not matches:
        raise errors[0]
    return min(matches, key=lambda match: match[1].count("."))


def _encode_union(
    blocks: Sequence[_Block], axes: Mapping[str, Axis], unique_axes: Sequence[Axis]
) -> IndexArray:
    """Returns the sorted codes of the cells of all `blocks`, in the product of `unique_axes`."""
    shape = tuple(map(len, unique_axes))
    validate_product_size(shape, is_dense=False)
    indices_by_axis_and_block = []
    for (name, axis), unique_axis in zip(axes.items(), unique_axes, strict=True):
        block_ends = np.cumsum([len(block[name]) for block in blocks])
        indices = np.array(unique_axis.find_indices(axis.stored))
        indices_by_axis_and_block.append(np.split(indices, block_ends[:-1]))
    codes_by_block = [
        encode_coordinates([mesh.ravel() for mesh in np.meshgrid(*indices_by_axis)], shape)
        for indices_by_axis in zip(*indices_by_axis_and_block, strict=True)
    ]
    return np.unique(np.concatenate(codes_by_block))
