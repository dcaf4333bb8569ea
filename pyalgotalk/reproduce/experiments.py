"""The parameter grids of the cheap-talk paper's figures. Figures share cells where possible."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk import study
from pyalgotalk.reproduce.sizes import Size

STATE_COUNT = 15
EPSILON = 0.15
EPSILONS = (0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
BIASES = (0.1, 0.2)
LYING_COSTS = (0.1, 0.5, 1.0, 2.0)
ZERO_BIAS_INITS = ("diagonal", "constant", "random", "babbling")
SNAPSHOT_COUNT = 100

# The paper gives no grid for Figure 1, or for Figures 26 and 27.
HEAT_MAP_BIASES = (0.0, 0.1, 0.2, 0.3, 0.4)
WELFARE_BIASES = (0.0, 0.005, 0.02, 0.04, 0.06, 0.08, 0.1, 0.15, 0.2, 0.25, 0.3)


@dataclass(frozen=True)
class Runs:
    """Every run of the cheap-talk experiments."""

    size: Size
    main: pl.DataFrame
    welfare: pl.DataFrame

    def select_cells(
        self,
        init: str | None = None,
        *,
        bias: float | Sequence[float] = 0.0,
        epsilon: float | Sequence[float] = EPSILON,
        lying_cost: float | Sequence[float] = 0.0,
        decay: bool = False,
    ) -> pl.DataFrame:
        """Returns the runs with these parameters. `init` defaults to the paper's for each bias."""
        default_init = (
            pl.when(pl.col("bias") == 0).then(pl.lit("diagonal")).otherwise(pl.lit("revealing"))
        )
        values = {"bias": bias, "epsilon": epsilon, "lying_cost": lying_cost}
        return self.main.filter(
            pl.col("init") == (init or default_init),
            (pl.col("decay") > 0) == decay,
            *(
                pl.col(name).is_in(value if isinstance(value, Sequence) else [value])
                for name, value in values.items()
            ),
        )

    def select_with_benchmarks(self, init: str) -> pl.DataFrame:
        """The runs at zero bias and each constant ε, with `information_ratio` (R_I)."""
        return ct.with_benchmarks(
            self.select_cells(init, epsilon=EPSILONS), ct.Game(states=STATE_COUNT)
        )


def build_baseline(size: Size) -> ct.Experiment:
    """The experiment whose parameters the cells replace."""
    return ct.Experiment(
        ct.Game(states=STATE_COUNT),
        ct.QLearner(alpha=0.1, exploration=ct.EpsilonGreedy(EPSILON), init="diagonal"),
        periods=size.periods,
        seed=0,
        snapshots=0,
        convergence_window=size.window,
    )


def run_experiments(size: Size, directory: Path, **execution_options: Any) -> Runs:
    """Simulates the runs that are missing from the study in `directory`, and returns all runs."""
    baseline = build_baseline(size)
    main = study.sweep(
        baseline, grid=_build_grid(size), runs=size.runs, out=directory, **execution_options
    )
    biased = {"bias": WELFARE_BIASES[1:], "init": "revealing", "snapshots": SNAPSHOT_COUNT}
    welfare_run_count = -(-size.runs // 2)
    welfare = study.sweep(
        baseline,
        grid=[{"bias": 0}, biased],
        runs=welfare_run_count,
        out=directory,
        **execution_options,
    )
    return Runs(size, main.runs, ct.with_benchmarks(welfare.runs, baseline.game))


def _build_grid(size: Size) -> list[dict[str, Any]]:
    all_epsilons = sorted((*EPSILONS, EPSILON))
    decay_after_convergence = {"decay": size.decay, "decay_from": "convergence"}
    biased = {"bias": BIASES, "init": "revealing"}
    other_inits = [init for init in ZERO_BIAS_INITS if init != "constant"]
    return [
        {"init": ZERO_BIAS_INITS, "epsilon": all_epsilons},
        {"init": other_inits, "epsilon": all_epsilons, **decay_after_convergence},
        {"init": "constant", "epsilon": EPSILONS, **decay_after_convergence},
        # The paper counts the policies that Figures 8 and 9 share, so their seeds must differ.
        {"init": "constant", "seed": 1, **decay_after_convergence},
        {**biased, "snapshots": SNAPSHOT_COUNT},
        {**biased, "epsilon": all_epsilons, "decay": size.decay},
        {**biased, "bias": HEAT_MAP_BIASES[1:], "epsilon": EPSILONS},
        {"lying_cost": LYING_COSTS},
        {**biased, "lying_cost": LYING_COSTS},
    ]
