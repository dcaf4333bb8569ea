"""The cheap-talk paper's part of the report."""

from pathlib import Path
from typing import Any

from pyalgotalk.reproduce import claims_aligned, claims_biased, experiments
from pyalgotalk.reproduce.experiments import EPSILONS, HEAT_MAP_BIASES, WELFARE_BIASES
from pyalgotalk.reproduce.figures import build_figures
from pyalgotalk.reproduce.report import Paper
from pyalgotalk.reproduce.sizes import Size


def _format_values(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:g}" for value in values)


CHOICES = (
    f"Figure 1 has no stated grid. Ours crosses b = {_format_values(HEAT_MAP_BIASES)} with "
    f"ε = {_format_values(EPSILONS)}, which Figures 4, 5, 11 and 12 use too.",
    f"Figures 26 and 27 have no stated grid. Ours is b = {_format_values(WELFARE_BIASES)}. "
    "The paper does not say whether its payoffs count exploration, so both readings are checked.",
    "Where no start is stated, runs at b = 0 start from the diagonal table, and runs at b > 0 from "
    "the payoffs of full revelation.",
    "At b = 0 exploration decays once a run has converged. At b > 0 runs do not converge, so it "
    "decays from the first period.",
    "Two policies count as one if they pool the same states. The period of convergence is that of "
    "the last change in the pools.",
    "The greedy message changes only when another is strictly better. Among several best, and at "
    "the start, one is drawn at random.",
    "Lemma 2 is used with a₂ = (1 − ε)(1 + 2ε). The printed a₂ misses the lemma's own limit.",
    "Where the paper gives words and no number, the threshold is ours and the claim says so.",
)


def reproduce_paper(size: Size, directory: Path, **execution_options: Any) -> Paper:
    runs = experiments.run_experiments(size, directory, **execution_options)
    claims = [
        *claims_biased.check_overview_claims(runs),
        *claims_aligned.check_claims(runs),
        *claims_biased.check_claims(runs),
        *claims_aligned.check_appendix_claims(runs),
        *claims_biased.check_lying_claims(runs),
    ]
    return Paper(
        "Strategic Communication and Algorithmic Advice",
        "Calvano, Possnig and Tolvanen (2024)",
        CHOICES,
        list(build_figures(runs)),
        claims,
    )
