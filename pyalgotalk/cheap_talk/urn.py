"""The specification of the Roth-Erev urn learner."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Tag

from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import Real, Row, Stored, require_parameter_range
from pyalgotalk.cheap_talk.game import Size

UnitInterval = Annotated[Real, require_parameter_range("experimentation")]


def _get_union_tag(value: Any) -> str:
    return "<table>" if hasattr(value, "__iter__") and not isinstance(value, str) else "<number>"


def _validate_urn_weights(weights: tuple[float, ...]) -> tuple[float, ...]:
    if max(weights, default=0) < 1e-100:
        raise ValueError("it must have a weight of at least 1e-100")
    return weights


UrnWeights = Annotated[
    Row[Annotated[Real, require_parameter_range("initial_weight")]],
    AfterValidator(_validate_urn_weights),
]
InitialWeights = Annotated[
    Annotated[Real, require_parameter_range("largest_initial_weight"), Tag("<number>")]
    | Annotated[Row[UrnWeights], Tag("<table>")],
    Discriminator(_get_union_tag),
]


@validated_dataclass
class Urn:
    """Roth-Erev reinforcement learning with urns, as a sender or as a receiver.

    A sender has an urn for each state, and a receiver one for each message. An urn holds a weight
    for each choice, and the choice is drawn in proportion to the weights. After a payoff u the
    reinforcement is r = u + shift. Every weight in the urn that was used is multiplied by
    1 − forgetting. Then the selected choice gains (1 − experimentation) × r, and the rest of r is
    divided evenly among the others. `Result.q` and `Result.receiver_q` hold the weights.

    Args:
        init: The initial weight of every choice, or a table with a row for each urn. The default
            is the largest possible reinforcement, which is 1 in Lewis's game.
        forgetting: The fraction of an urn's weights that is lost each time it is used.
        experimentation: The fraction of a reinforcement that goes to the unselected choices.
        shift: The constant added to each payoff. The default is 0 if no payoff can be negative,
            and otherwise minus the lowest payoff. For states on [0, 1] and quadratic loss that
            is (1 + abs(bias))² + lying_cost for the sender, and 1 for the receiver.
            A shift that allows a negative reinforcement raises `InputError`.
        actions: For a receiver, the number of actions, as in `QReceiver`.

    Example:
        >>> result = ct.simulate(ct.Game.lewis(2), ct.Urn(), ct.Urn(), periods=10_000, seed=0)
        >>> result.runs["pool_count"][0]
        2

    References:
        Roth and Erev (1995), "Learning in Extensive-Form Games". Skyrms (2010), "Signals".
    """

    init: Stored[InitialWeights | None] = None
    forgetting: Stored[Annotated[Real, require_parameter_range("forgetting")]] = 0.0
    experimentation: Stored[UnitInterval] = 0.0
    shift: Stored[Annotated[Real, require_parameter_range("shift")] | None] = None
    actions: Stored[Size | None] = None
    kind: Literal["urn"] = create_kind_field("urn")
