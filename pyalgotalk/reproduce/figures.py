"""Figures 1 to 27 and OA.1 to OA.20 of the cheap-talk paper."""

from collections.abc import Iterator
from itertools import product

import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk import plot
from pyalgotalk.plot.style import Axes
from pyalgotalk.reproduce.claims_aligned import encode_partitions, get_mode
from pyalgotalk.reproduce.experiments import (
    BIASES,
    EPSILON,
    EPSILONS,
    HEAT_MAP_BIASES,
    LYING_COSTS,
    STATE_COUNT,
    Runs,
)
from pyalgotalk.reproduce.report import Figure

EPSILON_LABEL, INITIAL_EPSILON_LABEL = "Exploration rate ε", "Initial exploration rate ε₀"
INIT_DESCRIPTIONS = {
    "diagonal": "the diagonal start",
    "constant": "a constant table",
    "random": "a random table",
    "babbling": "noisy babbling payoffs",
}


def build_figures(runs: Runs) -> Iterator[Figure]:
    yield _build_heat_map(runs)
    yield from _build_policy_pair(runs, "diagonal", "2", "3")
    yield _build_ratio_curve(runs, "diagonal", "4")
    yield _build_convergence_curve(runs, "diagonal", "5")
    yield _build_information_curve(runs, "diagonal", "6")
    yield _build_decay_curve(runs, "diagonal", "7")
    yield from _build_policy_pair(runs, "constant", "8", "9")
    yield _build_information_curve(runs, "constant", "10")
    yield _build_ratio_curve(runs, "constant", "11")
    yield _build_convergence_curve(runs, "constant", "12")
    yield _build_decay_curve(runs, "constant", "13")
    yield _build_modal_policy_figure(runs)
    yield from _build_biased_figures(runs)
    yield from _build_cycle_figures(runs)
    yield from _build_welfare_figures(runs)
    fixed, decayed = _build_policy_pair(runs, "random", "OA.1", "OA.3")
    yield from (fixed, _build_information_curve(runs, "random", "OA.2"), decayed)
    yield _build_decay_curve(runs, "random", "OA.4")
    yield from _build_policy_pair(runs, "babbling", "OA.5", "OA.6")
    yield _build_information_curve(runs, "babbling", "OA.7")
    yield _build_decay_curve(runs, "babbling", "OA.8")
    yield from _build_lying_figures(runs)


def _build_heat_map(runs: Runs) -> Figure:
    def draw(ax: Axes) -> None:
        rows = runs.select_cells(bias=HEAT_MAP_BIASES, epsilon=EPSILONS)
        plot.heat_map(rows, "epsilon", "bias", "information", ax=ax)
        ax.set(xlabel=EPSILON_LABEL, ylabel="Bias b")

    return Figure("1", "Mean information I by exploration rate and bias.", draw)


def _build_policy_figure(
    number: str, caption: str, rows: pl.DataFrame, cutoff: float | None = None
) -> Figure:
    def draw(ax: Axes) -> None:
        game = ct.Game(STATE_COUNT, lying_cost=rows["lying_cost"][0])
        plot.policies(rows, game=game, ax=ax)
        if cutoff is not None:
            state = 1 + cutoff * (STATE_COUNT - 1)
            ax.vlines(state, 1, state + 2.5, color="black", linestyle="--", linewidth=1)
            ax.annotate(" Lemma 2's continuum limit", (state, 1), size="small")

    return Figure(number, caption, draw)


def _build_policy_pair(runs: Runs, init: str, fixed: str, decayed: str) -> tuple[Figure, Figure]:
    caption = f"Final policies at b = 0 from {INIT_DESCRIPTIONS[init]}"
    return (
        _build_policy_figure(fixed, f"{caption}, with ε = {EPSILON}.", runs.select_cells(init)),
        _build_policy_figure(
            decayed, f"{caption}, with decay from {EPSILON}.", runs.select_cells(init, decay=True)
        ),
    )


def _build_curve(
    number: str, caption: str, rows: pl.DataFrame, y: dict[str, str], title: str
) -> Figure:
    """Plots the columns that `y` maps to labels against ε, with a curve for each bias."""

    def draw(ax: Axes) -> None:
        by = "bias" if rows["bias"].n_unique() > 1 else None
        plot.curve(rows.rename(y), "epsilon", tuple(y.values()), by=by, ax=ax)
        ax.set(xlabel=INITIAL_EPSILON_LABEL if rows["decay"][0] else EPSILON_LABEL, ylabel=title)

    return Figure(number, f"{caption} Bands are 95% intervals of the mean.", draw)


def _build_ratio_curve(runs: Runs, init: str, number: str) -> Figure:
    caption = f"Information over that of the best equilibrium, from {INIT_DESCRIPTIONS[init]}."
    title = "Share of the best equilibrium's I"
    return _build_curve(
        number, caption, runs.select_with_benchmarks(init), {"information_ratio": "ratio"}, title
    )


def _build_convergence_curve(runs: Runs, init: str, number: str) -> Figure:
    caption = f"The period of the policy's last change, from {INIT_DESCRIPTIONS[init]}."
    rows = runs.select_cells(init, epsilon=EPSILONS).with_columns(pl.col("last_change") / 1000)
    return _build_curve(
        number, caption, rows, {"last_change": "T"}, "Last change, in thousands of periods"
    )


def _build_information_curve(
    runs: Runs, init: str | None, number: str, bias: float = 0.0
) -> Figure:
    start = f" from {INIT_DESCRIPTIONS[init]}" if init else ""
    caption = f"Information with and without exploration, at b = {bias:g}{start}."
    y = {"information": "I, with exploration", "greedy_information": "I*, greedy policy"}
    return _build_curve(
        number, caption, runs.select_cells(init, bias=bias, epsilon=EPSILONS), y, "Information"
    )


def _build_decay_curve(runs: Runs, init: str | None, number: str) -> Figure:
    setting = f"at b = 0 from {INIT_DESCRIPTIONS[init]}" if init else "at b = 0.1 and 0.2"
    rows = runs.select_cells(init, bias=0.0 if init else BIASES, epsilon=EPSILONS, decay=True)
    caption = f"Information once exploration has decayed, {setting}."
    return _build_curve(number, caption, rows, {"information": "I"}, "Information I")


def _build_modal_policy_figure(runs: Runs) -> Figure:
    rows = runs.select_cells("constant", epsilon=[e for e in EPSILONS if e >= 0.3], decay=True)
    modal_rows = rows.filter(encode_partitions(rows) == get_mode(encode_partitions(rows))).head(1)
    return _build_policy_figure(
        "14", "The commonest final policy from a constant table, for ε₀ ≥ 0.3.", modal_rows
    )


def _build_biased_figures(runs: Runs) -> Iterator[Figure]:
    for number, (decay, bias) in enumerate(product((False, True), BIASES), 15):
        setting = f"decay from {EPSILON}" if decay else f"ε = {EPSILON}"
        caption = f"Final policies at b = {bias:g}, with {setting}."
        cutoff = ct.cutoff_limit(bias, 0 if decay else EPSILON)
        yield _build_policy_figure(
            str(number), caption, runs.select_cells(bias=bias, decay=decay), cutoff
        )
    for number, bias in enumerate(BIASES, 19):
        yield _build_information_curve(runs, None, str(number), bias)
    yield _build_decay_curve(runs, None, "21")


def _build_cycle_figures(runs: Runs) -> Iterator[Figure]:
    titles = {
        "separating_share": "Share of the time that the lower states all separate",
        "upper_pool_share": "Share of the time with lower pools that one lies high",
    }
    for number, (measure, bias) in enumerate(product(titles, BIASES), 22):

        def draw(ax: Axes, measure: str = measure, bias: float = bias) -> None:
            plot.histogram(runs.select_cells(bias=bias), measure, ax=ax)
            ax.set(xlabel=titles[measure])

        caption = f"{titles[measure]}, over the runs at b = {bias:g}. Lower states lie below the"
        high = ", and high is above their middle" * (measure == "upper_pool_share")
        yield Figure(str(number), f"{caption} top pool{high}.", draw)


def _build_welfare_figures(runs: Runs) -> Iterator[Figure]:
    def draw_payoffs(ax: Axes) -> None:
        plot.welfare(runs.welfare, game=ct.Game(STATE_COUNT), greedy=True, ax=ax).set(
            xlabel="Bias b"
        )

    def draw_premium(ax: Axes) -> None:
        names = {"greedy_welfare_premium": "Greedy policies", "welfare_premium": "With exploration"}
        rows = runs.welfare.filter(pl.col("bias") > 0)
        rows = rows.with_columns((100 * pl.col(old)).alias(new) for old, new in names.items())
        plot.curve(rows, "bias", tuple(names.values()), ax=ax)
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set(xlabel="Bias b", ylabel="Welfare premium, %", ylim=(-100, 100))

    caption = "Greedy payoffs beside the best equilibrium's, in this game and on a continuum."
    yield Figure("26", caption, draw_payoffs)
    caption = "The gain in the sum of payoffs over the continuum's equilibrium, clipped at −100%."
    yield Figure("27", caption, draw_premium)


def _build_lying_figures(runs: Runs) -> Iterator[Figure]:
    for number, (bias, cost) in enumerate(product((0.0, *BIASES), LYING_COSTS), 9):
        caption = f"Final policies at b = {bias:g}, with the lying cost c₀ = {cost:g}."
        yield _build_policy_figure(
            f"OA.{number}", caption, runs.select_cells(bias=bias, lying_cost=cost)
        )
