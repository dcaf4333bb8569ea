"""Mediation, delegation and transparent motives: known answers, the reference and orderings."""

import json
import pickle
from dataclasses import replace
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct
from pyalgotalk.reference import protocols as reference
from tests.interrupts import assert_interruptible
from tests.persuasion.strategies import problems, reduced_examples
from tests.theory.strategies import games

CASES = json.loads((Path(__file__).parents[1] / "cases" / "protocols.json").read_text())
THREE_ACTION_GAME = ct.Game.from_tables([[0, 0], [1, 1], [2, 2]], [["2/3"] * 2, [1, 0], [0, 1]])
table_problems = problems(shapes=((1, 3), (1, 2), (1, 4)))


def solve_all(game, **options):
    """Mediation for the receiver and for the sender, delegation, and stochastic delegation."""
    return [
        *(ct.solve_mediation(game, by, **options) for by in ("receiver_payoff", "sender_payoff")),
        *(ct.solve_delegation(game, stochastic, **options) for stochastic in (False, True)),
    ]


def get_tables(game):
    prior = game.prior or [F(1, game.state_count)] * game.state_count
    tables = game._properties.sender_table, game._properties.receiver_table
    return np.array([F(p).limit_denominator() for p in prior]), *map(np.array, tables)


def assert_incentive_compatible(best):
    prior, sender, receiver = get_tables(best.game)
    table = np.array(best.exact_mechanism)
    assert table.min() >= 0
    assert set(table.sum(1)) == {1}
    payoffs_by_report = table @ sender
    assert (payoffs_by_report.diagonal() == payoffs_by_report[prior > 0].max(0)).all()
    payoffs_by_deviation = (table.T * prior) @ receiver.T
    if best.protocol == "mediation":
        assert (payoffs_by_deviation.diagonal() == payoffs_by_deviation.max(1)).all()
    assert best.exact_sender_payoff == payoffs_by_report.diagonal() @ prior
    assert best.exact_receiver_payoff == payoffs_by_deviation.trace()


@pytest.mark.parametrize("case", CASES)
def test_known_values(case):
    game = ct.Game.from_tables(case["sender"], case["receiver"], case["prior"])
    names = ("mediation_receiver", "mediation_sender", "delegation", "stochastic_delegation")
    expected = [case[name] for name in names]
    assert [best.value for best in solve_all(game)] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("bias", "expected"),
    [
        (1.2, [95.44, 106.771, 106, 108.165]),
        (2, [87.38, 96.370, 100, 100]),
        (4, [71.59, 76.378, 80.237, 80.237]),
    ],
)
def test_benchmarks_of_cai_and_wang(bias, expected):
    rows = dict(ct.benchmarks(ct.games.cai_wang(bias))["benchmark", "receiver_payoff"].rows())
    assert rows["best_for_receiver"] == pytest.approx(expected[0], abs=5e-3)
    actual = [rows[name] for name in ("mediation", "delegation", "stochastic_delegation")]
    assert actual == pytest.approx(expected[1:], abs=5e-4)


@reduced_examples
@given(table_problems)
def test_values_equal_reference(problem):
    prior, sender, (receiver,), _ = problem
    solutions = solve_all(ct.Game.from_tables(sender, receiver, prior))
    assert [best.exact_value for best in solutions] == [
        reference.solve_mediation(prior, sender, receiver, receiver),
        reference.solve_mediation(prior, sender, receiver, sender),
        reference.solve_delegation(prior, sender, receiver),
        reference.solve_stochastic_delegation(prior, sender, receiver),
    ]


@given(games("finite", 5) | games("tables", 4), st.sampled_from([0, 0.2]))
def test_protocols_are_ordered_and_incentive_compatible(arguments, noise):
    game = ct.Game(**arguments)
    for_receiver, for_sender, delegation, stochastic = solutions = solve_all(game)
    for best in solutions:
        assert_incentive_compatible(best)
    for bound in (for_receiver, for_sender):
        equilibrium = ct.best_equilibrium(game, noise, by=bound.by)
        assert getattr(equilibrium, bound.by) <= bound.value + 1e-12
    assert max(for_receiver.exact_value, delegation.exact_value) <= stochastic.exact_value
    assert delegation.exact_value == reference.solve_delegation(*get_tables(game))


@pytest.mark.parametrize("seed", range(4))
def test_search_over_sets_equals_brute_force(seed):
    tables = np.random.default_rng(seed).integers(0, 9, (2, 8, 6))
    game = ct.Game.from_tables(tables.sum(0), tables[1])
    assert ct.solve_delegation(game).exact_value == reference.solve_delegation(*get_tables(game))


@pytest.mark.parametrize("loss", [1, 1.4, 4])
def test_constraints_between_distant_states_hold(loss):
    for best in solve_all(ct.Game(9, 0.15, loss=loss, actions=12)):
        assert_incentive_compatible(best)


@pytest.mark.parametrize("loss", [1, 1.4, 2, 4])
@pytest.mark.parametrize("bias", [0.12, -0.3])
def test_real_actions_give_ordered_lower_bounds(loss, bias):
    game = ct.Game([0, 0.2, 0.3, 0.7, 1], bias, prior=[0.1, 0.3, 0.2, 0.1, 0.3], loss=loss)
    mediation, _, delegation, stochastic = solutions = solve_all(game, refinements=2)
    assert ct.best_equilibrium(game, by="receiver_payoff").receiver_payoff <= mediation.value + 1e-9
    assert max(mediation.value, delegation.value) <= stochastic.value + 1e-9
    for best, coarser in zip(solutions, solve_all(game, refinements=1), strict=True):
        assert best.last_change >= 0
        assert len(best.grid) == best.mechanism.shape[1]
        if best.protocol == "mediation":
            assert best.last_change == pytest.approx(best.value - coarser.value, abs=1e-15)
    # No real action is a profitable deviation, on the grid or off it.
    joint = mediation.mechanism.T * np.array(game.prior)
    obeying = (joint * abs(mediation.grid[:, None] - game.state_values) ** loss).sum(1)
    deviating = joint @ abs(np.linspace(0, 1, 2001) - game.state_values[:, None]) ** loss
    assert (obeying <= deviating.min(1) + 1e-12).all()


def test_real_actions_approach_closed_forms_of_continuum():
    game = ct.Game((np.arange(20) + 0.5) / 20, bias=0.1)
    # Goltsman, Hörner, Pavlov and Squintani: the receiver loses b(1 − b)/3 under mediation. With
    # discrete states it loses less, as if the bias were lower by about half a step.
    assert -0.1 * 0.9 / 3 < ct.solve_mediation(game, refinements=1).value < -0.07 * 0.93 / 3
    expected = ct.optimal_delegation(0.1).receiver_payoff
    assert ct.solve_delegation(ct.Game(101, 0.1), refinements=1).value == pytest.approx(
        expected, rel=0.1
    )


def test_delegation_allows_actions_beyond_states():
    # The low state's ideal is 0.6, so the two actions must average at least that.
    best = ct.solve_delegation(ct.Game(2, bias=0.6), refinements=10)
    assert best.used_actions == pytest.approx([0.1, 1.1], abs=1e-3)
    assert best.value == pytest.approx(-0.01, abs=1e-4)


@reduced_examples
@given(table_problems)
def test_transparent_motives_give_equilibrium_with_reference_value(problem):
    prior, sender, (receiver,), _ = problem
    values = [row[0] for row in sender]
    game = ct.Game.from_tables([[value] * len(prior) for value in values], receiver, prior)
    best = ct.solve_transparent_motives(game)
    assert best.exact_value == reference.solve_transparent_motives(prior, values, receiver)
    assert best.exact_value <= ct.solve_mediation(game, "sender_payoff").exact_value
    policy, responses = np.array(best.exact_policy), np.array(best.exact_responses)
    assert set(responses @ values) == {best.exact_value}
    payoffs = (policy.T * prior) @ np.array(receiver).T
    assert ((payoffs * responses).sum(1) == payoffs.max(1)).all()
    assert best.exact_mechanism == tuple(map(tuple, policy @ responses))


def test_benchmarks_give_value_of_lipnowski_and_ravid():
    assert ct.best_equilibrium(THREE_ACTION_GAME, by="sender_payoff").sender_payoff == 0
    row = ct.benchmarks(THREE_ACTION_GAME).filter(benchmark="best_for_sender").row(0, named=True)
    assert row["sender_payoff"] == 1
    assert row["note"].startswith("best of all equilibria")


@pytest.mark.parametrize(
    ("game", "noise", "is_proved"),
    [
        (ct.games.cai_wang(0.5), 0, True),
        (ct.games.cai_wang(0.5), 0.1, False),
        (ct.games.cai_wang(2), 0, False),
        (ct.games.cai_wang(9), 0.1, True),
        (ct.games.lewis(3), 1e-14, False),
        (ct.Game.lewis(3, messages=2), 0, False),
        (ct.Game(5, 0.1), 0, False),
    ],
)
def test_note_says_when_equilibrium_is_best_of_all(game, noise, is_proved):
    note = ct.benchmarks(game, noise).filter(benchmark="best_for_receiver")["note"].item()
    assert note.startswith("best of all equilibria") == is_proved


def test_benchmarks_omit_slow_rows():
    rows = ct.benchmarks(ct.Game(102, 0.1)).filter(benchmark="mediation")
    assert rows["receiver_payoff", "note"].row(0) == (
        None,
        "it would be too slow for this table; call solve_mediation",
    )


def test_result_prints_and_pickles():
    best = ct.solve_mediation(ct.Game(3, 0.3))
    assert f"grid of {len(best.grid)} actions, whose last refinement added" in repr(best)
    assert best.frame["probability"].sum() == pytest.approx(3)
    for result in (best, ct.solve_transparent_motives(THREE_ACTION_GAME)):
        assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ct.solve_mediation(ct.Game(3, lying_cost=1)), "game.lying_cost is 1"),
        (lambda: ct.solve_delegation(ct.games.spence()), "depends on the message"),
        (lambda: ct.solve_mediation(ct.Game(3), by="information"), "by is 'information'"),
        (lambda: ct.solve_transparent_motives(ct.games.lewis()), "sender depends on the state"),
        (lambda: ct.solve_transparent_motives(ct.Game(3)), "finitely many actions"),
    ],
)
def test_invalid_argument_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_too_few_messages_are_rejected():
    receiver = np.vstack([[2.5] * 3, 3 * np.eye(3)])
    game = ct.Game.from_tables([[0] * 3] + [[1] * 3] * 3, receiver)
    assert ct.solve_transparent_motives(game).exact_value == 1
    with pytest.raises(InputError, match=r"messages has 2 messages; .* uses 3"):
        ct.solve_transparent_motives(replace(game, messages=2))


def test_limits_name_an_alternative():
    game = ct.Game.from_tables(*np.random.default_rng(0).integers(0, 99, (2, 12, 12)))
    with pytest.raises(LimitError, match=r"not single-peaked.*limit=10;.*stochastic=True"):
        ct.solve_delegation(game, limit=10)
    with pytest.raises(LimitError, match="limit=10; raise limit"):
        ct.solve_mediation(game, limit=10)
    with pytest.raises(LimitError, match="fewer states"):
        ct.solve_mediation(ct.Game(5000, 0.1))


def test_mediation_is_interruptible():
    game = ct.Game(101, 0.1, actions=201)
    assert_interruptible(lambda: ct.solve_mediation(game), delay_seconds=0.2)
