"""The agent logit equilibrium (McKelvey and Palfrey's agent quantal response equilibrium)."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Real, require_range
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory._choice_tables import ChoiceTables
from pyalgotalk.cheap_talk.laboratory._logit_branches import LogitSystem, solve_from_truth
from pyalgotalk.cheap_talk.laboratory._payoffs import compute_payoffs
from pyalgotalk.cheap_talk.laboratory.plays import Floats
from pyalgotalk.cheap_talk.measures import measure
from pyalgotalk.errors import LimitError

Branch = Literal["truthful", "principal"]
MAX_UNKNOWN_COUNT = 500
"""The maximum of states × messages. A Newton step costs about states³ × messages."""
MAX_RECEIVER_UNKNOWN_COUNT = 5000
MAX_SCALED_PRECISION = 1e5
"""The maximum of the precision times the range of payoffs."""


@dataclass(frozen=True, eq=False, repr=False)
class LogitEquilibrium:
    """Policies that are logit responses to each other.

    Attributes:
        precision: The coefficient λ of expected payoffs in both sides' logits.
        branch: "principal" or "truthful", as in `solve_logit_equilibrium`.
        sender_policy: The probabilities by state and message.
        receiver_policy: The probabilities by message and action.
        actions: The value of each action.
        information: The mutual information of state and message over the state's entropy, or
            `None` if the state is certain.
        sender_payoff: The sender's expected payoff.
        receiver_payoff: The receiver's expected payoff.

    Example:
        >>> ct.solve_logit_equilibrium(ct.Game.lewis(2), precision=0).sender_policy.tolist()
        [[0.5, 0.5], [0.5, 0.5]]
    """

    precision: float
    branch: Branch
    sender_policy: NDArray[np.float64]
    receiver_policy: NDArray[np.float64]
    actions: NDArray[np.float64]
    information: float | None
    sender_payoff: float
    receiver_payoff: float

    def __repr__(self) -> str:
        information = "undefined" if self.information is None else f"{self.information:.4g}"
        return (
            f"Logit equilibrium at precision {self.precision:.4g} on the {self.branch} branch: "
            f"information {information}, sender payoff {self.sender_payoff:.5g}, "
            f"receiver payoff {self.receiver_payoff:.5g}"
        )


@validate_arguments
def solve_logit_equilibrium(
    game: Game, precision: Annotated[Real, require_range(0, 1e300)], branch: Branch = "truthful"
) -> LogitEquilibrium:
    """Computes an agent logit equilibrium, by numerical continuation.

    In each state the sender picks a message with probability proportional to
    exp(precision × expected payoff). The receiver does the same after each message, with beliefs
    from Bayes' rule. Real actions are restricted to 2 × states − 1 evenly spaced ones.

    Args:
        game: A game with up to 500 states × messages, and 5,000 messages × actions.
        precision: The coefficient λ, per unit of payoff. Its product with the range of payoffs is
            at most 100,000.
        branch: "principal" starts from uniform play at precision 0, as Gambit does. Where messages
            are free, that branch babbles. "truthful" starts from truth-telling, and lets both
            sides adjust gradually at `precision`. It babbles only if communication then collapses.

    Returns:
        The equilibrium. If the principal branch folds, it is the first with that precision.

    Example:
        >>> game = ct.games.cai_wang(bias=1.2)
        >>> round(ct.solve_logit_equilibrium(game, 0.5).information, 2)
        0.42
        >>> round(ct.solve_logit_equilibrium(game, 0.5, "principal").information, 2)
        0.0

    References:
        McKelvey and Palfrey (1998), "Quantal Response Equilibria for Extensive Form Games",
        Experimental Economics 1(1).
    """
    system = create_system(game)
    scaled_precision = precision * system.tables.scale
    if scaled_precision > MAX_SCALED_PRECISION:
        raise LimitError(
            f"precision is {precision:g}; expected at most "
            f"{MAX_SCALED_PRECISION / system.tables.scale:g} in this game, or use best_equilibrium"
        )
    point: Floats | None = system.create_origin()
    if scaled_precision and branch == "truthful":
        point = solve_from_truth(system.tables, scaled_precision)
    elif scaled_precision:
        point = system.trace_path(system.create_origin(), 1, scaled_precision)[-1]
    if point is None or point[-1] != scaled_precision:
        raise LimitError(
            f"the continuation of the {branch} branch did not reach precision={precision:g}; "
            "use a lower precision"
        )
    return build_equilibrium(game, system, point, branch)


def create_system(game: Game) -> LogitSystem:
    """Returns the equation of `game`, whose parameter is the precision on the scaled payoffs."""
    tables = ChoiceTables.from_game(game, "the logit equilibrium")
    if (unknown_count := tables.truthful_policy.size) > MAX_UNKNOWN_COUNT:
        raise LimitError(
            f"game has {unknown_count:,} states × messages; the logit equilibrium supports up to "
            f"{MAX_UNKNOWN_COUNT}, so use fewer"
        )
    if (choice_count := tables.naive_policy.size) > MAX_RECEIVER_UNKNOWN_COUNT:
        raise LimitError(
            f"game has {choice_count:,} messages × actions; the logit equilibrium supports up to "
            f"{MAX_RECEIVER_UNKNOWN_COUNT:,}, so use fewer"
        )
    return LogitSystem(tables)


def build_equilibrium(
    game: Game, system: LogitSystem, point: Floats, branch: Branch
) -> LogitEquilibrium:
    tables = system.tables
    sender, receiver = map(np.exp, system.compute_policies(point))
    states, messages = np.ogrid[: game.state_count, : game.message_count]
    payoffs = compute_payoffs(game, states[..., None], messages[..., None], tables.actions)
    joint = (tables.prior[:, None] * sender)[..., None] * receiver
    return LogitEquilibrium(
        float(point[-1]) / tables.scale,
        branch,
        sender,
        receiver,
        tables.actions,
        measure(game, tuple(sender)).information,
        float((joint * payoffs[0]).sum()),
        float((joint * payoffs[1]).sum()),
    )
