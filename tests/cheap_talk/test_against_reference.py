"""Property tests of the core against the pure-Python reference, and invariants of any run."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyalgotalk import cheap_talk as ct
from pyalgotalk.reference.cheap_talk import FloatGame
from pyalgotalk.reference.learning.contexts import build_noisy_policy
from pyalgotalk.reference.learning.run import Run

PERIOD_COUNT = 150
CHECKED_RUN = 8
RANDOM_INITIALIZERS = ["diagonal", "random", "constant", "zero"]
PAYOFF_INITIALIZERS = ["babbling", "revealing", "optimistic", "paper"]
seeds = st.integers(0, 2**63 - 1)
learning_rates = st.sampled_from([0.1, 0.37, 1.0])


@st.composite
def games(draw, losses=("quadratic", "absolute", "quartic", "tables"), max_state_count=6):
    states, loss = draw(st.integers(2, max_state_count)), draw(st.sampled_from(losses))
    weights = draw(st.none() | st.lists(st.integers(0, 4), min_size=states, max_size=states))
    prior = [Fraction(w, sum(weights)) for w in weights] if weights and any(weights) else None
    options = {"prior": prior, "lying_cost": draw(st.sampled_from([0, 0, 0.5]))}
    if loss == "tables":
        row = st.lists(st.integers(-2, 2), min_size=states, max_size=states)
        table = st.lists(row, min_size=3, max_size=3)
        return ct.Game(states, sender=draw(table), receiver=draw(table), **options)
    bias, messages = (
        draw(st.sampled_from([0, 0.1, -0.07, 0.6])),
        draw(st.none() | st.integers(2, 19)),
    )
    return ct.Game(states, bias, messages=messages, loss=loss, **options)


@st.composite
def games_with_explicit_values(draw):
    """Games with explicit state values, and payoff tables that depend on the message."""

    def increasing_values(count):
        steps = st.lists(st.integers(-4, 12), min_size=count, max_size=count, unique=True)
        return steps.map(lambda steps: [step / 4 for step in sorted(steps)])

    states, messages = draw(st.integers(2, 4)), draw(st.integers(2, 5))
    options = {"messages": draw(st.just(messages) | increasing_values(messages))}
    options |= {
        "states": draw(increasing_values(states)),
        "lying_cost": draw(st.sampled_from([0, 0, 0.125])),
    }
    if draw(st.booleans()):
        row = st.lists(st.integers(-2, 2), min_size=states, max_size=states)
        table = st.lists(row, min_size=3, max_size=3)
        by_message = st.lists(table, min_size=messages, max_size=messages)
        payoff_tables = {"sender": draw(by_message), "receiver": draw(table | by_message)}
        return ct.Game(**options, **payoff_tables, actions=draw(st.none() | increasing_values(3)))
    bias = st.sampled_from([0, 0.25, -0.5])
    options["bias"] = draw(bias | st.lists(bias, min_size=states, max_size=states))
    options["actions"] = draw(st.none() | increasing_values(4))
    options["loss"] = draw(st.sampled_from([0.5, 1, 1.4 if options["actions"] else 3, 2, 2]))
    return ct.Game(**options, loss_scale=0.25, best_payoff=draw(st.sampled_from([0, 7])))


any_games = games() | games_with_explicit_values()
ties = st.sampled_from(["random", "first"])
constant_epsilon = st.builds(ct.EpsilonGreedy, st.sampled_from([0, 0.15, 0.5, 1]), ties=ties)
epsilon_greedy = constant_epsilon | st.builds(
    ct.EpsilonGreedy,
    st.sampled_from([0.15, 0.9]),
    st.sampled_from([0.002, 0.05]),
    st.sampled_from([0, 30, "convergence", "paper"]),
    ties,
)
softmax = st.builds(
    ct.Softmax, st.sampled_from([0.05, 1.0, None]), st.sampled_from([0, 0.01, 2e-5])
)
urns = st.builds(
    ct.Urn,
    st.sampled_from([None, 0.3]),
    st.sampled_from([0, 0.02]),
    st.sampled_from([0, 0.1]),
    st.sampled_from([None, 9]),
)


def q_learners(exploration, initializers=(None, *RANDOM_INITIALIZERS)):
    return st.builds(
        ct.QLearner,
        learning_rates,
        exploration,
        st.sampled_from(initializers),
        st.sampled_from([0, 0, 0.9]),
        st.sampled_from([0, 0.01]),
    )


exp3 = st.builds(
    ct.Exp3,
    st.sampled_from([0.15, 1.0]),
    st.sampled_from([None, 0.3]),
    st.sampled_from(RANDOM_INITIALIZERS),
)
senders = q_learners(epsilon_greedy | softmax, RANDOM_INITIALIZERS) | exp3 | urns
receivers = st.one_of(
    st.builds(ct.BayesianReceiver, st.sampled_from([1, 7])),
    st.builds(ct.EmpiricalReceiver, st.sampled_from([0.137, 1.0]), st.booleans()),
    st.just(ct.NaiveReceiver()),
    st.builds(
        ct.QReceiver, learning_rates, epsilon_greedy | softmax, st.sampled_from(RANDOM_INITIALIZERS)
    ),
    urns,
)


def simulate_batch(game, sender, receiver, seed, periods=PERIOD_COUNT, **options):
    """Simulates nine runs. The tests check the last, so that it is part of a batch."""
    options |= {
        "runs": CHECKED_RUN + 1,
        "periods": periods,
        "seed": seed,
        "convergence_window": 20,
        "threads": 1,
    }
    return ct.simulate(game, sender, receiver, **options)


def is_near_tie(row):
    """Returns whether rounding may have decided the argmax of `row`."""
    best, runner_up = sorted(row)[-2:][::-1]
    return best - runner_up < 1e-9


def compare_with_reference(result, reference, start=0):
    """Asserts that the trace matches `reference` up to rounding. Returns whether it got to the end.

    Two correct formulas can round a tie differently, after which the runs diverge.
    """
    for row in result.trace(CHECKED_RUN, start).iter_rows(named=True):
        period = reference.run_period()
        assert (period.state, period.message) == (row["state"], row["message"])
        assert period[2:6] == pytest.approx([row[name] for name in period._fields[2:6]], 1e-9, 1e-9)
        if period.greedy != row["greedy"]:
            assert is_near_tie(reference.sender.table[period.state])
            return False
    np.testing.assert_allclose(result.q[CHECKED_RUN], reference.sender.table, 1e-9, 1e-9)
    return True


def assert_bitwise_equal_to_reference(result):
    reference, periods = Run(result.experiment, CHECKED_RUN), result.experiment.periods
    expected_rows = [reference.run_period() for _ in range(periods)]
    assert (
        result.trace(CHECKED_RUN, 0, periods).select(expected_rows[0]._fields).rows()
        == expected_rows
    )
    assert result.q[CHECKED_RUN].tolist() == reference.sender.table
    row = result.runs.row(CHECKED_RUN, named=True)
    assert row["policy"] == reference.sender.greedy
    assert (row["last_change"], row["partition_changes"]) == (
        reference.last_change,
        reference.change_count,
    )
    return reference, expected_rows


@settings(max_examples=40)
@given(games(["quadratic", "tables"], max_state_count=12), q_learners(constant_epsilon), seeds)
def test_epsilon_greedy_run_is_bitwise_equal_to_reference(game, sender, seed):
    assert_bitwise_equal_to_reference(simulate_batch(game, sender, None, seed))


@pytest.mark.parametrize(
    "game",
    [ct.games.cai_wang(), ct.games.beer_quiche(0.4), ct.games.spence(), ct.Game([1, 2, 4, 8], 1.5)],
)
@pytest.mark.parametrize(
    "agents", [(ct.QLearner(), None), (ct.Urn(), ct.Urn()), (ct.QLearner(), ct.QReceiver())]
)
def test_long_run_with_explicit_values_matches_reference(game, agents):
    result = simulate_batch(game, *agents, seed=0, periods=500)
    assert compare_with_reference(result, Run(result.experiment, CHECKED_RUN))


@pytest.mark.parametrize("tie_rule", ["random", "first"])
def test_cycling_run_is_bitwise_equal_to_reference(tie_rule):
    sender = ct.QLearner(0.5, ct.EpsilonGreedy(0.15, ties=tie_rule), "constant")
    options = {"payoff_window": 2500, "partition_shares_from": 0}
    result = simulate_batch(ct.Game(7, 0.2), sender, None, 0, periods=6000, **options)
    reference, expected_rows = assert_bitwise_equal_to_reference(result)
    assert reference.change_count > 2 * len(reference.periods_by_partition) > 20

    shares = result.partition_shares.filter(run=CHECKED_RUN)
    assert shares["periods"].to_list() == sorted(
        reference.periods_by_partition.values(), reverse=True
    )
    assert shares["share"].sum() == pytest.approx(1)
    payoffs = np.array([period[3:5] for period in expected_rows])
    windows = [window.mean(axis=0) for window in np.split(payoffs, [2500, 5000])]
    curve = result.curve.filter(run=CHECKED_RUN)
    assert curve["period"].to_list() == [2500, 5000, 6000]
    np.testing.assert_allclose(curve.select("sender_payoff", "receiver_payoff"), windows)
    averages = result.runs.select("average_sender_payoff", "average_receiver_payoff").row(
        CHECKED_RUN
    )
    np.testing.assert_allclose(averages, payoffs.mean(axis=0))


@settings(max_examples=100)
@given(any_games, senders, receivers, seeds)
def test_every_agent_pair_matches_reference(game, sender, receiver, seed):
    result = simulate_batch(game, sender, receiver, seed, periods=80)
    compare_with_reference(result, Run(result.experiment, CHECKED_RUN))


@settings(max_examples=25)
@given(games(["tables"]), st.sampled_from([0, 0.3, 2**0.5]), st.booleans(), seeds)
def test_ucb_matches_reference(game, bonus, is_receiver, seed):
    agent = ct.Ucb(bonus)
    result = simulate_batch(game, agent, agent if is_receiver else None, seed, periods=80)
    assert compare_with_reference(result, Run(result.experiment, CHECKED_RUN))


@settings(max_examples=30)
@given(games(["quadratic"]), senders, receivers, seeds)
def test_game_shock_matches_reference(game, sender, receiver, seed):
    result, new_game = (
        simulate_batch(game, sender, receiver, seed, periods=40),
        replace(game, bias=0.3),
    )
    reference = Run(result.experiment, CHECKED_RUN)
    decay_from = getattr(getattr(sender, "exploration", None), "decay_from", 0)
    if decay_from != "paper" and compare_with_reference(result, reference):
        reference.replace_game(new_game)
        compare_with_reference(result.resume(40, game=new_game), reference, start=40)


@settings(max_examples=40)
@given(games(["quadratic", "quartic"], max_state_count=4), senders, receivers, seeds)
def test_expected_dynamics_match_reference(game, sender, receiver, seed):
    game = replace(game, messages=3)
    result = simulate_batch(game, sender, receiver, seed, periods=4, dynamics="expected")
    reference = Run(result.experiment, CHECKED_RUN)
    for _ in range(4):
        reference.run_expected_period()
        if any(map(is_near_tie, reference.sender.table)) and sender.kind == "q_learner":
            return
    np.testing.assert_allclose(result.q[CHECKED_RUN], reference.sender.table, 1e-9, 1e-9)
    if reference.receiver.table:
        np.testing.assert_allclose(
            result.receiver_q[CHECKED_RUN], reference.receiver.table, 1e-9, 1e-9
        )


@given(any_games, q_learners(constant_epsilon | softmax, [None, *PAYOFF_INITIALIZERS]), seeds)
def test_sender_initializer_matches_reference(game, sender, seed):
    result = ct.simulate(game, sender, periods=0, seed=seed)
    np.testing.assert_allclose(result.q[0], Run(result.experiment, 0).sender.table, atol=1e-12)


@given(any_games, st.sampled_from(PAYOFF_INITIALIZERS), seeds)
def test_receiver_initializer_matches_reference(game, init, seed):
    receiver = ct.QReceiver(exploration=ct.Softmax(0.5), init=init)
    result = ct.simulate(game, ct.QLearner(), receiver, periods=0, seed=seed)
    reference = Run(result.experiment, 0).receiver
    np.testing.assert_allclose(result.receiver_q[0], reference.table, atol=1e-12)
    np.testing.assert_allclose(
        result.action_probabilities[0], reference.compute_policy(), atol=1e-12
    )


@settings(max_examples=30)
@given(any_games, senders, seeds)
def test_final_measures_match_reference(game, sender, seed):
    result = simulate_batch(game, sender, None, seed, periods=50)
    reference = Run(result.experiment, CHECKED_RUN)
    if not compare_with_reference(result, reference):
        return
    reference.begin_period()
    float_game, row = reference.game, result.runs.row(CHECKED_RUN, named=True)
    greedy = build_noisy_policy(row["policy"], float_game.message_count, 0)
    for prefix, policy in (("", reference.sender.compute_policy()), ("greedy_", greedy)):
        actual = [
            row[prefix + name] for name in ("information", "sender_payoff", "receiver_payoff")
        ]
        assert actual == pytest.approx(
            [float_game.compute_information(policy), *float_game.compute_expected_payoffs(policy)],
            abs=1e-9,
        )
        assert actual[0] is None or 0 <= actual[0] <= 1


@given(any_games, st.data())
def test_measures_of_mixed_policy_match_reference(game, data):
    float_game, noise = FloatGame(game), data.draw(st.sampled_from([Fraction(0), Fraction(1, 4)]))
    counts = st.lists(
        st.integers(0, 3), min_size=float_game.message_count, max_size=float_game.message_count
    )
    rows = [data.draw(counts.filter(any)) for _ in range(game.state_count)]
    intended_policy = [[Fraction(count, sum(row)) for count in row] for row in rows]
    policy = [
        [noise / float_game.message_count + (1 - noise) * p for p in row] for row in intended_policy
    ]
    actions = [
        float_game.compute_best_response(float_game.compute_joint_probabilities(policy, m), m)
        for m in range(float_game.message_count)
    ]
    gain = 0
    for state, row in enumerate(intended_policy):
        payoffs = [
            float_game.compute_sender_payoff(state, m, action) for m, action in enumerate(actions)
        ]
        gain += float_game.prior[state] * (1 - noise) * (max(payoffs) - np.dot(row, payoffs))
    expected = [
        float_game.compute_information(policy),
        *float_game.compute_expected_payoffs(policy),
        gain,
        0,
    ]
    assert list(vars(ct.measure(game, intended_policy, noise)).values()) == pytest.approx(
        expected, abs=1e-9
    )


@given(games(["quadratic"]), q_learners(constant_epsilon), seeds)
def test_posterior_means_average_to_prior_mean(game, sender, seed):
    result, float_game = ct.simulate(game, sender, periods=500, seed=seed), FloatGame(game)
    policy = build_noisy_policy(
        result.policies[0], float_game.message_count, sender.exploration.epsilon
    )
    message_probabilities = np.dot(float_game.prior, np.array(policy, dtype=float))
    prior_mean = np.dot(float_game.prior, np.linspace(0, 1, game.states))
    assert message_probabilities @ result.actions[0] == pytest.approx(prior_mean, abs=1e-12)


slow_decay = st.builds(
    ct.EpsilonGreedy,
    st.sampled_from([0.15, 0.5]),
    st.sampled_from([1e-3]),
    st.sampled_from([0, "convergence"]),
)


@given(
    games(),
    q_learners(constant_epsilon | slow_decay, RANDOM_INITIALIZERS + PAYOFF_INITIALIZERS),
    seeds,
)
def test_early_stopping_changes_no_partition_or_measure(game, sender, seed):
    sender = replace(sender, discount=0)
    options = {"runs": 8, "periods": 50_000, "snapshots": 4, "convergence_window": 10_000}
    stopped, complete = (
        ct.simulate(game, sender, seed=seed, stop_early=stop_early, **options)
        for stop_early in (True, False)
    )
    label_columns = ["policy", "inflation"]
    assert stopped.snapshots.drop(label_columns).equals(complete.snapshots.drop(label_columns))
    assert stopped.runs.drop(*label_columns, "periods_played").equals(
        complete.runs.drop(*label_columns, "periods_played")
    )
    assert (complete.runs["periods_played"] == 50_000).all()
    if not sender.exploration.decay:
        assert (stopped.runs["is_equilibrium"] | (stopped.runs["periods_played"] == 50_000)).all()
