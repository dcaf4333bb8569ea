"""Each learner compared with its pure-Python reference, round by round."""

import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from online_support import (
    build_reference_table,
    convert_to_dict,
    create_judges_game,
    create_random_game,
    games,
    list_probes,
    list_reference_schemes,
    simulate_round,
)

from pyalgotalk import persuasion as bp
from pyalgotalk.reference.online import full_feedback, guarded_thompson, partial_feedback
from pyalgotalk.reference.online import table as reference
from pyalgotalk.reference.online.thompson import Thompson
from pyalgotalk.reference.rng import Rng

seeds = st.integers(0, 2**53)


def generate_rounds(game, seed, count):
    """The type and the state of each round, as run 0 draws them when types are uniform."""
    types, states = (Rng(seed, 0, purpose) for purpose in (reference.TYPES, reference.STATES))
    prior, uniform = list(map(float, game.exact_prior)), [1 / game.shape[0]] * game.shape[0]
    for _ in range(count):
        yield (
            reference.sample_index(uniform, types.draw_uniform()),
            reference.sample_index(prior, states.draw_uniform()),
        )


def assert_schemes_equal(commitment, scheme, tolerance=1e-9):
    actual = convert_to_dict(commitment)
    for posterior in actual.keys() | scheme.keys():
        assert actual.get(posterior, 0) == pytest.approx(scheme.get(posterior, 0), abs=tolerance)


def assert_payoffs_equal(commitment, table, scheme, weights):
    """Two solvers of an LP may break a tie differently."""
    actual = table.compute_payoff(convert_to_dict(commitment), weights)
    expected = table.compute_payoff(scheme, weights)
    assert actual == pytest.approx(expected, abs=1e-8 * sum(map(abs, weights)))


@given(games(), seeds)
def test_hedge_matches_reference_schemes_signals_and_regret(game, seed):
    table, span = build_reference_table(game)
    oracle = full_feedback.Hedge(
        table, list_reference_schemes(game), Rng(seed, 0, reference.LEARNER)
    )
    sender, signals = bp.LiveSender(game, bp.Hedge(), seed), Rng(seed, 0, reference.SIGNALS)
    payoff_total = 0.0
    for type_index, state in generate_rounds(game, seed, 60):
        commitment, signal, _ = simulate_round(sender, type_index, state)
        assert_schemes_equal(commitment, oracle.commit())
        assert signal == table.sample_signal(convert_to_dict(commitment), state, signals)
        frequencies = [float(type_index == other) for other in table.types]
        payoffs = [table.compute_payoff(scheme, frequencies) for scheme in oracle.schemes]
        payoff_total += reference.dot(oracle.compute_probabilities(), payoffs)
        oracle.observe(frequencies)
    regret = bp.simulate(game, bp.Hedge(), rounds=60, seed=seed).runs["regret"][0]
    assert regret == pytest.approx(span * (max(oracle.totals) - payoff_total) / 60, abs=1e-9 * span)


def test_hedge_active_set_matches_reference():
    game = create_random_game(types=2, seed=2)
    table, _ = build_reference_table(game)
    oracle = full_feedback.Hedge(table, list_reference_schemes(game), Rng(0, 0, reference.LEARNER))
    sender = bp.LiveSender(game, bp.Hedge(), 0)
    # The first leader pulls far ahead, and is then overtaken.
    for type_index in [0] * 700 + [1] * 1800:
        assert_schemes_equal(simulate_round(sender, type_index, 0)[0], oracle.commit())
        oracle.observe([1 - type_index, type_index])


@given(games(), seeds, st.booleans())
def test_perturbed_leader_matches_reference(game, seed, lazy):
    table, _ = build_reference_table(game)
    rng = Rng(seed, 0, reference.LEARNER)
    oracle = full_feedback.PerturbedLeader(table, list_reference_schemes(game), rng, lazy)
    sender = bp.LiveSender(game, bp.PerturbedLeader(lazy), seed)
    for type_index, state in generate_rounds(game, seed, 60):
        assert_payoffs_equal(
            simulate_round(sender, type_index, state)[0], table, oracle.commit(), oracle.perturbed
        )
        oracle.observe([float(type_index == other) for other in table.types])


@given(
    games(),
    seeds,
    st.sampled_from([bp.Hedge(), bp.PerturbedLeader(), bp.PerturbedLeader(lazy=True)]),
    st.sampled_from([0, 0.01, 0.5]),
    st.integers(3, 7),
)
def test_block_exploration_matches_reference(game, seed, inner, threshold, length):
    (table, _), spanner = build_reference_table(game), bp.spanner(game, threshold)
    assume(not spanner.ruinous)
    payoffs = [
        [0] * len(row) if index in spanner.hidden else row
        for index, row in enumerate(table.payoffs)
    ]
    visible = reference.PosteriorTable(table.prior, table.beliefs, table.actions, payoffs)
    rng = Rng(seed, 0, reference.LEARNER)
    if inner == bp.Hedge():
        full = full_feedback.Hedge(visible, list_reference_schemes(game), rng)
    else:
        full = full_feedback.PerturbedLeader(visible, list_reference_schemes(game), rng, inner.lazy)
    oracle = partial_feedback.BlockExploration(table, list_probes(spanner), length, full, rng)
    learner = bp.BlockExploration(inner, threshold=threshold, block_length=length)
    sender = bp.LiveSender(game, learner, seed)
    for type_index, state in generate_rounds(game, seed, 90):
        commitment, signal, action = simulate_round(sender, type_index, state)
        scheme = oracle.commit()
        if inner == bp.Hedge() or oracle.offset in oracle.schedule:
            assert_schemes_equal(commitment, scheme)
        else:
            assert_payoffs_equal(commitment, visible, scheme, full.perturbed)
        oracle.observe(int(commitment.posteriors[signal]), action)


def compare_linear_bandit(game, seed, rounds, tolerance):
    table, _ = build_reference_table(game)
    oracle = partial_feedback.LinearBandit(table, list_probes(bp.spanner(game)))
    sender = bp.LiveSender(game, bp.LinearBandit(), seed)
    signals = Rng(seed, 0, reference.SIGNALS)
    for type_index, state in rounds:
        commitment, signal, action = simulate_round(sender, type_index, state)
        assert_schemes_equal(commitment, oracle.commit(), tolerance)
        assert signal == table.sample_signal(convert_to_dict(commitment), state, signals)
        oracle.observe(int(commitment.posteriors[signal]), action)


@settings(max_examples=15)
@given(games(), seeds)
def test_linear_bandit_matches_reference(game, seed):
    assume(not bp.spanner(game).ruinous)
    compare_linear_bandit(game, seed, generate_rounds(game, seed, 80), 1e-6)


def test_linear_bandit_active_set_matches_reference():
    game = create_random_game(types=2, seed=2)
    states = (state for _, state in generate_rounds(game, 0, 2000))
    compare_linear_bandit(game, 0, zip([0] * 700 + [1] * 1300, states, strict=True), 1e-4)


@given(games(), seeds)
def test_types_are_drawn_as_documented(game, seed):
    drawn = bp.simulate(game, bp.PerturbedLeader(), rounds=100, seed=seed).type_sequence()
    np.testing.assert_array_equal(
        drawn, [type_index for type_index, _ in generate_rounds(game, seed, 100)]
    )


@pytest.mark.parametrize(
    ("game", "mistake_rate"),
    [
        (create_judges_game(0.4, 0.6, 0.8), 0),
        (create_judges_game(0.35, 0.5, 0.55, 0.7, 0.9), 0.3),
        (create_random_game(2, 2), 0.05),
    ],
)
def test_thompson_matches_reference_with_a_change_and_mistakes(game, mistake_rate):
    last = game.shape[0] - 1
    rounds = [
        (type_index if index < 300 else last, s)
        for index, (type_index, s) in enumerate(generate_rounds(game, 1, 600))
    ]
    compare_thompson(game, rounds, mistake_rate)


def test_thompson_falls_back_in_the_same_round():
    game = create_judges_game(0.35, 0.9)
    rounds = [
        (index // 200 % 2, state)
        for index, (_, state) in enumerate(generate_rounds(game, 1, 12_000))
    ]
    assert compare_thompson(game, rounds).fallback.round_count > 100


def compare_thompson(game, rounds, mistake_rate=0):
    (table, span), rng = build_reference_table(game), Rng(1, 0, reference.LEARNER)
    by_action = (np.array(table.beliefs) @ np.array(game.sender, dtype=float).T / span).tolist()
    oracle = Thompson(
        table, by_action, list_reference_schemes(game), list_probes(bp.spanner(game)), rng
    )
    sender, rng = bp.LiveSender(game, bp.Thompson(), 1), np.random.default_rng(0)
    for type_index, state in rounds:
        event = sender.send(state)
        assert_schemes_equal(event.commitment, oracle.commit(), 1e-6)
        posterior = int(event.commitment.posteriors[event.signal])
        action = (
            0
            if rng.random() < mistake_rate * (posterior % 2)
            else table.actions[posterior][type_index]
        )
        sender.observe(event.id, action)
        oracle.observe(posterior, action)
        if oracle.fallback and oracle.fallback.round_count > 100:
            break
    assert sender.__getstate__()["state"]["learned"]["changes"] == oracle.change_count
    return oracle


def create_default_learners(game):
    """Returns a live sender, its reference, and a function that plays one round of both."""
    sender_payoffs, *receivers = (
        [[Fraction(str(payoff)) for payoff in row] for row in table]
        for table in (game.sender, *game.receivers)
    )
    planner = guarded_thompson.Planner(game.exact_prior, sender_payoffs, receivers)
    cells = [
        tuple(Fraction(p).limit_denominator(10**6) for p in row)
        for row in bp.posteriors(game).beliefs
    ]
    oracle = guarded_thompson.GuardedThompson(planner, cells, Rng(1, 0, reference.LEARNER))
    sender = bp.LiveSender(game, seed=1)

    def compare_round(state, select_action):
        event, expected = sender.send(state), oracle.commit()
        beliefs = [
            tuple(Fraction(entry, sum(mass)) for entry in mass) for mass in event.commitment._masses
        ]
        actual = dict(zip(beliefs, event.commitment.weights, strict=True))
        for belief in actual.keys() | expected.keys():
            assert actual.get(belief, 0) == pytest.approx(expected.get(belief, 0), abs=1e-6)
        action = select_action(event, beliefs[event.signal])
        sender.observe(event.id, action)
        oracle.observe(beliefs[event.signal], action)

    return sender, oracle, compare_round


@pytest.mark.parametrize("shift", [0, Fraction(1, 100)])
def test_default_learner_matches_reference_with_a_change_and_lost_ties(shift):
    game, thresholds = create_judges_game(0.4, 0.8), [Fraction(2, 5), Fraction(4, 5)]
    sender, oracle, compare_round = create_default_learners(game)
    for index, (_, state) in enumerate(generate_rounds(game, 1, 400)):
        threshold = thresholds[index >= 200] + shift
        compare_round(state, lambda _, belief, threshold=threshold: int(belief[1] >= threshold))
    diagnostics = sender.get_diagnostics()
    assert diagnostics.resets == oracle.reset_count > 0
    assert (diagnostics.margin > 0) == (oracle.leader.level > 0) == (shift > 0)


def test_default_learner_matches_reference_after_its_guard_triggers():
    game = create_judges_game(0.4, 0.8)
    sender, oracle, compare_round = create_default_learners(game)
    for index, (type_index, state) in enumerate(generate_rounds(game, 1, 200)):
        if index == 10:
            stored = json.loads(sender._core.save_state())
            stored["learned"]["guard"]["realized_total"] = oracle.guard.realized_total = -1e9
            sender._initialize(sender._settings, (), json.dumps(stored).encode())
        compare_round(
            state, lambda event, _, k=type_index: event.commitment.actions[event.signal, k]
        )
    assert sender.get_diagnostics().active_learner == "perturbed_leader"
