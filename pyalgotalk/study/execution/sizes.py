"""Upper bounds on the size of a run's output, for memory limits and batch sizes."""

from typing import Any

from pyalgotalk.study.design import Design
from pyalgotalk.study.models import CHEAP_TALK, get_model


def get_max_list_length(design: Design) -> int:
    """Returns the longest list in any row, which in cheap talk is a policy of every sender."""
    if get_model(design.experiment) is not CHEAP_TALK:
        return 1
    signals = filter(None, design.get_parameter_values("game.sender_signal"))
    observations = [*design.get_parameter_values("game.states"), *(rows[0] for rows in signals)]
    sender_counts: list[int] = [game.sender_count for game in design.get_parameter_values("game")]
    if "game.biases" in design.paths:
        sender_counts = list(map(len, design.get_parameter_values("game.biases")))
    return max(map(_count_items, observations)) * max(sender_counts)


def count_max_rows_per_run(design: Design, keep_snapshots: bool) -> int:
    """Counts a run's own row, the rows of its curve, and its snapshots if they are kept."""
    if get_model(design.experiment) is not CHEAP_TALK:
        return 1
    later_lengths = (axis.values for axis in design.axes if axis.path.endswith("then.periods"))
    period_count = sum(map(max, (design.get_parameter_values("periods"), *later_lengths)))
    window_sizes = filter(None, design.get_parameter_values("payoff_window"))
    window_count = max((period_count // size + 1 for size in window_sizes), default=0)
    snapshot_count = max(map(_count_items, design.get_parameter_values("snapshots")))
    return 1 + window_count + (snapshot_count if keep_snapshots else 0)


def _count_items(count_or_items: Any) -> int:
    return count_or_items if isinstance(count_or_items, int) else len(count_or_items)
