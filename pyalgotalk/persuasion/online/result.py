"""The result of an online simulation: regret and payoffs by run and by round."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk import _core
from pyalgotalk._io.frames import build_dataframe
from pyalgotalk._runtime import resolve_thread_count, validate_run_index
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Index
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion.online.experiment import (
    Experiment,
    OnlineJob,
    build_job,
    get_round_count,
)
from pyalgotalk.persuasion.online.exploration import Spanner, spanner
from pyalgotalk.persuasion.optimum import Solution, solve

_MEASURES = ("regret", "bound", "expected_payoff", "realised_payoff", "best_payoff", "unexplained")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A learner's regret and payoffs: `runs` at the end of each run, and `curve` over time.

    Attributes:
        experiment: The specification that determines this result.
        version: The version of pyalgotalk that computed it.

    Example:
        >>> result = bp.simulate(bp.games.two_thresholds(), rounds=100, runs=2, seed=0)
        >>> result.runs.height, result.curve["round"].max()
        (2, 100)
    """

    experiment: Experiment
    _columns: dict[str, Any]
    version: str = _core.__version__

    @property
    def seed(self) -> int:
        """The seed, whether given or drawn."""
        return self.experiment.seed

    @cached_property
    def runs(self) -> "pl.DataFrame":
        """A row for each run. Every payoff is per round and in the game's own units.

        Columns:
            run, rounds: The run's number and its length.
            regret: `best_payoff` minus `expected_payoff`. It can be negative.
            bound: The learner's proved bound on the mean regret, for any sequence of types, or
                the range of the payoffs if that is less. It is null for `Thompson` and for a
                custom learner, and with `delay`, `mistakes` or `response`, which the proofs do not
                cover.
            expected_payoff: The payoff of the committed schemes against the run's types, in
                expectation over the states.
            realised_payoff: The payoff of the actions taken in the states drawn.
            best_payoff: The payoff of the best fixed scheme in hindsight.
            unexplained: The share of the actions that the learner expects of no type after
                their signal.
            type_counts: The number of rounds with each type.
        """
        final_columns = {
            name: self._get_final_values(name)
            for name in ("run", "round", *_get_measure_names(self._columns))
        }
        type_counts_lengths = np.full(self.experiment.runs, self.experiment.game.shape[0])
        return build_runs_frame(self._columns | final_columns, type_counts_lengths)

    @cached_property
    def curve(self) -> "pl.DataFrame":
        """The measures of `runs` up to each `round`, at ten rounds in each power of ten."""
        names = ("run", "round", *_get_measure_names(self._columns))
        return build_dataframe({name: self._columns[name] for name in names})

    @property
    def block_length(self) -> int:
        """The number of rounds in a block of `BlockExploration`."""
        return self._get_block_settings()[1]

    @cached_property
    def spanner(self) -> Spanner:
        """The probes, exploration schemes and threshold that `BlockExploration` used."""
        return spanner(
            self.experiment.game, self._get_block_settings()[0], limit=self.experiment.limit
        )

    @validate_arguments
    def blocks(self, run: Index | None = None, rounds: Count | None = None) -> "pl.DataFrame":
        """Replays a run of `BlockExploration`, for each block's estimates and true values.

        Args:
            run: The run's number. The default is the first.
            rounds: The rounds to replay. The default is all.

        Returns:
            A row for each complete block and probe: `block`, `probe`, and the `estimate` and the
            `truth` of the share of the block's rounds with one of the probe's types.
        """
        probe_count = max(len(self.spanner), 1)
        log = _core.replay_online_blocks(*self._build_replay_arguments(run, rounds))
        estimate, truth = log.estimated_frequencies, log.true_frequencies
        block, probe = np.divmod(np.arange(len(truth)), probe_count)
        return build_dataframe(
            {"block": block, "probe": probe, "estimate": estimate, "truth": truth}
        )

    @validate_arguments
    def type_sequence(self, run: Index | None = None, rounds: Count | None = None) -> NDArray[Any]:
        """Returns a run's type indices in its first `rounds` rounds, or in all."""
        return _core.replay_online_types(*self._build_replay_arguments(run, rounds))

    @validate_arguments
    def best_scheme(self, run: Index | None = None) -> Solution:
        """The exact best scheme in hindsight for a run, by default the first. Its value
        ignores `mistakes`, which do not change the scheme."""
        experiment = self.experiment
        counts = self._columns["type_counts"].reshape(experiment.runs, -1)
        row = counts[self._resolve_run(run) - experiment.first_run].tolist()
        weights = tuple(Fraction(count, get_round_count(experiment)) for count in row)
        return solve(experiment.game, weights, response=experiment.response, limit=experiment.limit)

    def __repr__(self) -> str:
        experiment, regret = self.experiment, self._get_final_values("regret")
        error = f" ± {regret.std(ddof=1) / len(regret) ** 0.5:.2g}" if len(regret) > 1 else ""
        bound = self._get_final_values("bound")[0]
        expected, realised, best = (self._get_final_values(name).mean() for name in _MEASURES[2:5])
        unexplained = (
            self._get_final_values("unexplained").mean() if "unexplained" in self._columns else 0
        )
        return (
            f"{type(experiment.learner).__name__} against {experiment.types!r}\n"
            f"  {experiment.runs:,} × {experiment.rounds:,} rounds, seed {self.seed}\n"
            f"  regret per round  {regret.mean():.3g}{error}"
            f"{'' if np.isnan(bound) else f' (bound {bound:.3g})'}\n"
            f"  payoff per round  {expected:.6g} expected, {realised:.6g} realised, "
            f"{best:.6g} best in hindsight"
        ) + f"\n  {unexplained:.2%} of the actions were ones that no type takes" * bool(unexplained)

    def _get_final_values(self, name: str) -> NDArray[Any]:
        return np.array(self._columns[name].reshape(self.experiment.runs, -1)[:, -1])

    def _get_block_settings(self) -> tuple[float, int]:
        settings: tuple[float, int] | None = self._columns["blocks"][0]
        if settings is None:
            name = type(self.experiment.learner).__name__
            raise InputError(f"the learner is {name}; only BlockExploration has blocks")
        return settings

    def _resolve_run(self, run: int | None) -> int:
        first = self.experiment.first_run
        return first if run is None else validate_run_index(run, first, self.experiment.runs)

    def _build_replay_arguments(
        self, run: int | None, rounds: int | None
    ) -> tuple[OnlineJob, int, int, int]:
        experiment, round_count = self.experiment, get_round_count(self.experiment)
        rounds = min(rounds or round_count, round_count)
        return (
            build_job(experiment, experiment.game),
            self._resolve_run(run),
            rounds,
            resolve_thread_count(None),
        )


def convert_columns(columns: _core.RegretColumns) -> dict[str, Any]:
    """Converts the core's output to the layout of `Result._columns`, which pickles preserve."""
    return {
        "experiment": columns.experiment,
        "run": columns.run,
        "round": columns.round,
        "type_counts": columns.type_counts,
        "regret": columns.regret,
        "bound": np.where(columns.has_bound, columns.bound, np.nan),
        "expected_payoff": columns.expected_payoff,
        "realised_payoff": columns.realized_payoff,
        "best_payoff": columns.best_payoff,
        "unexplained": columns.unexplained_fraction,
        "blocks": [
            None if plan is None else (plan.threshold, plan.block_length)
            for plan in columns.block_plans
        ],
    }


def _get_measure_names(columns: dict[str, Any]) -> list[str]:
    """Returns the measures present in `columns`. A result of version 0.1.0 lacks `unexplained`."""
    return [name for name in _MEASURES if name in columns]


def build_runs_frame(
    columns: dict[str, Any], type_counts_lengths: NDArray[Any], *keys: str
) -> "pl.DataFrame":
    """Builds a frame with one row for each run, whose first columns are `keys`.

    `type_counts_lengths` is the number of types in each run's game.
    """
    key_columns = {name: columns[name] for name in (*keys, "run")} | {"rounds": columns["round"]}
    measures = {name: columns[name] for name in _get_measure_names(columns)}
    return build_dataframe(
        key_columns | measures | {"type_counts": (columns["type_counts"], type_counts_lengths)}
    )
