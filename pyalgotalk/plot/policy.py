"""Plots a cheap-talk sender's greedy policy: the final one, and its evolution over time."""

from functools import partial
from typing import Any

import numpy as np

from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Index
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.cheap_talk.theory._row_games import build_row_games
from pyalgotalk.errors import InputError
from pyalgotalk.plot import style
from pyalgotalk.plot.data import (
    get_experiments,
    get_series_columns,
    get_validated_frame,
    split_series,
)
from pyalgotalk.plot.style import Axes
from pyalgotalk.study.summary import Names

MAX_MARKED_STATES = 40
MAX_TICKS = 12
_ONE_BASED_INDICES = np.arange(1, 2**16)


@validate_arguments
def policies(
    data: Any,
    *,
    game: AnyGame | None = None,
    monotone: bool | None = None,
    by: Names | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws the mean greedy message of each state.

    States and messages are in the game's units if it lists their values, and else numbered from 1.
    States that cannot occur are omitted. For one series, the area of a disc is the share of runs
    that send that message in that state. Each of several senders is a series. If a sender has a
    signal, that takes the place of the state.

    Args:
        data: A cheap-talk result, a sweep, or a frame of their runs.
        game: The game of a frame's runs, whose columns override its fields. Without it, messages
            are numbered, and no line marks the truthful ones.
        monotone: Whether to renumber each run's messages to rise with the state. The default
            does so unless the game's payoffs depend on the message, as with a lying cost.
        by: The columns that define the series. The default is a sweep's axes.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> result = ct.simulate(ct.Game(states=3), ct.QLearner(), periods=100, seed=0)
        >>> plot.policies(result, ax=plot.figure()).lines[0].get_ydata()
        array([1., 2., 3.])
    """
    games = _get_games(data)
    if game is not None:
        if games:
            raise InputError(f"game is only for a frame; data is a {type(data).__name__}")
        games = build_row_games(get_validated_frame(data, []), game).values
    monotone = _resolve_monotone(games, monotone)
    column = _get_policy_column(monotone)
    tables = []
    for label, rows in split_series(
        get_validated_frame(data, [column]), get_series_columns(data, by, [])
    ):
        senders = _split_senders(rows, games, monotone)
        for index, table in enumerate(senders):
            parts = (label, f"Sender {index}" * (len(senders) > 1))
            tables.append((", ".join(filter(None, parts)), table))
    states, messages = _get_axis_values(games, monotone)
    ax = style.prepare_axes(ax, _get_state_label(games), _get_message_label(monotone))
    entries: list[tuple[Any, str]] = []
    existing_count = style.count_series(ax)
    for label, table in tables:
        line_style = style.get_series_style(existing_count + len(entries))
        possible_states = _get_possible_states(games, table.shape[1])
        if len(possible_states) > MAX_MARKED_STATES:
            line_style["marker"] = ""
        (line,) = ax.plot(
            states[possible_states], messages[table[:, possible_states]].mean(axis=0), **line_style
        )
        entries.append((line, label or ("Mean over runs" if len(table) > 1 else "Policy")))
    state_count = max(table.shape[1] for _, table in tables)
    possible_states = _get_possible_states(games, state_count)
    if len(tables) == 1 and len(table) > 1 and state_count <= MAX_MARKED_STATES:
        pairs, run_counts = np.unique(
            table[:, possible_states] * state_count + possible_states, return_counts=True
        )
        areas = 150 * min(15 / state_count, 1) ** 2 * run_counts / len(table)
        coordinates = states[pairs % state_count], messages[pairs // state_count]
        discs = ax.scatter(*coordinates, areas, line_style["color"], alpha=0.25, linewidths=0)
        entries.append((discs, "Share of runs (area)"))
    if monotone or (games and all(map(_has_truthful_messages, games))):
        truthful_messages = (
            _ONE_BASED_INDICES[: len(possible_states)] if monotone else states[possible_states]
        )
        (truth,) = ax.plot(
            states[possible_states],
            truthful_messages,
            ":",
            color=style.GUIDE_COLOR,
            linewidth=1,
            zorder=0,
        )
        entries.append((truth, "Full revelation" if monotone else "Truth"))
    style.update_legend(ax, entries, loc="upper left")
    _set_ticks(ax.xaxis, states)
    _set_ticks(ax.yaxis, messages)
    return ax


@validate_arguments
def evolution(
    result: Any,
    *,
    run: Index | None = None,
    sender: Index = 0,
    monotone: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws one run's greedy message, as a colour, in each state at each snapshot.

    States of one colour form a pool. They and the messages are labelled as in `policies`.

    Args:
        result: A cheap-talk result with snapshots, or the frame of those.
        run: The run's number. The default is the first.
        sender: The sender's index, if there are several.
        monotone: Whether to renumber each snapshot's messages, as in `policies`.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> result = ct.simulate(ct.Game(states=3), ct.QLearner(), periods=90, snapshots=4, seed=0)
        >>> plot.evolution(result, ax=plot.figure()).get_xlabel()
        'Period'
    """
    from matplotlib import colormaps
    from matplotlib.ticker import FuncFormatter

    games = _get_games(result)
    monotone = _resolve_monotone(games, monotone)
    column = _get_policy_column(monotone)
    snapshots = getattr(result, "snapshots", result)
    if snapshots is None or getattr(snapshots, "height", None) == 0:
        raise InputError("result has no snapshots; simulate with snapshots=range(...)")
    frame = get_validated_frame(snapshots, [column], coordinates=["run", "period"])
    rows = frame.filter(frame["run"] == (frame["run"][0] if run is None else run)).sort("period")
    if rows.is_empty():
        raise InputError(f"run is {run}; the runs are {frame['run'][0]} to {frame['run'][-1]}")
    if sender >= len(senders := _split_senders(rows, games, monotone)):
        raise InputError(f"sender is {sender}; expected an index below {len(senders)}")
    table, periods = senders[sender] + 1, rows["period"].to_numpy()
    hidden = ~np.isin(np.arange(table.shape[1]), _get_possible_states(games, table.shape[1]))
    table = np.ma.masked_array(table, np.broadcast_to(hidden, table.shape))
    ax = style.prepare_axes(ax, "Period", _get_state_label(games))
    end_period = periods[-1] + (periods[-1] - periods[-2] if len(periods) > 1 else 1)
    edges, max_message = np.append(periods, end_period), int(table.max())
    colormap = colormaps[style.COLORMAP].resampled(max_message)
    mesh = ax.pcolormesh(
        edges, np.arange(table.shape[1] + 1) + 0.5, table.T, cmap=colormap, rasterized=True
    )
    mesh.set_clim(0.5, max_message + 0.5)
    if table.shape[1] <= MAX_MARKED_STATES:
        times, states = np.nonzero(np.diff(table, axis=1))
        ax.hlines(states + 1.5, edges[times], edges[times + 1], "white", lw=0.8, rasterized=True)
    colorbar = ax.figure.colorbar(mesh, ax=ax, label=_get_message_label(monotone))
    for axis, values in zip(
        (ax.yaxis, colorbar.ax.yaxis), _get_axis_values(games, monotone), strict=True
    ):
        _set_ticks(axis, _ONE_BASED_INDICES)
        axis.set_major_formatter(FuncFormatter(partial(_format_tick, values)))
    return ax


def _get_policy_column(monotone: bool) -> str:
    return "monotone_policy" if monotone else "policy"


def _get_message_label(monotone: bool) -> str:
    return "Message, renumbered in order" if monotone else "Message"


def _get_state_label(games: list[Any]) -> str:
    return "Signal" if games and all(game.sender_signal for game in games) else "State"


def _has_truthful_messages(game: Any) -> bool:
    """With payoff tables messages are arbitrary labels, and so is an extra one such as silence."""
    has_extra_messages = game.feasible_messages and game.message_count != game.state_count
    has_labels = getattr(game, "sender", None) and not game.lying_cost
    return not (has_labels or has_extra_messages or game.sender_signal)


def _split_senders(rows: "pl.DataFrame", games: list[Any], monotone: bool) -> list[Any]:
    """Returns each sender's messages, by row and state. `policy` lists one sender after another."""
    table = _convert_policies(rows[_get_policy_column(monotone)])
    if not {"policy", "monotone_policy"} <= set(rows.columns):
        return [table]
    messages, state_count = _convert_policies(rows["policy"]), len(rows["monotone_policy"][0])
    if messages.shape[1] == state_count:
        return [table]
    tables = np.hsplit(messages, messages.shape[1] // state_count)
    if not monotone:
        return tables
    possible_states = _get_possible_states(games, state_count)

    def renumber_messages(row: Any) -> list[int]:
        numbers = {message: None for message in (*row[possible_states], *row)}
        return list(map(list(numbers).index, row))

    return [np.array(list(map(renumber_messages, table))) for table in tables]


def _convert_policies(column: "pl.Series") -> Any:
    """Converts a list column to an array of messages, by row and state."""
    flat = column.explode() if column.dtype == pl.List else pl.Series()
    if not flat.dtype.is_integer() or not 0 < (flat >= 0).sum() == len(flat) or column.has_nulls():
        raise InputError(f"the column {column.name!r} must hold a list of messages in each row")
    if column.list.len().n_unique() > 1:
        raise InputError(
            "the runs have different numbers of states or senders; separate them with by="
        )
    return flat.cast(int).to_numpy().reshape(len(column), -1)


def _get_games(data: Any) -> list[Any]:
    """Returns the distinct games of a result or a sweep. A frame has none."""
    return list({id(each.game): each.game for each in get_experiments(data)}.values())


def _resolve_monotone(games: list[Any], monotone: bool | None) -> bool:
    return all(game.is_cheap_talk for game in games) if monotone is None else monotone


def _get_possible_states(games: list[Any], state_count: int) -> Any:
    """Returns the states of positive probability in any of `games` with `state_count` states."""
    priors = [
        game._observation_probabilities for game in games if game._sender_shape[-1] == state_count
    ]
    return np.flatnonzero(np.any(priors, axis=0)) if priors else np.arange(state_count)


def _get_axis_values(games: list[Any], monotone: bool) -> tuple[Any, Any]:
    """Returns the coordinates of states and messages: the game's values, or 1-based indices."""
    spaces = {(game.states, game.messages) for game in games}
    if len(spaces) != 1 or not any(isinstance(space, tuple) for space in spaces.pop()):
        return _ONE_BASED_INDICES, _ONE_BASED_INDICES
    states = (
        _ONE_BASED_INDICES if any(game.sender_signal for game in games) else games[0].state_values
    )
    return states, _ONE_BASED_INDICES if monotone else games[0].message_values


def _format_tick(values: Any, number: float, _: int) -> str:
    index = round(number) - 1
    return f"{values[index]:g}" if 0 <= index < len(values) else ""


def _set_ticks(axis: Any, values: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    if values is _ONE_BASED_INDICES:
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    elif len(values) <= MAX_TICKS:
        axis.set_ticks(values)
