"""Timing helpers, and one row of the comparison with baseline implementations."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import geometric_mean

MAX_CALL_COUNT = 1000
ROUND_COUNT = 3


@dataclass(frozen=True)
class BenchmarkRow:
    """The time of pyalgotalk and of a baseline for the same job, and the target speedup."""

    feature: str
    case: str
    product_seconds: float
    baseline_name: str
    baseline_seconds: float
    target_speedup: float = 2.0

    @property
    def speedup(self) -> float:
        return self.baseline_seconds / self.product_seconds


def measure_seconds(call: Callable[[], object], budget_seconds: float = 0.5) -> float:
    """Repeats `call` for `budget_seconds` and returns its minimum time. Compile `call` first."""
    times: list[float] = []
    while sum(times) < budget_seconds and len(times) < MAX_CALL_COUNT:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_interleaved(*timers: Callable[[], float]) -> list[float]:
    """Returns each timer's minimum over interleaved rounds, so that load affects all alike."""
    rounds = [[timer() for timer in timers] for _ in range(ROUND_COUNT)]
    return [min(times) for times in zip(*rounds, strict=True)]


def compute_mean_row(
    rows: Iterable[BenchmarkRow], case: str, target_speedup: float
) -> BenchmarkRow:
    """Returns the geometric mean of rows that share a feature and a baseline."""
    rows = list(rows)
    return BenchmarkRow(
        rows[0].feature,
        case,
        geometric_mean(row.product_seconds for row in rows),
        rows[0].baseline_name,
        geometric_mean(row.baseline_seconds for row in rows),
        target_speedup,
    )
