"""Plots the learned payoffs of a cheap-talk game beside its equilibrium payoffs."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pyalgotalk import cheap_talk as ct
from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.cheap_talk.theory.comparison import read_noises
from pyalgotalk.cheap_talk.theory.predictions import compute_continuum_outcomes
from pyalgotalk.errors import InputError
from pyalgotalk.plot import style
from pyalgotalk.plot.benchmarks import (
    Benchmark,
    Setting,
    compute_noiseless_benchmarks,
    compute_noisy_benchmarks,
    get_settings,
)
from pyalgotalk.plot.charts import draw_band
from pyalgotalk.plot.data import get_series_columns, get_validated_frame, list_players, split_series
from pyalgotalk.plot.style import Axes, format_column_name
from pyalgotalk.study.summary import Level, Names, summarise

BIAS_COLUMN_PATTERN = r"^(then\.)*(game\.)?(bias|biases\.\d+)$"
LEARNER_COLUMN_PATTERN = r"^(then\.)*(sender|receiver)$"
SECONDARY_STYLE: dict[str, Any] = {"alpha": 0.45, "linewidth": 1}
"""The sender's curves, where colours stand for learners and both players are drawn."""


@validate_arguments
def welfare(
    data: Any,
    *,
    game: AnyGame | None = None,
    by: Names | None = None,
    player: Literal["sender", "receiver"] | None = None,
    greedy: bool = False,
    level: Level = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draws the players' learned payoffs beside the benchmarks of the simulated game.

    One result gives a bar for each row of `cheap_talk.compare`. A sweep over the bias gives
    curves, beside those of `cheap_talk.best_equilibrium` in the game of the runs' final phase: at
    their final noise, and without noise. If the game is a grid on Crawford and Sobel's, a further
    curve, labelled as the continuum's, shows their best equilibrium. A sweep over several learners
    overlays their curves, or gives each a bar if it does not vary the bias. An extended game
    has no benchmarks, so only what was learned is drawn, for each of its senders.

    Args:
        data: A cheap-talk result, or a sweep or frame of runs with a column `bias` or `then.bias`,
            or with several learners.
        game: The game that the sweep varied, which a frame requires. As in
            `cheap_talk.with_benchmarks`, the frame's parameter columns override its fields.
        by: The columns that tell learners apart. The default is `sender` and `receiver`.
        player: The player whose payoffs to draw. The default is all.
        greedy: Whether a sweep shows the greedy policies' payoffs. Those have no exploration, so
            only the benchmarks without noise are drawn.
        level: The confidence level of a sweep's bands and error bars.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> result = ct.simulate(ct.Game(states=3, bias=0.1), ct.QLearner(), periods=100, seed=0)
        >>> plot.welfare(result, ax=plot.figure()).get_xlabel()
        'Expected payoff'
    """
    require_polars()
    is_frame = not isinstance(data, ct.Result) and not hasattr(data, "experiments")
    if game is not None and not is_frame:
        raise InputError(
            f"game is only for a frame; data is a {type(data).__name__}, which has one"
        )
    all_players = list_players(get_validated_frame(data, []))
    players = [name for name in all_players if name.startswith(player or "")]
    if isinstance(data, ct.Result):
        return _draw_result(data, players, ax)
    columns = {player: f"{'greedy_' * greedy}{player}_payoff" for player in players}
    frame = get_validated_frame(data, [*columns.values(), "noise"])
    bias_column, x_label = _find_bias_column(frame)
    groups = _find_learner_columns(data, frame, by, bias_column)
    has_bars = bool(groups) and (bias_column not in frame or frame[bias_column].n_unique() == 1)
    frame = get_validated_frame(frame, [], coordinates=[] if has_bars else [bias_column])
    if is_frame and game is None:
        raise InputError(
            "game is None, and a frame does not record its game; pass the game that was swept, "
            "as in game=sweep.experiment.game"
        )
    series = dict(split_series(frame, groups))
    x_column = None if has_bars else bias_column
    settings = [get_settings(data, rows, x_column, game) for rows in series.values()]
    benchmarks = _merge_benchmarks(settings, greedy)
    tables = {
        label: summarise(rows, x_column or (), tuple(columns.values()), level=level)
        for label, rows in series.items()
    }
    if has_bars:
        return _draw_learner_bars(tables, columns, benchmarks, ax)
    ax = style.prepare_axes(ax, x_label, f"{player or 'expected'} payoff".capitalize())
    _draw_curves(ax, tables, bias_column, columns, benchmarks)
    return ax


def _find_bias_column(frame: "pl.DataFrame") -> tuple[str, str]:
    """Returns the bias column that varies, or else that of the last phase, and its axis label."""
    candidates = sorted(frame.select(BIAS_COLUMN_PATTERN).columns, key=lambda c: c.count("then."))
    varying = [name for name in candidates if frame[name].n_unique() > 1]
    name = (varying or candidates or ["bias"])[-1]
    has_phases = any(column.startswith("then.") for column in frame.columns)
    label = f"Bias of sender {name.rpartition('.')[2]}" if name[-1].isdigit() else "Bias"
    return name, f"{label} in phase {name.count('then.') + 1}" if has_phases else label


def _find_learner_columns(
    data: Any, frame: "pl.DataFrame", by: Names | None, bias_column: str
) -> list[str]:
    """Returns the columns that define the series. A sweep may vary only those and the bias."""
    if by is None:
        by = tuple(c.name for c in frame.select(LEARNER_COLUMN_PATTERN) if c.n_unique() > 1)
    groups = get_series_columns(data, by, [bias_column])
    if others := get_series_columns(data, None, [bias_column, *groups]):
        raise InputError(
            f"the sweep also varies {others[0]}; filter its runs to one value of it, or overlay "
            f"its values with by={[*groups, *others]}"
        )
    return groups


def _merge_benchmarks(settings: Sequence[dict[float, Setting]], greedy: bool) -> list[Benchmark]:
    """Returns a benchmark for each distinct noise of the series, then the noiseless ones."""
    games: dict[float, AnyGame] = {}
    for series in settings:
        if any(games.setdefault(bias, game) != game for bias, (game, _) in series.items()):
            raise InputError("the series differ in their game, so they have no common benchmark")
    if all(game._extension_name for game in games.values()):
        return []
    distinct = [series for index, series in enumerate(settings) if series not in settings[:index]]
    noisy = [] if greedy else compute_noisy_benchmarks(distinct)
    return [*noisy, *compute_noiseless_benchmarks(dict(sorted(games.items())))]


def _draw_curves(
    ax: Axes,
    tables: Mapping[str, "pl.DataFrame"],
    bias_column: str,
    columns: Mapping[str, str],
    benchmarks: Sequence[Benchmark],
) -> None:
    """Colours the curves by player, or by learner if there are several."""
    entries, existing_count, is_overlay = [], style.count_series(ax), [*tables] != [""]
    for player_index, (player, column) in enumerate(columns.items()):
        is_secondary = is_overlay and player_index < len(columns) - 1
        for learner_index, (label, table) in enumerate(tables.items()):
            index = existing_count + (learner_index if is_overlay else player_index)
            line_style = {**style.get_series_style(index), "linestyle": "-"}
            line_style |= SECONDARY_STYLE if is_secondary else {}
            line = draw_band(ax, table, bias_column, column, line_style)
            if not is_secondary:
                suffix = " (greedy)" * column.startswith("greedy_")
                entries.append((line, label or f"{format_column_name(player)}, learned{suffix}"))
        for benchmark in benchmarks:
            options: dict[str, Any] = {
                "color": style.GUIDE_COLOR if is_overlay else line_style["color"],
                "label": f"{player.title()}: {benchmark.label}",
                "alpha": SECONDARY_STYLE["alpha"] if is_secondary else None,
            }
            payoffs = benchmark.get_payoffs(player)
            ax.plot(benchmark.biases, payoffs, **benchmark.line_style, **options)
    if is_overlay and len(columns) > 1:
        entries.append(style.create_guide("Receiver", linewidth=1.5))
        entries.append(style.create_guide("Sender", **SECONDARY_STYLE))
    entries += [style.create_guide(b.label, **b.line_style) for b in benchmarks]
    style.update_legend(ax, entries)


def _draw_learner_bars(
    tables: Mapping[str, "pl.DataFrame"],
    columns: Mapping[str, str],
    benchmarks: Sequence[Benchmark],
    ax: Axes | None,
) -> Axes:
    summary, payoffs, errors = pl.concat(tables.values()), {}, {}
    for player, column in columns.items():
        mean, high = summary[column].to_numpy(), summary[f"{column}_high"].to_numpy()
        payoffs[player] = np.concatenate([mean, *(b.get_payoffs(player)[:1] for b in benchmarks)])
        errors[player] = np.concatenate([high - mean, np.full(len(benchmarks), np.nan)])
    return _draw_bars([*tables, *(b.label for b in benchmarks)], payoffs, errors, ax)


def _draw_result(result: ct.Result, players: Sequence[str], ax: Axes | None) -> Axes:
    if result.experiment.game._extension_name:
        means = {
            player: [
                result.runs[f"{prefix}{player}_payoff"].to_numpy().mean()
                for prefix in ("", "greedy_")
            ]
            for player in players
        }
        return _draw_bars(["Learned", "Learned greedy"], means, {}, ax)
    rows = ct.compare(result).drop_nulls(["sender_payoff", "receiver_payoff"])
    continuum_rows = compute_continuum_outcomes(result.experiment.game)
    noise, labels = read_noises(result.runs).max(), []
    for name in rows["benchmark"]:
        label = format_column_name(name).replace("d sobel", "d-Sobel")
        if name in continuum_rows and "continuum" not in name:
            label += " (continuum)"
        elif name.startswith("best_") and noise:
            label += f" (noise {noise:.3g})"
        labels.append(label)
    payoffs = {player: rows[f"{player}_payoff"].to_numpy() for player in players}
    return _draw_bars(labels, payoffs, {}, ax)


def _draw_bars(
    labels: Sequence[str],
    payoffs: Mapping[str, ArrayLike],
    errors: Mapping[str, ArrayLike],
    ax: Axes | None,
) -> Axes:
    """Draws a row of bars for each label. `payoffs` and the half-widths `errors` are by player."""
    ax = style.prepare_axes(ax, "Expected payoff", "")
    positions, height, entries = np.arange(len(labels)), 0.8 / len(payoffs), []
    for row, (player, values) in enumerate(payoffs.items()):
        # The receiver has the second colour, and the senders the others.
        is_receiver, offset = player == "receiver", height * (row + 0.5) - 0.4
        color = style.COLORS[(1 if is_receiver else row + (row > 0)) % len(style.COLORS)]
        bar_style: Any = {"color": color, "hatch": "///" * is_receiver, "ec": "white"}
        bars = ax.barh(positions + offset, values, height, xerr=errors.get(player), **bar_style)
        entries.append((bars, format_column_name(player)))
    ax.margins(x=0.3)
    ax.locator_params("x", nbins=4)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(positions, [style.wrap_text(label) for label in labels], size="small")
    style.disable_math(ax.get_yticklabels())
    ax.yaxis.set_inverted(True)
    style.update_legend(ax, entries)
    return ax
