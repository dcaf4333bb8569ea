"""Learning curves of cheap talk."""

from itertools import accumulate
from typing import Any

from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk.plot import style
from pyalgotalk.plot.charts import curve
from pyalgotalk.plot.data import (
    get_experiments,
    get_series_columns,
    get_validated_frame,
    list_players,
)
from pyalgotalk.plot.style import Axes
from pyalgotalk.study.summary import Level, Names


@validate_arguments
def learning_curve(
    data: Any,
    y: Names | None = None,
    *,
    by: Names | None = None,
    level: Level = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draws the realised payoffs over time, averaged over the runs. A dotted line marks a shock.

    Args:
        data: A cheap-talk result or sweep that was simulated with `payoff_window`, or its `curve`.
        y: The payoff columns to draw. The default is every player's.
        by: The columns that define the curves. The default is a sweep's axes.
        level: The confidence level of the bands.
        ax: The axes to draw on. The default is a new figure.

    Returns:
        The axes.

    Example:
        >>> result = ct.simulate(ct.Game(5), ct.Urn(), runs=4, periods=1000, payoff_window=100)
        >>> plot.learning_curve(result, ax=plot.figure()).get_ylabel()
        'Realised payoff'
    """
    windows = get_validated_frame(getattr(data, "curve", data), [], coordinates=["period"])
    y = tuple(f"{player}_payoff" for player in list_players(windows)) if y is None else y
    by = tuple(get_series_columns(data, by, ["period"]))
    ax = curve(windows, "period", y, by=by, level=level, ax=ax)
    experiments = get_experiments(data)
    lengths = {tuple(phase.periods for phase in experiment.before) for experiment in experiments}
    for period in sorted({end for periods in lengths for end in accumulate(periods)}):
        ax.axvline(period, color=style.GUIDE_COLOR, linestyle=":", linewidth=1)
    ax.ticklabel_format(axis="x", scilimits=(0, 4), useMathText=True)
    if not isinstance(y, str):
        ax.set_ylabel("Realised payoff")
    return ax
