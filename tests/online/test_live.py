"""The live sender, and custom learners."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from online_support import (
    DEGENERATE_GAMES,
    LIVE_LEARNERS,
    create_judges_game,
    create_random_game,
    games,
    send_feedback,
    simulate_rounds,
)
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, files
from pyalgotalk import persuasion as bp

GAME = create_random_game()


@pytest.mark.parametrize("learner", LIVE_LEARNERS, ids=repr)
def test_live_sender_matches_simulation(learner):
    direct, live = (
        bp.simulate(GAME, each, rounds=3000, seed=9).curve
        for each in (learner, bp.LiveSender(GAME, learner, seed=9))
    )
    assert_frame_equal(
        direct.select("realised_payoff"), live.select("realised_payoff"), check_exact=True
    )
    assert live["bound"].is_null().all()


@pytest.mark.parametrize("learner", LIVE_LEARNERS, ids=repr)
def test_invalid_call_leaves_sender_unchanged(learner):
    sender = bp.LiveSender(create_judges_game(0.5, 0.8, prior=(1, 0)), learner, seed=0)
    send_feedback(sender, sender.send(0, id=0), 0)
    sender.send(0, id=1)
    sender.signal(0)
    before = pickle.dumps(sender)
    wrong_feedback_call = (
        (sender.observe_type, 0) if learner.feedback == "partial" else (sender.observe_action, 0, 0)
    )
    for call, *arguments in [
        wrong_feedback_call,
        (sender.signal, 1),
        (sender.signal, "guilty"),
        (sender.observe_type, 2),
        (sender.send, 1),
        (sender.observe, 0, 0),
        (sender.observe, 2, 0),
        (sender.observe, -1, 0),
        (sender.observe, True, 0),
        (sender.observe, "01", 0),
        (lambda: sender.send(0, id=0),),
        (lambda: sender.send(0, id=1),),
        (sender.observe, 1, 2),
        (lambda: sender.observe_type(0, id=0),),
        (lambda: sender.observe_type(2, id=1),),
        (sender.observe_action, 0, 2),
        (sender.observe_action, 7, 0),
        (sender.observe_action, -1, 0),
        (sender.observe_frequencies, [1]),
        (sender.observe_frequencies, [1, np.nan]),
    ]:
        with pytest.raises(InputError):
            call(*arguments)
        assert pickle.dumps(sender) == before


def test_unexplained_action_is_counted_and_duplicate_feedback_is_rejected():
    sender = bp.LiveSender(create_judges_game(0.5, 0.8), seed=0)
    innocent = sender.commit().beliefs[:, 0].argmax()
    sender.observe_action(innocent, 1)
    assert (sender.rounds, sender.unexplained) == (1, 1)
    assert "1 unexplained" in repr(sender)
    with pytest.raises(InputError, match="no scheme yet"):
        sender.observe_action(innocent, 0)


@pytest.mark.parametrize("learner", LIVE_LEARNERS, ids=repr)
def test_scheme_is_fixed_while_signals_are_pending(learner):
    sender = bp.LiveSender(GAME, learner, seed=0)
    simulate_rounds(sender, 30)
    scheme, signals = sender.commit(), [sender.signal(state % 3) for state in range(100)]
    for signal in signals:
        assert sender.commit() is scheme
        if learner.feedback == "full":
            sender.observe_type(0)
        else:
            sender.observe_action(signal, scheme.actions[signal, 0])
    assert (sender.rounds, sender.unexplained) == (130, 0)


def test_drop_unanswered_allows_a_new_scheme():
    sender = bp.LiveSender(GAME, bp.LinearBandit(), seed=0)
    sender.signal(0)
    assert len({id(scheme) for scheme, _, _ in simulate_rounds(sender, 100)}) == 1
    scheme = sender.commit()
    sender.drop_unanswered()
    assert sender.commit() is not scheme


@pytest.mark.parametrize("learner", [*LIVE_LEARNERS[:4], *LIVE_LEARNERS[5:]], ids=repr)
def test_feedback_may_be_delayed_reordered_or_missing(learner):
    game, rng, waiting = create_judges_game(0.4, 0.6, 0.8), np.random.default_rng(0), []
    sender, payoffs = bp.LiveSender(game, learner, seed=0), []
    for index, state in enumerate((rng.random(4000) < 0.3).astype(int).tolist()):
        scheme, event = sender.commit(), sender.send(state)
        assert event.commitment is scheme
        assert event.belief[state] > 0
        payoffs.append(scheme.payoffs[1])
        waiting += [event] * (index % 10 > 0)
        if len(waiting) > 40:
            send_feedback(sender, waiting.pop(rng.integers(40)), 1)
    assert (sender.rounds, sender.waiting, sender.unexplained) == (3560, 440, 0)
    assert np.mean(payoffs[-1000:]) > 0.42


@pytest.mark.parametrize(
    ("limits", "waiting"), [({"max_waiting": 10}, 10), ({"expire_after": 30}, 15)]
)
@pytest.mark.parametrize(
    ("learner", "max_bytes"), [(bp.Thompson(), 2000), (bp.GuardedThompson(), 3000)], ids=repr
)
def test_oldest_events_expire_and_the_state_stays_small(learner, max_bytes, limits, waiting):
    sender = bp.LiveSender(create_judges_game(0.5), learner, seed=0, **limits)
    ids = []
    for _ in range(2000):
        ids.append(sender.send(0).id)
        send_feedback(sender, sender.send(1), 0)
    assert (sender.waiting, sender.expired) == (
        waiting - ("max_waiting" in limits),
        2000 - sender.waiting,
    )
    assert len(pickle.dumps(sender)) < max_bytes
    with pytest.raises(InputError, match="has expired"):
        sender.observe(ids[0], 0)
    sender.observe(ids[-1], 0)


def test_concurrent_threads_lose_no_event(tmp_path):
    sender = bp.LiveSender(GAME, bp.LinearBandit(), seed=0, log=tmp_path / "log.csv")

    def serve_receivers(type_index):
        for state in 200 * [0, 1, 2]:
            send_feedback(sender, event := sender.send(state), type_index)
            if event.id % 400 == 0:
                sender.save(tmp_path / "state.json")

    default_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(serve_receivers, [0, 1, 2, 0]))
    finally:
        sys.setswitchinterval(default_interval)
    assert (sender.rounds, sender.waiting, sender.unexplained) == (2400, 0, 0)
    assert len(files.read_actions(tmp_path / "log.csv", GAME)) == 2400
    assert bp.LiveSender.load(tmp_path / "state.json").rounds > 1000


def test_live_block_exploration_requires_a_horizon():
    with pytest.raises(InputError, match="needs a horizon"):
        bp.LiveSender(GAME, bp.BlockExploration())


@given(games() | st.sampled_from(list(DEGENERATE_GAMES.values())), st.sampled_from(LIVE_LEARNERS))
def test_every_commitment_is_a_scheme_with_the_stated_actions_and_payoffs(game, learner):
    rounds = simulate_rounds(bp.LiveSender(game, learner, seed=0), 400)
    prior = np.array(game.exact_prior, dtype=float)
    for commitment, _, _ in rounds[::57]:
        np.testing.assert_allclose(
            commitment.weights @ commitment.beliefs, prior, rtol=1e-9, atol=0
        )
        np.testing.assert_allclose(commitment.table, commitment.scheme.table, atol=1e-9)
        np.testing.assert_allclose(commitment.payoffs, commitment.scheme.payoffs, atol=1e-8)
        np.testing.assert_array_equal(commitment.actions, commitment.scheme.actions)


def test_signals_follow_the_committed_table():
    sender = bp.LiveSender(GAME, bp.LinearBandit(), seed=0)
    table = sender.commit().table
    for state, row in enumerate(table):
        drawn = np.bincount([sender.signal(state) for _ in range(20_000)], minlength=len(row))
        np.testing.assert_allclose(drawn / 20_000, row, atol=0.015)


class RecordingLearner:
    """Commits to one table, and records its feedback in a list that deep copies share."""

    def __init__(self, table):
        self.table, feedback = table, []
        self.get_feedback = lambda: feedback

    def commit(self):
        return self.table

    def observe_action(self, signal, action):
        self.get_feedback().append((signal, action))


def test_custom_learner_receives_its_signal_indices_and_actions():
    learner = RecordingLearner([["4/7", 0, "3/7"], [0, 0, 1]])
    runs = bp.simulate(create_judges_game(0.5), learner, rounds=300, seed=0).runs
    assert set(learner.get_feedback()) == {(0, 0), (2, 1)}
    assert runs["expected_payoff"][0] == pytest.approx(0.6)
    assert runs["realised_payoff"][0] == pytest.approx(np.mean(learner.get_feedback(), axis=0)[1])


class GreedyLearner:
    def __init__(self, game):
        self.schemes = bp.schemes(game)

    def start(self, seed):
        self.counts = np.random.default_rng(seed).random(self.schemes.game.shape[0])

    def commit(self):
        return self.schemes[(self.schemes.payoffs @ self.counts).argmax()]

    def observe_frequencies(self, frequencies):
        self.counts += frequencies


@pytest.mark.parametrize(
    "wrap", [lambda custom: custom, lambda custom: bp.BlockExploration(custom)]
)
def test_custom_learner_learns_directly_and_inside_block_exploration(wrap):
    game = create_judges_game(0.4, 0.8)
    custom, types = GreedyLearner(game), bp.Independent([0.9, 0.1])
    runs = bp.simulate(game, wrap(custom), types, rounds=2000, runs=2, seed=0).runs
    assert runs["regret"].max() < 0.06
    assert not hasattr(custom, "counts")
    single_run = bp.simulate(game, wrap(custom), types, rounds=2000, first_run=1, seed=0).runs
    assert_frame_equal(single_run, runs[1:])


@pytest.mark.parametrize(
    "wrap", [lambda custom: custom, lambda custom: bp.BlockExploration(custom)]
)
def test_replay_uses_a_copy_of_the_custom_learner(wrap):
    custom = GreedyLearner(create_judges_game(0.4, 0.8))
    result = bp.simulate(create_judges_game(0.4, 0.8), wrap(custom), rounds=300, seed=0)
    custom.schemes = None
    assert_frame_equal(bp.simulate(**vars(result.experiment)).curve, result.curve)


def test_block_exploration_passes_its_estimates_to_the_inner_learner():
    feedback = []

    class ListeningLearner(GreedyLearner):
        def observe_frequencies(self, frequencies):
            feedback.append(frequencies)

    result = bp.simulate(GAME, bp.BlockExploration(ListeningLearner(GAME)), rounds=500, seed=0)
    estimates = np.array(feedback) @ result.spanner.vectors.T
    np.testing.assert_allclose(estimates.ravel(), result.blocks()["estimate"], atol=1e-12)


@pytest.mark.parametrize(
    ("methods", "error", "message"),
    [
        ({"commit": lambda self: None}, InputError, "no scheme"),
        ({"commit": lambda self: [[0.5, 0.4], [0, 1]]}, InputError, "sums to 0.9"),
        (
            {"commit": lambda self: bp.solve(create_judges_game(0.6)).scheme},
            InputError,
            "another game",
        ),
        ({"signal": lambda self, state: 1 - state}, InputError, "never sends"),
        ({"signal": lambda self, state: "high"}, InputError, "not in its scheme"),
        ({"observe_type": lambda self, type_index: None}, InputError, "attribute feedback"),
        ({"observe_action": lambda self, signal, action: 1 / 0}, ZeroDivisionError, "zero"),
    ],
)
def test_custom_learner_errors_are_reported(methods, error, message):
    with pytest.raises(error, match=message):
        bp.simulate(
            create_judges_game(0.5),
            type("Faulty", (RecordingLearner,), methods)([[1, 0], [0, 1]]),
            rounds=5,
        )


def test_custom_learner_supports_delay_and_inexact_responses():
    class AlternatingLearner(RecordingLearner):
        def commit(self):
            self.table = [row[::-1] for row in self.table]
            return self.table

    learner = AlternatingLearner([["4/7", 0, 0, "3/7"], [0, 0, 0, 1]])
    bp.simulate(create_judges_game(0.5), learner, rounds=200, delay=3, seed=0)
    convicting = [0, 0, 0] + [0, 3] * 97
    assert [action for _, action in learner.get_feedback()] == [
        int(signal == expected)
        for (signal, _), expected in zip(learner.get_feedback(), convicting, strict=True)
    ]
    for response, payoff in (bp.Approximate(0.01), 0), (bp.Logit(100), 0.3):
        runs = bp.simulate(create_judges_game(0.5), learner, rounds=20, response=response).runs
        assert runs["expected_payoff"][0] == pytest.approx(payoff)


def test_estimate_allows_for_pending_and_expired_events():
    game, rng = create_judges_game(0.4, 0.6), np.random.default_rng(0)
    sender = bp.LiveSender(game, seed=0, max_waiting=100)
    for _ in range(1000):
        event = sender.send(int(rng.random() < 0.3))
        if event.commitment.actions[event.signal, int(rng.random() < 0.7)] == 1:
            sender.observe(event.id, 1)
    estimate = sender.estimate()
    assert estimate.unanswered == 1000 - sender.rounds > sender.waiting
    assert estimate.frame["lower"][0] < 0.3 < estimate.frame["upper"][0]
