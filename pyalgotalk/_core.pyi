from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, Self, TypedDict, final

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.frames import Columns, ListColumn
from pyalgotalk.cheap_talk._compiler.native import NativeProgram
from pyalgotalk.cheap_talk._execution import ExecutionOptions
from pyalgotalk.persuasion.online._storage.document import Settings as SenderSettings
from pyalgotalk.persuasion.online._storage.log_file import LogFile
from pyalgotalk.persuasion.online.experiment import OnlineJob

__all__ = [
    "MAX_RELATIVE_RESIDUAL",
    "ActionCountArrays",
    "BlockLog",
    "BlockPlan",
    "CommitmentArrays",
    "CoreDeviation",
    "CoreEquilibrium",
    "CoreNoiseRange",
    "EquilibriumColumns",
    "EventCounts",
    "GameProperties",
    "NoisyGame",
    "OnlineSender",
    "OnlineTable",
    "PersuasionGame",
    "PlayHistories",
    "RegretColumns",
    "SpannerArrays",
    "TalkGame",
    "__version__",
    "assess_scheme",
    "compute_payoff_set",
    "compute_sender_payoffs",
    "count_cores",
    "draw_persuasion_game",
    "enumerate_candidate_masses",
    "find_sweeps",
    "get_frame_layout",
    "get_parameter_range",
    "list_log_operations",
    "measure_policies",
    "register_program",
    "replay_online_blocks",
    "replay_online_types",
    "restore_ties",
    "seed_event_ids",
    "simulate_experiment",
    "simulate_experiments",
    "simulate_online",
    "solve_credibility",
    "solve_mean_distribution",
    "solve_mechanism",
    "solve_menu",
    "solve_multi_receiver",
    "solve_persuasion",
    "to_canonical_number",
    "to_fraction",
    "to_integer_weights",
    "trace_run",
    "validate_experiments",
    "validate_online_job",
    "vector_paths",
]
__version__: str
MAX_RELATIVE_RESIDUAL: float

type _Floats = NDArray[np.float64]
type _Indices = NDArray[np.uint32]
type _Progress = Callable[[int, int], None] | None
type _Number = float | Fraction

# Numbers and the machine

def to_fraction(value: object) -> Fraction: ...
def to_canonical_number(value: object) -> float | Fraction: ...
def vector_paths() -> list[str]: ...
def count_cores() -> int: ...

# Cheap talk

@final
class TalkGame:
    def __new__(cls, json: bytes) -> Self: ...
    def validate_no_extension(self) -> None: ...

class _PlayColumns(TypedDict):
    offsets: NDArray[np.uintp]
    states: NDArray[np.uint32]
    messages: NDArray[np.uint32]
    actions: _Floats
    treatments: NDArray[np.uint32]

class _LogLikelihoods(TypedDict):
    values: _Floats
    impossible_plays: list[int | None]

@final
class PlayHistories:
    def __new__(cls, game: TalkGame, is_sender: bool, columns: _PlayColumns) -> Self: ...
    @property
    def payoff_scale(self) -> float: ...
    @property
    def min_payoff(self) -> float: ...
    def is_stochastic(self, model: bytes, thread_count: int) -> bool: ...
    def compute_log_likelihoods(
        self,
        models: bytes,
        subjects: NDArray[np.uint32],
        draw_count: int,
        thread_count: int,
        progress: Callable[[int, int], None] | None,
    ) -> _LogLikelihoods: ...

class _ExperimentInput(TypedDict):
    json: bytes
    factories: Sequence[tuple[Callable[[int, int], object] | None, ...]]

class _SavedRuns(TypedDict):
    checkpoints: list[str]
    sender_values: _Floats
    receiver_values: _Floats

class _SimulationOutput(TypedDict):
    runs: Columns
    snapshots: Columns
    partition_times: Columns
    jacobians: ListColumn
    actions: ListColumn
    action_probabilities: ListColumn
    window_totals: ListColumn
    sender_values: ListColumn
    receiver_values: ListColumn
    checkpoints: list[str] | None

class _PolicyMeasures(TypedDict):
    information: float | None
    sender_payoffs: list[float]
    receiver_payoff: float
    sender_gains: list[float]
    receiver_gain: float

class _RangeArguments(TypedDict):
    low: float
    high: float
    exclude_low: bool
    exclude_high: bool

def get_parameter_range(name: str) -> _RangeArguments: ...
def get_frame_layout() -> tuple[dict[str, int], int]: ...
def register_program(program: NativeProgram) -> None: ...
def find_sweeps(experiments: bytes) -> list[list[int]]: ...
def validate_experiments(experiments: bytes, options: ExecutionOptions) -> None: ...
def simulate_experiments(
    experiments: bytes, options: ExecutionOptions, progress: _Progress
) -> _SimulationOutput: ...
def simulate_experiment(
    experiment: _ExperimentInput,
    saved: _SavedRuns | None,
    options: ExecutionOptions,
    progress: _Progress,
) -> _SimulationOutput: ...
def trace_run(
    experiment: _ExperimentInput, run: int, start: int, stop: int, progress: _Progress
) -> Columns: ...
def measure_policies(
    game: TalkGame, policies: Sequence[_Indices | _Floats], noise: float
) -> _PolicyMeasures: ...

# Cheap-talk equilibria

@final
class GameProperties:
    def __new__(cls, game: TalkGame) -> Self: ...
    @property
    def message_count(self) -> int: ...
    @property
    def action_count(self) -> int | None: ...
    @property
    def exponent(self) -> Fraction: ...
    @property
    def extension_name(self) -> str | None: ...
    @property
    def state_probabilities(self) -> _Floats: ...
    @property
    def is_cheap_talk(self) -> bool: ...
    @property
    def tables_depend_on_message(self) -> bool: ...
    @property
    def state_values(self) -> _Floats: ...
    @property
    def message_values(self) -> _Floats: ...
    @property
    def action_values(self) -> _Floats | None: ...
    @property
    def sender_table(self) -> list[list[Fraction]] | None: ...
    @property
    def receiver_table(self) -> list[list[Fraction]] | None: ...

@final
class CoreDeviation:
    @property
    def state(self) -> int: ...
    @property
    def message(self) -> int: ...
    @property
    def gain(self) -> Fraction: ...

@final
class CoreNoiseRange:
    @property
    def low(self) -> _Number: ...
    @property
    def high(self) -> _Number: ...
    @property
    def includes_low(self) -> bool: ...
    @property
    def includes_high(self) -> bool: ...

@final
class CoreEquilibrium:
    @property
    def lowest_messages(self) -> list[int]: ...
    @property
    def message_counts(self) -> list[int]: ...
    @property
    def actions(self) -> list[float]: ...
    @property
    def information(self) -> float | None: ...
    @property
    def sender_payoff(self) -> float: ...
    @property
    def receiver_payoff(self) -> float: ...
    @property
    def equilibrium_class(self) -> str: ...

@final
class EquilibriumColumns:
    @property
    def pool_counts(self) -> _Indices: ...
    @property
    def pool_sizes(self) -> _Indices: ...
    @property
    def policies(self) -> _Indices | None: ...
    @property
    def information(self) -> _Floats | None: ...
    @property
    def sender_payoffs(self) -> _Floats: ...
    @property
    def receiver_payoffs(self) -> _Floats: ...

@final
class NoisyGame:
    def __new__(cls, game: TalkGame, noise: _Number, off_path: str | None = None) -> Self: ...
    @property
    def off_path(self) -> str: ...
    def find_deviations(
        self, policies: Sequence[Sequence[int | tuple[_Number, ...]]], limit: int
    ) -> list[list[CoreDeviation]]: ...
    def find_noise_ranges(self, pools: Sequence[int]) -> list[CoreNoiseRange]: ...
    def classify_listing(self, limit: int) -> str: ...
    def count_equilibria(self, limit: int, progress: _Progress) -> int: ...
    def list_equilibria(
        self, limit: int, threads: int, progress: _Progress
    ) -> EquilibriumColumns: ...
    def find_best(
        self, objective: str, mixed: bool, limit: int, progress: _Progress
    ) -> CoreEquilibrium | None: ...
    def compute_actions(
        self, lowest_messages: Sequence[int], message_counts: Sequence[int]
    ) -> list[float]: ...
    def to_efg(self, actions: Sequence[_Number] | None, limit: int) -> str: ...

# Protocols

class _MechanismOutput(TypedDict):
    actions: list[Fraction]
    numerators: list[list[int]]
    sender_payoff: Fraction
    receiver_payoff: Fraction
    last_change: Fraction | None

class _MenuOutput(TypedDict):
    value: Fraction
    weights: list[Fraction]
    joint: list[list[list[int]]]

class _CredibilityOutput(TypedDict):
    value: Fraction
    weights: list[Fraction]
    joint: list[list[int]]
    responses: list[list[list[Fraction]]]
    first_top_signal: int

class _MeanDistributionArrays(TypedDict):
    prices: _Floats
    probabilities: _Floats
    is_cut: NDArray[np.bool_]

def solve_mechanism(
    game: TalkGame,
    protocol: str,
    refinement_count: int | None,
    limit: int | None,
    progress: _Progress,
) -> _MechanismOutput: ...
def solve_menu(
    game: PersuasionGame, weights: Sequence[object], limit: int | None, progress: _Progress
) -> _MenuOutput: ...
def solve_credibility(
    game: PersuasionGame,
    weights: Sequence[object],
    credibility: _Number,
    limit: int | None,
    threads: int,
    progress: _Progress,
) -> _CredibilityOutput: ...
def solve_mean_distribution(
    means: _Floats, prior: _Floats, values: _Floats, progress: _Progress
) -> _MeanDistributionArrays: ...

# Persuasion

class _PosteriorArrays(TypedDict):
    beliefs: _Floats
    actions: _Indices
    payoffs: _Floats
    equations: _Indices

class _SchemeArrays(TypedDict):
    posteriors: _PosteriorArrays
    offsets: NDArray[np.uintp]
    supports: _Indices
    weights: _Floats
    payoffs: _Floats

class _RandomGameArrays(TypedDict):
    prior_weights: list[int]
    payoffs: NDArray[np.uint64]

@final
class PersuasionGame:
    def __new__(
        cls,
        prior: Sequence[object],
        sender: Sequence[Sequence[object]],
        receivers: Sequence[Sequence[Sequence[object]]],
    ) -> Self: ...
    def enumerate_posteriors(
        self, limit: int | None, threads: int, progress: _Progress
    ) -> _PosteriorArrays: ...
    def enumerate_schemes(
        self, limit: int | None, threads: int, progress: _Progress
    ) -> _SchemeArrays: ...
    def solve_masses(self, equations: _Indices) -> list[list[int]]: ...
    def solve_joint(self, masses: Sequence[Sequence[int]]) -> list[list[int]] | None: ...

type _Masses = Sequence[Sequence[int]]

class _ProblemSpec(TypedDict):
    weights: Sequence[object] | None
    response: bytes | None
    sender_weight: object
    receiver_weight: object
    sender_floor: object | None
    receiver_floor: object | None
    max_signals: int | None
    method: Literal["auto", "posteriors", "direct"]
    limit: int | None

class _SolutionOutput(TypedDict):
    value: Fraction
    gap: Fraction
    joint: list[list[int]]
    actions: list[list[int]]
    weights: list[Fraction]
    price_numerators: list[int]
    price_denominator: int
    floor_prices: list[Fraction]
    method: Literal["posteriors", "direct"]
    objective: list[Fraction]
    opposes_sender: bool

class _AssessmentOutput(TypedDict):
    actions: list[list[int]]
    sender_payoffs: list[Fraction]
    receiver_payoffs: list[Fraction]

class _VertexOutput(TypedDict):
    sender_payoff: Fraction
    receiver_payoff: Fraction
    joint: list[list[int]]
    actions: list[list[int]]

class _PayoffSetOutput(TypedDict):
    weights: list[Fraction]
    vertices: list[_VertexOutput]

def solve_persuasion(
    game: PersuasionGame, problem: _ProblemSpec, threads: int, progress: _Progress
) -> _SolutionOutput: ...
def solve_multi_receiver(
    game: PersuasionGame,
    problem: _ProblemSpec,
    action_counts: Sequence[int],
    is_public: bool,
    threads: int,
    progress: _Progress,
) -> _SolutionOutput: ...
def compute_payoff_set(
    game: PersuasionGame,
    weights: Sequence[object],
    limit: int | None,
    threads: int,
    progress: _Progress,
) -> _PayoffSetOutput: ...
def assess_scheme(
    game: PersuasionGame,
    joint: _Masses | None,
    response: bytes | None,
    actions: Sequence[Sequence[int]] | None,
) -> _AssessmentOutput: ...
def restore_ties(
    game: PersuasionGame, joint: _Masses, response: bytes | None
) -> list[list[int]] | None: ...
def enumerate_candidate_masses(
    game: PersuasionGame, response: bytes | None, limit: int
) -> list[list[int]]: ...
def compute_sender_payoffs(
    game: PersuasionGame, masses: _Masses, response: bytes | None, weights: Sequence[object]
) -> list[float]: ...
def to_integer_weights(name: str, values: Sequence[object]) -> list[int]: ...
def draw_persuasion_game(
    type_count: int, action_count: int, state_count: int, bound: int, seed: int
) -> _RandomGameArrays: ...

# Online persuasion

type _ActionLog = Sequence[tuple[Sequence[int], Sequence[int]]]

@final
class CommitmentArrays:
    @property
    def posteriors(self) -> _Indices: ...
    @property
    def probabilities(self) -> _Floats: ...
    @property
    def beliefs(self) -> _Floats: ...
    @property
    def actions(self) -> _Indices: ...
    @property
    def payoffs(self) -> _Floats: ...
    @property
    def masses(self) -> list[list[int]] | None: ...

@final
class ActionCountArrays:
    @property
    def actions(self) -> _Indices: ...
    @property
    def counts(self) -> NDArray[np.uint64]: ...

@final
class SpannerArrays:
    @property
    def schemes(self) -> list[CommitmentArrays]: ...
    @property
    def actions(self) -> list[int]: ...
    @property
    def duals(self) -> _Floats: ...
    @property
    def hidden_posteriors(self) -> list[int]: ...
    @property
    def ruinous_posteriors(self) -> list[int]: ...
    @property
    def bias(self) -> float: ...
    @property
    def range(self) -> float: ...

@final
class EventCounts:
    @property
    def round_count(self) -> int: ...
    @property
    def pending_count(self) -> int: ...
    @property
    def expired_count(self) -> int: ...
    @property
    def unexplained_count(self) -> int: ...
    @property
    def unanswered_count(self) -> int: ...
    @property
    def timed_out_count(self) -> int: ...
    @property
    def dropped_count(self) -> int: ...
    @property
    def state_counts(self) -> list[int]: ...
    @property
    def reset_count(self) -> int: ...
    @property
    def active_learner(self) -> str | None: ...
    @property
    def margin(self) -> float: ...

@final
class BlockPlan:
    @property
    def threshold(self) -> float: ...
    @property
    def block_length(self) -> int: ...

@final
class BlockLog:
    @property
    def estimated_frequencies(self) -> _Floats: ...
    @property
    def true_frequencies(self) -> _Floats: ...

@final
class RegretColumns:
    @property
    def experiment(self) -> NDArray[np.int64]: ...
    @property
    def run(self) -> NDArray[np.int64]: ...
    @property
    def round(self) -> NDArray[np.int64]: ...
    @property
    def regret(self) -> _Floats: ...
    @property
    def has_bound(self) -> NDArray[np.bool_]: ...
    @property
    def bound(self) -> _Floats: ...
    @property
    def expected_payoff(self) -> _Floats: ...
    @property
    def realized_payoff(self) -> _Floats: ...
    @property
    def best_payoff(self) -> _Floats: ...
    @property
    def unexplained_fraction(self) -> _Floats: ...
    @property
    def type_counts(self) -> NDArray[np.int64]: ...
    @property
    def block_plans(self) -> list[BlockPlan | None]: ...

@final
class OnlineTable:
    def __new__(
        cls, game: PersuasionGame, learner: bytes, limit: int | None, threads: int
    ) -> Self: ...
    @property
    def payoff_scale(self) -> float: ...
    def find_exact_mass(self, belief: Sequence[float]) -> list[int]: ...
    def count_actions(self, log: _ActionLog) -> ActionCountArrays: ...
    def compute_spanner(self, threshold: float) -> SpannerArrays: ...

@final
class OnlineSender:
    def __new__(
        cls,
        table: OnlineTable,
        settings: SenderSettings,
        history: _ActionLog,
        state: bytes | None,
        threads: int,
    ) -> Self: ...
    def open_log(self, log: LogFile, threads: int) -> None: ...
    def save_state(self) -> str: ...
    def get_event_counts(self) -> EventCounts: ...
    def get_action_counts(self) -> ActionCountArrays: ...
    def commit_scheme(self) -> CommitmentArrays | None: ...
    def send_event(
        self, state: int, id: int | str | None
    ) -> tuple[int, int, CommitmentArrays | None]: ...
    def send_signal(self, state: int) -> int: ...
    def get_event(self, id: int | str) -> tuple[int, CommitmentArrays]: ...
    def observe_event(self, id: int | str, action: int) -> None: ...
    def observe_action(self, signal_index: int, action: int) -> None: ...
    def observe_type(self, id: int | str | None, type_index: int) -> None: ...
    def observe_frequencies(self, frequencies: Sequence[float]) -> None: ...
    def drop_unanswered(self) -> None: ...

def seed_event_ids(entropy: int) -> None: ...
def list_log_operations() -> list[str]: ...
def validate_online_job(job: OnlineJob) -> None: ...
def simulate_online(
    jobs: Sequence[OnlineJob], record_curves: bool, threads: int, progress: _Progress
) -> RegretColumns: ...
def replay_online_blocks(
    job: OnlineJob, run_index: int, round_count: int, threads: int
) -> BlockLog: ...
def replay_online_types(
    job: OnlineJob, run_index: int, round_count: int, threads: int
) -> _Indices: ...
