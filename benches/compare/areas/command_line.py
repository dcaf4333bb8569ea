"""Commands against a script for the same job, both timed from the start of their process."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benches.compare.timing import BenchmarkRow, measure_seconds

PRODUCT_ARGUMENTS = ("-m", "pyalgotalk")
BASELINE_ARGUMENTS = ("-m", "benches.compare.peers.sweep_script")
BIASES = [0.03, 0.06, 0.09, 0.12, 0.15, 0.18]


def measure_process_seconds(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return measure_seconds(
        lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), 1
    )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    measure_process_seconds(*BASELINE_ARGUMENTS, 1, 1, 0)  # Fills numba's cache.
    with tempfile.TemporaryDirectory() as directory:
        runs, periods, study_path = 32, 3_000_000, Path(directory, "study.toml")
        study_path.write_text(f"{runs=}\n{periods=}\nsender.init='revealing'\ngrid.bias={BIASES}")
        product_seconds = measure_process_seconds(
            *PRODUCT_ARGUMENTS, "run", study_path, "--threads=1"
        )
        baseline_seconds = measure_process_seconds(*BASELINE_ARGUMENTS, runs, periods, *BIASES)
        case = f"6 cells of {runs} × {periods:,} periods, one thread"
        yield BenchmarkRow(
            "`pyalgotalk run`",
            case,
            product_seconds,
            "a script with cached numba",
            baseline_seconds,
        )
