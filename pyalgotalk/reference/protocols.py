"""Reference implementation of the protocols between cheap talk and commitment, in fractions.

Payoff tables are indexed [action][state]. Each function returns the optimal value. A variable of a
linear program is the probability of an action in a state, in row-major order.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, product

from pyalgotalk.reference.design import solve_linear_program
from pyalgotalk.reference.persuasion import (
    Table,
    Vector,
    compute_value,
    dot,
    enumerate_schemes,
    find_best_responses,
)

Row = list[Fraction]


def build_obedience(prior: Vector, receiver: Table) -> list[Row]:
    """Rows that are nonnegative when the receiver gains nothing by leaving a recommendation."""
    cells = list(product(range(len(receiver)), range(len(prior))))
    return [
        [(a == action) * prior[s] * (receiver[a][s] - deviation[s]) for a, s in cells]
        for action, deviation in product(range(len(receiver)), receiver)
    ]


def build_truth_telling(prior: Vector, sender: Table) -> list[Row]:
    """Rows that are nonnegative when no possible state gains by reporting another."""
    support = [state for state, probability in enumerate(prior) if probability]
    return [
        [((s == state) - (s == report)) * row[state] for row in sender for s in range(len(prior))]
        for state, report in product(support, repeat=2)
    ]


def maximize_payoff(prior: Vector, payoffs: Table, inequalities: Table) -> Fraction | None:
    states = range(len(prior))
    costs = [prior[state] * row[state] for row in payoffs for state in states]
    sums = [[Fraction(s == state) for _ in payoffs for s in states] for state in states]
    return solve_linear_program(costs, sums, (Fraction(1),) * len(prior), inequalities)


def solve_mediation(
    prior: Vector, sender: Table, receiver: Table, objective: Table
) -> Fraction | None:
    rows = build_obedience(prior, receiver) + build_truth_telling(prior, sender)
    return maximize_payoff(prior, objective, rows)


def solve_stochastic_delegation(prior: Vector, sender: Table, receiver: Table) -> Fraction | None:
    return maximize_payoff(prior, receiver, build_truth_telling(prior, sender))


def solve_delegation(prior: Vector, sender: Table, receiver: Table) -> Fraction:
    """Tries every set of actions. An indifferent sender takes what the receiver prefers."""
    states, actions = range(len(prior)), range(len(sender))
    return max(
        dot(prior, [max((sender[a][s], receiver[a][s]) for a in allowed)[1] for s in states])
        for size in range(1, len(sender) + 1)
        for allowed in combinations(actions, size)
    )


def solve_transparent_motives(prior: Vector, action_values: Vector, receiver: Table) -> Fraction:
    """The highest payoff that some scheme secures at every one of its posteriors."""
    return max(
        min(max(action_values[a] for a in find_best_responses(receiver, x)) for x in scheme)
        for scheme in enumerate_schemes(prior, [receiver])
    )


def solve_credibility(
    prior: Vector, action_values: Vector, receiver: Table, credibility: Fraction
) -> Fraction:
    """Cuts the payoffs to each cap, which every state reaches with probability 1 − credibility."""
    states, values = range(len(prior)), []
    for cap in set(action_values):
        reaches_cap = [
            [
                (s == state) * (credibility - (value < cap))
                for value in action_values
                for s in states
            ]
            for state in states
            if prior[state]
        ]
        capped = [[min(value, cap)] * len(prior) for value in action_values]
        values.append(
            maximize_payoff(prior, capped, build_obedience(prior, receiver) + reaches_cap)
        )
    return max(value for value in values if value is not None)


def solve_menu(
    prior: Vector, sender: Table, receivers: Sequence[Table], weights: Vector
) -> Fraction | None:
    """Has a row for each type, report and rule that maps recommendations to actions."""
    types, actions, states = range(len(receivers)), range(len(sender)), range(len(prior))
    cells = list(product(types, actions, states))
    rows = [
        [
            prior[s] * ((k == truth) * table[a][s] - (k == report) * table[rule[a]][s])
            for k, a, s in cells
        ]
        for (truth, table), report in product(enumerate(receivers), types)
        for rule in product(actions, repeat=len(sender))
    ]
    sums = [[Fraction((k, s) == pair) for k, _, s in cells] for pair in product(types, states)]
    costs = [weights[k] * prior[s] * sender[a][s] for k, a, s in cells]
    return solve_linear_program(costs, sums, (Fraction(1),) * len(sums), rows)


def solve_different_priors(
    prior: Vector,
    sender: Table,
    receivers: Sequence[Table],
    weights: Vector,
    receiver_prior: Vector,
) -> Fraction:
    """Weights the receivers' payoffs by their prior over the sender's, which must be positive."""
    weighted = [
        [[u * q / p for u, q, p in zip(row, receiver_prior, prior, strict=True)] for row in table]
        for table in receivers
    ]
    return compute_value(prior, sender, weighted, weights)


def solve_posterior_mean(
    prior: Vector, states: Vector, means: Vector, values: Vector
) -> Fraction | None:
    """The best scheme whose posterior means are among `means`, where the sender earns `values`."""
    centring = [
        [
            sign * (mean == target) * p * (x - mean)
            for mean in means
            for p, x in zip(prior, states, strict=True)
        ]
        for target, sign in product(means, (1, -1))
    ]
    return maximize_payoff(prior, [[value] * len(prior) for value in values], centring)
