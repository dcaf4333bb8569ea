"""Reference implementation of Bayesian persuasion: brute-force vertex enumeration in fractions.

Payoff tables are indexed [action][state], and `receivers` has one table for each type.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

Vector = tuple[Fraction, ...]
Table = Sequence[Sequence[Fraction]]


def dot(first: Sequence[Fraction], second: Sequence[Fraction]) -> Fraction:
    return sum((a * b for a, b in zip(first, second, strict=True)), Fraction())


def subtract_vectors(first: Sequence[Fraction], second: Sequence[Fraction]) -> Vector:
    return tuple(a - b for a, b in zip(first, second, strict=True))


def build_unit_vector(index: int, length: int) -> Vector:
    return tuple(Fraction(other == index) for other in range(length))


def solve_linear_system(matrix: Table, rhs: Sequence[Fraction]) -> Vector | None:
    """Solves matrix × x = rhs by Gauss–Jordan elimination, if the solution exists and is unique."""
    size = len(matrix[0])
    rows = [[*row, value] for row, value in zip(matrix, rhs, strict=True)]
    for column in range(size):
        pivot_row = next((row for row in range(column, len(rows)) if rows[row][column]), None)
        if pivot_row is None:
            return None
        rows[column], rows[pivot_row] = rows[pivot_row], rows[column]
        pivot = [entry / rows[column][column] for entry in rows[column]]
        rows = [[a - row[column] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[column] = pivot
    return None if any(row[-1] for row in rows[size:]) else tuple(row[-1] for row in rows[:size])


def intersect_hyperplanes(normals: Sequence[Vector], state_count: int) -> Vector | None:
    """Finds the belief that is orthogonal to all `normals`, if there is exactly one."""
    matrix = [(Fraction(1),) * state_count, *normals]
    belief = solve_linear_system(matrix, build_unit_vector(0, len(matrix)))
    return belief if belief is not None and min(belief) >= 0 else None


def find_best_responses(receiver: Table, belief: Vector) -> list[int]:
    payoffs = [dot(row, belief) for row in receiver]
    return [action for action, payoff in enumerate(payoffs) if payoff == max(payoffs)]


def select_action(sender: Table, receiver: Table, belief: Vector) -> int:
    """Selects a best response, breaking ties in the sender's favour and then by lowest index."""
    best_responses = find_best_responses(receiver, belief)
    return max(best_responses, key=lambda action: dot(sender[action], belief))


def compute_sender_payoff(sender: Table, receiver: Table, belief: Vector) -> Fraction:
    return dot(sender[select_action(sender, receiver, belief)], belief)


def enumerate_posteriors(receivers: Sequence[Table]) -> set[Vector]:
    """Enumerates the beliefs determined by zero probabilities and ties between best responses."""
    state_count = len(receivers[0][0])
    # Each hyperplane is a normal, a receiver and the actions of that receiver which tie on it.
    hyperplanes: list[tuple[Vector, Table, set[int]]] = [
        (subtract_vectors(receiver[i], receiver[j]), receiver, {i, j})
        for receiver in receivers
        for i, j in combinations(range(len(receiver)), 2)
    ]
    for state in range(state_count):
        hyperplanes.append((build_unit_vector(state, state_count), receivers[0], set()))
    vertices = set()
    for subset in combinations(hyperplanes, state_count - 1):
        belief = intersect_hyperplanes([normal for normal, _, _ in subset], state_count)
        if belief is not None and all(
            actions.issubset(find_best_responses(receiver, belief))
            for _, receiver, actions in subset
        ):
            vertices.add(belief)
    return vertices


def enumerate_schemes(
    prior: Vector, receivers: Sequence[Table]
) -> Iterator[dict[Vector, Fraction]]:
    """Yields each extreme distribution over the posteriors whose mean is the prior."""
    beliefs = sorted(enumerate_posteriors(receivers))
    for support_size in range(1, len(prior) + 1):
        for support in combinations(beliefs, support_size):
            weights = solve_linear_system(list(zip(*support, strict=True)), prior)
            if weights is not None and min(weights) > 0:
                yield dict(zip(support, weights, strict=True))


def compute_value(
    prior: Vector, sender: Table, receivers: Sequence[Table], weights: Vector
) -> Fraction:
    """Computes the sender's optimal expected payoff when the types have probabilities `weights`."""
    payoffs = {
        belief: dot(weights, [compute_sender_payoff(sender, table, belief) for table in receivers])
        for belief in enumerate_posteriors(receivers)
    }
    return max(
        dot(list(scheme.values()), [payoffs[belief] for belief in scheme])
        for scheme in enumerate_schemes(prior, receivers)
    )
