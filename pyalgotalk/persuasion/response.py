"""Models of boundedly rational receivers: approximate best response and logit quantal response."""

import math
from typing import Annotated, Literal

from pydantic import Field

from pyalgotalk._validation.specifications import create_kind_field, to_json, validated_dataclass
from pyalgotalk._validation.types import Number, Stored, require_range

Margin = Annotated[Number, require_range(0, math.inf, exclude_low=True, exclude_high=True)]
Precision = Annotated[Number, require_range(0, math.inf, exclude_high=True)]


@validated_dataclass
class Approximate:
    """A receiver who may take any action whose expected loss is less than a margin.

    At belief x the receiver's payoff from action a is u(a)·x. It may take a whenever
    max u(b)·x − u(a)·x < margin, and among those actions it takes the worst for the sender. So the
    sender's payoff is a guarantee against every receiver whose loss is less than the margin. The
    inequality is strict, so that an optimal scheme exists.

    Args:
        margin: A positive loss, in the units of the receiver's payoffs.

    Example:
        >>> bp.solve(bp.games.prosecutor(), response=bp.Approximate(margin=0.2)).exact_value
        Fraction(1, 2)
    """

    margin: Stored[Margin]
    kind: Literal["approximate"] = create_kind_field("approximate")


@validated_dataclass
class Logit:
    """A receiver who selects actions by a softmax of their expected payoffs.

    At belief x it takes action a with probability proportional to exp(precision × u(a)·x), where
    u(a)·x is its expected payoff. At precision 0 it chooses uniformly. As the precision grows it
    approaches the exact receiver, except that it splits ties evenly.

    Args:
        precision: The inverse temperature: an action that loses 1 / precision is taken e times
            less often than the best.

    Example:
        >>> round(bp.solve(bp.games.prosecutor(), response=bp.Logit(precision=100)).value, 4)
        0.5679

    References:
        McKelvey and Palfrey (1995), "Quantal response equilibria for normal form games",
        Games and Economic Behavior 10(1).
    """

    precision: Stored[Precision]
    kind: Literal["logit"] = create_kind_field("logit")


Response = Annotated[Approximate | Logit, Field(discriminator="kind")]
"""A receiver's error model. Where `None` is also allowed, it denotes the exact best response."""


def serialize_response(response: Approximate | Logit | None) -> bytes | None:
    """Serializes `response` to the JSON that the core reads."""
    return None if response is None else to_json(response)
