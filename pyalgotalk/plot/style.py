"""Styles, labels and legends of all plots, set on each `Axes` so that `rcParams` is unchanged."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pyalgotalk.errors import InputError, LimitError

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any

# Okabe and Ito's colours, without their yellow, which is faint on white.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PX"
LINE_STYLES = ("-", "--", "-.", ":")
GUIDE_COLOR = "#666666"
COLORMAP = "viridis"
FIGURE_SIZE = (5.2, 3.6)
MAX_SERIES = 24
MAX_TEXT_LENGTH, AXIS_CHARACTERS, LABEL_WIDTH, TICK_WIDTH = 240, 60, 44, 24
"""In characters: the truncation length, the length of an axis, and the two wrapping widths."""
MAX_INNER_LEGEND_LINES, MAX_LEGEND_COLUMN_LINES = 8, 14
"""The maximum number of lines of a legend inside the axes, and of each column beside them."""
_ENTRIES_ATTRIBUTE = "_pyalgotalk_entries"
"""The attribute in which an `Axes` stores its legend entries."""


def figure() -> Axes:
    """Returns empty axes in a new figure that pyplot does not track, so it can be freed.

    Returns:
        Axes to pass to a plot as `ax`.

    Example:
        >>> plot.figure().has_data()
        False
    """
    from matplotlib.figure import Figure

    return Figure(figsize=FIGURE_SIZE, layout="constrained").add_subplot()


def validate_axes(ax: object) -> None:
    import matplotlib.axes

    if not isinstance(ax, matplotlib.axes.Axes):
        raise InputError(f"ax is a {type(ax).__name__}; it must be a matplotlib Axes")


def prepare_axes(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    """Styles and labels `ax`, or new pyplot axes if it is None, and returns the axes."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=FIGURE_SIZE, layout="constrained").add_subplot()
    validate_axes(ax)
    ax.spines[["top", "right"]].set_visible(False)
    disable_math([ax.set_xlabel(wrap_text(x_label)), ax.set_ylabel(wrap_text(y_label))])
    return ax


def disable_math(texts: Iterable[Any]) -> None:
    """Makes matplotlib draw each `Text` literally, instead of parsing `$...$` as mathtext.

    A text without `$` keeps its setting, because `set_xlabel` reuses the `Text`, and the caller
    may replace our label with mathtext.
    """
    for text in texts:
        if "$" in text.get_text():
            text.set_parse_math(False)


def wrap_text(text: object, width: int = LABEL_WIDTH) -> str:
    """Wraps `text` at `width` characters, and elides the middle of a very long one."""
    formatted = f"{text:g}" if isinstance(text, float) else str(text)
    if len(formatted) > width:
        half = MAX_TEXT_LENGTH // 2
        truncated = (
            f"{formatted[:half]}…{formatted[-half:]}"
            if len(formatted) > MAX_TEXT_LENGTH
            else formatted
        )
        formatted = textwrap.fill(truncated, width)
    return formatted


def format_values(values: Sequence[object]) -> list[str]:
    """Formats `values`, with enough digits that distinct floats give distinct strings."""
    numbers = {value for value in values if isinstance(value, float) and value == value}
    digits = next(d for d in range(6, 18) if len({f"{n:.{d}g}" for n in numbers}) == len(numbers))
    return [f"{value:.{digits}g}" if isinstance(value, float) else str(value) for value in values]


def rotate_crowded_ticks(ax: Axes, labels: Iterable[str]) -> None:
    """Rotates the x tick labels by 90° if they would overlap."""
    widths = [max(map(len, label.split("\n"))) + 1 for label in labels]
    if len(widths) * max(widths, default=0) > AXIS_CHARACTERS:
        ax.tick_params("x", labelrotation=90, labelsize="small")


def format_column_name(column: str) -> str:
    """Formats a column's name as an axis label."""
    words = column.replace("_", " ")
    return words[:1].upper() + words[1:]


def deduplicate_labels(labels: Iterable[str]) -> list[str]:
    """Appends " (2)", " (3)" and so on to repeated labels."""
    occurrences, formatted = Counter[str](), []
    for label in labels:
        occurrences[label] += 1
        formatted.append(label if occurrences[label] == 1 else f"{label} ({occurrences[label]})")
    return formatted


def count_series(ax: Axes) -> int:
    """Counts the series already on `ax`, so that further series get other styles."""
    return sum(not _is_guide(handle) for handle, _ in _get_legend_entries(ax))


def _get_legend_entries(ax: Axes) -> list[tuple[Any, str]]:
    """Returns the entries stored on `ax`. `ax.clear()` replaces `ax.title`, which resets them."""
    title, entries = vars(ax).get(_ENTRIES_ATTRIBUTE, (None, []))
    return list(entries) if title is ax.title else []


def create_guide(label: str, **line_style: Any) -> tuple[Any, str]:
    """Returns a grey legend entry that explains `line_style`, whatever the series."""
    from matplotlib.lines import Line2D

    return Line2D([], [], color=GUIDE_COLOR, **line_style), label


def _is_guide(handle: Any) -> bool:
    """Whether a legend handle is a guide: a grey entry for a line style that all series share."""
    color = handle.get_color() if hasattr(handle, "get_color") else None
    return isinstance(color, str) and color == GUIDE_COLOR


def get_series_style(index: int) -> dict[str, Any]:
    """Returns the line properties of a series. Adjacent series differ in all three cycles."""
    if index >= MAX_SERIES:
        raise LimitError(f"a plot shows up to {MAX_SERIES} series; filter the rows first")
    return {
        "color": COLORS[index % len(COLORS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": LINE_STYLES[index % len(LINE_STYLES)],
        "markersize": 4.5,
        "linewidth": 1.5,
    }


def update_legend(
    ax: Axes, entries: Sequence[tuple[Any, str]], visible: bool = True, **options: Any
) -> None:
    """Adds `entries`, pairs of artist and label, to those of earlier plots on `ax`.

    A large legend is placed right of the axes, and a figure of the default size is widened for it.
    """
    all_entries = [*_get_legend_entries(ax), *entries]
    vars(ax)[_ENTRIES_ATTRIBUTE] = (ax.title, all_entries)
    if not visible:
        return
    guides = {label: (handle, label) for handle, label in all_entries if _is_guide(handle)}
    entries = [*(entry for entry in all_entries if not _is_guide(entry[0])), *guides.values()]
    labels = deduplicate_labels(wrap_text(label) for _, label in entries)
    lines = sum(label.count("\n") + 1 for label in labels)
    width = max(map(len, labels), default=0) * options.get("ncols", 1)
    is_large = lines > min(MAX_INNER_LEGEND_LINES, len(labels)) or width > AXIS_CHARACTERS
    if is_large:
        ax.set_anchor("W")
        columns = math.ceil(lines / MAX_LEGEND_COLUMN_LINES)
        options = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
    # Matplotlib would drop a label that starts with `_`, so the texts are set afterwards.
    handles, placeholders = [handle for handle, _ in entries], ["?"] * len(entries)
    legend = ax.legend(handles, placeholders, edgecolor="none", fontsize="small", **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    disable_math(legend.get_texts())
    # A legend inside the axes needs no layout space, and is slow to position.
    legend.set_in_layout("bbox_to_anchor" in options)
    root_figure: Any = ax.figure.figure
    if is_large and tuple(root_figure.get_size_inches()) == FIGURE_SIZE:
        root_figure.set_figwidth(
            FIGURE_SIZE[0] + legend.get_window_extent().width / root_figure.dpi
        )
