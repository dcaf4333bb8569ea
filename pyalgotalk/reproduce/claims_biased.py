"""The cheap-talk paper's claims for positive bias: Figure 1, sections 3.2 and 3.3, appendix B.3."""

from collections.abc import Iterator

import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk.reproduce.evidence import Claim, check_bound, check_mean, check_share, check_trend
from pyalgotalk.reproduce.experiments import (
    BIASES,
    EPSILON,
    EPSILONS,
    HEAT_MAP_BIASES,
    LYING_COSTS,
    STATE_COUNT,
    Runs,
)


def check_overview_claims(runs: Runs) -> Iterator[Claim]:
    small = runs.select_cells(bias=HEAT_MAP_BIASES[:2], epsilon=EPSILONS[:3])
    yield Claim(
        "1",
        "Information is substantial for b ≤ 0.1 and ε ≤ 0.2 (our reading of substantial)",
        check_bound(small, "information", "above", 1 / 3, ("bias", "epsilon")),
    )
    extreme = runs.select_cells(
        bias=[bias for bias in HEAT_MAP_BIASES if bias > 0.25], epsilon=EPSILONS
    )
    means = pl.col("information").mean().over("bias", "epsilon")
    yield Claim(
        "1",
        "Information reaches zero at an extreme bias (our lowest cell, and our reading of zero)",
        check_bound(extreme.filter(means == means.min()), "information", "below", 0.01),
    )
    yield Claim(
        "1",
        f"Only babbling survives at our largest bias, {HEAT_MAP_BIASES[-1]:g} "
        "(information, at every ε)",
        check_bound(
            extreme.filter(bias=HEAT_MAP_BIASES[-1]), "information", "below", 0.01, ("epsilon",)
        ),
    )


def check_claims(runs: Runs) -> Iterator[Claim]:
    yield from _check_top_pool(runs)
    yield from _check_exploration(runs)
    yield from _check_cycles(runs)
    yield from _check_welfare(runs)


def _check_top_pool(runs: Runs) -> Iterator[Claim]:
    for figure, bias in zip(("15", "16"), BIASES, strict=True):
        rows = runs.select_cells(bias=bias)
        lemma = ct.top_pool_cutoff(STATE_COUNT, bias, EPSILON).top_pool
        yield Claim(
            figure,
            f"States in the top pool at b = {bias:g}, against Lemma 2 (corrected)",
            check_mean(rows["top_pool"], lemma, tolerance=0.5),
        )
        modal = rows["top_pool"] == rows["top_pool"].mode().min()
        yield Claim(
            figure,
            "Runs whose top pool has the commonest size (our reading of commonly)",
            check_share(modal, 0.9, at_least=True),
        )
        yield Claim(figure, "Runs that converge", check_share(rows["converged"], 0))
    for figure, bias in zip(("17", "18"), BIASES, strict=True):
        rows = runs.select_cells(bias=bias, decay=True)
        largest = rows["top_pool"] == rows["pools"].list.max()
        yield Claim(
            figure,
            f"With decay, runs whose largest pool is the top one, at b = {bias:g} (our threshold)",
            check_share(largest, 0.9, at_least=True),
        )


def _check_exploration(runs: Runs) -> Iterator[Claim]:
    rows = runs.select_cells(bias=0.1, epsilon=EPSILONS)
    yield Claim("19", "I* at b = 0.1, as ε grows", check_trend(rows, "greedy_information", "falls"))
    rows = runs.select_cells(bias=0.2, epsilon=EPSILONS[1:-1])
    yield Claim(
        "20",
        "I* at b = 0.2, as ε grows from 0.1 to 0.5",
        check_trend(rows, "greedy_information", "rises"),
    )
    for bias in BIASES:
        rows = runs.select_cells(bias=bias, epsilon=EPSILONS[1:], decay=True)
        deviation = (1 - pl.col("top_pool") / STATE_COUNT).mean().over("epsilon") - ct.cutoff_limit(
            bias, 0
        )
        worst = rows.filter(deviation.abs() == deviation.abs().max())
        yield Claim(
            "21",
            f"With decay from any ε₀ ≥ 0.1, the share of states below the top pool at b = {bias:g} "
            "is 1 − 4b to within one state (the farthest cell)",
            check_mean(
                1 - worst["top_pool"] / STATE_COUNT,
                ct.cutoff_limit(bias, 0),
                tolerance=1 / STATE_COUNT,
            ),
        )


def _check_cycles(runs: Runs) -> Iterator[Claim]:
    for figures, measure, statement in (
        (("22", "23"), "separating_share", "Share of the time that the lower states all separate"),
        (
            ("24", "25"),
            "upper_pool_share",
            "While some lower states pool, share of the time that high ones do",
        ),
    ):
        for figure, bias in zip(figures, BIASES, strict=True):
            finding = check_bound(runs.select_cells(bias=bias), measure, "above", 0.5)
            yield Claim(figure, f"{statement}, at b = {bias:g}", finding)


def _check_welfare(runs: Runs) -> Iterator[Claim]:
    biased = runs.welfare.filter(pl.col("bias") > 0.01)
    best = {bias: ct.crawford_sobel(bias) for bias in biased["bias"].unique()}
    readings = (("greedy_", "greedy policies"), ("", "exploration counted"))
    for prefix, reading in readings:
        gains = (
            pl.col(f"{prefix}{side}")
            - pl.col("bias").replace_strict(
                {b: getattr(equilibrium, side) for b, equilibrium in best.items()}
            )
            for side in ("sender_payoff", "receiver_payoff")
        )
        rows = biased.with_columns(gain=pl.min_horizontal(gains))
        yield Claim(
            "26",
            f"Each side's gain over the continuum's best equilibrium, for b > 0.01 ({reading})",
            check_bound(rows, "gain", "above", 0, ("bias",)),
        )
    aligned = runs.welfare.filter(pl.col("bias") == 0)
    yield Claim(
        "26",
        "At b = 0 the learned payoff falls short of the continuum's zero (greedy policies)",
        check_bound(aligned, "greedy_receiver_payoff", "below", 0),
    )
    for prefix, reading in readings:
        finding = check_bound(biased, f"{prefix}welfare_premium", "above", 0, ("bias",))
        yield Claim(
            "27", f"The welfare premium over the continuum, for b > 0.01 ({reading})", finding
        )


def check_lying_claims(runs: Runs) -> Iterator[Claim]:
    rows = runs.select_cells(lying_cost=(0.0, *LYING_COSTS))
    finding = check_trend(rows, "pool_count", "rises", parameter="lying_cost")
    yield Claim("OA.9 to OA.12", "Messages in use at b = 0, as the lying cost c₀ grows", finding)
    revealing = rows.filter(lying_cost=LYING_COSTS[-1])["pool_count"] == STATE_COUNT
    statement = f"Runs that reveal the state at c₀ = {LYING_COSTS[-1]:g}"
    yield Claim("OA.12", statement, check_share(revealing, 1))
    for figure, bias in zip(("OA.13", "OA.17"), BIASES, strict=True):
        rows = runs.select_cells(bias=bias, lying_cost=LYING_COSTS[0])
        setting = f"at b = {bias:g} and c₀ = {LYING_COSTS[0]:g}"
        lower = pl.col("policy").list.head(STATE_COUNT - pl.col("top_pool"))
        excess = lower.list.mean() - (lower.list.len().cast(pl.Float64) - 1) / 2
        yield Claim(
            figure,
            f"Language inflation below the top pool {setting}, in messages",
            check_bound(rows.with_columns(excess=excess), "excess", "above", 0),
        )
        yield Claim(
            figure,
            f"States in the top pool {setting} (our reading of large)",
            check_bound(rows, "top_pool", "above", 3),
        )
