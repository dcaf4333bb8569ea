"""The benchmarks from each player's best equilibrium up to stochastic delegation."""

import contextlib
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pyalgotalk import _core
from pyalgotalk._validation.types import Exact
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.theory._arguments import OffPath
from pyalgotalk.cheap_talk.theory._outcome import Outcome
from pyalgotalk.cheap_talk.theory.mechanism import Mechanism, Payoff
from pyalgotalk.cheap_talk.theory.partitions import Equilibrium, best_equilibrium
from pyalgotalk.cheap_talk.theory.protocols import (
    get_prior,
    solve_delegation,
    solve_mediation,
    solve_transparent_motives,
)
from pyalgotalk.errors import InputError, LimitError

_PROVED_SCOPE = "best of all equilibria, since it equals mediation"
# These limits keep the rows within about a second together.
_MAX_COEFFICIENTS = 100_000
_MAX_PAYOFF_COUNT = 1600
_MAX_QUADRATIC_STATE_COUNT = 101
_MAX_GRID_STATE_COUNT = 21
_MAX_PAYOFF_BITS = 300
_REFINEMENT_THRESHOLDS = (17, 41)
"""A grid is refined once for each of these that the states do not exceed, under quadratic loss."""


def compute_protocol_rows(
    game: Game, noise: Exact, off_path: OffPath | None, search: Callable[[Payoff], Outcome]
) -> dict[str, Outcome]:
    """Returns the rows by name. `search` gives the best equilibrium of the class for a payoff."""
    # Here the two players' expected payoffs differ by a constant whenever the receiver obeys.
    is_aligned = game.exponent == 2 and game.action_count is None and game.is_cheap_talk
    is_aligned &= not isinstance(game.bias, tuple)
    for_receiver = _try_solver(game, solve_mediation, "receiver_payoff")
    for_sender = for_receiver if is_aligned else _try_solver(game, solve_mediation, "sender_payoff")

    def prove_best(best: Outcome, by: Payoff, bound: Mechanism | str) -> Outcome | None:
        """Returns `best`, which maximises `by`, if it earns the exact value of `bound`."""
        if isinstance(bound, str) or not _is_near_bound(best, bound):
            return None
        equilibrium = best_equilibrium(game, noise, off_path, by=by, progress=False)
        is_proved = _compute_exact_payoff(equilibrium, bound.by) >= bound.exact_value
        return best._replace(scope=_PROVED_SCOPE) if is_proved else None

    best = search("receiver_payoff")
    best_for_receiver = prove_best(best, "receiver_payoff", for_receiver) or best
    best_for_sender = best if is_aligned else prove_best(best, "receiver_payoff", for_sender)
    best_for_sender = best_for_sender or _try_transparent_motives(game, noise)
    if best_for_sender is None:
        best = search("sender_payoff")
        best_for_sender = prove_best(best, "sender_payoff", for_sender) or best
    return {
        "best_for_receiver": best_for_receiver,
        "best_for_sender": best_for_sender,
        "mediation": _build_row(for_receiver),
        "mediation_for_sender": _build_row(for_sender),
        "delegation": _build_row(_try_solver(game, solve_delegation, False)),
        "stochastic_delegation": _build_row(_try_solver(game, solve_delegation, True)),
    }


def _is_small(game: Game) -> bool:
    if game.action_count is None:
        max_count = _MAX_QUADRATIC_STATE_COUNT if game.exponent == 2 else _MAX_GRID_STATE_COUNT
        return game.state_count <= max_count and _estimate_payoff_bits(game) <= _MAX_PAYOFF_BITS
    return game.state_count * game.action_count <= _MAX_PAYOFF_COUNT


def _estimate_payoff_bits(game: Game) -> float:
    """Returns roughly the length of the longest exact payoff or probability on a grid."""

    def count_bits(numbers: object) -> int:
        fractions = map(_core.to_fraction, numbers if isinstance(numbers, tuple) else [numbers])
        return max(max(abs(x.numerator), x.denominator).bit_length() for x in fractions)

    distance_bits = 8 + max(count_bits(game.states), count_bits(game.bias))
    return max(float(game.exponent) * distance_bits, count_bits(get_prior(game)))


def _try_solver(game: Game, solver: Callable[..., Mechanism], option: object) -> Mechanism | str:
    """Returns the mechanism, or the reason why it is not computed."""
    if not game.is_cheap_talk:
        return "it needs free messages, and the payoffs depend on them"
    refinements = sum(game.state_count <= threshold for threshold in _REFINEMENT_THRESHOLDS)
    refinements = refinements if game.exponent == 2 else 1
    limit = _MAX_COEFFICIENTS if game.action_count else None
    if _is_small(game):
        with contextlib.suppress(LimitError):
            return solver(game, option, refinements=refinements, limit=limit, progress=False)
    return f"it would be too slow for this table; call {solver.__name__}"


def _try_transparent_motives(game: Game, noise: Exact) -> Outcome | None:
    if not noise and _is_small(game):
        with contextlib.suppress(InputError):
            best = solve_transparent_motives(game, limit=_MAX_COEFFICIENTS, progress=False)
            scope = "best of all equilibria; solve_transparent_motives gives the strategies"
            return _build_row(best)._replace(scope=scope)
    return None


def _build_row(mechanism: Mechanism | str) -> Outcome:
    if isinstance(mechanism, str):
        return Outcome(note=mechanism)
    payoffs = mechanism.sender_payoff, mechanism.receiver_payoff
    return Outcome(mechanism.information, *payoffs, scope=mechanism._describe_grid())


def _is_near_bound(best: Outcome, bound: Mechanism) -> bool:
    """Whether `best` may equal `bound`, and that is exact."""
    game, payoff = bound.game, getattr(best, bound.by)
    if payoff is None or game.action_count is None:
        return False
    scale = max(abs(value) for row in _get_table(game, bound.by) for value in row)
    return bool(abs(payoff - bound.value) <= 1e-9 * scale)


def _get_table(game: Game, by: Payoff) -> list[list[Fraction]]:
    properties = game._properties
    return (properties.sender_table if by == "sender_payoff" else properties.receiver_table) or []


def _compute_exact_payoff(equilibrium: Equilibrium, by: Payoff) -> Fraction:
    """Returns the payoff `by`, or a lower bound if noise hits an unused message with a tie."""
    game, noise = equilibrium.game, _core.to_fraction(equilibrium.noise)
    weights = np.array(_core.to_integer_weights("prior", get_prior(game)), object)
    table = np.array(_get_table(game, by), object) * weights / weights.sum()
    prior_payoffs = np.array(_get_table(game, "receiver_payoff"), object) @ weights
    silent_payoff = table.sum(1)[prior_payoffs == prior_payoffs.max()].min()
    messages = np.array(equilibrium._lowest_messages)
    first_messages = dict.fromkeys(messages[weights > 0].tolist())
    values, total = np.asarray(game.action_values), noise * silent_payoff
    pools = zip(first_messages, equilibrium.messages, equilibrium.actions, strict=True)
    for first_message, message_count, action in pools:
        # If several actions round to one float, the worst of them keeps the result a lower bound.
        total += min(
            (1 - noise) * row[messages == first_message].sum()
            + noise * Fraction(message_count, game.message_count) * (row.sum() - silent_payoff)
            for row in table[abs(values - action) == abs(values - action).min()]
        )
    return Fraction(total)
