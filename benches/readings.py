"""Do other readings of the cheap-talk paper agree better with its claims?

    python -m benches.readings OUTPUT_DIRECTORY [aligned | biased]

A reading is applied to every cell that it concerns, and all the claims are then checked again. The
runs are stored in OUTPUT_DIRECTORY.
"""

import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pyalgotalk import study
from pyalgotalk.reproduce import FULL, claims_aligned
from pyalgotalk.reproduce.evidence import Claim
from pyalgotalk.reproduce.experiments import (
    EPSILON,
    EPSILONS,
    STATE_COUNT,
    ZERO_BIAS_INITS,
    Runs,
    build_baseline,
)

Cell = dict[str, Any]
BASELINE = build_baseline(FULL)
REDUCED_RUN_COUNT = 96
"""The run count at other values of ε. At the baseline's, policy counts need the paper's 960."""
SHARED_TABLE = {"constant": np.full((STATE_COUNT, STATE_COUNT), -0.5).tolist()}


def use_first_ties(cell: Cell) -> Cell:
    return {"ties": "first"} if cell["init"] == "constant" else {}


def use_early_decay(cell: Cell) -> Cell:
    return {"decay_from": 0}


def use_shared_table(cell: Cell) -> Cell:
    return {"init": SHARED_TABLE} if cell["init"] == "constant" else {}


READINGS: dict[str, Callable[[Cell], Cell]] = {
    "Ties go to the first message": use_first_ties,
    "Exploration decays from the first period": use_early_decay,
    "All runs share one constant table, of -0.5": use_shared_table,
}


def check_aligned_claims(reading: Callable[[Cell], Cell], output_directory: Path) -> list[Claim]:
    """The claims for zero bias. As in the reproduction, Figure 9 has a seed of its own."""
    frames = []
    for epsilons, runs in (([EPSILON], FULL.runs), (EPSILONS, REDUCED_RUN_COUNT)):
        cells: list[Cell] = []
        for init, epsilon, decay in product(ZERO_BIAS_INITS, epsilons, (0, FULL.decay)):
            cell = {"init": init, "epsilon": epsilon, "decay": decay, "ties": "random"}
            cell["decay_from"] = "convergence" if decay else 0
            cell["seed"] = int((init, epsilon, decay) == ("constant", EPSILON, FULL.decay))
            cells.append(cell | reading(cell))
        rows = study.sweep(BASELINE, grid=cells, runs=runs, out=output_directory, threads=1).runs
        frames.append(rows.with_columns(bias=0.0, lying_cost=0.0))
    all_runs = Runs(FULL, pl.concat(frames), pl.DataFrame())
    return [*claims_aligned.check_claims(all_runs), *claims_aligned.check_appendix_claims(all_runs)]


def report_aligned(output_directory: Path) -> None:
    default_claims = check_aligned_claims(lambda cell: {}, output_directory)
    agreeing_count = sum(claim.finding.agrees for claim in default_claims)
    print(f"The default reading: {agreeing_count} of {len(default_claims)} agree")
    for name, reading in READINGS.items():
        claims = check_aligned_claims(reading, output_directory)
        print(f"\n{name}: {sum(claim.finding.agrees for claim in claims)} agree")
        for old, new in zip(default_claims, claims, strict=True):
            if old != new and not (old.finding.agrees and new.finding.agrees):
                finding = f"{new.finding.reproduced}, against {new.finding.paper}"
                print(f"- {new.figures}. {new.statement}: {finding}; {new.verdict}")


def report_biased(output_directory: Path) -> None:
    """Figures 1, 15 and 19 from other initializers, at larger biases, and averaged over time."""
    states = np.linspace(0, 1, STATE_COUNT)
    noiseless = -((states - states[:, None] - 0.1) ** 2)
    initializers = {"diagonal": "diagonal", "noiseless": noiseless.tolist()}
    grid = [
        {"bias": 0.1, "epsilon": sorted((*EPSILONS, EPSILON)), "init": initializers},
        {"bias": 0.4, "epsilon": EPSILONS, "init": "diagonal"},
        {"bias": [0.45, 0.5], "epsilon": EPSILONS, "init": "revealing"},
    ]
    result = study.sweep(
        BASELINE, grid=grid, runs=32, snapshots=100, out=output_directory, threads=1
    )
    measures = ["information", "greedy_information", "mean_greedy_information", "top_pool"]
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=3):
        print(result.summary(measures).select("bias", "init", "epsilon", *measures))


if __name__ == "__main__":
    for name, report in {"aligned": report_aligned, "biased": report_biased}.items():
        if name in (sys.argv[2:] or [name]):
            report(Path(sys.argv[1], name))
