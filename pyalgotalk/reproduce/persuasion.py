"""The persuasion paper's part of the report: its worked example, and Theorems 3 and 4."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pyalgotalk import persuasion as bp
from pyalgotalk import plot, study
from pyalgotalk.plot.style import Axes
from pyalgotalk.reproduce.evidence import Claim, Estimate, Finding, check_bound, check_equal
from pyalgotalk.reproduce.report import Figure, Paper
from pyalgotalk.reproduce.sizes import Size

_RANDOM_GAME = bp.games.random(types=4, actions=3, states=3, seed=0)
GAME = replace(
    _RANDOM_GAME,
    sender=tuple(tuple(payoff / 1000 for payoff in row) for row in _RANDOM_GAME.sender),
)
LEARNERS: dict[str, Any] = {
    "Hedge": bp.Hedge(),
    "Perturbed leader": bp.PerturbedLeader(),
    "Algorithm 1, as in the theorem": bp.BlockExploration(parameters="theorem"),
    "Algorithm 1, practical": bp.BlockExploration(),
    "Linear bandit": bp.LinearBandit(),
}
SEQUENCES = {"independent": bp.Independent(), "adversarial": bp.AgainstLeader()}
THEOREMS = {"full": (3, Fraction(1, 2)), "partial": (4, Fraction(1, 5))}
"""For each kind of feedback, the theorem and its rate."""
CHOICES = (
    "The paper has no experiments. The regret curves use a random game with 3 states, 3 actions "
    "and 4 types (Figure P.2), and sender's payoffs in [0, 1]. The types are independent, or a "
    "sequence built to defeat following the leader. Each point is an experiment with that horizon.",
    "The theorems give orders and no constants. The bounds drawn are those proved for our "
    "learners, and are checked where they are less than the range of the payoffs. A rate is "
    "checked by the growth of T^rate × regret from the first horizon to the last.",
    "The paper omits Algorithm 1's exploration set and estimators, so those are our "
    "reconstruction. The linear bandit is not in the paper.",
)


def reproduce_paper(size: Size, directory: Path, **execution_options: Any) -> Paper:
    grid = {"learner": [*LEARNERS.values()], "types": [*SEQUENCES.values()], "rounds": size.rounds}
    runs = study.sweep(
        GAME, grid=grid, runs=size.persuasion_runs, seed=0, out=directory, **execution_options
    ).runs
    for column, values_by_label in (("learner", LEARNERS), ("types", SEQUENCES)):
        labels = runs[column].unique(maintain_order=True)
        runs = runs.with_columns(pl.col(column).replace_strict(labels, list(values_by_label)))
    figures = [
        Figure(
            "P.1",
            "The prosecutor's payoff at each of the judge's beliefs, and the optimal scheme.",
            lambda ax: plot.concavification(bp.games.prosecutor(), ax=ax),
        ),
        Figure(
            "P.2",
            "The game of the regret curves: where each type changes its action.",
            lambda ax: plot.regions(GAME, ax=ax),
        ),
    ]
    claims = list(_check_example())
    for feedback, (theorem, rate) in THEOREMS.items():
        names = [name for name, learner in LEARNERS.items() if learner.feedback == feedback]
        for sequence in SEQUENCES:
            rows = runs.filter(pl.col("learner").is_in(names), types=sequence)
            caption = f"Theorem {theorem}: regret with {feedback} feedback, on {sequence} types."
            figures.append(Figure(f"P.{len(figures) + 1}", caption, partial(_draw_regret, rows)))
            setting = f"Theorem {theorem}, {names[0].split(',')[0]} on {sequence} types"
            claims += _check_regret(
                figures[-1].number, setting, rows.filter(learner=names[0]), rate
            )
    authors = "Castiglioni, Celli, Marchesi and Gatti (2020)"
    return Paper("Online Bayesian Persuasion", authors, CHOICES, figures, claims)


def _draw_regret(rows: pl.DataFrame, ax: Axes) -> None:
    plot.regret(rows, by="learner", ax=ax)


def _format_rows(rows: Iterable[Iterable[object]]) -> str:
    return ", ".join(sorted(f"({', '.join(map(str, row))})" for row in rows))


def _check_example() -> Iterator[Claim]:
    game = bp.games.prosecutor()
    solution, schemes = bp.solve(game), bp.schemes(game)
    beliefs = sorted(schemes.posteriors.exact_beliefs, reverse=True)
    weights = (
        dict(zip(scheme.exact_beliefs, scheme.exact_weights, strict=True)) for scheme in schemes
    )
    extreme = _format_rows([weight.get(belief, 0) for belief in beliefs] for weight in weights)
    signal_probabilities = _format_rows(zip(*solution.scheme.exact_table, strict=True))
    for statement, stated, reproduced in (
        (
            "Candidate posteriors (guilty, innocent)",
            "(0, 1), (1, 0), (1/2, 1/2)",
            _format_rows(beliefs),
        ),
        (
            "Extreme schemes W*, by falling belief in guilt",
            "(0, 3/5, 2/5), (3/10, 0, 7/10)",
            extreme,
        ),
        (
            "Each optimal signal's probability (guilty, innocent)",
            "(0, 4/7), (1, 3/7)",
            signal_probabilities,
        ),
        ("The prosecutor's optimal payoff", "3/5", str(solution.exact_value)),
    ):
        yield Claim("P.1", statement, check_equal(stated, reproduced))


def _check_regret(figure: str, setting: str, rows: pl.DataFrame, rate: Fraction) -> Iterator[Claim]:
    # A bound past the range of the payoffs holds for any sender, so it is no claim.
    binding = rows.filter(pl.col("bound") < float(np.ptp(np.array(GAME.sender, float))))
    if len(binding):
        shares = binding.with_columns(share=pl.col("regret") / pl.col("bound"))
        below = check_bound(shares, "share", "below", 1, ("rounds",))
        yield Claim(figure, f"{setting}: regret as a share of the proved bound", below)
    cells = rows.sort("rounds", "run").partition_by("rounds")
    first, last = (cell["regret"] * cell["rounds"] ** float(rate) for cell in (cells[0], cells[-1]))
    growth = Estimate.from_sample(last - first)
    reproduced = f"from {Estimate.from_sample(first)} to {Estimate.from_sample(last)}"
    finding = Finding("does not grow", reproduced, growth.mean <= growth.half_width < np.inf)
    yield Claim(figure, f"{setting}: T^({rate}) × regret", finding)
