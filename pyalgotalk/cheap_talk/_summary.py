"""Counts a result's distinct partitions, and formats its printed summary."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.frames import Columns, ListColumn, to_float_array
from pyalgotalk.cheap_talk._time_series import count_listed_senders
from pyalgotalk.cheap_talk.experiment import Experiment, list_senders
from pyalgotalk.cheap_talk.senders import EpsilonGreedy
from pyalgotalk.cheap_talk.ucb import Ucb


class PartitionCount(NamedTuple):
    pools: NDArray[np.int32]
    labels: NDArray[np.int32]
    run_count: int


def _split_lists(column: ListColumn) -> list[NDArray[np.int32]]:
    return np.split(column[0], np.cumsum(column[1])[:-1])


def count_partitions(pools: ListColumn, labels: ListColumn) -> list[PartitionCount]:
    """Returns the runs' distinct `labels` with their `pools`, the most frequent first."""
    pools_by_run, labels_by_run = _split_lists(pools), _split_lists(labels)
    keys = [run_labels.tobytes() for run_labels in labels_by_run]
    run_by_key = {key: run for run, key in enumerate(keys)}
    return [
        PartitionCount(pools_by_run[run_by_key[key]], labels_by_run[run_by_key[key]], run_count)
        for key, run_count in Counter(keys).most_common()
    ]


def format_summary(experiment: Experiment, runs: Columns) -> str:
    """Returns the text of `Result.__repr__`.

    A sender that can mix never follows its greedy policy, so it is described by the pools that
    its actual policy induces.
    """
    sender, run_count = experiment.sender, experiment.runs
    selections = (getattr(agent, "exploration", agent) for agent in list_senders(sender))
    is_greedy = all(isinstance(selection, EpsilonGreedy | Ucb) for selection in selections)

    def format_mean(name: str) -> str:
        mean = float(np.mean(to_float_array(runs[name]))) if name in runs else np.nan
        return "undefined" if np.isnan(mean) else f"{mean:.4g}"

    def format_measure(name: str) -> str:
        notes = [f"{format_mean(f'greedy_{name}')} without exploration"] * is_greedy
        if (average := format_mean(f"average_{name}")) != "undefined":
            notes.append(f"{average} over all periods")
        return format_mean(name) + f" ({', '.join(notes)})" * bool(notes)

    def format_partitions(pools: str, labels: str) -> str:
        counts = count_partitions(runs[pools], runs[labels])
        sizes = np.array2string(counts[0].pools, separator=", ", threshold=30)
        share = counts[0].run_count / run_count
        return f"{len(counts):,}; the commonest, in {share:.1%}, is {sizes}"

    lines: dict[str, object] = {
        "game": experiment.game,
        "sender": sender,
        "receiver": experiment.receiver,
        "converged": f"{np.sum(runs['converged']):,} of {run_count:,}",
    }
    if is_greedy:
        lines["partitions"] = format_partitions("pools", "monotone_policy")
    elif "induced_pools" in runs:
        lines["induced pools"] = format_partitions("induced_pools", "induced_pools")
    for name in ("information", "sender_payoff", "receiver_payoff"):
        lines[name.replace("_", " ")] = format_measure(name)
    if (sender_count := count_listed_senders(runs)) > 1:
        lines["sender payoff"] = "undefined, since there are several senders"
    for index in range(sender_count):
        lines[f"sender {index}"] = (
            f"payoff {format_measure(f'sender_{index}_payoff')}, information "
            f"{format_mean(f'sender_{index}_information')}, gain from deviating "
            f"{format_mean(f'sender_{index}_gain')}"
        )
    if experiment.before:
        lines["last shock"] = f"at period {sum(phase.periods for phase in experiment.before):,}"
    if experiment.dynamics == "expected":
        stable = to_float_array(runs["stable"])
        lines["stable"] = (
            f"{np.nansum(stable):,.0f} of the {judged_count:,} at a fixed point"
            if (judged_count := np.isfinite(stable).sum())
            else "undefined: that needs a fixed point of small, smooth learners"
        )
        lines["residual"] = format_mean("residual")
    title = (
        f"{run_count:,} run{'s' * (run_count > 1)} of {experiment.periods:,} periods"
        f"{' in expectation' * (experiment.dynamics == 'expected')}, seed {experiment.seed}"
    )
    return "\n".join([title, *(f"  {name:<16} {text}" for name, text in lines.items())])
