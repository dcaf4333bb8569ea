"""Baselines for information design: sparse linear programs in floats, solved by HiGHS.

Payoffs are by action and state.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog

Floats = NDArray[np.float64]


def solve_obedience_lp(prior: Floats, payoffs: Floats, obedience: Sequence[Floats]) -> float:
    """Maximises `payoffs` over joint distributions x[s, state] with `obedience[s] @ x[s] >= 0`."""
    rows = sparse.block_diag([sparse.csr_array(block) for block in obedience], format="csr")
    marginals = sparse.hstack([sparse.eye_array(len(prior))] * len(payoffs))
    solution = linprog(-payoffs.ravel(), -rows, np.zeros(rows.shape[0]), marginals, prior)
    return -solution.fun if solution.success else -np.inf


def solve_with_signal_limit(prior: Floats, sender: Floats, receiver: Floats, signals: int) -> float:
    """Returns the maximum value over all sets of `signals` recommended actions."""
    sets = map(list, itertools.combinations(range(len(sender)), signals))
    return max(
        solve_obedience_lp(prior, sender[s], [row - receiver for row in receiver[s]]) for s in sets
    )


def solve_approximate(prior: Floats, sender: Floats, receiver: Floats, margin: float) -> float:
    """The receiver takes the sender's worst action among those that lose less than `margin`.

    A signal names a best action, the set that may be taken, and the worst of that set.
    """
    actions, payoffs, obedience = range(len(sender)), [], []
    for size in range(1, len(sender) + 1):
        for near_best in map(list, itertools.combinations(actions, size)):
            gaps = np.array([0.0 if a in near_best else margin for a in actions])
            for best, worst in itertools.product(near_best, near_best):
                payoffs.append(sender[worst])
                losses = receiver[best] - receiver - gaps[:, None]
                obedience.append(np.vstack([losses, sender[near_best] - sender[worst]]))
    return solve_obedience_lp(prior, np.array(payoffs), obedience)


def solve_private_signals(prior: Floats, sender: Floats, receivers: Floats) -> float:
    """The sender's best Bayes correlated equilibrium.

    `sender` is by each receiver's action and the state; `receivers` has such a table for each.
    """
    rows = []
    for receiver_index, table in enumerate(receivers):
        for recommended, deviation in itertools.permutations(range(table.shape[receiver_index]), 2):
            row, payoffs = np.zeros(table.shape), np.moveaxis(table, receiver_index, 0)
            np.moveaxis(row, receiver_index, 0)[recommended] = (
                payoffs[recommended] - payoffs[deviation]
            )
            rows.append(sparse.csr_array(row.reshape(1, -1)))
    marginals = sparse.hstack([sparse.eye_array(len(prior))] * (sender.size // len(prior)))
    solution = linprog(-sender.ravel(), -sparse.vstack(rows), np.zeros(len(rows)), marginals, prior)
    return -solution.fun
