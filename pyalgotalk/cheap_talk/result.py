"""The result of a simulation."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from pyalgotalk import _core
from pyalgotalk._io.disk import PathArgument
from pyalgotalk._io.frames import (
    Columns,
    ListColumn,
    build_dataframe,
    create_readonly_view,
    to_float_array,
)
from pyalgotalk._migrations.cheap_talk_results import upgrade_details, upgrade_run_columns
from pyalgotalk._runtime import (
    ProgressCallback,
    open_progress_bar,
    resolve_thread_count,
    validate_run_index,
)
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import get_field_values, validate_arguments
from pyalgotalk._validation.types import Count, Device, Index, Threads
from pyalgotalk.cheap_talk import _storage
from pyalgotalk.cheap_talk._execution import (
    MEMORY_LIMIT,
    ExecutionOptions,
    has_python_player,
    run_experiment,
    serialize_experiment,
)
from pyalgotalk.cheap_talk._summary import count_partitions, format_summary
from pyalgotalk.cheap_talk._time_series import (
    compute_curve,
    concatenate_lists,
    concatenate_snapshots,
)
from pyalgotalk.cheap_talk.compiled import CompiledAgent
from pyalgotalk.cheap_talk.experiment import Experiment, Receiver, Senders, Snapshots, list_senders
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.errors import InputError, LimitError

if TYPE_CHECKING:
    from pyalgotalk._core import _SavedRuns, _SimulationOutput


class _Details(TypedDict, total=False):
    """The optional records of a result. A list column has one list for each run."""

    partition_times: Columns
    action_probabilities: ListColumn
    window_totals: ListColumn
    receiver_values: ListColumn
    checkpoints: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What the runs of an experiment learned. States and messages are counted from 0.

    The sender's *greedy* message in a state is the one of highest value. States that share a
    greedy message form a *pool*, and the pools together are the *partition*.

    In an extended game, a sender's signal takes the place of the state in policies, tables and
    pools. A `MultiSenderGame` adds an axis for the senders after that of the runs. The receiver's
    arrays have an axis for each sender's message, and then one for its signal if it has one.

    Attributes:
        experiment: Everything that determined the result. After a shock, its game and players are
            the last ones.
        version: The version of the library that simulated it.

    Example:
        >>> result = ct.simulate(ct.Game(15), ct.QLearner(), runs=4, seed=0)
        >>> result.runs["top_pool"].to_list()
        [2, 2, 2, 2]
    """

    experiment: Experiment
    version: str
    _runs: Columns
    _snapshots: Columns
    _actions: NDArray[np.float64]
    _q: NDArray[np.float64] | None
    _details: _Details = field(default_factory=_Details)

    def __post_init__(self) -> None:
        # Pickles and saved results of earlier versions pass their own layout to the constructor.
        upgrade_run_columns(self._runs)
        upgrade_details(cast(dict[str, Any], self._details))

    @staticmethod
    def _from_output(experiment: Experiment, output: "_SimulationOutput") -> Result:
        details = _Details(
            partition_times=output["partition_times"],
            action_probabilities=output["action_probabilities"],
            window_totals=output["window_totals"],
        )
        q = None
        if (checkpoints := output["checkpoints"]) is not None:
            details |= {"checkpoints": checkpoints, "receiver_values": output["receiver_values"]}
            q = output["sender_values"][0]
        runs, snapshots, actions = output["runs"], output["snapshots"], output["actions"][0]
        return Result(experiment, _core.__version__, runs, snapshots, actions, q, details)

    @property
    def seed(self) -> int:
        """The seed, whether given or drawn."""
        return self.experiment.seed

    @cached_property
    def runs(self) -> "pl.DataFrame":
        """A row for each run. States that cannot occur count in no column.

        Columns:
            run: The run's number.
            pools, pool_count: The pools' sizes, lowest state first, and their number.
            top_pool, bottom_pool: The size of the highest and of the lowest state's pool.
            policy, monotone_policy: Each state's greedy message, raw and numbered by pool.
            connected: Whether each pool is an interval of states.
            information: The mutual information of state and message over the state's entropy
                (I). It is null if the state is certain.
            sender_payoff, receiver_payoff: Expectations under both sides' final policies,
                exploration included.
            greedy_information, greedy_sender_payoff, greedy_receiver_payoff: The same when
                neither side explores. A Bayesian receiver then best-responds to the greedy
                messages, and any other takes its most likely actions.
            average_sender_payoff, average_receiver_payoff: Realised payoffs, averaged over all
                the periods simulated. For an ε-greedy sender against a `BayesianReceiver()` they
                are null unless `payoff_window` is given, since such a run may stop by proof.
            sender_gain, receiver_gain: What each side would gain from its best deviation.
            is_equilibrium: Whether the sender's policy and the receiver's greedy choices are best
                responses to each other, in the game with the final noise. For a pure policy
                against a Bayesian receiver this is exact, and otherwise gains below 1e-12 of the
                game's scale do not count.
            noise: The final probability of a uniformly random message: ε, Exp3's γ, the uniform
                floor under a Python player's policy, or else 0. Noise below 2⁻³² is 0.
            induced_pools, induced_pool_count, induced_top_pool: Like `pools`, for states grouped
                by the action that the sender's actual policy induces, which also describes a
                sender that mixes. That is the mean action, and a pool spans under a quarter of the
                distance between the actions of two states that separate. Where actions are only
                rows of tables, it is the most likely action.
            inflation: The mean of the greedy message less the state.
            converged: Whether the partition stood for the last `convergence_window` periods, or
                is proved final.
            last_change, partition_changes: The period count when the partition last changed,
                and the number of times that it changed.
            periods_played: Fewer than `periods` if the run stopped early.
            residual, spectral_radius, stable: See `expected_dynamics`. Otherwise they are null.
            mean_information, mean_sender_payoff, mean_receiver_payoff: Means over the
                snapshots, and null without any. So are the rest.
            mean_greedy_information, mean_greedy_sender_payoff, mean_greedy_receiver_payoff: The
                same without exploration.
            mean_top_pool: The mean size of the top pool.
            separating_share: The share of snapshots in which all the states outside the top
                pool separate.
            lower_pool_position: In the other snapshots, the mean rank of those states that pool,
                from 0 for the lowest state to 1 for the highest.
            upper_pool_share: In those snapshots, the share with a pool above the middle of the
                lower states.

        In an extended game, `information` is that of all the messages, without the receiver's
        signal, and `is_equilibrium` is judged in floats. A `MultiSenderGame` adds these columns
        for each sender, where 0 stands for its index: sender_0_payoff, sender_0_information,
        sender_0_gain, sender_0_pool_count, sender_0_top_pool, sender_0_bottom_pool,
        sender_0_inflation, sender_0_noise, greedy_sender_0_payoff, average_sender_0_payoff,
        mean_sender_0_payoff and mean_sender_0_information. With several senders, the unnumbered
        sender's payoffs and `inflation` are null, `sender_gain` and `noise` are the largest, a pool
        has the states in which all the greedy messages agree, `policy` lists one sender after
        another, and `converged` and the changes concern every sender's own partition.
        """
        return build_dataframe(self._runs)

    @cached_property
    def snapshots(self) -> "pl.DataFrame":
        """A row for each run and snapshot: the `period`, and the columns of `runs` at that time."""
        return build_dataframe(self._snapshots)

    @cached_property
    def curve(self) -> "pl.DataFrame":
        """The learning curves: a row for each run and each window of `payoff_window` periods.

        `sender_payoff` and `receiver_payoff` are the realised payoffs, averaged over the window
        that ends once `period` periods have been played. The last window may be shorter.
        """
        if self.experiment.payoff_window is None:
            raise InputError("this result has no curve, because payoff_window was not given")
        totals = self._details["window_totals"]
        return build_dataframe(compute_curve(self._runs, totals, self.experiment.payoff_window))

    @cached_property
    def partition_shares(self) -> "pl.DataFrame":
        """A row for each run and each partition that it visited, the commonest first.

        `periods` counts the periods spent in it from `partition_shares_from` on, and `share` is
        their share of the run's. `pools` and `monotone_policy` are as in `runs`.
        """
        if self.experiment.partition_shares_from is None:
            raise InputError(
                "this result has no partition_shares, because partition_shares_from was not given"
            )
        times = self._details["partition_times"]
        runs, periods = times["run"] - self.experiment.first_run, times["periods"]
        shares = periods / np.bincount(runs, periods)[runs]
        return build_dataframe({**times, "share": shares})

    @property
    def policies(self) -> NDArray[np.int32]:
        """The final greedy message, by run and state."""
        return self._reshape_by_run(self._runs["policy"][0], self.experiment.game._sender_shape)

    @property
    def monotone_policies(self) -> NDArray[np.int32]:
        """`policies`, with each run's messages numbered in the order of their lowest states."""
        return self._reshape_by_run(self._runs["monotone_policy"][0])

    @property
    def inflation(self) -> NDArray[np.float64]:
        """The final greedy message less the state, in the game's units, by run and state."""
        game = self.experiment.game
        return game.message_values[self.policies] - game._observation_values

    @property
    def actions(self) -> NDArray[np.float64]:
        """The receiver's final action, by run and message.

        For a receiver who mixes it is the mean action. Where actions are only rows of payoff
        tables and have no mean, it is the likeliest.
        """
        return self._reshape_by_run(self._actions, self.experiment.game._receiver_shape)

    @property
    def action_probabilities(self) -> NDArray[np.float64]:
        """The final policy of a receiver who mixes, by run, message and action."""
        lists = self._details.get("action_probabilities")
        return self._reshape_by_message(lists, "action_probabilities", "mixes over its actions")

    @property
    def q(self) -> NDArray[np.float64]:
        """The sender's final table, by run, state and message. For `memory` it is slot 0.

        Infeasible messages are masked.
        """
        if self._q is None:
            raise InputError("this result has no q, because keep_q was False")
        slot_counts = self._count_sender_slots()
        tables = self._q.reshape(self.experiment.runs, sum(slot_counts), -1)
        if max(slot_counts) > 1:
            tables = tables[:, np.cumsum(slot_counts) - slot_counts]
        return self._mask_infeasible(tables.reshape(*self.policies.shape, -1))

    @property
    def receiver_q(self) -> NDArray[np.float64]:
        """The receiver's final table, by run, message and action.

        An `EmpiricalReceiver` has its belief by run, message and state, or under quadratic loss
        only the belief's mean. For `receiver_memory` it is slot 0.
        """
        if isinstance(self.experiment.receiver, CompiledAgent):
            return self.receiver_memory[:, 0]
        lists = self._details.get("receiver_values")
        return self._reshape_by_message(lists, "receiver_q", "keeps a table")

    @property
    def memory(self) -> NDArray[np.float64]:
        """A `CompiledAgent` sender's final memory, by run, slot, state and message.

        The slots of several senders follow one another. Any other agent has one, with its `q`.
        """
        shape = self.experiment.runs, sum(self._count_sender_slots()), self.policies.shape[-1], -1
        return self._mask_infeasible(self._require_memory(self._q, "sender").reshape(shape))

    @property
    def receiver_memory(self) -> NDArray[np.float64]:
        """The same for the receiver, by run, slot, message and action."""
        values, _ = self._details.get("receiver_values", (None, None))
        values = self._require_memory(values, "receiver")
        shape = (
            len(cast(CompiledAgent, self.experiment.receiver).memory),
            *self.actions.shape[1:],
            -1,
        )
        return self._reshape_by_run(values, shape)

    @cached_property
    def partitions(self) -> "pl.DataFrame":
        """The distinct final partitions, the commonest first, with their `runs` and `share`."""
        partitions = count_partitions(self._runs["pools"], self._runs["monotone_policy"])
        pools, labels, counts = zip(*partitions, strict=True)
        return build_dataframe(
            {
                "pools": (np.concatenate(pools), np.array([len(sizes) for sizes in pools])),
                "runs": np.array(counts),
                "share": np.array(counts) / self.experiment.runs,
                "monotone_policy": (np.concatenate(labels), np.full(len(labels), len(labels[0]))),
            }
        )

    @validate_arguments
    def trace(
        self, run: Index, start: Index = 0, stop: Index | None = None, *, limit: Index = 10**7
    ) -> "pl.DataFrame":
        """Replays one run, and returns a row for each period from `start` up to `stop`.

        The replay does not stop early.

        Columns:
            period, state, message, action: What happened, and when.
            sender_payoff, receiver_payoff: What each side earned, net of any cost of lying.
            noise: The probability that the message was uniform.
            q, greedy: After learning, the value of that state and message, and the state's greedy
                message.
            sender_signal, receiver_signal: The signals, if the game has them.

        In a `MultiSenderGame` each sender has its own columns, such as `sender_0_message`.

        Args:
            run: The run's number.
            start: The first period, counted from 0.
            stop: The period after the last. The default is 1,000 periods on.
            limit: A trace with more rows than this is refused.

        Example:
            >>> ct.simulate(ct.Game(5), ct.QLearner(), periods=100).trace(0, 90).height
            10
        """
        experiment = self.experiment
        validate_run_index(run, experiment.first_run, experiment.runs)
        stop = min(start + 1000, experiment.periods) if stop is None else stop
        if stop - start > limit:
            raise LimitError(
                f"the trace has {stop - start:,} rows and limit is {limit:,}; "
                "raise limit, or use snapshots"
            )
        self._validate_replay(run)
        with open_progress_bar(None, "periods") as report:
            rows = _core.trace_run(serialize_experiment(experiment), run, start, stop, report)
        return build_dataframe({"period": np.arange(start, stop), **rows})

    def _validate_replay(self, run: int) -> None:
        """Raises `InputError` if this version would simulate `run` differently than `version` did.

        Versions may round a learner's weights differently, and that can decide a receiver's tie.
        """
        if self.version == _core.__version__:
            return
        single_run = replace(self.experiment, runs=1, first_run=run, snapshots=())
        replay = run_experiment(single_run, None, ExecutionOptions(1), None)["runs"]
        for name in ("information", "sender_payoff", "receiver_payoff"):
            expected = to_float_array(self._runs[name])[run - self.experiment.first_run]
            if not np.isclose(
                to_float_array(replay[name])[0], expected, 1e-7, 1e-9, equal_nan=True
            ):
                raise InputError(
                    f"cannot trace run={run}: its {name} under {_core.__version__} differs from "
                    f"the result of {self.version} (rtol=1e-7); trace it with version "
                    f"{self.version}"
                )

    @validate_arguments
    def resume(
        self,
        periods: Index,
        *,
        game: AnyGame | None = None,
        sender: Senders | None = None,
        receiver: Receiver | None = None,
        snapshots: Snapshots | None = None,
        payoff_window: Count | None = None,
        threads: Threads | None = None,
        progress: bool | ProgressCallback | None = None,
        memory_limit: Count = MEMORY_LIMIT,
        device: Device = "cpu",
    ) -> Result:
        """Continues every run for more periods. The result is that of one longer run, to the bit.

        A new game, sender or receiver is a shock. An agent that is not passed continues unchanged.
        One of the same class takes over the old table, and its decays start at the shock, whatever
        its parameters. One of another class, or a Python player, starts afresh. So does a
        `CompiledAgent` with another `update` or another number of slots.

        The earlier periods are simulated again if this result cannot substitute for them: when
        it has no `q`, a Python player, partition shares, or other snapshots or windows than
        the longer run, or when a shock follows a run that stopped early.

        Args:
            periods: The number of further periods.
            game: The game from now on, with as many states, messages, actions, senders and
                signals, and the same feasible messages.
            sender: The sender from now on.
            receiver: The receiver from now on.
            snapshots: As in `Experiment`, for the whole longer run. The default is as before.
            payoff_window: Likewise.
            threads: As in `simulate`.
            progress: As in `simulate`.
            memory_limit: As in `simulate`.
            device: As in `simulate`. It need not be the device of the earlier periods.

        Returns:
            The result of the whole longer run.

        Example:
            >>> biased = ct.simulate(ct.Game(15, 0.2), ct.QLearner(), periods=100_000, seed=0)
            >>> cured = biased.resume(100_000, game=ct.Game(15, 0))
            >>> biased.runs["top_pool"][0] > cured.runs["top_pool"][0]
            True
        """
        old = self.experiment
        new = replace(
            old.resumed(periods, game=game, sender=sender, receiver=receiver),
            snapshots=old.snapshots if snapshots is None else snapshots,
            payoff_window=payoff_window or old.payoff_window,
        )
        saved: _SavedRuns | None = None
        if self._q is not None and "checkpoints" in self._details and self._is_prefix_of(new):
            saved = {
                "checkpoints": self._details["checkpoints"],
                "sender_values": self._q,
                "receiver_values": self._details["receiver_values"][0],
            }
        options = ExecutionOptions(
            resolve_thread_count(threads),
            memory_limit,
            keeps_details=True,
            keeps_agents=self._q is not None,
            device=device,
        )
        output = run_experiment(new, saved, options, progress)
        if saved:
            earlier_totals = self._details["window_totals"]
            output["window_totals"] = concatenate_lists(earlier_totals, output["window_totals"])
            output["snapshots"] = concatenate_snapshots(
                self._snapshots, output["snapshots"], new.runs
            )
        return Result._from_output(new, output)

    def _is_prefix_of(self, longer: Experiment) -> bool:
        """Returns whether this result contains all that `longer` records of the same periods."""
        old = self.experiment
        if isinstance(old.snapshots, int) or isinstance(longer.snapshots, int):
            same_snapshots = not (old.snapshots or longer.snapshots)
        else:
            same_snapshots = set(old.snapshots) == {t for t in longer.snapshots if t <= old.periods}
        is_shock = len(longer.before) > len(old.before)
        return (
            same_snapshots
            and longer.payoff_window == old.payoff_window
            and old.partition_shares_from is None
            and not has_python_player(longer)
            and not (is_shock and (self._runs["periods_played"] < old.periods).any())
        )

    @validate_arguments
    def save(self, path: PathArgument) -> None:
        """Writes the whole result into a directory of Parquet and JSON files, which `load` reads.

        A result that was saved there before is replaced, whole or not at all. A Python
        player is saved by name only, so the loaded result cannot be traced or resumed. With a
        `CompiledAgent` it can, once the process has constructed an agent of the same source.

        Example:
            >>> ct.simulate(ct.Game(5), ct.QLearner(), periods=100, seed=7).save("first")
            >>> ct.load("first").seed
            7
        """
        tables = {"runs": self._runs, "snapshots": self._snapshots}
        run_count = self.experiment.runs
        arrays: Columns = {
            name: (values, np.full(run_count, len(values) // run_count))
            for name, values in {"actions": self._actions, "q": self._q}.items()
            if values is not None
        }
        arrays |= self._details
        if "partition_times" in arrays:
            tables["partition_times"] = arrays.pop("partition_times")
        _storage.write_result(path, self.experiment, self.version, {**tables, "arrays": arrays})

    def _mask_infeasible(self, tables: NDArray[np.float64]) -> NDArray[np.float64]:
        if (is_feasible := self.experiment.game.feasible_messages) is None:
            return create_readonly_view(tables)
        mask = np.broadcast_to(np.logical_not(is_feasible), tables.shape)
        return np.ma.masked_array(create_readonly_view(tables), mask.copy())

    def _reshape_by_run(self, values: NDArray[Any], shape: tuple[int, ...] = (-1,)) -> NDArray[Any]:
        return create_readonly_view(values.reshape(self.experiment.runs, *shape))

    def _count_sender_slots(self) -> list[int]:
        """Returns the number of tables that each sender stores."""
        senders = list_senders(self.experiment.sender)
        counts = [len(each.memory) if isinstance(each, CompiledAgent) else 1 for each in senders]
        return counts * (self.experiment.game.sender_count // len(counts))

    def _require_memory(
        self, values: NDArray[np.float64] | None, player: str
    ) -> NDArray[np.float64]:
        agents = list_senders(getattr(self.experiment, player))
        if values is None or not any(isinstance(agent, CompiledAgent) for agent in agents):
            raise InputError(
                f"this result has no memory of the {player}; that needs keep_q and a CompiledAgent"
            )
        return values

    def _reshape_by_message(
        self, lists: ListColumn | None, name: str, requirement: str
    ) -> NDArray[np.float64]:
        if lists is None or not len(lists[0]) or np.ptp(lists[1]):
            raise InputError(
                f"this result has no {name}; that needs keep_q and a receiver who {requirement}"
            )
        return create_readonly_view(lists[0].reshape(*self.actions.shape, -1))

    def __reduce__(self) -> tuple[type[Result], tuple[Any, ...]]:
        return Result, tuple(get_field_values(self).values())

    def __repr__(self) -> str:
        return format_summary(self.experiment, self._runs)


@validate_arguments
def load(path: PathArgument) -> Result:
    """Reads a result that `Result.save` wrote. It runs no code from the directory.

    Args:
        path: The directory.

    Returns:
        The result as it was saved, which can be traced and resumed.

    Example:
        >>> ct.simulate(ct.Game(5), ct.QLearner(), periods=100, seed=0).save("short")
        >>> ct.load("short").resume(900).experiment.periods
        1000
    """
    experiment, version, tables = _storage.read_result(path)
    records: dict[str, Any] = tables.pop("arrays") | tables
    runs, snapshots, actions = (records.pop(name) for name in ("runs", "snapshots", "actions"))
    # Format 1 stores the sender's table among the checkpoints.
    q = records.pop("q", None) or records.get("checkpoints", {}).get("sender_values")
    return Result(
        experiment, version, runs, snapshots, actions[0], q and q[0], cast(_Details, records)
    )
