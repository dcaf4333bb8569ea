"""Plots of observed play: the empirical policies, and their course over the rounds."""

import math
from typing import Any

import numpy as np
from pydantic import InstanceOf

from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count
from pyalgotalk.cheap_talk.laboratory._measures import MEASURE_NAMES, VARIABLES_BY_SIDE
from pyalgotalk.cheap_talk.laboratory.data import Factors, Level, PlayData
from pyalgotalk.cheap_talk.laboratory.plays import Side, Variable, get_game_values, is_counted
from pyalgotalk.errors import InputError
from pyalgotalk.plot import style
from pyalgotalk.plot.charts import MAX_TICKS, draw_band
from pyalgotalk.plot.data import split_series
from pyalgotalk.plot.style import Axes, format_column_name
from pyalgotalk.study.summary import Names

DEFAULT_BLOCK_COUNT = 6
MAX_MARKED_OBSERVATIONS = 40


@validate_arguments
def play_policy(
    data: InstanceOf[PlayData],
    side: Side = "sender",
    *,
    by: Factors | None = None,
    level: Level = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draws the mean message in each state, or the mean action after each message, with bands.

    Values are in the game's units. For one series, the area of a disc is a choice's probability.

    Args:
        data: The plays.
        side: "sender" or "receiver".
        by: The factors that define the series. The default is the treatment, if there are several.
        level: The confidence level of the clustered bands.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> data = ct.simulate_play(ct.games.cai_wang(), ct.QLearner(), seed=0)
        >>> plot.play_policy(data, ax=plot.figure()).lines[0].get_xdata()
        array([1., 3., 5., 7., 9.])
    """
    observation, choice = VARIABLES_BY_SIDE[side]
    by = _resolve_factors(data, by)
    means = _convert_to_values(data, data.estimate_mean_choices(side, by, level=level), observation)
    ax = style.prepare_axes(ax, format_column_name(observation), format_column_name(choice))
    series = [
        (label or f"Mean {choice}", rows) for label, rows in split_series(means, _list_keys(means))
    ]
    entries = _draw_series(ax, series, observation)
    observed = np.unique(means[observation].to_numpy())
    if has_discs := len(series) == 1 and len(observed) <= MAX_MARKED_OBSERVATIONS:
        policy = _convert_to_values(data, data.estimate_policy(side), observation, choice)
        areas = 300 * min(7 / len(observed), 1) ** 2 * policy["estimate"].to_numpy()
        color = entries[0][0].get_color()
        discs = ax.scatter(policy[observation], policy[choice], areas, color, alpha=0.25, lw=0)
        entries.append((discs, "Probability (area)"))
    if data.game.sender is None:
        (line,) = ax.plot(observed, observed, ":", color=style.GUIDE_COLOR, linewidth=1, zorder=0)
        entries.append((line, "Truth" if side == "sender" else "Literal action"))
    if len(observed) <= MAX_TICKS:
        ax.set_xticks(observed, [f"{value:.3g}" for value in observed])
    ax.margins(0.07)
    return _finish_axes(ax, data, entries, is_full=has_discs)


@validate_arguments
def play_course(
    data: InstanceOf[PlayData],
    y: Names = "sender",
    *,
    block_length: Count | None = None,
    by: Factors | None = None,
    level: Level = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draws a side's policy, or measures, by block of rounds, with clustered bands.

    Args:
        data: The plays.
        y: "sender" for the mean message in each state, "receiver" for the mean action after each
            message, or one or more measures of `PlayData.estimate_measures`.
        block_length: The number of rounds in a block. The default makes up to six blocks.
        by: The factors that define the series. The default is the treatment, if there are several.
        level: The confidence level.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> data = ct.simulate_play(ct.games.cai_wang(), ct.QLearner(), seed=0)
        >>> ax = plot.play_course(data, "information", block_length=20, ax=plot.figure())
        >>> ax.lines[0].get_xdata()
        array([10.5, 30.5])
    """
    from matplotlib.ticker import MaxNLocator

    by = _resolve_factors(data, by)
    round_count = int(np.ptp(data._arrays.rounds)) + 1
    length = block_length or math.ceil(round_count / DEFAULT_BLOCK_COUNT)
    if y == "sender" or y == "receiver":
        side: Side = "sender" if y == "sender" else "receiver"
        observation, choice = VARIABLES_BY_SIDE[side]
        table = data.estimate_mean_choices(side, by, block_length=length, level=level)
        table = _convert_to_values(data, table, observation).sort(observation, maintain_order=True)
        keys, y_label = [*_list_keys(table), observation], f"Mean {choice}"
    else:
        names = [y] if isinstance(y, str) else list(y)
        for name in (name for name in names or [""] if name not in MEASURE_NAMES):
            hint = suggest_name(name, [*VARIABLES_BY_SIDE, *MEASURE_NAMES])
            raise InputError(f"y has {name!r}; {hint}")
        table = data.estimate_measures(by, block_length=length, level=level)
        table = table.filter(pl.col("measure").is_in(names)).with_columns(
            pl.col("measure").replace(names, list(map(format_column_name, names)))
        )
        keys = _list_keys(table) + ["measure"] * (len(names) > 1)
        y_label = format_column_name(names[0]) if len(names) == 1 else "Estimate"
    table = table.with_columns(round=(pl.col("first_round") + pl.col("last_round")) / 2)
    ax = style.prepare_axes(ax, "Round", y_label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    series = [(label or y_label, rows) for label, rows in split_series(table, keys)]
    return _finish_axes(ax, data, _draw_series(ax, series, "round"))


def _resolve_factors(data: PlayData, by: Any) -> Any:
    require_polars()
    if by is not None:
        return by
    return ("treatment",) if np.ptp(data._arrays.treatments) else ()


def _list_keys(table: "pl.DataFrame") -> list[str]:
    return [name for name in ("treatment", "session", "subject") if name in table.columns]


def _convert_to_values(
    data: PlayData, table: "pl.DataFrame", *variables: Variable
) -> "pl.DataFrame":
    """Replaces the indices of counted variables by their values in the game's units."""
    for variable in variables:
        values = get_game_values(data.game, variable)
        if values is not None and is_counted(data.game, variable):
            table = table.with_columns(pl.Series(variable, values[table[variable].to_numpy()]))
    return table


def _draw_series(
    ax: Axes, series: list[tuple[str, "pl.DataFrame"]], x: str
) -> list[tuple[Any, str]]:
    entries = []
    for index, (label, rows) in enumerate(series, style.count_series(ax)):
        bands = rows.rename({"low": "estimate_low", "high": "estimate_high"})
        entries.append((draw_band(ax, bands, x, "estimate", style.get_series_style(index)), label))
    return entries


def _finish_axes(
    ax: Axes, data: PlayData, entries: list[tuple[Any, str]], *, is_full: bool = False
) -> Axes:
    if data.is_simulated:
        ax.set_title("Simulated data", loc="right", fontsize="small", color=style.GUIDE_COLOR)
    # Discs, or the bands of many series, leave no empty corner.
    entry_count = style.count_series(ax) + len(entries)
    placement: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    style.update_legend(
        ax, entries, entry_count > 1, **(placement if is_full or entry_count > 4 else {})
    )
    return ax
