"""The benchmarks of one game: babbling, equilibria, mediation, delegation and commitment."""

import dataclasses
from itertools import pairwise
from typing import TypeGuard

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import Columns, build_dataframe
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Exact, Probability
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.measures import measure
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.cheap_talk.theory._arguments import DEFAULT_LIMIT, Measure, OffPath
from pyalgotalk.cheap_talk.theory._outcome import Outcome as Outcome
from pyalgotalk.cheap_talk.theory._protocol_rows import compute_protocol_rows
from pyalgotalk.cheap_talk.theory.closed_forms import (
    CrawfordSobel,
    Delegation,
    crawford_sobel,
    optimal_delegation,
)
from pyalgotalk.cheap_talk.theory.mechanism import compute_information
from pyalgotalk.cheap_talk.theory.protocols import convert_to_persuasion, get_prior
from pyalgotalk.errors import LimitError

MEASURES = ("information", "sender_payoff", "receiver_payoff")
_MAX_PAYOFF_COUNT = 1600
_MAX_CONTINUUM_BIAS = 1e6


def _is_basic(game: AnyGame) -> TypeGuard[Game]:
    return game._extension_name is None


def _explain_extension(game: AnyGame) -> Outcome:
    return Outcome(note=f"it is not solved for a game with {game._extension_name}")


def compute_best_outcome(
    game: AnyGame,
    noise: Exact,
    off_path: OffPath | None = None,
    *,
    mixed: bool,
    by: Measure = "information",
) -> Outcome:
    """Returns the measures of `best_equilibrium`."""
    best = _core.NoisyGame(game._core, noise, off_path).find_best(by, mixed, DEFAULT_LIMIT, None)
    if best is None:
        return Outcome(note="no pure policy is an equilibrium")
    scope = f"best of {best.equilibrium_class}"
    return Outcome(best.information, best.sender_payoff, best.receiver_payoff, scope=scope)


def try_best_outcome(
    game: AnyGame,
    noise: Exact,
    off_path: OffPath | None = None,
    *,
    mixed: bool,
    by: Measure = "information",
) -> Outcome:
    """Returns `compute_best_outcome`, or only a note if the game is extended or too large."""
    if not _is_basic(game):
        return _explain_extension(game)
    try:
        return compute_best_outcome(game, noise, off_path, mixed=mixed, by=by)
    except LimitError as error:
        return Outcome(note=f"best_equilibrium refuses: {error}")


def compute_continuum_outcomes(game: AnyGame) -> dict[str, Outcome]:
    """Returns the rows of Crawford and Sobel's continuum game, if `game` is a grid on it."""
    if not _is_basic(game):
        return {}
    states = [*map(_core.to_fraction, (0, 1) if isinstance(game.states, int) else game.states)]
    biases = _get_distinct_biases(game)
    steps = {high - low for low, high in pairwise(states)}
    is_uniform = max(len(biases), len(steps), len(set(game.prior or ()))) == 1
    is_quadratic = game.exponent == 2 and game.action_count is None
    span = states[-1] - states[0]
    bias = _core.to_fraction(biases.pop()) / span
    if not (is_uniform and is_quadratic and abs(bias) <= _MAX_CONTINUUM_BIAS):
        return {}
    offset, unit = float(game.best_payoff), float(game.loss_scale * span**2)
    solutions: dict[str, CrawfordSobel | Delegation] = {
        "crawford_sobel": crawford_sobel(bias),
        "continuum_delegation": optimal_delegation(bias),
    }
    return {
        name: Outcome(
            sender_payoff=offset + unit * solution.sender_payoff,
            receiver_payoff=offset + unit * solution.receiver_payoff,
            note="information is undefined on a continuum",
            scope="another game: a continuum of states, without noise or lying costs",
        )
        for name, solution in solutions.items()
    }


def _get_distinct_biases(game: Game) -> set[Exact]:
    return set(game.bias) if isinstance(game.bias, tuple) else {game.bias}


def _compute_babbling(game: Game, noise: Exact) -> Outcome:
    mean = game.state_values @ np.array(get_prior(game), float)
    nearest = int(abs(game.message_values - mean).argmin())
    depends_on_message = game._properties.tables_depend_on_message
    messages = range(game.message_count) if depends_on_message else [nearest]
    candidates = (measure(game, (message,) * game.state_count, noise) for message in messages)
    best = max(candidates, key=lambda measures: measures.sender_payoff)
    return Outcome(best.information, best.sender_payoff, best.receiver_payoff)


def _compute_commitment_row(game: Game, noise: Exact) -> dict[str, Outcome]:
    """Returns the sender's commitment optimum, named by whether it is the value of this game."""
    outcome, signal_count = _solve_commitment(game)
    if not (noise or game.lying_cost or signal_count > game.message_count):
        return {"commitment": outcome}
    scope = "another game: any number of free messages, without noise"
    return {"unconstrained_commitment": outcome._replace(scope=scope)}


def _solve_commitment(game: Game) -> tuple[Outcome, int]:
    """Returns the optimum with free, noiseless messages, and the number of those that it uses."""
    if game._properties.tables_depend_on_message:
        return Outcome(note="commitment needs free messages, and the payoffs depend on them"), 0
    biases = _get_distinct_biases(game)
    if game.action_count is None:
        if biases == {0} or (game.exponent == 2 and len(biases) == 1):
            payoff, loss = float(game.best_payoff), float(game.loss_scale * biases.pop() ** 2)
            support_size = sum(map(bool, get_prior(game)))
            return Outcome(1.0 if support_size > 1 else None, payoff - loss, payoff), support_size
        if game.exponent != 1:
            return Outcome(note="it is not solved for real actions with this bias and loss"), 0
    payoff_count = game.state_count * (game.action_count or game.state_count)
    if not game.sender and payoff_count > _MAX_PAYOFF_COUNT:
        return Outcome(note=f"it is solved for up to {_MAX_PAYOFF_COUNT:,} states times actions"), 0
    if game.action_count is None:
        # Under absolute loss, the sender's preferred median is taken to be a state.
        game = dataclasses.replace(game, actions=game.states)
    return _solve_persuasion(game)


def _solve_persuasion(game: Game) -> tuple[Outcome, int]:
    from pyalgotalk import persuasion

    try:
        solution = persuasion.solve(convert_to_persuasion(game))
    except LimitError as error:
        return Outcome(note=f"persuasion.solve refuses: {error}"), 0
    scheme = solution.scheme
    information = compute_information(game, scheme.table)
    return Outcome(information, solution.value, solution.receiver_payoff), len(scheme.weights)


def compute_outcomes(game: AnyGame, noise: Exact, off_path: OffPath | None) -> dict[str, Outcome]:
    """Returns the rows of `benchmarks` by name."""
    if not _is_basic(game):
        return dict.fromkeys(
            ("best_equilibrium", "best_pure_equilibrium"), _explain_extension(game)
        )
    return {
        "babbling": _compute_babbling(game, noise),
        "best_equilibrium": try_best_outcome(game, noise, off_path, mixed=True),
        "best_pure_equilibrium": try_best_outcome(game, noise, off_path, mixed=False),
        **compute_protocol_rows(
            game,
            noise,
            off_path,
            lambda by: try_best_outcome(game, noise, off_path, mixed=True, by=by),
        ),
        **_compute_commitment_row(game, noise),
        **compute_continuum_outcomes(game),
    }


def format_note(outcome: Outcome, *remarks: str | None) -> str | None:
    """Joins the scope of `outcome`, the reason for any missing value, and `remarks`."""
    reason = outcome.note
    if reason is None and outcome.information is None:
        reason = "information is undefined, since the state is certain"
    return "; ".join(filter(None, (outcome.scope, reason, *remarks))) or None


def build_columns(rows: dict[str, Outcome]) -> Columns:
    """Returns the names, measures and welfare of `rows`, with NaN for `None`."""
    values = {
        name: np.array([getattr(outcome, name) for outcome in rows.values()], float)
        for name in (*MEASURES, "welfare")
    }
    return {"benchmark": list(rows), **values}


@validate_arguments
def benchmarks(
    game: Game, noise: Probability = 0.0, off_path: OffPath | None = None
) -> "pl.DataFrame":
    """What theory predicts for a game, with a row for each benchmark.

    - `babbling`: all states send one message, the one that costs the sender least.
    - `best_equilibrium`: the most informative equilibrium, whose pools may mix over messages.
    - `best_pure_equilibrium`: the same with `mixed=False`, which is the paper's benchmark.
    - `best_for_receiver` and `best_for_sender`: the equilibria with the highest payoff for each,
      whose pools may mix. The note says if one is proved the best of all equilibria. Without noise,
      a sender who cares only about the action gets the value of `solve_transparent_motives`.
    - `mediation` and `mediation_for_sender`: `solve_mediation` for each player. They bound that
      player's payoff in every equilibrium, at any noise.
    - `delegation` and `stochastic_delegation`: `solve_delegation`, without and with lotteries.
    - `commitment`: the sender's optimum when it commits to a policy. That is full revelation under
      quadratic loss or without bias, and otherwise `persuasion.solve`.

    Mediation and delegation replace the game's messages, and so have no noise. Their rows are null
    where they would be slow: beyond about 1,600 states times actions or, with real actions, beyond
    101 states under quadratic loss and 21 under any other.

    The remaining rows solve another game than `game`, and their notes say which.

    - `unconstrained_commitment` replaces `commitment` if there is noise or a lying cost, or if the
      optimum uses more messages than `game` has. It is the optimum without those constraints.
    - `crawford_sobel` and `continuum_delegation`: the best equilibrium and the receiver's best
      commitment on a continuum of states, without noise or lying costs. These rows need evenly
      spaced and equally likely states, one bias, real actions and quadratic loss.

    Args:
        game: Any game that is not extended.
        noise: The probability that a message is replaced by a uniform one.
        off_path: What unused messages induce, as in `check_equilibrium`.

    Returns:
        The columns `benchmark`, `information`, `sender_payoff`, `receiver_payoff`, their sum
        `welfare`, and `note`, which names the class or the other game of a row, and says why a
        value is null.

    Example:
        >>> rows = ct.benchmarks(ct.Game(15, bias=0.1), noise=0.15)
        >>> rows.select("benchmark", pl.col("information").round(3)).rows()[1:3]
        [('best_equilibrium', 0.409), ('best_pure_equilibrium', 0.0)]
    """
    rows = compute_outcomes(game, noise, off_path)
    return build_dataframe(build_columns(rows) | {"note": [*map(format_note, rows.values())]})
