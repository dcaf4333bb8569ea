"""Baselines for persuasion: linear programs in floats, solved by HiGHS through SciPy.

Payoffs are indexed [action, state] and [type, action, state], and types are equally likely.
"""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog

from benches.compare.peers.posterior_peers import Payoffs, run_qhull

Floats = NDArray[np.float64]


def solve_obedience_lp(
    prior: Floats, sender: Payoffs, receivers: Payoffs, method: str = "highs"
) -> float:
    """The value of the best obedient recommendation of an action to each type."""
    types, actions, states = receivers.shape
    receivers, scale = receivers / np.abs(receivers).max(), np.abs(sender).max()
    profiles = np.array(list(itertools.product(range(actions), repeat=types)))
    deviations = [
        np.vstack([np.delete(receivers[k], a, 0) - receivers[k, a] for k, a in enumerate(profile)])
        for profile in profiles
    ]
    obedience = sparse.block_diag([sparse.coo_array(block) for block in deviations])
    totals = sparse.hstack([sparse.eye_array(states)] * len(profiles))
    costs = -sender[profiles].mean(axis=1).ravel() / scale
    zeros = np.zeros(obedience.shape[0])
    return -linprog(costs, obedience, zeros, totals, prior, method=method).fun * scale


def solve_over_posteriors(
    prior: Floats, sender: Payoffs, receivers: Payoffs, robust: bool = False
) -> float:
    """The value of the best mixture of the beliefs that Qhull lists."""
    coordinates = run_qhull(receivers)
    beliefs = np.c_[coordinates, 1 - coordinates.sum(axis=1)]
    utilities = receivers @ beliefs.T / np.abs(receivers).max()
    best = utilities >= utilities.max(axis=1, keepdims=True) - 1e-7
    payoffs = np.where(best, sender @ beliefs.T, -np.inf).max(axis=1)
    if not robust:
        costs = -payoffs.mean(axis=0)
        return -linprog(costs, A_eq=beliefs.T, b_eq=prior, options={"presolve": False}).fun
    costs = np.r_[np.zeros(len(beliefs)), -1]
    shortfalls = np.c_[-payoffs, np.ones(len(payoffs))]
    averages = np.c_[beliefs.T, np.zeros(len(prior))]
    return -linprog(costs, shortfalls, np.zeros(len(payoffs)), averages, prior).fun
