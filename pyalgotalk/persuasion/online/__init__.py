"""Online persuasion: learning a signalling scheme against receivers of unknown type."""

from pyalgotalk.persuasion.online.action_log import ActionLog
from pyalgotalk.persuasion.online.commitment import Commitment
from pyalgotalk.persuasion.online.diagnostics import Diagnostics
from pyalgotalk.persuasion.online.estimation import TypeEstimate, estimate_types
from pyalgotalk.persuasion.online.experiment import Experiment
from pyalgotalk.persuasion.online.exploration import Spanner, spanner
from pyalgotalk.persuasion.online.learners import (
    BlockExploration,
    GuardedThompson,
    Hedge,
    LinearBandit,
    PerturbedLeader,
    Thompson,
)
from pyalgotalk.persuasion.online.live import Event, LiveSender
from pyalgotalk.persuasion.online.result import Result
from pyalgotalk.persuasion.online.sequences import (
    AgainstLeader,
    Independent,
    Periodic,
    Recorded,
    Switching,
)
from pyalgotalk.persuasion.online.simulation import simulate, simulate_many
from pyalgotalk.persuasion.online.value_estimate import EstimatedSolution, ValueEstimate

__all__ = [
    "ActionLog",
    "AgainstLeader",
    "BlockExploration",
    "Commitment",
    "Diagnostics",
    "EstimatedSolution",
    "Event",
    "Experiment",
    "GuardedThompson",
    "Hedge",
    "Independent",
    "LinearBandit",
    "LiveSender",
    "Periodic",
    "PerturbedLeader",
    "Recorded",
    "Result",
    "Spanner",
    "Switching",
    "Thompson",
    "TypeEstimate",
    "ValueEstimate",
    "estimate_types",
    "simulate",
    "simulate_many",
    "spanner",
]
