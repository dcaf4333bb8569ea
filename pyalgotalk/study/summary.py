"""Group means with Student's t and Wilson score confidence intervals."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._tables.frames import convert_pandas_frame
from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Real, Row, require_range
from pyalgotalk.errors import InputError

MAX_MAGNITUDE = 1e140
"""The largest value whose square can be summed without overflow."""
STATISTIC_SUFFIXES = ("", "_low", "_high")
MEASURE_BOUNDS = (
    (re.compile(r"(^|_)(share|information|noise|position)(_result)?$"), 0, 1),
    (re.compile(r"(^|_)(gain|ratio|count|pool|changes?|periods|played|radius)$"), 0, math.inf),
)
"""The lower and upper bound of a measure, by the last word of its name."""

Array = NDArray[Any]
Names = str | Row[str]
IntervalMethod = Callable[[Any, Array, Array, Array, float], tuple[Array, Array]]
"""Takes a column, its groups' means, deviations and counts, and the probability of one tail."""
Level = Annotated[Real, require_range(0, 1, exclude_low=True, exclude_high=True)]


def resolve_columns(frame: "pl.DataFrame", names: str | Iterable[str] | None) -> list[str]:
    """Returns `names` as a list without duplicates. Each must be a column of `frame`."""
    column_names = list(dict.fromkeys([names] if isinstance(names, str) else names or ()))
    for name in column_names:
        if name not in frame.columns:
            raise InputError(f"there is no column {name!r}; {suggest_name(name, frame.columns)}")
    return column_names


def require_numbers(
    frame: "pl.DataFrame", names: Iterable[str], *, allow_boolean: bool = False
) -> None:
    """Raises `InputError` for a column that is not numeric, or exceeds `MAX_MAGNITUDE`."""
    for column in map(frame.get_column, names):
        if not column.dtype.is_numeric() and not (allow_boolean and column.dtype == pl.Boolean):
            raise InputError(
                f"the column {column.name!r} has type {column.dtype}; expected numbers"
            )
        extremes: Any = (column.min(), column.max()) if column.dtype.is_float() else ()
        if any(abs(value or 0) > MAX_MAGNITUDE for value in extremes):
            raise InputError(f"the column {column.name!r} has a value beyond ±{MAX_MAGNITUDE:g}")


def get_runs_frame(data: Any) -> "pl.DataFrame":
    """Returns `data` as a polars frame, or the `runs` of a result or a sweep."""
    require_polars()
    data = convert_pandas_frame(data)
    frame = data if isinstance(data, pl.DataFrame) else getattr(data, "runs", data)
    if not isinstance(frame, pl.DataFrame):
        raise InputError(
            f"data is a {type(data).__name__}; expected a pandas or polars frame, a result "
            "or a sweep"
        )
    return frame


@validate_arguments
def summarise(
    data: Any,
    by: Names = (),
    measures: Names | None = None,
    *,
    level: Level = 0.95,
    standard_errors: bool = False,
) -> "pl.DataFrame":
    """The mean of each measure over the runs of each group, with a confidence interval.

    The interval is Student's, mean ± t·s/√n, and Wilson's for a Boolean column. Nulls are
    ignored, and Student's interval is null for a single run. It is clipped to [0, 1] for a measure
    whose name ends in `share` or `information`, and at 0 for a count or a gain.

    Args:
        data: A polars or pandas frame with a row for each run, or a result or sweep that has one.
        by: The columns that define the groups.
        measures: The columns to average. The default is every numeric or Boolean column.
        level: The confidence level.
        standard_errors: Whether to add the standard error s/√n of each mean `x` as `x_se`.

    Returns:
        A polars frame with a row for each group: `by`, `runs`, and for each measure `x` the
        columns `x`, `x_low` and `x_high`.

    Example:
        >>> runs = pl.DataFrame({"rule": ["a", "a", "b", "b"], "payoff": [1.0, 3.0, 4.0, 4.0]})
        >>> study.summarise(runs, "rule").row(1)
        ('b', 2, 4.0, 4.0, 4.0)

    References:
        E. B. Wilson, "Probable Inference, the Law of Succession, and Statistical Inference",
        *Journal of the American Statistical Association* 22 (1927), 209-212.
    """
    frame = get_runs_frame(data)
    return summarise_groups(frame, resolve_columns(frame, by), [], measures, level, standard_errors)


@validate_arguments
def select_measures(frame: Any, measures: Names | None, group_columns: list[str]) -> list[str]:
    """Returns the validated `measures`, by default all numeric and Boolean columns but `run`."""
    if measures is None:
        schema = frame.schema.items()
        names = [name for name, dtype in schema if dtype.is_numeric() or dtype == pl.Boolean]
    else:
        names = resolve_columns(frame, measures)
    require_numbers(frame, names, allow_boolean=True)
    return [name for name in names if name not in group_columns and (measures or name != "run")]


def _compute_mean_interval(
    column: "pl.Series", mean: Array, deviation: Array, count: Array, tail_probability: float
) -> tuple[Array, Array]:
    if column.dtype == pl.Boolean:
        return _compute_wilson_interval(mean, count, tail_probability)
    low, high = compute_student_interval(mean, deviation, count, tail_probability)
    return _clip_interval(column, mean, low, high)


@validate_arguments
def summarise_groups(
    frame: Any,
    keys: list[str],
    constant_columns: list[str],
    measures: Names | None,
    level: Level,
    standard_errors: bool,
    compute_interval: IntervalMethod = _compute_mean_interval,
) -> "pl.DataFrame":
    """`summarise` by `keys`, keeping also the `constant_columns`, which are constant in a group."""
    group_columns = [*keys, *constant_columns]
    names = select_measures(frame, measures, group_columns)
    suffixes = (*STATISTIC_SUFFIXES, "_se") if standard_errors else STATISTIC_SUFFIXES
    output_names = [*group_columns, "runs", *(name + end for name in names for end in suffixes)]
    if len(set(output_names)) < len(output_names):
        duplicate_name = max(output_names, key=output_names.count)
        raise InputError(f"the summary would have two columns {duplicate_name!r}")
    moments = _compute_moments(frame, keys, constant_columns, names)
    moment_columns = iter(moments)
    columns = {name: next(moment_columns) for name in [*group_columns, "runs"]}
    tail_probability = (1 - level) / 2
    for name in names:
        columns[name] = next(moment_columns)
        mean = columns[name].to_numpy()
        deviation, count = next(moment_columns).to_numpy(), next(moment_columns).to_numpy()
        count = np.maximum(count, 1)
        low, high = compute_interval(frame[name], mean, deviation, count, tail_probability)
        columns[f"{name}_low"] = pl.Series(low, nan_to_null=True)
        columns[f"{name}_high"] = pl.Series(high, nan_to_null=True)
        if standard_errors:
            columns[f"{name}_se"] = pl.Series(deviation / np.sqrt(count), nan_to_null=True)
    return pl.DataFrame(columns)


def _compute_moments(
    frame: "pl.DataFrame", keys: list[str], constant_columns: list[str], measures: list[str]
) -> "pl.DataFrame":
    """Returns the group columns, the row count, and each measure's mean, deviation and count."""
    # Polars reads a name such as `^x$` as a pattern, so the query refers to columns by index.
    names = [*keys, *constant_columns, *measures]
    indexed = pl.DataFrame({str(index): frame[name] for index, name in enumerate(names)})
    first_measure_index = len(keys) + len(constant_columns)
    aggregates = [pl.nth(index).first() for index in range(len(keys), first_measure_index)]
    aggregates.append(pl.len().cast(pl.Int64))
    for index, name in enumerate(measures, first_measure_index):
        values = pl.nth(index).cast(pl.Float64)
        if frame[name].dtype.is_float() and math.isnan(frame[name].sum()):
            values = values.fill_nan(None)
        aggregates += [
            values.mean(),
            values.std().name.suffix("s"),
            values.count().name.suffix("n"),
        ]
    if keys:
        return indexed.group_by(indexed.columns[: len(keys)], maintain_order=True).agg(aggregates)
    return indexed.select(aggregates) if measures else pl.DataFrame({"runs": [len(frame)]})


def _clip_interval(
    column: "pl.Series", mean: Array, low: Array, high: Array
) -> tuple[Array, Array]:
    """Clips an interval to the column's `MEASURE_BOUNDS`, if all its values lie within them."""
    for pattern, lower_bound, upper_bound in MEASURE_BOUNDS:
        if pattern.search(column.name):
            values = column.alias("").cast(float).to_numpy()
            if not ((values < lower_bound - 1e-9) | (values > upper_bound + 1e-9)).any():
                low, high = low.clip(min=lower_bound), high.clip(max=upper_bound)
                return np.minimum(low, mean), np.maximum(high, mean)
    return low, high


def compute_student_interval(
    mean: Array, deviation: Array, count: Array, tail_probability: float
) -> tuple[Array, Array]:
    """Returns mean ± t·s/√n, which is NaN where `deviation` is."""
    from scipy import special

    unique_counts, indices = np.unique(count, return_inverse=True)
    quantiles = -special.stdtrit(np.maximum(unique_counts - 1, 1), tail_probability)
    half_width = quantiles[indices] * deviation / np.sqrt(count)
    return mean - half_width, mean + half_width


def _compute_wilson_interval(
    mean: Array, count: Array, tail_probability: float
) -> tuple[Array, Array]:
    from scipy import special

    weight = special.ndtri(tail_probability) ** 2 / count
    centre = (mean + weight / 2) / (1 + weight)
    half_width = np.sqrt(weight * (mean * (1 - mean) + weight / 4)) / (1 + weight)
    low, high = np.clip([centre - half_width, centre + half_width], 0, 1)
    return np.where(mean > 0, low, mean), np.where(mean < 1, high, mean)
