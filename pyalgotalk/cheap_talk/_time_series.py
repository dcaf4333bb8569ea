"""Concatenates the records of two consecutive simulations, and computes learning curves."""

from collections.abc import Container
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.frames import Columns, ListColumn, to_float_array, to_nullable_column


def concatenate_lists(earlier: ListColumn, later: ListColumn) -> ListColumn:
    """Returns each row's `earlier` list followed by its `later` list."""
    rows = np.arange(len(earlier[1]))
    row_indices = np.concatenate([np.repeat(rows, earlier[1]), np.repeat(rows, later[1])])
    items = np.concatenate([earlier[0], later[0]])
    return items[np.argsort(row_indices, kind="stable")], earlier[1] + later[1]


def concatenate_snapshots(earlier: Columns, later: Columns, run_count: int) -> Columns:
    """Returns each run's `earlier` rows followed by its `later` rows."""

    def concatenate_rows(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
        return np.hstack([first.reshape(run_count, -1), second.reshape(run_count, -1)]).ravel()

    def merge_by_run(lists: ListColumn) -> ListColumn:
        return lists[0], lists[1].reshape(run_count, -1).sum(axis=1)

    def concatenate_column(first: Any, second: Any) -> Any:
        if isinstance(second, tuple):
            items, _ = concatenate_lists(merge_by_run(first), merge_by_run(second))
            return items, concatenate_rows(first[1], second[1])
        if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
            return concatenate_rows(first, second)
        return to_nullable_column(concatenate_rows(to_float_array(first), to_float_array(second)))

    return {name: concatenate_column(column, later[name]) for name, column in earlier.items()}


def count_listed_senders(column_names: Container[str]) -> int:
    """Counts the senders that have columns of their own, as those of a `MultiSenderGame` do."""
    return next(index for index in count() if f"sender_{index}_payoff" not in column_names)


def compute_curve(runs: Columns, window_totals: ListColumn, window: int) -> Columns:
    """Returns mean payoffs by run and window from cumulative totals. The last may be partial."""
    sender_names = [f"sender_{index}" for index in range(count_listed_senders(runs))]
    names = [f"{player}_payoff" for player in ("sender", "receiver", *sender_names)]
    period_counts = runs["periods_played"]
    has_partial_window = (period_counts % window > 0).astype(np.int64)
    averages = [to_float_array(runs[f"average_{name}"]) for name in names]
    final_totals = np.column_stack(averages) * period_counts[:, None]
    partial_totals = (final_totals[has_partial_window > 0].ravel(), len(names) * has_partial_window)
    items, lengths = concatenate_lists(window_totals, partial_totals)
    totals, window_counts = items.reshape(-1, len(names)), lengths // len(names)
    run_offsets = np.cumsum(window_counts) - window_counts
    window_indices = np.arange(len(totals)) - np.repeat(run_offsets, window_counts)
    ends = np.minimum((window_indices + 1) * window, np.repeat(period_counts, window_counts))
    sums = totals - np.where(window_indices[:, None] > 0, np.roll(totals, 1, axis=0), 0)
    payoffs = dict(zip(names, sums.T / (ends - window_indices * window), strict=True))
    if len(sender_names) > 1:
        payoffs["sender_payoff"][:] = np.nan
    return {"run": np.repeat(runs["run"], window_counts), "period": ends, **payoffs}
