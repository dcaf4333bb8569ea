"""Observed plays of a cheap-talk game, and their descriptive statistics."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from pyalgotalk._io.frames import build_dataframe
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._tables.frames import FrameTable, convert_pandas_frame, is_polars_frame
from pyalgotalk._tables.table import Table
from pyalgotalk._validation.messages import format_names
from pyalgotalk._validation.specifications import get_field_values, validate_arguments
from pyalgotalk._validation.types import Accepts, Count, Real, Row, require_range
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory import _measures
from pyalgotalk.cheap_talk.laboratory._cells import create_match_key
from pyalgotalk.cheap_talk.laboratory._columns import ColumnNames
from pyalgotalk.cheap_talk.laboratory._payoffs import compute_literal_policies, compute_payoffs
from pyalgotalk.cheap_talk.laboratory._reading import (
    Cell,
    Cells,
    Exclusions,
    PlayReader,
    ReadOptions,
    Recoding,
    format_exclusions,
    wrap_scalar,
)
from pyalgotalk.cheap_talk.laboratory.plays import (
    MISSING,
    Integers,
    Label,
    Mask,
    PlayArrays,
    PlayLabels,
    Side,
    convert_to_table_units,
    encode_keys,
)
from pyalgotalk.errors import InputError, LimitError

Factor = Literal["treatment", "session", "subject"]
Factors = Annotated[Accepts[Row[Factor], Factor], BeforeValidator(wrap_scalar)]
Level = Annotated[Real, require_range(1e-6, 1, exclude_high=True)]
MAX_POLICY_SIZE = 1_000_000
"""The maximum of states × messages, and of messages × actions, in a table of statistics."""
_Describe = Callable[[Game, PlayArrays, float], Iterable[_measures.Record]]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class PlayData:
    """The plays of senders and receivers, such as people or language models, in one game.

    A table has a row for each play, or one for each role, in any order. Its columns are `subject`,
    `round`, `state`, `message` and `action`, and optionally `receiver`, `session`, `treatment`,
    `role`, `group` and `timeout`. Values are in the game's units, or are indices from 0 where the
    game gives only a count. Subjects of different sessions are different, whatever their labels.

    A play without a state or a message is left out. One without an action still counts as a
    sender's choice. `excluded` lists both. The manual's page on file formats has all the rules.

    Args:
        frame: A polars or pandas frame. `files.read_play` reads a file.
        game: The game that was played.
        columns: The table's name for any of the columns above, or `None` to ignore one.
        sender_role: The value of `role` in the senders' rows. The default is "sender", or else the
            only role whose rows hold messages.
        missing: The values of a message or an action that mean no answer, beside blanks and `NA`.
        recode: For "state", "message" or "action", the number that replaces each cell, or `None`
            for no answer.
        where: The value or values that a row must have in a column, for any of the table's columns.

    Attributes:
        game: The game.
        seed: The seed of `simulate_play`, and otherwise `None`.

    Raises:
        InputError: A value is not in the game, or a subject and round are repeated. The message
            names the row.

    Example:
        >>> frame = pl.DataFrame(
        ...     {"subject": [1, 1, 2], "round": [1, 2, 1], "state": [3, 9, 5]}
        ...     | {"message": [5, 9, None], "guess": [4, 7, 5]}
        ... )
        >>> print(ct.PlayData(frame, ct.games.cai_wang(), columns={"action": "guess"}))
        PlayData: 2 plays, 1 sender, 2 rounds
        Rows left out: 1 (no message: 1)
    """

    game: Game
    _arrays: PlayArrays
    _labels: PlayLabels
    _exclusions: Exclusions = field(default_factory=dict)
    _row_unit: str = "row"
    seed: int | None = None

    @validate_arguments
    def __init__(
        self,
        frame: Any,
        game: Game,
        *,
        columns: ColumnNames | None = None,
        sender_role: Cell | None = None,
        missing: Cells = (),
        recode: Recoding | None = None,
        where: Mapping[str, Cells] | None = None,
    ) -> None:
        if not is_polars_frame(frame := convert_pandas_frame(frame)):
            raise InputError(
                f"frame is a {type(frame).__name__}; expected a polars or pandas frame, or read a "
                "file with files.read_play"
            )
        options = ReadOptions(columns or {}, sender_role, missing, recode or {}, where or {})
        vars(self).update(vars(self._from_table(FrameTable(frame), game, options)))

    @classmethod
    def _from_table(cls, table: Table, game: Game, options: ReadOptions) -> PlayData:
        reader = PlayReader(table, game, options)
        arrays, labels = reader.read_plays()
        source = {"_exclusions": reader.exclusions, "_row_unit": reader.row_unit}
        return cls._from_fields(game=game, _arrays=arrays, _labels=labels, **source)

    @classmethod
    def _from_fields(cls, **fields: Any) -> PlayData:
        data = cls.__new__(cls)
        vars(data).update({"_exclusions": {}} | fields)
        return data

    __getstate__ = get_field_values

    def __len__(self) -> int:
        return len(self._arrays)

    @property
    def subject_labels(self) -> tuple[Label, ...]:
        """The label of each of the source's senders and receivers, by session."""
        return self._labels.subjects

    @property
    def session_labels(self) -> tuple[Label | None, ...]:
        """The source's sessions, or `(None,)` if it has no such column."""
        return self._labels.sessions

    @property
    def treatment_labels(self) -> tuple[Label | None, ...]:
        """The source's treatments, or `(None,)` if it has no such column."""
        return self._labels.treatments

    @property
    def is_simulated(self) -> bool:
        """Whether the sessions have the labels that `simulate_play` gives them."""
        return all(str(label).startswith("simulated-") for label in self.session_labels)

    @functools.cached_property
    def plays(self) -> "pl.DataFrame":
        """A row for each play, by sender and round. `PlayData` reads this frame back.

        Columns:
            session, treatment, receiver: Present if the source gives them.
            subject, round: The sender, and the round.
            state, message, action: In the units of the input. A missing action is null.
            sender_payoff, receiver_payoff: What the game pays for them.
            row: The source's line or row that holds the message.
        """
        game, arrays = self.game, self._arrays
        factors: list[Factor] = ["session", "treatment", "subject"]
        labels: dict[str, pl.Series] = {
            factor: self._build_labels(factor, self._get_codes(factor))
            for factor in factors
            if self._has_factor(factor)
        }
        if (arrays.receivers != MISSING).any():
            labels["receiver"] = self._build_labels("subject", arrays.receivers)
        actions: Any = arrays.actions
        if game.action_count is not None:
            actions = convert_to_table_units(game, "action", arrays.action_indices)
        payoffs = compute_payoffs(game, arrays.states, arrays.messages, arrays.actions)
        values = build_dataframe(
            {
                "round": arrays.rounds,
                "state": convert_to_table_units(game, "state", arrays.states),
                "message": convert_to_table_units(game, "message", arrays.messages),
                "action": actions,
                "sender_payoff": payoffs[0],
                "receiver_payoff": payoffs[1],
                "row": arrays.sender_rows,
            }
        ).to_dict()
        values["action"] = values["action"].scatter(np.flatnonzero(np.isnan(arrays.actions)), None)
        return pl.DataFrame({**labels, **values})

    @functools.cached_property
    def excluded(self) -> "pl.DataFrame":
        """The `row` or line of the source that is left out, and the `reason`.

        The reasons are "not selected" by `where`, "empty", "no state", "no message", and "no
        sender" for a receiver's row without a partner. A play with "no action" is left out only of
        the measures and of the receivers' choices.
        """
        unanswered = self._arrays.receiver_rows[np.isnan(self._arrays.actions)]
        rows_by_reason = self._exclusions | {"no action": unanswered}
        rows = np.concatenate(list(rows_by_reason.values()))
        reasons = np.repeat(list(rows_by_reason), list(map(len, rows_by_reason.values())))
        order = np.argsort(rows)
        return build_dataframe({"row": rows[order], "reason": reasons[order].tolist()})

    @validate_arguments
    def select(
        self,
        *,
        treatment: Cells | None = None,
        session: Cells | None = None,
        subject: Cells | None = None,
        rounds: Row[int] | None = None,
    ) -> PlayData:
        """Returns the plays of some treatments, sessions, senders or rounds.

        Example:
            >>> data = ct.simulate_play(ct.Game(3), ct.QLearner(), sessions=4, seed=0)
            >>> len(data.select(session="simulated-1", rounds=range(31, 41)))
            100
        """
        mask: Mask = np.ones(len(self), bool)
        selections: dict[Factor, Any] = {
            "treatment": treatment,
            "session": session,
            "subject": subject,
        }
        for factor, values in selections.items():
            if values is not None:
                labels = self._get_labels(factor)
                keys = list(map(create_match_key, labels))
                for value in (x for x in values if create_match_key(x) not in keys):
                    raise InputError(
                        f"{factor} is {value!r}; expected one of {format_names(labels)}"
                    )
                selected = set(map(create_match_key, values))
                mask &= np.array([key in selected for key in keys])[self._get_codes(factor)]
        if rounds is not None:
            mask &= np.isin(self._arrays.rounds, rounds)
        if not mask.any():
            raise InputError("no play has the selected treatment, session, subject and rounds")
        return self._filter(mask)

    @validate_arguments
    def estimate_measures(
        self, by: Factors = (), *, block_length: Count | None = None, level: Level = 0.95
    ) -> "pl.DataFrame":
        """Estimates how much the messages convey, and what both sides earn.

        All measures use the plays that have an action, or all plays if none has one.

        - `information`: the mutual information of state and message over the states' entropy,
          with its mean under permutations of the messages removed from both. Babbling has mean 0,
          so an estimate can be negative, and full revelation has 1.
        - `state_message_correlation`, `state_action_correlation`, `message_action_correlation`.
        - `truthful_share`: the share of messages that are the one nearest to the state.
        - `inflation`: the mean of the message less the state.
        - `sender_payoff`, `receiver_payoff`: the means of what the subjects earned.
        - `bayesian_receiver_payoff`: what a best response to the observed frequencies would earn.

        Intervals come from a jackknife over clusters, with Student's t. The clusters are the
        sessions if a group has several, and otherwise its senders and receivers.

        Args:
            by: "treatment", "session" or "subject", or several. The default pools all plays.
            block_length: If given, each block of this many rounds is a group of its own.
            level: The confidence level.

        Returns:
            The columns of `by`, a block's `first_round` and `last_round`, and then `measure`,
            `estimate`, `low`, `high`, `play_count`, `cluster` ("session" or "subject"),
            `cluster_count`, and `note`, which says why a value is null.

        Example:
            >>> sender = ct.QLearner(exploration=ct.EpsilonGreedy(0))
            >>> data = ct.simulate_play(ct.Game(5), sender, sessions=6, seed=0)
            >>> data.estimate_measures().select("measure", pl.col("estimate").round(6)).row(0)
            ('information', 1.0)
        """
        self._validate_policy_size()
        truthful_messages = compute_literal_policies(self.game)[0]
        describe = functools.partial(_measures.iter_measures, truthful_messages=truthful_messages)
        return self._describe_groups(describe, by, block_length, level)

    @validate_arguments
    def estimate_policy(
        self,
        side: Side = "sender",
        by: Factors = (),
        *,
        block_length: Count | None = None,
        level: Level = 0.95,
    ) -> "pl.DataFrame":
        """Estimates the probability of each message in each state, or of each action after it.

        A real action counts as the nearest of 2 × states − 1 evenly spaced ones.

        Args:
            side: "sender" or "receiver".
            by, block_length, level: As in `estimate_measures`.

        Returns:
            The groups' columns, `state` and `message` or else `message` and `action`, the
            probability's `estimate`, `low` and `high`, and the choice's `count`. `play_count`,
            `cluster` and `cluster_count` describe the plays with that observation.

        Example:
            >>> data = ct.simulate_play(ct.Game(2), ct.QLearner(), seed=0)
            >>> data.estimate_policy().select("state", "message").rows()
            [(0, 0), (0, 1), (1, 0), (1, 1)]
        """
        self._validate_policy_size()
        self._validate_has_choices(side)
        describe = functools.partial(_measures.iter_policy, side=side)
        return self._describe_groups(describe, by, block_length, level)

    @validate_arguments
    def estimate_mean_choices(
        self,
        side: Side = "sender",
        by: Factors = (),
        *,
        block_length: Count | None = None,
        level: Level = 0.95,
    ) -> "pl.DataFrame":
        """Estimates the mean message in each state, or the mean action after each message.

        Args:
            side: "sender" or "receiver".
            by, block_length, level: As in `estimate_measures`.

        Returns:
            The groups' columns, `state` or `message`, the mean's `estimate`, `low` and `high` in
            the game's units, and `play_count`, `cluster` and `cluster_count`.

        Example:
            >>> game = ct.games.cai_wang()
            >>> data = ct.simulate_play(game, ct.QLearner(), ct.NaiveReceiver(), seed=0)
            >>> data.estimate_mean_choices("receiver")["estimate"].to_list()
            [1.0, 3.0, 5.0, 7.0, 9.0]
        """
        self._validate_has_choices(side)
        describe = functools.partial(_measures.iter_mean_choices, side=side)
        return self._describe_groups(describe, by, block_length, level)

    def _describe_groups(
        self, describe: _Describe, by: tuple[Factor, ...], block_length: int | None, level: float
    ) -> "pl.DataFrame":
        arrays = self._arrays
        for factor in (factor for factor in by if not self._has_factor(factor)):
            raise InputError(f"by is {factor!r}, and the data have no such column")
        if "subject" in by and self._has_factor("session"):
            by = ("session", *by)
        first_round, last_round = arrays.rounds.min(), arrays.rounds.max()
        length = block_length or last_round - first_round + 1
        blocks = (arrays.rounds - first_round) // length
        groups = encode_keys(*map(self._get_codes, by), blocks)
        order = np.argsort(groups, kind="stable")
        records, first_plays = [], []
        for indices in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            group_records = list(describe(self.game, arrays.take_rows(indices), level))
            records += group_records
            first_plays += [indices[0]] * len(group_records)
        keys: dict[str, pl.Series] = {
            name: self._build_labels(name, self._get_codes(name)[first_plays]) for name in by
        }
        starts = first_round + blocks[first_plays] * length
        bounds = {"first_round": starts, "last_round": np.minimum(starts + length - 1, last_round)}
        columns = {name: [record[name] for record in records] for name in records[0]}
        values = {
            name: cells if isinstance(cells[0], str | None) else np.array(cells)
            for name, cells in columns.items()
        }
        frame = build_dataframe((bounds if block_length else {}) | values)
        return pl.DataFrame({**keys, **frame.to_dict()})

    def _validate_policy_size(self) -> None:
        game = self.game
        size = game.message_count * max(game.state_count, game.action_count or 0)
        if size > MAX_POLICY_SIZE:
            raise LimitError(
                f"the game's policies have {size:,} entries; expected at most {MAX_POLICY_SIZE:,}, "
                "so use estimate_mean_choices, or fewer states and messages"
            )

    def _validate_has_choices(self, side: Side) -> None:
        if side == "receiver" and np.isnan(self._arrays.actions).all():
            raise InputError("side is 'receiver', and no play has an action")

    def _get_labels(self, factor: Factor) -> tuple[Label | None, ...]:
        labels: tuple[Label | None, ...] = getattr(self._labels, f"{factor}s")
        return labels

    def _get_codes(self, factor: Factor) -> Integers:
        codes: Integers = getattr(self._arrays, "senders" if factor == "subject" else f"{factor}s")
        return codes

    def _has_factor(self, factor: Factor) -> bool:
        return self._get_labels(factor) != (None,)

    def _build_labels(self, factor: Factor, codes: Integers) -> "pl.Series":
        """Returns the labels of `codes`, with null for `MISSING`."""
        labels = np.array([*self._get_labels(factor), None], object)
        return pl.Series(labels[codes].tolist(), strict=False)

    def _filter(self, mask: Mask) -> PlayData:
        """Returns the plays that `mask` selects, with the same labels."""
        return self._from_fields(
            **get_field_values(self) | {"_arrays": self._arrays.take_rows(mask)}
        )

    def _describe_row(self, play_index: int, side: Side) -> str:
        """Returns the location of a side's choice in the source, such as "line 17"."""
        return f"{self._row_unit} {getattr(self._arrays, f'{side}_rows')[play_index]}"

    def _group_by_subject(self, side: Side) -> tuple[Integers, Integers, Integers]:
        """Returns the plays' order by subject and round, the subjects' offsets, and the subjects.

        Plays whose subject on that side is unknown are omitted.
        """
        subjects = self._arrays.senders if side == "sender" else self._arrays.receivers
        order = np.lexsort((self._arrays.rounds, subjects))
        order = order[subjects[order] != MISSING]
        if not len(order):
            raise InputError(
                "the data do not identify the receivers; expected a column 'receiver', or a row "
                "for each role"
            )
        distinct_subjects, offsets = np.unique(subjects[order], return_index=True)
        return order, np.append(offsets, len(order)), distinct_subjects

    def __repr__(self) -> str:
        arrays = self._arrays
        counts = {
            "play": len(self),
            "sender": len(np.unique(arrays.senders)),
            "receiver": len(np.unique(arrays.receivers[arrays.receivers != MISSING])),
            "round": len(np.unique(arrays.rounds)),
            "session": len(np.unique(arrays.sessions)) * self._has_factor("session"),
            "treatment": len(np.unique(arrays.treatments)) * self._has_factor("treatment"),
        }
        sizes = (f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n)
        lines = [f"PlayData{' (simulated)' * self.is_simulated}: {', '.join(sizes)}"]
        if row_count := sum(map(len, self._exclusions.values())):
            lines.append(f"Rows left out: {row_count:,} ({format_exclusions(self._exclusions)})")
        if unanswered_count := np.isnan(arrays.actions).sum():
            lines.append(f"Plays without an action, kept as senders' choices: {unanswered_count:,}")
        low, high = self.game.state_values[[0, -1]]
        outside_count = ((arrays.actions < low) | (arrays.actions > high)).sum()
        if self.game.action_count is None and outside_count:
            lines.append(
                f"Actions outside the states' range [{low:g}, {high:g}]: {outside_count:,}"
            )
        return "\n".join(lines)
