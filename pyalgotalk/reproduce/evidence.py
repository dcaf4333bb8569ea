"""Statistical tests of a paper's claims against simulated runs, each at the 1% level."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl
from scipy import stats

SIGNIFICANCE_LEVEL = 0.01
CRITICAL_Z = float(stats.norm.isf(SIGNIFICANCE_LEVEL / 2))
PAPER_RUN_COUNT = 960
ROUNDING_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Finding:
    """The paper's value, the reproduced value with its standard error, and whether they agree."""

    paper: str
    reproduced: str
    agrees: bool


@dataclass(frozen=True)
class Claim:
    """A statement about some of a paper's figures, and the result of testing it."""

    figures: str
    statement: str
    finding: Finding

    @property
    def first_figure(self) -> str:
        return self.figures.split()[0].rstrip(",")

    @property
    def verdict(self) -> str:
        return "agrees" if self.finding.agrees else "differs"


@dataclass(frozen=True)
class Estimate:
    """A sample's mean, its standard error, and the half-width of its 99% interval."""

    mean: float
    standard_error: float
    half_width: float
    percent: bool = False

    @classmethod
    def from_sample(cls, values: pl.Series) -> Estimate:
        sample = values.drop_nulls().cast(pl.Float64).to_numpy()
        count, percent = len(sample), values.dtype == pl.Boolean
        if count < 2:
            return cls(float(sample[0]) if count else 0.0, math.inf, math.inf, percent)
        standard_error = float(stats.sem(sample))
        half_width = (
            standard_error * float(stats.t.isf(SIGNIFICANCE_LEVEL / 2, count - 1))
            + ROUNDING_TOLERANCE
        )
        return cls(float(sample.mean()), standard_error, half_width, percent)

    def __str__(self) -> str:
        if self.standard_error == math.inf:
            return "too few runs"
        if self.percent:
            return f"{self.mean:.1%} ± {self.standard_error:.1%}"
        if self.standard_error < ROUNDING_TOLERANCE + abs(self.mean) * 1e-6:
            return f"{round(self.mean, 12) + 0:.4g} ± 0"
        smallest = max(self.standard_error, abs(self.mean) * 1e-3)
        digits = max(1 - math.floor(math.log10(smallest)), 0)
        return f"{self.mean:,.{digits}f} ± {self.standard_error:,.{digits}f}"


def check_share(
    flags: pl.Series,
    paper: float,
    *,
    at_least: bool = False,
    paper_sample_size: int = PAPER_RUN_COUNT,
) -> Finding:
    """Fisher's exact test of the share of true `flags` against the `paper`'s sample share.

    The paper rounds to integer percentages, so any count that rounds to its value is accepted,
    except that "all" and "none" are exact.
    """
    true_count, count = int(flags.sum()), len(flags)
    tolerance = 0.005 if 0 < paper < 1 else 0
    nearest = min(max(true_count / count, paper - tolerance), 1 if at_least else paper + tolerance)
    paper_count = round(nearest * paper_sample_size)
    test = stats.fisher_exact(
        np.array([[true_count, count - true_count], [paper_count, paper_sample_size - paper_count]])
    )
    stated = {0: "none", 1: "all"}.get(paper, f"{'over ' * at_least}{paper:.0%}")  # type: ignore[call-overload]
    return Finding(
        stated, str(Estimate.from_sample(flags)), bool(test.pvalue >= SIGNIFICANCE_LEVEL)
    )


def check_distinct_count(outcomes: pl.Series, paper: int) -> Finding:
    """Compares counts of distinct outcomes.

    By the Efron-Stein inequality, the variance of such a count is at most the expected number of
    outcomes seen once. Both counts have that error.
    """
    counts = outcomes.value_counts(name="count")["count"]
    standard_error = math.sqrt(max((counts == 1).sum(), 1))
    agrees = abs(len(counts) - paper) <= CRITICAL_Z * standard_error * math.sqrt(2)
    return Finding(str(paper), f"{len(counts)} ± {standard_error:.1f}", agrees)


def check_bound(
    rows: pl.DataFrame,
    measure: str,
    side: Literal["above", "below"],
    bound: float,
    by: tuple[str, ...] = (),
) -> Finding:
    """Whether the mean's interval lies on `side` of `bound`, in every group of `by`."""
    sign = 1 if side == "above" else -1
    groups = rows.partition_by(by, as_dict=True) if by else {(): rows}
    estimates = {key: Estimate.from_sample(group[measure]) for key, group in groups.items()}
    margins = {key: sign * (e.mean - bound) - e.half_width for key, e in estimates.items()}
    worst = min(margins, key=margins.__getitem__)
    reproduced = str(estimates[worst])
    if len(groups) > 1:
        location = ", ".join(f"{_SYMBOLS[name]} = {v:,}" for name, v in zip(by, worst, strict=True))
        satisfied_count = sum(margin > 0 for margin in margins.values())
        reproduced = (
            f"{reproduced} at worst ({location}); shown in {satisfied_count} of {len(groups)} cells"
        )
    stated = f"{bound:.0%}" if estimates[worst].percent else f"{bound:.3g}"
    return Finding(f"{side} {stated}", reproduced, margins[worst] > 0)


def check_mean(values: pl.Series, paper: float, tolerance: float = 0.0) -> Finding:
    """Whether the mean's interval comes within `tolerance` of the `paper`'s value."""
    estimate = Estimate.from_sample(values)
    agrees = abs(estimate.mean - paper) <= tolerance + estimate.half_width < math.inf
    return Finding(f"{paper:.3g}", str(estimate), agrees)


def check_trend(
    rows: pl.DataFrame,
    measure: str,
    direction: Literal["rises", "falls"],
    *,
    monotone: bool = True,
    parameter: str = "epsilon",
) -> Finding:
    """Whether the mean moves in `direction` from the minimum of `parameter` to its maximum.

    With `monotone`, no step may be significant in the other direction. Run r of every cell shares
    a random stream, so the differences are paired by run.
    """
    sign = 1 if direction == "rises" else -1
    cells = rows.sort(parameter, "run").partition_by(parameter)
    columns = [cell[measure].cast(pl.Float64) for cell in cells]
    total_change = Estimate.from_sample(sign * (columns[-1] - columns[0]))
    steps = [Estimate.from_sample(sign * (after - before)) for before, after in pairwise(columns)]
    reversal_count = sum(step.mean < -step.half_width for step in steps)
    reproduced = f"from {Estimate.from_sample(columns[0])} to {Estimate.from_sample(columns[-1])}"
    if reversal_count:
        reproduced += f"; {reversal_count} of {len(steps)} steps go the other way"
    return Finding(
        direction,
        reproduced,
        total_change.mean > total_change.half_width and not (monotone and reversal_count),
    )


def check_equal(paper: object, reproduced: object) -> Finding:
    """Compares two values that have no sampling error."""
    return Finding(str(paper), str(reproduced), paper == reproduced)


_SYMBOLS = {"bias": "b", "epsilon": "ε", "lying_cost": "c₀", "rounds": "T"}
