"""Conversions between a scheme's conditional probabilities and its integer joint masses."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Annotated, NamedTuple

from pydantic import WrapValidator

from pyalgotalk import _core
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Number, Row
from pyalgotalk.errors import InputError, LimitError
from pyalgotalk.persuasion._display import Fractions, format_count
from pyalgotalk.persuasion._names import validate_names
from pyalgotalk.persuasion.game import Game, Table, normalise_masses

Joint = Sequence[Sequence[int]]
"""Integers proportional to the joint probability, indexed by signal and state."""

_MEAN_TOLERANCE = 1e-9
_MAX_JOINT_BITS = 2**33
_MAX_SIMPLE_DENOMINATOR = 10_000


class ParsedScheme(NamedTuple):
    joint: Joint
    is_rounded: bool
    """Whether the user's probabilities may have been rounded."""


def _preserve_float_type(value: object, validate: Callable[[object], float | Fraction]) -> object:
    """Validates a number, and returns a float only if `value` is one."""
    return validate(value) if isinstance(value, float) else _core.to_fraction(validate(value))


Probabilities = Row[Row[Annotated[Number, WrapValidator(_preserve_float_type)]]]


@validate_arguments
def parse_table(game: Game, table: Probabilities, signals: Row[str] | None) -> ParsedScheme:
    """Validates the signal probabilities `table[state][signal]` and converts them to masses."""
    if len(table) != len(game.prior):
        raise InputError(
            f"table has {format_count(len(table), 'row')}; expected {len(game.prior)}, "
            "one for each state"
        )
    signal_count = len(table[0])
    by_state = _weight_rows(
        "table", table, _core.to_integer_weights("prior", game.prior), signal_count
    )
    validate_names("signals", signals, signal_count)
    return ParsedScheme(list(zip(*by_state, strict=True)), _has_rounded_entries(table))


@validate_arguments
def parse_posteriors(
    game: Game, beliefs: Probabilities, weights: Row[Number], signals: Row[str] | None
) -> ParsedScheme:
    """Validates a distribution `weights` over `beliefs` and converts it to masses."""
    if len(weights) != len(beliefs):
        raise InputError(
            f"weights has {len(weights)} entries; expected {len(beliefs)}, one for each belief"
        )
    joint = _weight_rows(
        "beliefs", beliefs, _core.to_integer_weights("weights", weights), len(game.prior)
    )
    validate_names("signals", signals, len(beliefs))
    means = normalise_masses([sum(masses) for masses in zip(*joint, strict=True)])
    for name, mean, prior in zip(game.state_names, means, game.exact_prior, strict=True):
        if abs(mean - prior) > _MEAN_TOLERANCE:
            raise InputError(
                f"the beliefs average to {float(mean)} in state {name}; "
                f"they must average to its prior, {float(prior)}"
            )
    return ParsedScheme(joint, _has_rounded_entries(beliefs))


def compute_signal_weights(joint: Joint) -> Fractions:
    """Computes the marginal probability of each signal."""
    return normalise_masses([sum(masses) for masses in joint])


def compute_signal_table(joint: Joint) -> tuple[Fractions, ...]:
    """Computes `table[state][signal]`. A state of probability zero gets the signal marginal."""
    marginal = compute_signal_weights(joint)
    by_state = zip(*joint, strict=True)
    return tuple(normalise_masses(masses) if any(masses) else marginal for masses in by_state)


def _has_rounded_entries(rows: Probabilities) -> bool:
    """Whether any entry is a float, or a decimal whose denominator exceeds 10,000."""
    if any(isinstance(number, float) for row in rows for number in row):
        return True
    denominators = {_core.to_fraction(number).denominator for row in rows for number in row}
    # A denominator belongs to a decimal if and only if it divides a large power of 10.
    return any(
        denominator > _MAX_SIMPLE_DENOMINATOR
        and pow(10, denominator.bit_length(), denominator) == 0
        for denominator in denominators
    )


def _weight_rows(
    parameter: str, rows: Table, weights: Sequence[int], column_count: int
) -> list[list[int]]:
    """Validates each row as a distribution, and returns integers proportional to weight × row."""
    integer_rows = []
    for index, row in enumerate(rows):
        if len(row) != column_count:
            raise InputError(
                f"{parameter}[{index}] has {len(row)} probabilities; expected {column_count}"
            )
        integer_rows.append(_core.to_integer_weights(f"{parameter}[{index}]", row))
    totals = set(map(sum, integer_rows))
    if sum(total.bit_length() for total in totals) * len(rows) * column_count > _MAX_JOINT_BITS:
        raise LimitError(f"{parameter} could take over 1 GiB in fractions; round the numbers")
    lcm = math.lcm(*totals)
    factors = (weight * lcm // sum(row) for weight, row in zip(weights, integer_rows, strict=True))
    pairs = zip(factors, integer_rows, strict=True)
    return [[factor * value for value in row] for factor, row in pairs]
