"""The structured Newton solvers and the intervals of many types, against dense computations."""

import numpy as np
import pytest

from pyalgotalk.persuasion.online._newton_systems import select_solver
from pyalgotalk.persuasion.online.likelihood import ConfidenceRegion, Likelihood

GROUP_COUNT = 40


def create_outcome_matrix(structure, has_mistakes, rng):
    if structure == "thresholds":
        accepts = rng.permutation(GROUP_COUNT) < np.arange(1, GROUP_COUNT)[:, None]
    else:
        accepts = rng.random(({"few beliefs": 9, "many beliefs": 30}[structure], GROUP_COUNT)) < 0.5
    matrix = np.vstack([accepts, ~accepts])
    return np.hstack([matrix, np.full((len(matrix), int(has_mistakes)), 0.5)])


@pytest.mark.parametrize("has_mistakes", [False, True])
@pytest.mark.parametrize("structure", ["thresholds", "few beliefs", "many beliefs"])
def test_selected_solver_solves_the_newton_system(structure, has_mistakes):
    rng = np.random.default_rng(0)
    matrix = create_outcome_matrix(structure, has_mistakes, rng)
    weights, diagonal = (10 ** rng.uniform(-2, 2, (3, size)) for size in matrix.shape)
    rhs = rng.normal(size=(3, matrix.shape[1], 2))
    solution = select_solver(matrix, GROUP_COUNT)(weights, diagonal, rhs)
    actual = matrix.T @ (weights[:, :, None] * (matrix @ solution)) + diagonal[..., None] * solution
    np.testing.assert_allclose(actual, rhs, atol=1e-6)


@pytest.mark.parametrize("count", [20, 10**7])
@pytest.mark.parametrize("structure", ["thresholds", "few beliefs"])
def test_intervals_equal_those_of_the_dense_solver(structure, count, monkeypatch):
    rng = np.random.default_rng(1)
    matrix = create_outcome_matrix(structure, True, rng)
    counts = rng.poisson(count * matrix @ rng.dirichlet(np.ones(GROUP_COUNT + 1))).astype(float)
    likelihood = Likelihood(matrix[counts > 0], counts[counts > 0])
    actual = ConfidenceRegion(likelihood, GROUP_COUNT, 1.92).compute_share_intervals()
    monkeypatch.setattr("pyalgotalk.persuasion.online._newton_systems._MIN_STRUCTURED_COLUMNS", 99)
    region, indicators = ConfidenceRegion(likelihood, GROUP_COUNT, 1.92), np.eye(GROUP_COUNT)
    expected = [region.maximize_means(sign * indicators).diagonal() for sign in (-1, 1)]
    np.testing.assert_allclose(actual, expected, atol=2e-5)
