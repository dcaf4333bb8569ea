"""The beliefs that a log's schemes and signals induce, by Bayes' rule in exact arithmetic."""

import operator
import reprlib
from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from pyalgotalk import _core
from pyalgotalk._validation.messages import format_names
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Number, Row
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._display import round_to_float
from pyalgotalk.persuasion._names import IndexLookup
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._projection import clear_denominators
from pyalgotalk.persuasion.online.commitment import Commitment

Mass = tuple[int, ...]
"""The smallest integers proportional to a belief."""

_SUM_TOLERANCE = Fraction(1, 100)
"""Probabilities in a log may have been rounded, so their sum may differ from 1 by this much."""
_FLOAT_DECIMALS = 14
"""Later decimals are the noise of float64 arithmetic, as in `1 - 0.3333`."""


class LoggedBelief(NamedTuple):
    """A belief and, if they may have been rounded, the numbers that it was computed from."""

    mass: Mass
    values: tuple[float, ...] = ()
    decimals: tuple[int, ...] = ()
    """The number of decimals with which each of `values` was written."""
    is_likelihood: bool = False
    """Whether `values` holds a signal's probability in each state, and not the belief."""


UNKNOWN_BELIEF = LoggedBelief(())
"""The belief of an unanswered event whose row does not give one."""


def create_logged_belief(
    cells: Sequence[object], numbers: Sequence[Fraction], prior: Sequence[Fraction] | None = None
) -> LoggedBelief:
    """Builds the belief `numbers`, parsed from `cells`. With a `prior`, they are a likelihood."""
    joint = numbers if prior is None else list(map(operator.mul, prior, numbers, strict=True))
    decimals = [count for count in map(_count_decimals, cells) if count is not None]
    if len(decimals) < len(cells):
        return LoggedBelief(clear_denominators(joint))
    values = tuple(
        float(cell if isinstance(cell, np.float32) else number)
        for cell, number in zip(cells, numbers, strict=True)
    )
    return LoggedBelief(clear_denominators(joint), values, tuple(decimals), prior is not None)


def _count_decimals(cell: object) -> int | None:
    """Returns the number of decimals in `cell`, or `None` for a fraction such as 1/3."""
    if isinstance(cell, Fraction) and cell.denominator > 1:
        return None
    text = str(float(cell) if isinstance(cell, np.float32) else cell).replace(",", ".").strip()
    try:
        number = Decimal(text.removesuffix("%")).scaleb(-2 * text.endswith("%"))
    except InvalidOperation:
        return None
    count = max(0, -int(number.as_tuple().exponent))
    if count <= _FLOAT_DECIMALS:
        return count
    significant = f"{number:.{_FLOAT_DECIMALS}f}".partition(".")[2].rstrip("0")
    has_noise = number != round(number, _FLOAT_DECIMALS) and significant
    return len(significant) if has_noise else _FLOAT_DECIMALS


def compute_beliefs(game: Game, scheme: Any) -> dict[object, LoggedBelief]:
    """Returns the belief after each signal that a scheme sends, by the signal's index or name."""
    validate_scheme_game(game, scheme)
    if isinstance(scheme, Commitment):
        masses = list(map(clear_denominators, _convert_table(scheme.beliefs.tolist())))
        return dict(enumerate(map(LoggedBelief, masses)))
    if hasattr(scheme, "exact_beliefs"):
        beliefs = [LoggedBelief(clear_denominators(belief)) for belief in scheme.exact_beliefs]
        return {key: beliefs[index] for key, index in IndexLookup("signal", scheme.signals).items()}
    table, prior = _convert_table(scheme), game.exact_prior
    if len(table) != len(prior) or len(set(map(len, table))) > 1:
        raise InputError(f"the scheme needs {len(prior)} rows of one length, one for each state")
    for state, row in zip(game.state_names, table, strict=True):
        validate_probabilities(f"the scheme's row for state {state!r}", row)
    columns = zip(zip(*scheme, strict=True), zip(*table, strict=True), strict=True)
    return {
        signal: create_logged_belief(cells, numbers, prior)
        for signal, (cells, numbers) in enumerate(columns)
        if any(map(operator.mul, prior, numbers, strict=True))
    }


def validate_scheme_game(game: Game, scheme: Any) -> None:
    if hasattr(scheme, "game") and scheme.game != game:
        raise InputError(f"the scheme is of another game, {scheme.game!r}; expected {game!r}")


def get_belief(beliefs: Mapping[object, LoggedBelief], signal: object) -> LoggedBelief:
    try:
        return beliefs[signal]
    except KeyError, TypeError:
        raise InputError(f"the scheme never sends signal {reprlib.repr(signal)}") from None


def create_scheme_key(scheme: Any) -> Hashable:
    """Returns a cache key. A table's key is its value, since a caller may reuse one list."""
    if isinstance(scheme, str):
        return scheme
    if hasattr(scheme, "weights"):
        return id(scheme)
    try:
        rows = tuple(map(tuple, scheme))
        hash(rows)
    except TypeError:
        raise InputError(
            f"the scheme is {reprlib.repr(scheme)}; expected a Scheme or a table"
        ) from None
    return rows


def validate_probabilities(subject: str, values: Sequence[Fraction]) -> None:
    if any(value < 0 for value in values) or abs(sum(values, Fraction()) - 1) > _SUM_TOLERANCE:
        formatted = format_names(map(round_to_float, values))
        raise InputError(f"{subject} is [{formatted}]; expected probabilities that sum to 1")


@validate_arguments
def _convert_table(table: Row[Row[Number]]) -> list[list[Fraction]]:
    return [list(map(_core.to_fraction, row)) for row in table]
