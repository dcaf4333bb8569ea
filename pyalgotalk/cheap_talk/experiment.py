"""The specification of a simulation: everything that determines its result."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from pyalgotalk._runtime import generate_seed
from pyalgotalk._validation.parameters import IndexedItems
from pyalgotalk._validation.specifications import validate_arguments, validated_dataclass
from pyalgotalk._validation.types import (
    Accepts,
    Count,
    Index,
    Real,
    Row,
    Seed,
    Stored,
    require_range,
)
from pyalgotalk.cheap_talk.compiled import CompiledAgent
from pyalgotalk.cheap_talk.custom import Custom, Player
from pyalgotalk.cheap_talk.ewa import Ewa
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.cheap_talk.policy_gradient import PolicyGradient
from pyalgotalk.cheap_talk.receivers import (
    BayesianReceiver,
    EmpiricalReceiver,
    NaiveReceiver,
    QReceiver,
)
from pyalgotalk.cheap_talk.regret_matching import RegretMatching
from pyalgotalk.cheap_talk.senders import Exp3, QLearner
from pyalgotalk.cheap_talk.ucb import Ucb
from pyalgotalk.cheap_talk.urn import Urn
from pyalgotalk.errors import InputError


def _wrap_player(agent: Any) -> Any:
    return Custom(agent) if hasattr(agent, "learn") and isinstance(agent, Player) else agent


def _get_senders_tag(value: Any) -> Literal["<list>", "<one>"]:
    if hasattr(value, "kind") or isinstance(value, str | bytes):
        return "<one>"
    return "<list>" if isinstance(value, Sequence | Iterator) else "<one>"


def _get_snapshots_tag(value: Any) -> Literal["<list>", "<count>"]:
    return "<list>" if hasattr(value, "__len__") else "<count>"


EitherSide = Urn | Ucb | Ewa | PolicyGradient | RegretMatching | CompiledAgent
"""The learners that can be the sender or the receiver."""
Sender = Annotated[
    Accepts[QLearner | Exp3 | EitherSide | Custom, Player],
    Discriminator("kind"),
    BeforeValidator(_wrap_player),
]
Senders = Annotated[
    Annotated[Sender, Tag("<one>")] | Annotated[Row[Sender], Tag("<list>")],
    Discriminator(_get_senders_tag),
    IndexedItems(Sender),
]
Receiver = Annotated[
    Accepts[
        BayesianReceiver | EmpiricalReceiver | NaiveReceiver | QReceiver | EitherSide | Custom,
        Player,
    ],
    Discriminator("kind"),
    BeforeValidator(_wrap_player),
]
Snapshots = Annotated[
    Annotated[Index, Field(le=10**6), Tag("<count>")] | Annotated[Row[Index], Tag("<list>")],
    Discriminator(_get_snapshots_tag),
]


Tolerance = Annotated[Real, require_range(0, 1)]
Dynamics = Literal["sampled", "expected"]


@validated_dataclass
class Phase:
    """Some periods that each run simulates before the experiment's game and agents apply.

    An omitted argument has its value in the next phase. `Result.resume` says what the players
    keep from one phase to the next.

    Args:
        game: The stage game.
        sender: The player that observes the state.
        receiver: The player that acts.
        periods: The length of the phase.
        restarts: The players, "sender" or "receiver", whose decays restart when this phase ends
            although their specification is unchanged.

    Example:
        >>> biased_at_first = ct.Phase(ct.Game(15, bias=0.2), periods=1000)
        >>> experiment = ct.Experiment(ct.Game(15), periods=3000, before=[biased_at_first])
    """

    game: AnyGame | None = None
    sender: Stored[Senders | None] = None
    receiver: Stored[Receiver | None] = None
    periods: Stored[Index] = field(kw_only=True)
    restarts: Annotated[
        Stored[Row[Literal["sender", "receiver"]]], Field(exclude_if=operator.not_)
    ] = field(default=(), kw_only=True)


@validated_dataclass
class Experiment:
    """Runs of one game between its senders and one receiver. The defaults are the paper's.

    Args:
        game: The stage game.
        sender: The player that observes the state. In a `MultiSenderGame` it is a list with one for
            each sender, or else each sender is a copy of it.
        receiver: The player that acts.
        runs: The number of independent runs.
        periods: The length of a run, with the phases in `before`.
        seed: With a run's number, it determines the run's random draws. The default is a new one.
        first_run: The number of the first run, to continue a sample or to replay one run alone.
        stop_early: Whether a run ends once its partition provably cannot change again. It is
            reported as if complete: only `q`, `periods_played` and the label of a lone state at
            the prior mean can differ. The proof needs an ε-greedy sender with no discount, and a
            Bayesian receiver who sees the policy every period.
        snapshots: The numbers of periods after which to record the policy. A single number asks
            for that many, evenly spaced from a third of the run to its end, as in the paper.
        convergence_window: A run has converged once its partition lasts this many periods.
        convergence_tolerance: If given, a run has instead converged, and ends, once both sides'
            mixed policies have stayed this close to a stored copy for the whole window. The
            distance is the relative Frobenius norm, taken every 1,000 periods.
        payoff_window: If given, `Result.curve` has the realised payoffs averaged over windows of
            this many periods. No run then stops by proof, since every period counts.
        partition_shares_from: If given, `Result.partition_shares` has the share of time that each
            run spent in each partition from this period on.
        dynamics: "sampled" applies sampled updates, and "expected" is as in `expected_dynamics`.
        before: Phases that each run simulates first. A run stops early only after the last of them.

    Example:
        >>> experiment = ct.Experiment(ct.Game(5), runs=3, periods=1000, seed=0)
        >>> ct.simulate_many([experiment]).height
        3
    """

    game: Stored[AnyGame] = field(default_factory=Game)
    sender: Stored[Senders] = field(default_factory=QLearner)
    receiver: Stored[Receiver] = field(default_factory=BayesianReceiver)
    runs: Stored[Count] = 1
    periods: Stored[Index] = 10_000_000
    seed: Stored[Seed] = field(default_factory=generate_seed)
    first_run: Stored[Index] = 0
    stop_early: bool = True
    snapshots: Stored[Snapshots] = ()
    convergence_window: Stored[Count] = 500_000
    convergence_tolerance: Stored[Tolerance | None] = None
    payoff_window: Stored[Count | None] = None
    partition_shares_from: Stored[Index | None] = None
    dynamics: Dynamics = "sampled"
    before: Stored[Annotated[Row[Phase], Field(max_length=1000)]] = ()

    def __post_init__(self) -> None:
        for *senders, _ in list_agents_by_phase(self):
            for sender in senders:
                validate_sender(sender)

    @validate_arguments
    def resumed(
        self,
        periods: Index,
        *,
        game: AnyGame | None = None,
        sender: Senders | None = None,
        receiver: Receiver | None = None,
    ) -> Experiment:
        """Returns this experiment, extended by `periods` as in `Result.resume`.

        Example:
            >>> ct.Experiment(periods=1000).resumed(500, game=ct.Game(15, 0.1)).periods
            1500
        """
        arguments = {"game": game, "sender": sender, "receiver": receiver}
        changes: dict[str, Any] = {
            name: new for name, new in arguments.items() if new not in (None, getattr(self, name))
        }
        restarts: Any = [
            name for name in ("sender", "receiver") if arguments[name] and name not in changes
        ]
        if changes or restarts:
            last_length = self.periods - sum(phase.periods for phase in self.before)
            replaced = {name: getattr(self, name) for name in changes}
            last = Phase(**replaced, periods=last_length, restarts=restarts)
            changes["before"] = (*self.before, last)
        return replace(self, periods=self.periods + periods, **changes)


def validate_sender(sender: object) -> None:
    """Rejects a learner for either side that has the receiver's argument `actions`."""
    if actions := getattr(sender, "actions", None):
        raise InputError(f"sender.actions is {actions}; only a receiver has actions")


def list_senders(sender: object) -> tuple[object, ...]:
    """Returns the agents in the field `sender`, which is one agent or a tuple of them."""
    return sender if isinstance(sender, tuple) else (sender,)


def list_agents_by_phase(experiment: Experiment) -> list[tuple[object, ...]]:
    """Returns the senders and then the receiver that each phase specifies, the last included."""
    phases: tuple[Phase | Experiment, ...] = (*experiment.before, experiment)
    return [(*list_senders(phase.sender), phase.receiver) for phase in phases]
