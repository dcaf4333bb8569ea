"""Reference implementation of the information design extensions, by brute force.

It covers approximate and logit receivers, signal limits, multiple receivers and the payoff set.
Payoff tables are indexed [action][state]. All arithmetic is in fractions, except the logit's.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations, product

from pyalgotalk.reference.persuasion import (
    Table,
    Vector,
    build_unit_vector,
    dot,
    enumerate_schemes,
    find_best_responses,
    intersect_hyperplanes,
    subtract_vectors,
)

Profile = tuple[int, ...]
ProfileTable = Mapping[Profile, Sequence[Fraction]]
Point = tuple[Fraction, Fraction]


def solve_linear_program(
    costs: Sequence[Fraction], equalities: Table, rhs: Vector, inequalities: Table
) -> Fraction | None:
    """Maximises costs·x subject to x ≥ 0, equalities·x = rhs ≥ 0 and inequalities·x ≥ 0.

    Uses the simplex method with Bland's rule, from a basis of artificial and slack variables. The
    phase-one objective takes lexicographic priority over `costs`. Returns `None` if infeasible.
    """
    variable_count, row_count = len(costs), len(equalities) + len(inequalities)
    column_count = variable_count + row_count
    rows = [*map(list, equalities), *([-entry for entry in row] for row in inequalities)]
    for index, row in enumerate(rows):
        row += [
            *build_unit_vector(index, row_count),
            Fraction(rhs[index] if index < len(rhs) else 0),
        ]
    phase_one = [sum(column, Fraction()) for column in zip(*rows[: len(equalities)], strict=True)]
    phase_one[variable_count : variable_count + len(equalities)] = [Fraction()] * len(equalities)
    rows += [phase_one, [*costs, *[Fraction()] * (row_count + 1)]]
    basis = list(range(variable_count, column_count))
    while improving := [j for j in range(column_count) if (rows[-2][j] or rows[-1][j]) > 0]:
        column = improving[0]
        blocking = (i for i in range(row_count) if rows[i][column] > 0)
        pivot_row = min(blocking, key=lambda i: (rows[i][-1] / rows[i][column], basis[i]))
        pivot = [Fraction(entry) / rows[pivot_row][column] for entry in rows[pivot_row]]
        rows = [
            [a - row[column] * b for a, b in zip(row, pivot, strict=True)] if row[column] else row
            for row in rows
        ]
        rows[pivot_row], basis[pivot_row] = pivot, column
    return None if rows[-2][-1] else -rows[-1][-1]


def evaluate_concave_envelope(prior: Vector, payoffs: Mapping[Vector, Fraction]) -> Fraction | None:
    """Maximises the mean of `payoffs` over distributions on its beliefs whose mean is `prior`."""
    return solve_linear_program(list(payoffs.values()), list(zip(*payoffs, strict=True)), prior, [])


def enumerate_arrangement_vertices(normals: set[Vector], state_count: int) -> set[Vector]:
    """Enumerates the vertices of the arrangement of `normals` within the simplex of beliefs."""
    faces = {build_unit_vector(state, state_count) for state in range(state_count)}
    subsets = combinations(normals | faces, state_count - 1)
    beliefs = (intersect_hyperplanes(subset, state_count) for subset in subsets)
    return {belief for belief in beliefs if belief is not None}


def compute_approximate_payoff(
    sender: Table, receiver: Table, margin: Fraction, belief: Vector
) -> Fraction:
    """Minimises the sender's payoff over the actions whose receiver loss is below `margin`."""
    best_payoff = max(dot(row, belief) for row in receiver)
    return min(
        dot(sender_row, belief)
        for sender_row, receiver_row in zip(sender, receiver, strict=True)
        if best_payoff - dot(receiver_row, belief) < margin
    )


def enumerate_approximate_posteriors(
    sender: Table, receivers: Sequence[Table], margin: Fraction
) -> set[Vector]:
    """Enumerates the vertices of regions in which every approximate response is constant."""
    tables = (sender, *receivers)
    normals = {subtract_vectors(a, b) for table in tables for a, b in combinations(table, 2)}
    pairs = (pair for table in receivers for pair in product(table, table))
    losses = (subtract_vectors(a, b) for a, b in pairs if a != b)
    normals |= {tuple(loss - margin for loss in row) for row in losses}
    crossing = {normal for normal in normals if min(normal) < 0 < max(normal)}
    return enumerate_arrangement_vertices(crossing, len(sender[0]))


def compute_approximate_value(
    prior: Vector, sender: Table, receivers: Sequence[Table], weights: Vector, margin: Fraction
) -> Fraction | None:
    """Computes the sender's optimal worst-case payoff against approximate receivers."""

    def compute_payoff(belief: Vector) -> Fraction:
        payoffs = [compute_approximate_payoff(sender, table, margin, belief) for table in receivers]
        return dot(weights, payoffs)

    beliefs = enumerate_approximate_posteriors(sender, receivers, margin)
    return evaluate_concave_envelope(prior, {belief: compute_payoff(belief) for belief in beliefs})


def compute_logit_payoff(
    payoffs: Table, receiver: Table, precision: Fraction, belief: Vector
) -> float:
    """Computes the mean of `payoffs` when `receiver` selects its action by a softmax."""
    best_payoff = max(dot(row, belief) for row in receiver)
    weights = [math.exp(precision * (dot(row, belief) - best_payoff)) for row in receiver]
    terms = zip(weights, payoffs, strict=True)
    return sum(weight * dot(row, belief) for weight, row in terms) / sum(weights)


def build_belief_grid(state_count: int, resolution: int) -> list[Vector]:
    """Lists the beliefs whose probabilities are multiples of 1 / resolution."""
    return [
        tuple(Fraction(numerator, resolution) for numerator in (*head, resolution - sum(head)))
        for head in product(range(resolution + 1), repeat=state_count - 1)
        if sum(head) <= resolution
    ]


def compute_logit_lower_bound(
    prior: Vector,
    sender: Table,
    receivers: Sequence[Table],
    weights: Vector,
    precision: Fraction,
    resolution: int,
) -> Fraction | None:
    """Computes the optimal value against logit receivers with posteriors restricted to a grid."""

    def compute_payoff(belief: Vector) -> Fraction:
        payoffs = [compute_logit_payoff(sender, table, precision, belief) for table in receivers]
        return dot(weights, list(map(Fraction, payoffs)))

    beliefs = build_belief_grid(len(prior), resolution)
    return evaluate_concave_envelope(prior, {belief: compute_payoff(belief) for belief in beliefs})


def solve_obedience_program(
    prior: Vector, payoffs: Table, constraints: Sequence[Mapping[int, Vector]]
) -> Fraction | None:
    """Maximises the mean of `payoffs[signal][state]` subject to the state marginal `prior`.

    Each constraint maps signals to coefficients by state, whose expectation must be nonnegative.
    """
    variables = list(product(range(len(payoffs)), range(len(prior))))
    costs = [payoffs[signal][state] for signal, state in variables]
    marginals = [[Fraction(state == row) for _, state in variables] for row in range(len(prior))]
    inequalities = [
        [row[signal][state] if signal in row else Fraction() for signal, state in variables]
        for row in constraints
    ]
    return solve_linear_program(costs, marginals, prior, inequalities)


def compute_signal_limited_value(
    prior: Vector, sender: Table, receivers: Sequence[Table], weights: Vector, max_signals: int
) -> Fraction:
    """Maximises over every set of `max_signals` profiles, each with an action for each type."""

    def solve_restricted(profiles: Sequence[Profile]) -> Fraction | None:
        states = range(len(prior))
        payoffs = [
            [dot(weights, [sender[action][state] for action in profile]) for state in states]
            for profile in profiles
        ]
        constraints = [
            {signal: subtract_vectors(receiver[action], deviation)}
            for signal, profile in enumerate(profiles)
            for receiver, action in zip(receivers, profile, strict=True)
            for deviation in receiver
        ]
        return solve_obedience_program(prior, payoffs, constraints)

    all_profiles = list(product(range(len(sender)), repeat=len(receivers)))
    values = map(solve_restricted, combinations(all_profiles, min(max_signals, len(all_profiles))))
    return max(value for value in values if value is not None)


def compute_multi_receiver_value(
    prior: Vector, sender: ProfileTable, receivers: Sequence[ProfileTable], *, public: bool
) -> Fraction | None:
    """Maximises over obedient recommendations of action profiles.

    Each receiver observes its own action or, if `public`, the whole profile.
    """
    constraints: dict[object, dict[int, Vector]] = {}
    for (signal, profile), (index, table) in product(enumerate(sender), enumerate(receivers)):
        observation = profile if public else profile[index]
        for deviation in {other[index] for other in sender} - {profile[index]}:
            deviated = (*profile[:index], deviation, *profile[index + 1 :])
            row = constraints.setdefault((index, observation, deviation), {})
            row[signal] = subtract_vectors(table[profile], table[deviated])
    return solve_obedience_program(prior, list(sender.values()), list(constraints.values()))


def compute_payoff_set(
    prior: Vector, sender: Table, receivers: Sequence[Table], weights: Vector
) -> list[Point]:
    """Computes the convex hull of the (sender, receiver) payoffs of the extreme schemes.

    Each scheme contributes two points, with all ties broken for or against the sender.
    """
    points = set()
    for scheme, break_tie in product(enumerate_schemes(prior, receivers), (min, max)):
        sender_payoff = receiver_payoff = Fraction()
        for (belief, probability), (receiver, weight) in product(
            scheme.items(), zip(receivers, weights, strict=True)
        ):
            actions = find_best_responses(receiver, belief)
            payoff = break_tie(dot(sender[action], belief) for action in actions)
            sender_payoff += probability * weight * payoff
            receiver_payoff += probability * weight * dot(receiver[actions[0]], belief)
        points.add((sender_payoff, receiver_payoff))
    lower_hull = compute_half_hull(sorted(points))
    return lower_hull + compute_half_hull(sorted(points, reverse=True))[1:-1]


def compute_half_hull(points: Sequence[Point]) -> list[Point]:
    """Computes one pass of Andrew's monotone chain algorithm over the sorted `points`."""
    hull: list[Point] = []
    for x, y in points:
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0):
                break
            hull.pop()
        hull.append((x, y))
    return hull
