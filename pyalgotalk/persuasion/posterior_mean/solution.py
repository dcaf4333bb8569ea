"""The result of `solve_posterior_mean`."""

import functools
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from pyalgotalk import _core
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.persuasion._display import Floats, join_truncated


class Interval(NamedTuple):
    """A row of `PosteriorMeanSolution.intervals`."""

    kind: Literal["revealed", "pooled", "bipooled"]
    low: float
    high: float
    probability: float
    mean: float
    low_mean: float | None = None
    high_mean: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorMeanSolution:
    """An optimal scheme for a posterior-mean problem, and the price function that certifies it.

    The price function is convex, and nowhere below the sender's payoff. So no scheme earns more
    than its expectation under the prior, which is `value` plus `gap`. The sender's function is kept
    only as its values on `grid`, so that the result can be pickled.

    Attributes:
        value: The sender's expected payoff.
        gap: An upper bound on the optimum minus the value. For a piecewise linear payoff it holds
            up to rounding. For a function it covers every mean at which that was evaluated.
        silent_value: The payoff at the prior mean.
        revealing_value: The expected payoff under full revelation.
        states: The values of the states.
        prior: Their probabilities.
        means: The posterior means that the scheme induces, in increasing order.
        probabilities: The probability of each of `means`.
        grid: Increasing means that span the states of positive probability.
        values: The sender's payoff at each point of `grid`.
        prices: The price function at each point of `grid`. It is linear between them.
        version: The version of pyalgotalk that computed it.

    Example:
        >>> solution = bp.solve_posterior_mean(1001, lambda mean: mean >= 0.75)
        >>> solution.means.round(2).tolist(), solution.probabilities.round(2).tolist()
        ([0.25, 0.75], [0.5, 0.5])
    """

    value: float
    gap: float
    silent_value: float
    revealing_value: float
    states: Floats
    prior: Floats
    means: Floats
    probabilities: Floats
    grid: Floats
    values: Floats
    prices: Floats
    _intervals: tuple[Interval, ...]
    version: str = field(default=_core.__version__)

    @functools.cached_property
    def intervals(self) -> pl.DataFrame:
        """A row for each interval of states, from the lowest.

        Its states run from `low` to `high`, and have the total `probability` and the `mean`. A
        state at the end of two intervals is split between them. The `kind` is "revealed", "pooled"
        into one signal, or "bipooled" into two, with the means `low_mean` and `high_mean`.
        """
        schema = {"kind": pl.String} | dict.fromkeys(Interval._fields[1:], pl.Float64)
        return pl.DataFrame(list(map(tuple, self._intervals)), schema, orient="row")

    def __repr__(self) -> str:
        header = (
            f"Value {self.value:.6g} (saying nothing {self.silent_value:.6g}, revealing everything "
            f"{self.revealing_value:.6g}). No scheme is better by more than {self.gap:.2g}"
        )
        return f"{header}\n" + join_truncated(map(_format_interval, self._intervals), "\n")


def _format_interval(interval: Interval) -> str:
    means = [interval.low_mean, interval.high_mean] if interval.low_mean is not None else []
    formatted = " and ".join(f"{mean:.6g}" for mean in np.array(means or [interval.mean]))
    return (
        f"  states {interval.low:.6g} to {interval.high:.6g}, with probability "
        f"{interval.probability:.6g}: {interval.kind}"
    ) + f" at {formatted}" * (interval.kind != "revealed")
