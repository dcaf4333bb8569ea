"""The cheap-talk paper's claims for zero bias: section 3.1 and appendices B.1 and B.2."""

from collections.abc import Iterator

import polars as pl

from pyalgotalk.reproduce.evidence import (
    Claim,
    Estimate,
    Finding,
    check_bound,
    check_distinct_count,
    check_mean,
    check_share,
    check_trend,
)
from pyalgotalk.reproduce.experiments import EPSILONS, STATE_COUNT, Runs


def encode_partitions(rows: pl.DataFrame) -> pl.Series:
    """Encodes each run's final policy as a string, up to a permutation of the messages."""
    return rows["monotone_policy"].cast(pl.List(pl.String)).list.join(" ")


def get_mode(outcomes: pl.Series) -> object:
    return outcomes.mode().sort()[0]


def _check_connected_equilibrium(rows: pl.DataFrame) -> Finding:
    return check_share(rows["connected"] & rows["is_equilibrium"], 1)


def check_claims(runs: Runs) -> Iterator[Claim]:
    yield from _check_diagonal_init(runs)
    yield from _check_constant_init(runs)
    yield from _check_constant_init_with_decay(runs)


def check_appendix_claims(runs: Runs) -> Iterator[Claim]:
    yield from _check_random_init(runs)
    yield from _check_babbling_init(runs)


def _check_diagonal_init(runs: Runs) -> Iterator[Claim]:
    fixed, decayed = runs.select_cells("diagonal"), runs.select_cells("diagonal", decay=True)
    grid = runs.select_with_benchmarks("diagonal")
    modal = get_mode(encode_partitions(fixed))
    pools = pl.col("pools").list
    pools_extremes = fixed.select(
        (pools.first() > 1) & (pools.last() > 1) & (pools.min() == 1)
    ).to_series()
    yield Claim(
        "2",
        "Runs that end in the commonest policy",
        check_share(encode_partitions(fixed) == modal, 0.99),
    )
    yield Claim("2", "Distinct final policies", check_distinct_count(encode_partitions(fixed), 3))
    yield Claim(
        "2",
        "Runs that pool at both ends and separate between",
        check_share(pools_extremes, 0.99, at_least=True),
    )
    yield Claim("2", "Runs that converge", check_share(fixed["converged"], 1))
    yield Claim(
        "2", "Runs that end in a connected-pool equilibrium", _check_connected_equilibrium(fixed)
    )
    yield Claim(
        "3",
        "With decay, runs that end in Figure 2's policy",
        check_share(encode_partitions(decayed) == modal, 0.96),
    )
    yield Claim("3", "Distinct final policies", check_distinct_count(encode_partitions(decayed), 4))
    yield Claim(
        "3", "Runs that reveal the state", check_share(decayed["pool_count"] == STATE_COUNT, 0)
    )
    yield Claim(
        "3", "Runs that end in a connected-pool equilibrium", _check_connected_equilibrium(decayed)
    )
    yield Claim(
        "4",
        "Information is close to the best equilibrium's (our reading of close)",
        check_bound(grid, "information_ratio", "above", 0.9, ("epsilon",)),
    )
    yield Claim(
        "5",
        "Period of convergence, as ε grows (in the main)",
        check_trend(grid, "last_change", "falls", monotone=False),
    )
    yield Claim(
        "5",
        "Period of convergence, as ε grows from 0.1 (in the main; at 0.01 the start is stable)",
        check_trend(grid.filter(pl.col("epsilon") >= 0.1), "last_change", "falls", monotone=False),
    )
    yield Claim("6", "I, as ε grows", check_trend(grid, "information", "falls"))
    yield Claim("6", "I*, as ε grows", check_trend(grid, "greedy_information", "falls"))
    grid = runs.select_cells("diagonal", epsilon=EPSILONS, decay=True)
    yield Claim("7", "With decay, I as ε₀ grows", check_trend(grid, "information", "falls"))


def _check_constant_init(runs: Runs) -> Iterator[Claim]:
    fixed, decayed = runs.select_cells("constant"), runs.select_cells("constant", decay=True)
    grid = runs.select_with_benchmarks("constant")
    yield Claim(
        "8",
        "From a constant table, distinct final policies",
        check_distinct_count(encode_partitions(fixed), 73),
    )
    yield Claim("8", "Runs that stay at babbling", check_share(fixed["pool_count"] == 1, 0))
    yield Claim(
        "8", "Runs that end in a connected-pool equilibrium", _check_connected_equilibrium(fixed)
    )
    yield Claim(
        "9",
        "With decay, distinct final policies",
        check_distinct_count(encode_partitions(decayed), 67),
    )
    shared = encode_partitions(decayed).unique().is_in(encode_partitions(fixed).implode())
    yield Claim(
        "9",
        "Of those, the share also seen without decay",
        check_share(shared, 0.84, paper_sample_size=67),
    )
    yield Claim(
        "9", "Runs that end in a connected-pool equilibrium", _check_connected_equilibrium(decayed)
    )
    yield Claim("10", "I, as ε grows", check_trend(grid, "information", "falls"))
    yield Claim(
        "11",
        "Information over the best equilibrium's",
        check_bound(grid, "information_ratio", "above", 0.75, ("epsilon",)),
    )
    yield Claim(
        "11",
        "That ratio, as ε grows (in the main)",
        check_trend(grid, "information_ratio", "rises", monotone=False),
    )
    yield Claim(
        "12",
        "Period of convergence, as ε grows (in the main)",
        check_trend(grid, "last_change", "falls", monotone=False),
    )


def _check_constant_init_with_decay(runs: Runs) -> Iterator[Claim]:
    cells = {
        epsilon: runs.select_cells("constant", epsilon=epsilon, decay=True) for epsilon in EPSILONS
    }
    means = {epsilon: Estimate.from_sample(rows["information"]) for epsilon, rows in cells.items()}
    peak = max(means, key=lambda epsilon: means[epsilon].mean)
    gap = check_mean(cells[peak]["information"] - cells[0.1]["information"], 0)
    reproduced = f"{peak:g}, with {means[peak]}" + (f" against {means[0.1]} at 0.1" * (peak != 0.1))
    yield Claim(
        "13",
        "With decay, the ε₀ that gives most information",
        Finding("about 0.1", reproduced, gap.agrees),
    )
    high = {epsilon: encode_partitions(rows) for epsilon, rows in cells.items() if epsilon >= 0.3}
    count = len({get_mode(outcomes) for outcomes in high.values()})
    yield Claim(
        "14", "Distinct commonest policies among ε₀ ≥ 0.3", Finding("1", str(count), count == 1)
    )
    for epsilon, outcomes in high.items():
        modal = outcomes == get_mode(outcomes)
        finding = (
            check_share(modal, 0.29) if epsilon == 0.3 else check_share(modal, 0.9, at_least=True)
        )
        yield Claim("14", f"Runs that end in the commonest policy at ε₀ = {epsilon:g}", finding)


def _check_random_init(runs: Runs) -> Iterator[Claim]:
    fixed, decayed = runs.select_cells("random"), runs.select_cells("random", decay=True)
    modal = get_mode(encode_partitions(runs.select_cells("diagonal", decay=True)))
    yield Claim(
        "OA.1",
        "From a random table, distinct final policies",
        check_distinct_count(encode_partitions(fixed), 41),
    )
    yield Claim(
        "OA.1",
        "Runs that end in Figure 3's commonest policy",
        check_share(encode_partitions(fixed) == modal, 0.24),
    )
    yield Claim(
        "OA.2",
        "I, as ε grows",
        check_trend(runs.select_cells("random", epsilon=EPSILONS), "information", "falls"),
    )
    yield Claim(
        "OA.3",
        "With decay, distinct final policies",
        check_distinct_count(encode_partitions(decayed), 22),
    )
    yield Claim(
        "OA.3",
        "Runs that end in a connected-pool equilibrium",
        _check_connected_equilibrium(decayed),
    )
    grid = runs.select_cells("random", epsilon=EPSILONS, decay=True)
    yield Claim("OA.4", "With decay, I as ε₀ grows", check_trend(grid, "information", "falls"))


def _check_babbling_init(runs: Runs) -> Iterator[Claim]:
    for figure, decay, setting in (
        ("OA.5", False, "From noisy babbling"),
        ("OA.6", True, "With decay"),
    ):
        is_babbling = runs.select_cells("babbling", decay=decay)["pool_count"] == 1
        yield Claim(figure, f"{setting}, runs that stay at babbling", check_share(is_babbling, 0))
    grid = runs.select_cells("babbling", epsilon=EPSILONS)
    yield Claim("OA.7", "I, as ε grows", check_trend(grid, "information", "falls"))
    grid = runs.select_cells("babbling", epsilon=EPSILONS[1:], decay=True)
    yield Claim(
        "OA.8",
        "With decay, I as ε₀ grows from 0.1 (in the main)",
        check_trend(grid, "information", "falls", monotone=False),
    )
