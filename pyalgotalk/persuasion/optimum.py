"""Solves for the optimal signaling scheme, by exact linear programming in the core."""

import dataclasses
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Literal, TypedDict, Unpack, overload

from pydantic import PlainValidator

from pyalgotalk import _core
from pyalgotalk._runtime import open_progress_bar, resolve_thread_count
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Number, Probability, Threads, require_range
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._names import order_by_name
from pyalgotalk.persuasion._receiver_prior import apply_receiver_prior
from pyalgotalk.persuasion.credibility import CredibilitySolution
from pyalgotalk.persuasion.game import Game, Weights
from pyalgotalk.persuasion.menu import MenuSolution
from pyalgotalk.persuasion.multi import MultiReceiverGame
from pyalgotalk.persuasion.multi_solution import MultiReceiverSolution
from pyalgotalk.persuasion.response import Response, serialize_response
from pyalgotalk.persuasion.scheme import Scheme

# Pickles of version 0.1.0 refer to `Solution` through this module.
from pyalgotalk.persuasion.solution import Solution as Solution

Method = Literal["auto", "posteriors", "direct"]
Weight = Annotated[Number, require_range(-1e50, 1e50)]


def _validate_game_type(value: object) -> object:
    if not isinstance(value, Game | MultiReceiverGame):
        raise ValueError("it must be a persuasion Game or MultiReceiverGame")
    return value


class _RunOptions(TypedDict, total=False):
    """The keyword arguments of `solve` that apply to every problem."""

    limit: Count | None
    threads: Threads | None
    progress: bool | None


class _CommonOptions(_RunOptions, total=False):
    """The keyword arguments of `solve` that apply to both classes of game."""

    sender_weight: Weight
    receiver_weight: Weight
    sender_floor: Number | None
    receiver_floor: Number | None
    method: Method


@overload
def solve(
    game: Game,
    weights: Weights | None = None,
    *,
    response: Response | None = None,
    max_signals: Count | None = None,
    receiver_prior: Weights | None = None,
    menu: Literal[False] = False,
    credibility: None = None,
    **options: Unpack[_CommonOptions],
) -> Solution: ...


@overload
def solve(
    game: Game,
    weights: Weights | None = None,
    *,
    menu: Literal[True],
    receiver_prior: Weights | None = None,
    **options: Unpack[_RunOptions],
) -> MenuSolution: ...


@overload
def solve(
    game: Game,
    weights: Weights | None = None,
    *,
    credibility: Probability,
    **options: Unpack[_RunOptions],
) -> CredibilitySolution: ...


@overload
def solve(
    game: MultiReceiverGame,
    weights: Weights | None = None,
    *,
    public: bool = False,
    **options: Unpack[_CommonOptions],
) -> MultiReceiverSolution: ...


@validate_arguments
def solve(
    game: Annotated[Game | MultiReceiverGame, PlainValidator(_validate_game_type)],
    weights: Weights | None = None,
    *,
    response: Response | None = None,
    sender_weight: Weight = 1,
    receiver_weight: Weight = 0,
    sender_floor: Number | None = None,
    receiver_floor: Number | None = None,
    max_signals: Count | None = None,
    public: bool = False,
    receiver_prior: Weights | None = None,
    menu: bool = False,
    credibility: Probability | None = None,
    method: Method = "auto",
    limit: Count | None = None,
    threads: Threads | None = None,
    progress: bool | None = None,
) -> Solution | MultiReceiverSolution | MenuSolution | CredibilitySolution:
    """Finds the scheme with the greatest expected payoff for the sender, or for both players.

    A scheme is a distribution over posteriors that averages to the prior. It is chosen to maximize
    sender_weight × the sender's expected payoff + receiver_weight × the receiver's. The answer is
    exact, except that against `Logit` receivers it comes with a proved `gap` to the optimum.

    Args:
        game: A `Game`, or a `MultiReceiverGame`.
        weights: The probability of each type, in order or by name. For a `MultiReceiverGame`,
            each receiver's weight in the receivers' payoff. The default is uniform.
        response: `Approximate` or `Logit`, for boundedly rational receivers. Neither supports
            floors or `max_signals`, and `Approximate` supports only the sender's payoff.
        sender_weight: The objective's weight on the sender's payoff. If it is negative, ties may
            go against the sender.
        receiver_weight: The objective's weight on the receiver's payoff.
        sender_floor: A lower bound on the sender's expected payoff.
        receiver_floor: A lower bound on the receiver's expected payoff.
        max_signals: The maximum number of signals, as for grades or star ratings.
        public: For a `MultiReceiverGame`, whether all receivers observe the same signal. Each
            payoff must then be independent of the others' actions. Otherwise signals are private.
        receiver_prior: The receiver's prior, in order or by name, if the game's is only the
            sender's. It must be positive where that is. Beliefs are reported as the receiver's.
        menu: Whether the receiver first reports its type, and gets a scheme for that report.
        credibility: The probability that the scheme binds, and the sender cannot replace the
            signal. 0 is cheap talk, and 1 is commitment. The sender must care only about the
            action. This and `menu` support only the sender's payoff against exact receivers.
        method: The linear program. "posteriors" optimizes over the candidate posteriors, and suits
            few states. "direct" recommends an action to each type, and suits few types. "auto"
            selects one from the game's dimensions.
        limit: The maximum number of posteriors to enumerate, as in `posteriors`. It also replaces
            the default limits of a million sets of signals, and of 200,000 regions of approximate
            receivers, and with `menu` or `credibility` that of 20 million coefficients.
        threads: The number of threads. The default is one for each core.
        progress: Whether to draw a progress bar. The default draws on a terminal or in a notebook.

    Returns:
        A `Solution` for a `Game`, and a `MultiReceiverSolution` for a `MultiReceiverGame`. With
        `menu` it is a `MenuSolution`, and with `credibility` a `CredibilitySolution`.

    Raises:
        LimitError: The game is too large for the method.
        InputError: No scheme meets the floors.

    Example:
        >>> game = bp.games.prosecutor()
        >>> bp.solve(game).exact_value
        Fraction(3, 5)
        >>> bp.solve(game, response=bp.Approximate(0.2)).exact_value
        Fraction(1, 2)
        >>> bp.solve(game, receiver_floor=0.9).exact_value
        Fraction(2, 5)
        >>> bp.solve(game, receiver_prior=[0.2, 0.8]).exact_value
        Fraction(19, 40)
        >>> bp.solve(game, credibility=0.5).exact_value
        Fraction(0, 1)

    References:
        Kamenica and Gentzkow (2011), "Bayesian persuasion", American Economic Review 101(6).

        Lipnowski, Ravid and Shishkin (2022), "Persuasion via weak institutions", Journal of
        Political Economy 130(10).
    """
    if public and isinstance(game, Game):
        raise InputError(
            "public=True was passed with a Game, which has one receiver at a time; "
            "public is for a MultiReceiverGame"
        )
    is_given = {
        "credibility": credibility is not None,
        "menu": menu,
        "receiver_prior": receiver_prior is not None,
        "response": response is not None,
        "sender_weight": sender_weight != 1,
        "receiver_weight": receiver_weight != 0,
        "sender_floor": sender_floor is not None,
        "receiver_floor": receiver_floor is not None,
        "max_signals": max_signals is not None,
        "method": method != "auto",
    }
    _validate_combination(game, [name for name, value in is_given.items() if value])
    names = game.type_names if isinstance(game, Game) else game.receiver_names
    problem: _core._ProblemSpec = {
        "weights": resolve_weights(weights, names),
        "response": serialize_response(response),
        "sender_weight": sender_weight,
        "receiver_weight": receiver_weight,
        "sender_floor": sender_floor,
        "receiver_floor": receiver_floor,
        "max_signals": max_signals,
        "method": method,
        "limit": limit,
    }
    if isinstance(game, Game):
        if credibility is not None:
            return _solve_credibility(game, problem, credibility, threads, progress)
        common = game if receiver_prior is None else apply_receiver_prior(game, receiver_prior)
        if menu:
            return _solve_menu(common, problem, progress)
        solution = _solve_single_receiver(common, problem, response, threads, progress)
        if receiver_prior is None:
            return solution
        return dataclasses.replace(solution, exact_sender_prior=game.exact_prior)
    with open_progress_bar(progress, "posteriors") as report_progress:
        output = _core.solve_multi_receiver(
            game._core, problem, game.shape, public, resolve_thread_count(threads), report_progress
        )
    joint = tuple(map(tuple, output["joint"]))
    profile_indices = tuple(actions[0] for actions in output["actions"])
    prices = _pack_prices(output)
    return MultiReceiverSolution(game, public, output["value"], prices, joint, profile_indices)


@validate_arguments
def solve_robust(
    game: Game,
    *,
    response: Response | None = None,
    method: Method = "auto",
    limit: Count | None = None,
    threads: Threads | None = None,
    progress: bool | None = None,
) -> Solution:
    """Finds the scheme that maximizes the sender's minimum expected payoff over types.

    Args:
        game: The game.
        response: `Approximate` or `Logit`, for boundedly rational receivers.
        method: The linear program, as in `solve`.
        limit: The enumeration limit, as in `solve`.
        threads: The number of threads. The default is one for each core.
        progress: Whether to draw a progress bar. The default draws on a terminal or in a notebook.

    Returns:
        The solution. Its `weights` are the distribution over types that is worst for the sender.

    Example:
        >>> bp.solve_robust(bp.games.two_thresholds()).exact_value
        Fraction(2, 3)
    """
    problem: _core._ProblemSpec = {
        "weights": None,
        "response": serialize_response(response),
        "sender_weight": 1,
        "receiver_weight": 0,
        "sender_floor": None,
        "receiver_floor": None,
        "max_signals": None,
        "method": method,
        "limit": limit,
    }
    return _solve_single_receiver(game, problem, response, threads, progress)


def resolve_weights(weights: object, names: Sequence[str]) -> Any:
    """Returns `weights` in the order of `names`, or uniform weights if it is `None`."""
    uniform = (Fraction(1, len(names)),) * len(names)
    return uniform if weights is None else order_by_name("weights", weights, names)


def _validate_combination(game: Game | MultiReceiverGame, options: list[str]) -> None:
    """Checks the names of the given `options`, which are in the order of `solve`'s `is_given`."""
    first, *others = options or [""]
    if first in ("credibility", "menu", "receiver_prior") and not isinstance(game, Game):
        raise InputError(f"{first} was passed with a MultiReceiverGame; {first} is for a Game")
    unsupported = [name for name in others if (first, name) != ("menu", "receiver_prior")]
    if first in ("credibility", "menu") and unsupported:
        raise InputError(f"{first} was passed with {unsupported[0]}; give only one of the two")


def _solve_menu(game: Game, problem: _core._ProblemSpec, progress: bool | None) -> MenuSolution:
    with open_progress_bar(progress, "programs") as report_progress:
        output = _core.solve_menu(
            game._core, problem["weights"] or (), problem["limit"], report_progress
        )
    schemes = (
        Scheme._from_joint(game, joint, signals=game.action_names) for joint in output["joint"]
    )
    return MenuSolution(output["value"], tuple(output["weights"]), tuple(schemes))


def _solve_credibility(
    game: Game,
    problem: _core._ProblemSpec,
    credibility: float | Fraction,
    threads: int | None,
    progress: bool | None,
) -> CredibilitySolution:
    weights, thread_count = problem["weights"] or (), resolve_thread_count(threads)
    with open_progress_bar(progress, "programs") as report_progress:
        output = _core.solve_credibility(
            game._core, weights, credibility, problem["limit"], thread_count, report_progress
        )
    return CredibilitySolution(
        output["value"],
        tuple(output["weights"]),
        _core.to_fraction(credibility),
        Scheme._from_joint(game, output["joint"]),
        tuple(tuple(map(tuple, by_type)) for by_type in output["responses"]),
        output["first_top_signal"],
    )


def _pack_prices(output: _core._SolutionOutput) -> tuple[int, ...]:
    """Returns the stored form of the dual prices: the numerators, then their denominator."""
    return (*output["price_numerators"], output["price_denominator"])


def _solve_single_receiver(
    game: Game,
    problem: _core._ProblemSpec,
    response: Response | None,
    threads: int | None,
    progress: bool | None,
) -> Solution:
    unit = "sets" if problem["max_signals"] else "posteriors"
    with open_progress_bar(progress, unit) as report_progress:
        output = _core.solve_persuasion(
            game._core, problem, resolve_thread_count(threads), report_progress
        )
    # A `Scheme` breaks ties in the sender's favor unless it is given the actions.
    actions = output["actions"] if output["opposes_sender"] and response is None else None
    return Solution(
        Scheme._from_joint(game, output["joint"], actions),
        output["value"],
        tuple(output["weights"]),
        _pack_prices(output),
        robust=problem["weights"] is None,
        method=output["method"],
        response=response,
        exact_gap=output["gap"],
        exact_objective=tuple(output["objective"]),
        exact_floor_prices=tuple(output["floor_prices"]),
    )
