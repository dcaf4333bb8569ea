"""Curves, heat maps and histograms of any columns of either model's runs."""

from typing import Annotated, Any

import numpy as np

from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, require_range
from pyalgotalk.errors import InputError, LimitError
from pyalgotalk.plot import style
from pyalgotalk.plot.data import (
    get_series_columns,
    get_validated_frame,
    require_no_other_axes,
    split_series,
)
from pyalgotalk.plot.style import Axes, format_column_name, wrap_text
from pyalgotalk.study.summary import Level, Names, summarise

MAX_MARKED_POINTS = 40
MAX_TICKS = 12
MAX_TILES = 4_000_000


@validate_arguments
def curve(
    data: Any,
    x: str,
    y: Names,
    *,
    by: Names | None = None,
    level: Level = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draws the mean of each `y` against `x`, with its confidence band.

    Args:
        data: A sweep, or a frame with a row for each run.
        x: The column along the horizontal axis.
        y: One or more columns to average.
        by: The columns that define the curves. The default is a sweep's other axes.
        level: The confidence level.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> runs = pl.DataFrame({"bias": [0, 0, 1, 1], "payoff": [3, 5, 1, 2]})
        >>> plot.curve(runs, "bias", "payoff", ax=plot.figure()).lines[0].get_ydata()
        array([4. , 1.5])
    """
    measures = [y] if isinstance(y, str) else list(dict.fromkeys(y))
    if not measures or x in measures:
        raise InputError(f"y is {y!r}; it must name one or more columns other than x")
    frame = get_validated_frame(data, [x, *measures])
    groups = get_series_columns(data, by, [x, *measures])
    table = summarise(frame, (*groups, x), tuple(measures), level=level)
    ax = style.prepare_axes(
        ax, format_column_name(x), format_column_name(measures[0]) if len(measures) == 1 else "Mean"
    )
    entries: list[tuple[Any, str]] = []
    existing_count = style.count_series(ax)
    for label, rows in split_series(table, groups):
        for name in measures:
            line = draw_band(
                ax, rows, x, name, style.get_series_style(existing_count + len(entries))
            )
            parts = (format_column_name(name) if len(measures) > 1 else "", label)
            entries.append((line, ", ".join(filter(None, parts)) or format_column_name(name)))
    style.update_legend(ax, entries, visible=existing_count + len(entries) > 1)
    return ax


def draw_band(ax: Axes, table: "pl.DataFrame", x: str, y: str, line_style: dict[str, Any]) -> Any:
    """Draws one series of a summary: a line with a band, or error bars if `x` is categorical."""
    numeric = table[x].dtype.is_numeric()
    if numeric:
        table = table[table[x].alias("").arg_sort()[table[x].null_count() :]]
    mean, low, high = (table[y + suffix].to_numpy() for suffix in ("", "_low", "_high"))
    if not numeric:
        tick_labels = _format_ticks(table[x].to_list())
        style.rotate_crowded_ticks(ax, tick_labels)
        errors = [mean - low, high - mean]
        bars = ax.errorbar(tick_labels, mean, errors, **{**line_style, "linestyle": ""})
        style.disable_math(ax.get_xticklabels())
        return bars
    x_values = table[x].to_numpy()
    ax.fill_between(x_values, low, high, color=line_style["color"], alpha=0.2, linewidth=0)
    marker = line_style["marker"] if len(table) <= MAX_MARKED_POINTS else ""
    return ax.plot(x_values, mean, **{**line_style, "marker": marker})[0]


@validate_arguments
def heat_map(data: Any, x: str, y: str, value: str, *, ax: Axes | None = None) -> Axes:
    """Draws the mean of `value` for each pair of values of `x` and `y`, as tiles of one size.

    Args:
        data: A sweep over `x` and `y` alone, or a frame with a row for each run.
        x: The column along the horizontal axis.
        y: The column along the vertical axis.
        value: The column to average.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> runs = pl.DataFrame({"alpha": [1, 2], "bias": [0, 0], "payoff": [3, 5]})
        >>> plot.heat_map(runs, "alpha", "bias", "payoff", ax=plot.figure()).get_xlabel()
        'Alpha'
    """
    if len({x, y, value}) < 3:
        raise InputError(f"x, y and value are {x!r}, {y!r} and {value!r}; they must differ")
    frame = get_validated_frame(data, [x, y, value])
    require_no_other_axes(data, [x, y])
    table = summarise(frame, (x, y), value)
    x_categories, columns = _encode_categories(table[x])
    y_categories, rows = _encode_categories(table[y])
    if len(x_categories) * len(y_categories) > MAX_TILES:
        raise LimitError(f"a heat map has up to {MAX_TILES:,} tiles; round x and y first")
    means = np.full((len(y_categories), len(x_categories)), np.nan)
    means[rows, columns] = table[value].to_numpy()
    ax = style.prepare_axes(ax, format_column_name(x), format_column_name(y))
    image = ax.imshow(means, style.COLORMAP, aspect="auto", origin="lower", interpolation="none")
    colorbar = ax.figure.colorbar(image, ax=ax, label=wrap_text(format_column_name(value)))
    style.disable_math([colorbar.ax.yaxis.label])
    for axis, values in ((ax.xaxis, x_categories), (ax.yaxis, y_categories)):
        tick_indices = range(0, len(values), -(-len(values) // (MAX_TICKS - 3)))
        axis.set_ticks(
            tick_indices, _format_ticks([values[index] for index in tick_indices]), parse_math=False
        )
    style.rotate_crowded_ticks(ax, [label.get_text() for label in ax.get_xticklabels()])
    if max(means.shape) < MAX_TICKS - 2:
        for row, column in np.argwhere(np.isfinite(means)).tolist():
            text_color = "black" if np.asarray(image.norm(means[row, column])) > 0.55 else "white"
            mean = f"{means[row, column]:#.2g}" if abs(means[row, column]) > 1e-9 else "0"
            ax.text(column, row, mean, color=text_color, ha="center", va="center", size="x-small")
    return ax


def _format_ticks(values: list[Any]) -> list[str]:
    return style.deduplicate_labels(
        wrap_text(text, style.TICK_WIDTH) for text in style.format_values(values)
    )


def _encode_categories(column: "pl.Series") -> tuple[list[Any], Any]:
    """Returns a column's distinct values, sorted if numeric, and each entry's index into them."""
    distinct = column.alias("").unique(maintain_order=True)
    values = (distinct.sort() if column.dtype.is_numeric() else distinct).to_list()
    positions = {str(value): position for position, value in enumerate(values)}
    return values, np.array([positions[str(value)] for value in column.to_list()])


@validate_arguments
def histogram(
    data: Any,
    x: str,
    *,
    bins: Annotated[Count, require_range(1, 1000)] = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draws the share of runs in each of `bins` ranges of the column `x`, and marks its mean.

    Args:
        data: A result, a sweep, or a frame with a row for each run.
        x: The column to count. Nulls are excluded.
        bins: The maximum number of bins. For evenly spaced values, such as counts, the bin width
            is a multiple of the spacing.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> ax = plot.histogram(pl.DataFrame({"pools": [2, 2, 2, 3]}), "pools", ax=plot.figure())
        >>> [float(bar.get_height()) for bar in ax.patches]
        [0.75, 0.25]
    """
    frame = get_validated_frame(data, [x])
    mean = summarise(frame, (), x)[x].item()
    values = frame[x].cast(float).to_numpy()
    values = values[np.isfinite(values)]
    ax = style.prepare_axes(ax, format_column_name(x), "Share of runs")
    if len(values):
        weights = np.full(len(values), 1 / len(values))
        edges = _compute_bin_edges(values, bins).tolist()
        existing_count = style.count_series(ax)
        color = style.get_series_style(existing_count)["color"]
        ax.hist(values, edges, weights=weights, color=color, edgecolor="white", alpha=0.7)
        if values.min() == values.max():
            half_width = 5 * (edges[-1] - edges[0])
            ax.set(xlim=(mean - half_width, mean + half_width), xticks=[mean])
        line = ax.axvline(mean, color=color, linestyle="--")
        style.update_legend(ax, [(line, f"Mean {mean:.3g}")])
    return ax


def _compute_bin_edges(values: Any, bins: int) -> Any:
    """Aligns the bins with the values' spacing, since unequal numbers of values per bin alias."""
    distinct = np.unique(values)
    span = distinct[-1] - distinct[0]
    step = max(np.diff(distinct).min() if span else 0.02, np.abs(distinct).max() * 1e-9)
    width = step * np.ceil((span + step) / step / bins - 1e-6)
    return distinct[0] - step / 2 + width * np.arange(np.ceil((span + step) / width - 1e-6) + 1)
