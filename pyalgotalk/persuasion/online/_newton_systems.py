"""Solvers for batches of Newton systems (Aᵀ·diag(w)·A + diag(d))·v = rhs that share the matrix A.

A solver takes w by system and row of A, d by system and column of A, and `rhs` by system, column
of A and right-hand side. It returns v in the shape of `rhs`.
"""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
NewtonSolver = Callable[[FloatArray, FloatArray, FloatArray], FloatArray]

_MIN_STRUCTURED_COLUMNS = 32
_MIN_ELIMINATED_COLUMNS = 128
_MAX_BORDER_COLUMNS = 4
_CHUNK_FLOATS = 2**16


def select_solver(matrix: FloatArray, group_count: int, slack_count: int = 0) -> NewtonSolver:
    """Returns the fastest solver for `matrix`, whose first `group_count` columns are types."""
    row_count, column_count = matrix.shape
    if column_count >= _MIN_STRUCTURED_COLUMNS:
        if column_count - group_count < _MAX_BORDER_COLUMNS:
            order = _sort_columns(matrix, group_count)
            steps = np.diff(matrix[:, order[:group_count]])
            if np.count_nonzero(steps, axis=1).max() <= 1:
                return _TridiagonalSolver(matrix, order, group_count)
        if row_count < 0.8 * column_count:
            return functools.partial(_solve_by_woodbury, matrix)
    return select_stable_solver(matrix, slack_count)


def select_stable_solver(matrix: FloatArray, slack_count: int) -> NewtonSolver:
    """Returns a solver that is accurate for any d. The last `slack_count` columns are sparse."""
    if slack_count >= _MIN_ELIMINATED_COLUMNS:
        return _SlackEliminationSolver(matrix, slack_count)
    return functools.partial(_solve_dense, matrix)


def _solve_dense(
    matrix: FloatArray, weights: FloatArray, diagonal: FloatArray, rhs: FloatArray
) -> FloatArray:
    """Forms and factorises each system."""
    solution, chunk_size = np.empty_like(rhs), max(1, _CHUNK_FLOATS // matrix.size)
    for offset in range(0, len(rhs), chunk_size):
        chunk = slice(offset, offset + chunk_size)
        scaled = np.sqrt(weights[chunk])[:, :, None] * matrix
        systems = scaled.transpose(0, 2, 1) @ scaled
        system_diagonals = np.einsum("pkk->pk", systems)
        system_diagonals *= 1 + 1e-14
        system_diagonals += diagonal[chunk]
        solution[chunk] = np.linalg.solve(systems, rhs[chunk])
    return solution


def _solve_by_woodbury(
    matrix: FloatArray, weights: FloatArray, diagonal: FloatArray, rhs: FloatArray
) -> FloatArray:
    """Applies the Woodbury identity, which leaves a system with an unknown for each row of A."""
    inverse = 1 / diagonal
    reduced_rhs = matrix @ (inverse[:, :, None] * rhs)
    reduced = _solve_dense(np.ascontiguousarray(matrix.T), inverse, 1 / weights, reduced_rhs)
    solution: FloatArray = inverse[:, :, None] * (rhs - matrix.T @ reduced)
    return solution


class _SlackEliminationSolver:
    """Eliminates the last `slack_count` unknowns by sparse LU, and solves the Schur complement."""

    def __init__(self, matrix: FloatArray, slack_count: int) -> None:
        from scipy.sparse import csr_array

        self._dense = np.ascontiguousarray(matrix[:, :-slack_count])
        self._sparse = csr_array(matrix[:, -slack_count:].T)

    def __call__(self, weights: FloatArray, diagonal: FloatArray, rhs: FloatArray) -> FloatArray:
        return np.stack(list(map(self._solve_system, weights, diagonal, rhs, strict=True)))

    def _solve_system(
        self, weights: FloatArray, diagonal: FloatArray, rhs: FloatArray
    ) -> FloatArray:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        size, weighted = self._dense.shape[1], self._sparse @ diags_array(weights)
        factors = splu((weighted @ self._sparse.T + diags_array(diagonal[size:])).tocsc())
        coupling = weighted @ self._dense
        solved_coupling, solved_rhs = factors.solve(coupling), factors.solve(rhs[size:])
        system = self._dense.T * weights @ self._dense
        system += np.diag(1e-14 * system.diagonal() + diagonal[:size])
        head = np.linalg.solve(
            system - coupling.T @ solved_coupling, rhs[:size] - coupling.T @ solved_rhs
        )
        return np.vstack([head, solved_rhs - solved_coupling @ head])


def _sort_columns(matrix: FloatArray, group_count: int) -> NDArray[np.intp]:
    """Sorts the first `group_count` columns by their L1 distance from an extreme one of them."""
    groups = matrix[:, :group_count]
    extreme = np.abs(groups - groups[:, :1]).sum(axis=0).argmax()
    order = np.abs(groups - groups[:, [extreme]]).sum(axis=0).argsort()
    return np.concatenate([order, np.arange(group_count, matrix.shape[1])])


class _TridiagonalSolver:
    """Solves in linear time if each row of A changes once along `order`, as for threshold types.

    In the cumulative sums z of the first `group_count` unknowns, the system is tridiagonal except
    for a border: their total, and the remaining unknowns. A Schur complement eliminates the border.
    """

    def __init__(self, matrix: FloatArray, order: NDArray[np.intp], group_count: int) -> None:
        from scipy.sparse import csr_array

        self._order, self._size = order, group_count - 1
        self._steps = csr_array(-np.diff(matrix[:, order[:group_count]]).T)
        self._squared_steps = self._steps**2
        self._border = matrix[:, order[self._size :]]

    def __call__(self, weights: FloatArray, diagonal: FloatArray, rhs: FloatArray) -> FloatArray:
        from scipy.linalg import solveh_banded

        size, steps, border = self._size, self._steps, self._border
        diagonal, rhs = diagonal[:, self._order], rhs[:, self._order]
        bands = np.zeros((2, len(rhs), size))
        bands[0] = (diagonal[:, :size] + diagonal[:, 1 : size + 1]) * (1 + 1e-15)
        bands[0] += (self._squared_steps @ weights.T).T
        bands[1, :, :-1] = -diagonal[:, 1:size]
        coupling = np.stack([(steps @ (weights * column).T).T for column in border.T], axis=2)
        coupling[:, -1, 0] -= diagonal[:, size]
        columns = np.concatenate([-np.diff(rhs[:, : size + 1], axis=1), coupling], axis=2)
        solved = solveh_banded(
            bands.reshape(2, -1), columns.reshape(-1, columns.shape[2]), lower=True
        ).reshape(columns.shape)

        corner = (weights[:, None] * border.T) @ border
        corner_diagonal = np.einsum("pkk->pk", corner)
        corner_diagonal += diagonal[:, size:]
        corner_diagonal *= 1 + 1e-14
        products, rhs_count = coupling.transpose(0, 2, 1) @ solved, rhs.shape[2]
        border_solution = np.linalg.solve(
            corner - products[:, :, rhs_count:], rhs[:, size:] - products[:, :, :rhs_count]
        )
        sums = solved[:, :, :rhs_count] - solved[:, :, rhs_count:] @ border_solution
        solution = np.concatenate([sums, border_solution], axis=1)
        solution[:, 1 : size + 1] -= sums
        return solution[:, self._order.argsort()]
