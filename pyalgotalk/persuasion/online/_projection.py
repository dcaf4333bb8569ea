"""Exact operations on vectors of fractions: weighted projection, and scaling to integers."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import gcd, lcm

from pyalgotalk.persuasion.solution import compute_weighted_sum


def clear_denominators(vector: Sequence[Fraction]) -> tuple[int, ...]:
    """Returns the smallest integers proportional to `vector`, which must not be zero."""
    scale = lcm(*(entry.denominator for entry in vector))
    integers = [int(entry * scale) for entry in vector]
    divisor = gcd(*integers)
    return tuple(integer // divisor for integer in integers)


def project_onto_hyperplanes(
    center: Sequence[Fraction],
    scales: Sequence[Fraction],
    normals: Iterable[Sequence[Fraction | int]],
    offsets: Iterable[Fraction | int],
) -> list[Fraction] | None:
    """Minimises Σ((x − center) / scales)² subject to normal·x = offset, by Gram–Schmidt.

    An entry whose scale is zero is fixed. Returns `None` if the constraints have no solution.
    """
    point = list(center)
    basis: list[tuple[list[Fraction], Fraction]] = []
    for normal, offset in zip(normals, offsets, strict=True):
        residual = offset - compute_weighted_sum(point, list(map(Fraction, normal)))
        vector = [scale * entry for scale, entry in zip(scales, normal, strict=True)]
        for other, squared_norm in basis:
            if factor := compute_weighted_sum(vector, other) / squared_norm:
                vector = [left - factor * right for left, right in zip(vector, other, strict=True)]
        if squared_norm := compute_weighted_sum(vector, vector):
            basis.append((vector, squared_norm))
            step = residual / squared_norm
            point = [
                value + step * scale * entry
                for value, scale, entry in zip(point, scales, vector, strict=True)
            ]
        elif residual:
            return None
    return point
