"""Compares learned outcomes with the benchmarks of their game."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import InstanceOf

from pyalgotalk._io.dictionary_encoding import DictionaryEncodedColumn
from pyalgotalk._io.frames import Columns, build_dataframe
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._tables.frames import convert_pandas_frame
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Exact, Probability
from pyalgotalk.cheap_talk.laboratory.data import PlayData
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.cheap_talk.result import Result
from pyalgotalk.cheap_talk.theory import predictions
from pyalgotalk.cheap_talk.theory._row_games import build_row_games
from pyalgotalk.cheap_talk.theory.predictions import MEASURES, Outcome
from pyalgotalk.errors import InputError

Floats = NDArray[np.float64]

_MIN_NOISE = 2.0**-32
"""Exploration is decided by a draw of 32 bits, so a smaller probability never happens."""


def _read_floats(runs: pl.DataFrame, name: str) -> Floats:
    """Returns the column `name` as floats, with NaN for null."""
    if name not in runs.columns or not runs[name].dtype.is_numeric():
        raise InputError(f"frame needs a column {name!r} of numbers, as the runs of a sweep have")
    return runs[name].to_numpy().astype(float)


def _compute_mean_outcome(result: Result, prefix: str = "") -> Outcome:
    information, sender, receiver = (_read_floats(result.runs, prefix + n).mean() for n in MEASURES)
    outcome = Outcome(None if np.isnan(information) else float(information), sender, receiver)
    if result.experiment.game.sender_count > 1:
        return outcome._replace(
            sender_payoff=None, note="no sender_payoff, since there are several senders"
        )
    return outcome


def _compute_observed_outcome(data: PlayData) -> Outcome:
    """Returns the pooled estimates, with the interval of the information as their scope."""
    rows = {row["measure"]: row for row in data.estimate_measures().iter_rows(named=True)}
    low, high = rows["information"]["low"], rows["information"]["high"]
    return Outcome(
        **{name: rows[name]["estimate"] for name in MEASURES},
        note=rows["information"]["note"] or rows["sender_payoff"]["note"],
        scope=None if low is None else f"95% interval of information: [{low:.3g}, {high:.3g}]",
    )


def read_noises(runs: pl.DataFrame) -> Floats:
    """Returns the validated column `noise`, with zero for a level too small to be drawn."""
    noises = _read_floats(runs, "noise")
    for noise in noises[~((noises >= 0) & (noises <= 1))][:1]:
        raise InputError(f"frame's column 'noise' contains {noise}; it must lie in [0, 1]")
    return np.where(noises < _MIN_NOISE, 0.0, noises)


def _resolve_noise(result: Result, noise: Exact | None) -> Exact:
    return float(read_noises(result.runs).max()) if noise is None else noise


def _format_benchmark_note(outcome: Outcome) -> str | None:
    """Returns the note of a benchmark, with the reason for any null ratio to it."""
    return predictions.format_note(
        outcome,
        "no information_ratio, since the benchmark conveys nothing"
        * bool(outcome.information == 0),
        "no premium, since the benchmark's welfare is zero" * bool(outcome.welfare == 0),
    )


def _compute_ratio(numerator: Floats, denominator: Floats) -> Floats:
    with np.errstate(all="ignore"):
        ratio = numerator / denominator
    return np.where(np.isfinite(ratio), ratio, np.nan)


def _compute_premium(welfare: Floats, benchmark: Floats) -> Floats:
    return _compute_ratio(welfare - benchmark, abs(benchmark))


@validate_arguments
def information_ratio(result: InstanceOf[Result], noise: Probability | None = None) -> float | None:
    """The mean information of a result's runs over that of the best pure equilibrium.

    This is the paper's R_I, so its benchmark is `best_equilibrium(..., mixed=False)`. With bias it
    can pass 1, since learning need not end in a pure equilibrium.

    Args:
        result: What `simulate` returned.
        noise: The noise of the equilibrium's game. The default is the largest final rate of
            exploration, which counts as none once it is too small to be drawn.

    Returns:
        The ratio, or `None` where no pure equilibrium is informative.

    Example:
        >>> result = ct.simulate(ct.Game(5), ct.QLearner(), runs=4, periods=10_000, seed=0)
        >>> round(ct.information_ratio(result), 2)
        1.0

    References:
        Calvano, Possnig and Tolvanen (2024), "Strategic Communication and Algorithmic Advice".
    """
    learned = _compute_mean_outcome(result).information
    game, noise = result.experiment.game, _resolve_noise(result, noise)
    best = predictions.compute_best_outcome(game, noise, mixed=False).information
    return learned / best if best and learned is not None else None


@validate_arguments
def compare(
    result: InstanceOf[Result] | InstanceOf[PlayData], noise: Probability | None = None
) -> "pl.DataFrame":
    """Compares a result's means with the `benchmarks` of its game.

    The row `learned` has the final policies with their exploration, and `learned_greedy` without.
    For `PlayData` one row `data` replaces them, with the estimates of `estimate_measures`. A
    positive `excess_information` on the row `best_equilibrium` is then overcommunication.
    An extended game has no benchmarks: their rows are null, and the notes say why.

    Args:
        result: What `simulate` returned, or observed plays.
        noise: The noise of the benchmarks' game, as in `information_ratio`. For plays the default
            is 0.

    Returns:
        The columns `benchmark`, `information`, `sender_payoff`, `receiver_payoff`, `welfare` and
        `note`, as in `benchmarks`, and three that compare the result with each benchmark.

        - `information_ratio`: the learned information over the row's. On the row
          `best_pure_equilibrium` it is the paper's R_I.
        - `welfare_premium`: the learned welfare minus the row's, over the magnitude of the row's.
          On the row `crawford_sobel` it is the premium of the paper's section 3.3, as a share.
        - `greedy_welfare_premium`: the same without exploration.
        - `excess_information`, in its place for plays: the data's information minus the row's.

    Example:
        >>> result = ct.simulate(ct.games.cai_wang(), ct.QLearner(), periods=1000, seed=0)
        >>> ct.compare(result)["benchmark"].to_list()
        ['learned', 'learned_greedy', 'babbling', 'best_equilibrium', 'best_pure_equilibrium',
         'best_for_receiver', 'best_for_sender', 'mediation', 'mediation_for_sender', 'delegation',
         'stochastic_delegation', 'unconstrained_commitment']
    """
    game: AnyGame
    if isinstance(result, PlayData):
        learned = {"data": _compute_observed_outcome(result)}
        game, noise = result.game, noise or 0.0
    else:
        learned = {
            "learned": _compute_mean_outcome(result),
            "learned_greedy": _compute_mean_outcome(result, "greedy_"),
        }
        game, noise = result.experiment.game, _resolve_noise(result, noise)
    theory = predictions.compute_outcomes(game, noise, None)
    columns = predictions.build_columns(learned | theory)
    information, welfare = columns["information"], columns["welfare"]
    ratios = {
        "information_ratio": _compute_ratio(information[0], information),
        "welfare_premium": _compute_premium(welfare[0], welfare),
    }
    if isinstance(result, PlayData):
        ratios["excess_information"] = information[0] - information
    else:
        ratios["greedy_welfare_premium"] = _compute_premium(welfare[1], welfare)
    for column in ratios.values():
        column[: len(learned)] = np.nan
    notes = [
        *map(predictions.format_note, learned.values()),
        *map(_format_benchmark_note, theory.values()),
    ]
    return build_dataframe(columns | ratios | {"note": notes})


@validate_arguments
def with_benchmarks(frame: Any, game: AnyGame | None = None) -> "pl.DataFrame":
    """Compares each run of a sweep with the benchmarks for the game and noise of its last phase.

    Args:
        frame: A sweep, or a polars or pandas frame with the columns of `simulate`'s runs.
        game: For a frame, the game that the sweep varied. A column such as `bias` or `game.bias`
            replaces its field in each row, and a later phase's `then.bias` replaces that.

    Returns:
        The runs with these columns added.

        - `best_information` and `information_ratio`: the information of the best pure equilibrium,
          and the run's over it, which is the paper's R_I.
        - `best_mixed_information` and `mixed_information_ratio`: the same where pools may mix.
        - `crawford_sobel_welfare`, the welfare of the continuum game without noise or lying costs,
          with `welfare_premium` and `greedy_welfare_premium` over it.
        - `benchmark_note`: why any of those is null.

    Example:
        >>> grid = {"bias": [0, 0.1]}
        >>> sweep = study.sweep(ct.Game(), ct.QLearner(), grid=grid, runs=1, periods=100, seed=0)
        >>> ct.with_benchmarks(sweep)["best_mixed_information"].round(2).to_list()
        [0.63, 0.41]
    """
    frame = convert_pandas_frame(frame)
    if game is None and hasattr(frame, "experiments"):
        by_cell = DictionaryEncodedColumn.of([cell.game for cell in frame.experiments])
        frame = frame.runs
        games = DictionaryEncodedColumn(by_cell.values, by_cell.codes[frame["cell"].to_numpy()])
    elif game is not None and isinstance(frame, pl.DataFrame):
        games = build_row_games(frame, game)
    else:
        raise InputError(
            f"frame is a {type(frame).__name__}; give a sweep alone, or a frame of runs and a game"
        )
    (pure, mixed, continuum), notes = _compute_row_benchmarks(games, read_noises(frame))
    information = _read_floats(frame, "information")
    new_columns: Columns = {
        "best_information": pure,
        "information_ratio": _compute_ratio(information, pure),
        "best_mixed_information": mixed,
        "mixed_information_ratio": _compute_ratio(information, mixed),
        "crawford_sobel_welfare": continuum,
    }
    for prefix in ("", "greedy_"):
        sender, receiver = (_read_floats(frame, prefix + name) for name in MEASURES[1:])
        new_columns[f"{prefix}welfare_premium"] = _compute_premium(sender + receiver, continuum)
    old_columns = [column for column in frame if column.name not in (*new_columns, notes.name)]
    return pl.DataFrame([*old_columns, *build_dataframe(new_columns), notes])


def _compute_row_benchmarks(
    games: DictionaryEncodedColumn, noises: Floats
) -> tuple[Floats, pl.Series]:
    """Returns each row's best pure and mixed information and continuum welfare, and its note."""

    @functools.cache
    def compute_cell(game_index: int, noise: float) -> tuple[tuple[float | None, ...], str | None]:
        game = games.values[game_index]
        pure, mixed = (predictions.try_best_outcome(game, noise, mixed=m) for m in (False, True))
        welfare = (
            predictions.compute_continuum_outcomes(game).get("crawford_sobel", Outcome()).welfare
        )
        reasons = {
            "pure": _format_benchmark_note(Outcome(pure.information, note=pure.note)),
            "mixed": _format_benchmark_note(Outcome(mixed.information, note=mixed.note)),
            "Crawford and Sobel": {
                None: "this is not a grid on their game",
                0.0: "no premium, since welfare is zero",
            }.get(welfare),
        }
        note = "; ".join(f"{name}: {reason}" for name, reason in reasons.items() if reason)
        return (pure.information, mixed.information, welfare), note or None

    # A cell's runs are consecutive, so only a row that differs from the previous one is computed.
    is_first = (np.diff(games.codes, prepend=-1) != 0) | (np.diff(noises, prepend=-1) != 0)
    keys = games.codes[is_first].tolist(), noises[is_first].tolist()
    cells, cell_indices = [*map(compute_cell, *keys, strict=True)], is_first.cumsum() - 1
    values = np.array([values for values, _ in cells], float).reshape(-1, 3)
    notes = np.array([note for _, note in cells], object)[cell_indices].tolist()
    return values[cell_indices].T, pl.Series("benchmark_note", notes, pl.String)
