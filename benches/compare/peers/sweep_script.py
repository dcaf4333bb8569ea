"""The script that a researcher would run in place of `pyalgotalk run`.

    python -m benches.compare.peers.sweep_script RUNS PERIODS BIAS ...

It prints the mean number of pools for each bias, and numba keeps its compiled code on disk.
"""

import sys

import numba
import numpy as np

from benches.compare.peers.cheap_talk_numba import build_truthful_table, run_tuned

if __name__ == "__main__":
    runs, periods = map(int, sys.argv[1:3])
    run_cached = numba.njit(error_model="numpy", fastmath={"contract"}, cache=True)(
        run_tuned.py_func
    )
    for bias in map(float, sys.argv[3:]):
        tables = (build_truthful_table(15, bias, 0.15) for _ in range(runs))
        policies = (run_cached(q, bias, 0.15, 0.1, periods, seed) for seed, q in enumerate(tables))
        print(bias, np.mean([len(set(policy)) for policy in policies]))
