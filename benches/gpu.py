"""Times `device="cuda"` through Python. The peers are in `benches.compare.peers.cheap_talk_gpu`.

python -m benches.gpu
"""

import tempfile
import time
from pathlib import Path
from typing import Literal

from pyalgotalk import cheap_talk as ct
from pyalgotalk.reproduce import FULL
from pyalgotalk.reproduce.experiments import run_experiments

SENDER = ct.QLearner(init="revealing")
BIAS = 0.1


def measure_rate(
    state_count: int, run_count: int, periods: int, device: Literal["cpu", "cuda"]
) -> float:
    """Returns the periods a second of a whole call, with initialization and the final measures."""
    game, start = ct.Game(state_count, BIAS), time.perf_counter()
    ct.simulate(
        game,
        SENDER,
        runs=run_count,
        periods=periods,
        seed=0,
        stop_early=False,
        keep_q=False,
        device=device,
    )
    return run_count * periods / (time.perf_counter() - start)


def main() -> None:
    print("states     runs  GPU periods/s  CPU periods/s")
    for state_count in (15, 41):
        measure_rate(state_count, 1, 1, "cuda")  # Compiles and verifies the kernel.
        for run_count in (240, 480, 960, 1920, 3840, 100_000):
            gpu_rate = measure_rate(state_count, run_count, 3_000_000, "cuda")
            cpu_rate = measure_rate(state_count, min(run_count, 3840), 1_000_000, "cpu")
            print(f"{state_count:6} {run_count:8} {gpu_rate:14.3g} {cpu_rate:14.3g}", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        start = time.perf_counter()
        runs = run_experiments(FULL, Path(directory), device="cuda", progress=False)
        run_count, seconds = runs.main.height + runs.welfare.height, time.perf_counter() - start
    print(f"The reproduction's {run_count:,} cheap-talk runs took {seconds:.1f} s")


if __name__ == "__main__":
    main()
