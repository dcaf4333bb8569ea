"""How often the 95% intervals of `fit_agent` contain the truth. Prints a Markdown table.

It also counts how often the true model has the highest likelihood on held-out subjects.

python -m benches.fit_coverage [EXPERIMENT_COUNT]
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from pyalgotalk import cheap_talk as ct

GAME = ct.Game(5, 0.2)


class Model(NamedTuple):
    """The agent that generates data, the agent from which a fit starts, and the true values."""

    truth: Any
    start: Any
    values: dict[str, float]


MODELS = {
    "Q-learning": Model(
        ct.QLearner(0.3, ct.Softmax(0.05), "zero"),
        ct.QLearner(exploration=ct.Softmax(), init="zero"),
        {"alpha": 0.3, "temperature": 0.05},
    ),
    "EWA": Model(
        ct.Ewa(0.8, 0.6, temperature=0.05, init="zero", truth_bonus=0.04),
        ct.Ewa(init="zero"),
        {"phi": 0.8, "delta": 0.6, "temperature": 0.05, "truth_bonus": 0.04},
    ),
}


def run_experiment(name: str, seed: int) -> tuple[list[bool], bool]:
    """Returns whether each interval covers its true value, and whether the true model wins."""
    truth, _, values = MODELS[name]
    data = ct.simulate_play(GAME, truth, ct.NaiveReceiver(), subjects=40, rounds=40, seed=seed)
    fits = {
        other: ct.fit_agent(
            data, sender=model.start, parameters=list(model.values), threads=1, progress=False
        )
        for other, model in MODELS.items()
    }
    ends = fits[name].estimates.select("low", "high").to_numpy()
    true_values = np.array(list(values.values()))
    # An unbounded end is NaN, which excludes nothing.
    is_missed = (true_values < ends[:, 0]) | (true_values > ends[:, 1])
    winner = max(fits, key=lambda other: fits[other].held_out_log_likelihood or -np.inf)
    return (~is_missed).tolist(), winner == name


def main() -> None:
    experiment_count = int(sys.argv[1]) if sys.argv[1:] else 200
    print("| True model | Coverage of the 95% intervals | Wins on held-out subjects |")
    print("|---|---|--:|")
    for name, model in MODELS.items():
        outcomes = [run_experiment(name, seed) for seed in range(experiment_count)]
        coverages, win_share = (np.mean(column, axis=0) for column in zip(*outcomes, strict=True))
        cells = (f"`{key}` {share:.1%}" for key, share in zip(model.values, coverages, strict=True))
        print(f"| {name} | {', '.join(cells)} | {win_share:.1%} |", flush=True)


if __name__ == "__main__":
    main()
