"""Exact equilibrium benchmarks."""

from pyalgotalk.cheap_talk.theory.check import (
    Deviation,
    NoiseRange,
    Verdict,
    check_equilibrium,
    noise_ranges,
)
from pyalgotalk.cheap_talk.theory.closed_forms import (
    CrawfordSobel,
    Cutoff,
    Delegation,
    crawford_sobel,
    cutoff_limit,
    optimal_delegation,
    top_pool_cutoff,
)
from pyalgotalk.cheap_talk.theory.comparison import compare, information_ratio, with_benchmarks
from pyalgotalk.cheap_talk.theory.gambit import to_efg
from pyalgotalk.cheap_talk.theory.mechanism import Mechanism, MixedEquilibrium
from pyalgotalk.cheap_talk.theory.partitions import (
    Equilibrium,
    best_equilibrium,
    count_equilibria,
    equilibria,
)
from pyalgotalk.cheap_talk.theory.predictions import benchmarks
from pyalgotalk.cheap_talk.theory.protocols import (
    solve_delegation,
    solve_mediation,
    solve_transparent_motives,
)

__all__ = [
    "CrawfordSobel",
    "Cutoff",
    "Delegation",
    "Deviation",
    "Equilibrium",
    "Mechanism",
    "MixedEquilibrium",
    "NoiseRange",
    "Verdict",
    "benchmarks",
    "best_equilibrium",
    "check_equilibrium",
    "compare",
    "count_equilibria",
    "crawford_sobel",
    "cutoff_limit",
    "equilibria",
    "information_ratio",
    "noise_ranges",
    "optimal_delegation",
    "solve_delegation",
    "solve_mediation",
    "solve_transparent_motives",
    "to_efg",
    "top_pool_cutoff",
    "with_benchmarks",
]
