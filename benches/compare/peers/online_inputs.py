"""The games of the online benchmarks, and the same games as input for the NumPy baselines."""

import json
from pathlib import Path

import numpy as np

from benches.compare.peers import online_numpy as baseline
from pyalgotalk import persuasion as bp


def load_cases(name: str) -> list[tuple[dict, bp.Game, bp.Independent]]:
    """Loads a file of tests/cases: each case with its game and its type distribution."""
    cases = json.loads((Path(__file__).parents[3] / "tests/cases" / name).read_text())
    return [
        (
            case,
            bp.Game(case["prior"], case["sender"], case["receivers"]),
            bp.Independent(np.divide(case["type_weights"], sum(case["type_weights"]))),
        )
        for case in cases
    ]


def build_posterior_table(game: bp.Game) -> baseline.PosteriorTable:
    posteriors, prior = bp.posteriors(game), np.array(game.exact_prior, dtype=float)
    return baseline.PosteriorTable(
        prior, posteriors.beliefs, posteriors.actions.astype(int), posteriors.payoffs
    )


def build_probes(
    game: bp.Game,
) -> tuple[baseline.Indices, baseline.Indices, baseline.Array, baseline.Array]:
    """The spanner's posteriors, actions, dual vectors and exploration schemes."""
    spanner = bp.spanner(game)
    schemes = np.zeros((len(spanner), len(bp.posteriors(game))))
    for row, scheme in zip(schemes, spanner.schemes, strict=True):
        row[scheme.posteriors] = scheme.weights
    probed = np.array([scheme.posteriors[0] for scheme in spanner.schemes])
    return probed, np.array(spanner.actions), spanner.duals, schemes
