"""Converts the cheap-talk results of 0.1.0 and 0.2.0: their pickles, and saved result format 1."""

import json
from typing import Any

import numpy as np

from pyalgotalk._io.frames import Columns, NullableColumn, to_float_array

_AVERAGE_NAMES = ("top_pool", "separating", "upper_pool", "lower_pool_position")


def upgrade_run_columns(runs: Columns) -> None:
    """Makes `stable` a nullable flag, where it was stored as 1, 0 or NaN."""
    if "stable" in runs:
        stable = to_float_array(runs["stable"])
        runs["stable"] = NullableColumn(values=stable == 1, is_valid=~np.isnan(stable))


def upgrade_details(details: dict[str, Any]) -> None:
    """Replaces checkpoints that are columns of float lists by JSON and `receiver_values`."""
    columns = details.get("checkpoints")
    if not isinstance(columns, dict):
        return
    lists = {
        name: np.split(items, np.cumsum(lengths)[:-1])
        for name, (items, lengths) in columns.items()
        if not name.endswith("_values")
    }
    rows = (dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True))
    details["receiver_values"] = columns["receiver_values"]
    details["checkpoints"] = [json.dumps(_convert_checkpoint(row)) for row in rows]


def _convert_checkpoint(row: dict[str, Any]) -> dict[str, Any]:
    period_count, phase_index, last_change, partition_changes = map(int, row["counts"])
    sums = row["snapshot_sums"].reshape(-1, 2).tolist()
    means = [{"sum": total, "count": int(count)} for total, count in sums]

    def convert_agent(side: str) -> dict[str, Any]:
        decay = row[f"{side}_decay"].tolist()
        return {
            "greedy": row[f"{side}_greedy"].astype(int).tolist(),
            "actions": row[f"{side}_actions"].tolist(),
            "decay": [int(decay[0]), decay[1]] if decay else None,
        }

    return {
        "phase_index": phase_index,
        "recorded_until": int(row["recorded"][0]) if len(row["recorded"]) else None,
        "statistics": {
            "period_count": period_count,
            "last_change": last_change,
            "partition_changes": partition_changes,
            "payoff_totals": row["payoff_totals"].tolist() or None,
        },
        "sender": convert_agent("sender"),
        "receiver": convert_agent("receiver"),
        "averages": {"measures": means[:6], **dict(zip(_AVERAGE_NAMES, means[6:], strict=True))},
        "policy_anchor": {
            "period": int(row["stored_at"][0]),
            "policies": [row[f"{side}_stored_policy"].tolist() for side in ("sender", "receiver")],
        },
    }
