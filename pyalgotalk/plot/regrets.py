"""Plots an online persuasion learner's regret against the number of rounds."""

from typing import Any

from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk.plot import style
from pyalgotalk.plot.charts import draw_band
from pyalgotalk.plot.data import get_series_columns, get_validated_frame, split_series
from pyalgotalk.plot.style import Axes
from pyalgotalk.study.summary import Level, Names, summarise


@validate_arguments
def regret(
    data: Any, *, by: Names | None = None, level: Level = 0.95, ax: Axes | None = None
) -> Axes:
    """Draws the mean regret per round on logarithmic axes, below the learner's proved bound.

    A mean of zero or less has no logarithm, and is marked by a triangle on the bottom edge. A
    result's curve has its learner's name, and a bound where that is below the payoffs' range.

    Args:
        data: A persuasion result, a sweep over `rounds`, or a frame like either's.
        by: The columns that define the curves. The default is a sweep's other axes.
        level: The confidence level of the bands.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes. A second call on them adds its curves in other colours.

    Example:
        >>> result = bp.simulate(bp.games.two_thresholds(), bp.Hedge(), rounds=100, runs=4)
        >>> plot.regret(result).get_ylabel()
        'Regret per round'
    """
    from pyalgotalk.persuasion import Result

    frame = get_validated_frame(
        data.curve if isinstance(data, Result) else data, ["regret", "bound"]
    )
    x = "round" if "round" in frame.columns else "rounds"
    get_validated_frame(frame, [], coordinates=[x])
    groups = get_series_columns(data, by, [x, "regret", "bound"])
    table = summarise(frame, (*groups, x), ("regret", "bound"), level=level)
    name = "Regret"
    if isinstance(data, Result):
        name = type(data.experiment.learner).__name__
        payoff_range = _compute_payoff_range(data.experiment.game)
        table = table.with_columns(pl.when(pl.col("bound") < payoff_range).then("bound"))
    ax = style.prepare_axes(ax, "Rounds", "Regret per round")
    positive = pl.col("regret") > 0
    means = table.select("regret", "bound").to_numpy()
    y_values = means[(means > 0) & (means < float("inf"))].tolist() or [1.0]
    existing_count = style.count_series(ax)
    entries: list[tuple[Any, str]] = []
    for label, rows in split_series(table, groups):
        line_style = {**style.get_series_style(existing_count + len(entries)), "linestyle": "-"}
        positive_rows = rows.with_columns(pl.when(positive).then(pl.col("^regret.*$")))
        entries.append((draw_band(ax, positive_rows, x, "regret", line_style), label or name))
        ax.plot(*rows.sort(x).select(x, "bound").to_numpy().T, "--", c=line_style["color"], lw=1)
        nonpositive_rounds = rows.filter(~positive)[x].to_list()
        marker_style = {
            "transform": ax.get_xaxis_transform(),
            "color": line_style["color"],
            "ms": 4,
        }
        ax.plot(
            nonpositive_rounds,
            [0.02] * len(nonpositive_rounds),
            "v",
            fillstyle="none",
            **marker_style,
        )
    if table["bound"].count():
        entries.append(style.create_guide("Proved bound", linestyle="--", lw=1))
    if (table["regret"] <= 0).any():
        entries.append(
            style.create_guide("Zero or less", ls="", marker="v", fillstyle="none", ms=4)
        )
    if existing_count:
        y_values += [2 * ax.get_ylim()[0], ax.get_ylim()[1] / 2]
    ax.set_ylim(min(y_values) / 2, max(y_values) * 2)
    ax.set(xscale="log", yscale="log")
    style.update_legend(ax, entries, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


def _compute_payoff_range(game: Any) -> float:
    """Returns the prior mean of the range of the sender's payoffs in a state."""
    spreads = (max(payoffs) - min(payoffs) for payoffs in zip(*game.sender, strict=True))
    return float(sum(mass * spread for mass, spread in zip(game.exact_prior, spreads, strict=True)))
