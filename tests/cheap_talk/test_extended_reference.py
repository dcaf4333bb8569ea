"""Extended games against the pure-Python reference, and against known answers."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import cheap_talk as ct
from pyalgotalk.reference.extended_games import ExtendedGame
from pyalgotalk.reference.learning.extended_run import ExtendedRun
from tests.cheap_talk.extended_games import GAMES, NOISY_IDENTITY, build_disclosure_game
from tests.cheap_talk.support import assert_means_agree

CASES = json.loads((Path(__file__).parents[1] / "cases" / "extended_games.json").read_text())
PERIOD_COUNT = 50
PAIRS = {
    "epsilon-greedy": (ct.QLearner(alpha=0.5), ct.BayesianReceiver()),
    "revealing": (ct.QLearner(0.5, ct.EpsilonGreedy(0.4), "revealing"), ct.QReceiver(0.5)),
    "decaying": (
        ct.QLearner(0.5, ct.EpsilonGreedy(0.5, 0.05, "convergence"), "random", discount=0.5),
        ct.BayesianReceiver(every=7),
    ),
    "softmax": (
        ct.QLearner(0.5, ct.Softmax(0.2, 0.01), "babbling", discount=0.5),
        ct.EmpiricalReceiver(0.3),
    ),
    "exp3": (ct.Exp3(0.3, 0.5), ct.NaiveReceiver()),
    "urn": (ct.Urn(forgetting=0.1), ct.BayesianReceiver()),
    "ucb": (ct.Ucb(), ct.Urn()),
    "ewa": (ct.Ewa(temperature=0.2, slope=0.3, truth_bonus=0.1), ct.BayesianReceiver()),
    "regret-matching": (ct.RegretMatching(), ct.Ewa(temperature=0.2)),
    "policy-gradient": (ct.PolicyGradient(), ct.RegretMatching()),
}


def get_sender_column(trace, game, sender, name):
    if isinstance(game, ct.MultiSenderGame):
        return trace[f"sender_{sender}_{name}"].to_list()
    return trace[name if name == "message" else f"sender_{name}"].to_list()


@pytest.mark.parametrize("game_name", GAMES)
@pytest.mark.parametrize("pair_name", PAIRS)
def test_trajectory_matches_reference(game_name, pair_name):
    game, options = GAMES[game_name], {"periods": PERIOD_COUNT, "convergence_window": 5}
    result = ct.simulate(game, *PAIRS[pair_name], seed=3, first_run=2, **options)
    reference, trace = ExtendedRun(result.experiment, 2), result.trace(2)
    periods = [reference.run_period() for _ in range(PERIOD_COUNT)]
    assert trace["state"].to_list() == [period.state for period in periods]
    if game.receiver_signal:
        assert trace["receiver_signal"].to_list() == [each.receiver_signal for each in periods]
    for sender in range(game.sender_count):
        if game.sender_signal:
            signals = get_sender_column(trace, game, sender, "signal")
            assert signals == [period.observations[sender] for period in periods]
        messages = get_sender_column(trace, game, sender, "message")
        assert messages == [period.messages[sender] for period in periods]
        expected_payoffs = [period.sender_payoffs[sender] for period in periods]
        assert get_sender_column(trace, game, sender, "payoff") == pytest.approx(expected_payoffs)
    assert trace["action"].to_list() == pytest.approx([period.action for period in periods])
    assert trace["receiver_payoff"].to_list() == pytest.approx([p.receiver_payoff for p in periods])
    expected_policies = [sender.list_greedy_messages() for sender in reference.senders]
    assert result.policies.reshape(game.sender_count, -1).tolist() == expected_policies
    assert result.runs["last_change"][0] == reference.last_change


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("noise", [0, Fraction(1, 5)], ids=str)
def test_measures_and_exact_gains_match_reference(name, noise):
    game, rng = GAMES[name], np.random.default_rng(0)
    reference = ExtendedGame(game)

    def draw_row(feasible):
        weights = np.bincount(rng.choice(feasible, 2), minlength=game.message_count)
        return [Fraction(int(weight), 2) for weight in weights]

    intended = [list(map(draw_row, reference.feasible)) for _ in range(game.sender_count)]
    policies = [reference.add_noise(policy, noise) for policy in intended]
    *payoffs, receiver_payoff = reference.compute_payoffs(
        policies, reference.list_responses(policies)
    )
    gains = [
        reference.compute_sender_gain(policies, index, noise) for index in range(len(policies))
    ]
    is_multi_sender = isinstance(game, ct.MultiSenderGame)
    policy = intended if is_multi_sender else intended[0]
    measures = ct.measure(game, policy, noise)
    assert measures.information == pytest.approx(reference.compute_information(policies))
    assert measures.receiver_payoff == pytest.approx(receiver_payoff)
    actual_payoffs = measures.sender_payoffs if is_multi_sender else [measures.sender_payoff]
    assert actual_payoffs == pytest.approx(payoffs)
    actual_gains = measures.sender_gains if is_multi_sender else [measures.sender_gain]
    assert actual_gains == pytest.approx(gains)
    assert ct.check_equilibrium(game, policy, noise, "prior").sender_gains == pytest.approx(gains)
    assert max(gains) > 0


@pytest.mark.parametrize("name", GAMES)
def test_final_columns_match_measure(name):
    game = GAMES[name]
    result = ct.simulate(game, ct.QLearner(init="random"), periods=300, seed=1)
    row, policy = result.runs.row(0, named=True), result.policies[0]
    noisy, greedy = ct.measure(game, policy, 0.15), ct.measure(game, policy)
    assert (row["information"], row["greedy_information"]) == (
        noisy.information,
        greedy.information,
    )
    assert row["receiver_payoff"] == noisy.receiver_payoff
    assert row["greedy_receiver_payoff"] == greedy.receiver_payoff
    assert row["is_equilibrium"] == bool(ct.check_equilibrium(game, policy, 0.15))
    if isinstance(game, ct.MultiSenderGame):
        assert (row["sender_0_payoff"], row["sender_1_payoff"]) == noisy.sender_payoffs
        assert (row["sender_0_gain"], row["sender_1_gain"]) == noisy.sender_gains
        assert row["greedy_sender_1_payoff"] == greedy.sender_payoffs[1]
        assert row["sender_gain"] == max(noisy.sender_gains)
    else:
        assert (row["sender_payoff"], row["sender_gain"]) == (
            noisy.sender_payoff,
            noisy.sender_gain,
        )


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['biases']}{[*case['fields']]}")
def test_mean_receiver_payoff_matches_known_answer(case):
    grid = np.linspace(0, 1, case["states"])
    senders = [ct.QLearner(init=-((grid - grid[:, None] - bias) ** 2)) for bias in case["biases"]]
    game = ct.MultiSenderGame(case["states"], case["biases"], **case["fields"])
    runs = ct.simulate(game, senders, runs=24, periods=case["periods"], seed=0).runs
    sample = runs["receiver_payoff"].to_numpy()
    assert_means_agree(sample, case["mean_receiver_payoff"], case["sd"], case["runs"], 1e-7)


@pytest.mark.parametrize(
    "fields",
    [
        {"feasible_messages": np.ones((5, 5))},
        {"sender_signal": np.eye(5)},
        {"receiver_signal": [[1]] * 5},
        {"transition": np.full((5, 5), 0.2)},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_trivial_extension_learns_the_same_table(fields):
    options = {"runs": 3, "periods": 3000, "seed": 4, "payoff_window": 1000}
    expected = ct.simulate(ct.Game(5, 0.1), ct.QLearner(discount=0.5), **options)
    actual = ct.simulate(ct.Game(5, 0.1, **fields), ct.QLearner(discount=0.5), **options)
    assert np.asarray(actual.q).tobytes() == expected.q.tobytes()
    for column in expected.runs:
        if column.dtype.is_float():
            assert actual.runs[column.name].to_list() == pytest.approx(column.to_list()), (
                column.name
            )
        else:
            assert actual.runs[column.name].equals(column), column.name


def test_disclosure_unravels_from_silence():
    game, initial_values = build_disclosure_game(10), np.zeros((10, 11))
    initial_values[:, :10] = -4
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.15, decay=1e-4), init=initial_values)
    result = ct.simulate(game, sender, runs=8, periods=60_000, seed=0, snapshots=[0])
    assert result.snapshots["pools"].to_list() == [[10]] * 8
    assert (result.policies[:, 1:] == np.arange(1, 10)).all()
    assert result.runs["greedy_information"].to_list() == [1] * 8


def test_only_full_disclosure_is_an_equilibrium():
    game = build_disclosure_game(4)
    assert ct.check_equilibrium(game, [0, 1, 2, 3])
    assert ct.check_equilibrium(game, [4, 1, 2, 3])
    for silent_count in (2, 3, 4):
        verdict = ct.check_equilibrium(game, [4] * silent_count + [*range(silent_count, 4)])
        deviation = verdict.best_deviation
        assert (deviation.state, deviation.message) == (silent_count - 1, silent_count - 1)
    # Unless the receiver is sceptical about silence, the low states prefer it.
    verdict = ct.check_equilibrium(game, [0, 1, 2, 3], off_path="prior")
    gains = [(deviation.state, deviation.exact_gain) for deviation in verdict.deviations]
    assert gains == [(0, Fraction(3, 4)), (1, Fraction(11, 36))]


def test_senders_with_like_biases_reveal_the_state_to_a_sceptical_receiver():
    truthful = [range(5)] * 2
    assert ct.check_equilibrium(ct.MultiSenderGame(5, [0.3, 0.6]), truthful)
    assert not ct.check_equilibrium(ct.MultiSenderGame(5, [0.3, 0.6]), truthful, off_path="prior")
    # After the messages (4, 0), each action tempts sender 0 in state 0 or sender 1 in state 4.
    assert not ct.check_equilibrium(ct.MultiSenderGame(5, [0.6, -0.6]), truthful)


def test_verdict_names_the_sender_that_gains():
    verdict = ct.check_equilibrium(ct.MultiSenderGame(2, [0, 1]), [[0, 0], [0, 1]])
    assert verdict.deviations == (ct.Deviation(0, 1, Fraction(1), sender=1),)
    assert verdict.sender_gains == (0, 0.5)


def test_discounted_values_solve_bellman_equation_of_markov_chain():
    # Each state has one message, and the naive receiver's action is that message.
    biases, transition = np.array([0, 0.5, 1, 2]), np.array(NOISY_IDENTITY)
    game = ct.Game(4, biases, feasible_messages=np.eye(4), transition=transition)
    sender = ct.QLearner(alpha=0.01, discount=0.8)
    result = ct.simulate(game, sender, ct.NaiveReceiver(), runs=32, periods=20_000, seed=0)
    expected = np.linalg.solve(np.eye(4) - 0.8 * transition, -(biases**2))
    assert result.q.mean(axis=0).diagonal().tolist() == pytest.approx(expected, abs=0.1)


def test_prior_is_stationary_distribution():
    assert ct.Game(2, transition=[[0.9, 0.1], [0.3, 0.7]]).state_probabilities.tolist() == [
        0.75,
        0.25,
    ]
    assert ct.Game(2, transition=[[0.5, 0.5], [0, 1]]).state_probabilities.tolist() == [0, 1]
    transition = np.random.default_rng(0).dirichlet(np.ones(30), 30)
    prior = ct.Game(30, transition=transition).state_probabilities
    assert prior @ transition == pytest.approx(prior, rel=1e-12)
