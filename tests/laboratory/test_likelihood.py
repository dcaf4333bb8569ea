"""The likelihood of an agent: the reference, closed forms and errors."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import pyalgotalk
from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct
from pyalgotalk.reference.learning.likelihood import (
    Play,
    compute_receiver_log_likelihood,
    compute_sender_log_likelihood,
)
from tests.cheap_talk.support import RothErev

GAMES = {"real": ct.Game(4, 0.1, 0.2, messages=11), "finite": ct.Game.lewis(3)}
EITHER_SIDE = [
    ct.Urn(forgetting=0.1, experimentation=0.2),
    ct.Ewa(0.8, 0.4, 0.3, 2, 0.2, slope=0.1, truth_bonus=0.2, spillover=0.3, reference=-0.2),
    ct.Ewa(delta=0, temperature=0.2, init="zero"),
    ct.PolicyGradient(0.3, 0.2),
    ct.RegretMatching(0.2, 0.1),
]
SENDERS = [
    ct.QLearner(0.3, ct.Softmax(0.2), alpha_decay=0.1),
    ct.QLearner(0.3, ct.Softmax(0.2, 0.05), discount=0.5),
    ct.QLearner(0.3, ct.EpsilonGreedy(0.5, 0.1, 3, "first"), "zero"),
    ct.Exp3(0.2, 0.3),
    *EITHER_SIDE,
]
RECEIVERS = [ct.QReceiver(0.3, ct.Softmax(0.2), "revealing"), *EITHER_SIDE]


def draw_frame(game, subject_count=5, round_count=12, seed=0):
    """Uniformly random plays in a random order, with the receivers rematched in each round."""
    rng, size = np.random.default_rng(seed), subject_count * round_count
    subjects, rounds = np.divmod(np.arange(size), round_count)
    actions = (
        rng.uniform(-0.2, 1.2, size) if game.action_count is None else rng.integers(3, size=size)
    )
    columns = {
        "subject": subjects,
        "round": rounds,
        "receiver": subject_count + (subjects + rounds) % subject_count,
        "state": rng.integers(game.state_count, size=size),
        "message": rng.integers(game.message_count, size=size),
        "action": actions,
    }
    return pl.DataFrame(columns)[rng.permutation(size)]


def list_histories(frame, column):
    groups = frame.sort("round").partition_by(column)
    return [[Play(*row) for row in group.select(Play._fields).rows()] for group in groups]


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
@pytest.mark.parametrize("sender", SENDERS, ids=lambda agent: agent.kind)
def test_sender_likelihood_matches_reference(game, sender):
    frame = draw_frame(game)
    expected = compute_sender_log_likelihood(game, sender, list_histories(frame, "subject"))
    actual = ct.compute_log_likelihood(ct.PlayData(frame, game), sender=sender)
    assert actual == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
@pytest.mark.parametrize("receiver", RECEIVERS, ids=lambda agent: agent.kind)
def test_receiver_likelihood_matches_reference(game, receiver):
    frame = draw_frame(game).with_columns(action=pl.when(pl.col("round") != 4).then("action"))
    expected = compute_receiver_log_likelihood(game, receiver, list_histories(frame, "receiver"))
    actual = ct.compute_log_likelihood(ct.PlayData(frame, game), receiver=receiver)
    assert actual == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("sender", SENDERS, ids=lambda agent: agent.kind)
def test_unanswered_message_counts_and_teaches_nothing(sender):
    game = GAMES["real"]
    frame = draw_frame(game).with_columns(action=pl.when(pl.col("round") != 4).then("action"))
    expected = compute_sender_log_likelihood(game, sender, list_histories(frame, "subject"))
    actual = ct.compute_log_likelihood(ct.PlayData(frame, game), sender=sender)
    assert actual == pytest.approx(expected, rel=1e-10)


def test_counterfactual_payoffs_come_from_own_treatment():
    game, sender = GAMES["real"], ct.Ewa(temperature=0.2)
    frame = draw_frame(game).with_columns(treatment=pl.col("subject") % 2)
    data = ct.PlayData(frame, game)
    parts = [ct.compute_log_likelihood(data.select(treatment=x), sender=sender) for x in (0, 1)]
    assert ct.compute_log_likelihood(data, sender=sender) == pytest.approx(sum(parts))


def test_likelihood_is_independent_of_threads_and_vector_path(monkeypatch):
    game, sender = GAMES["real"], EITHER_SIDE[1]
    data = ct.PlayData(draw_frame(game, 300, 40), game)
    expected = ct.compute_log_likelihood(data, sender=sender, threads=1)
    for path in pyalgotalk.vector_paths():
        monkeypatch.setenv("PYALGOTALK_SIMD", path)
        assert ct.compute_log_likelihood(data, sender=sender, threads=3) == expected


def create_single_state_data(messages, game=GAMES["finite"]):
    columns = {"subject": 0, "round": range(len(messages)), "state": 0, "message": messages}
    return ct.PlayData(pl.DataFrame(columns | {"action": messages}), game)


def test_long_history_and_tiny_probability_do_not_underflow():
    data = create_single_state_data([1] * 5000)
    sender = ct.Ewa(temperature=1e-3)
    assert ct.compute_log_likelihood(data, sender=sender) == pytest.approx(-5000 * 1000)
    uniform = replace(sender, temperature=1e300)
    assert ct.compute_log_likelihood(data, sender=uniform) == pytest.approx(-5000 * math.log(3))


def test_ucb_ties_have_exact_probability():
    data = create_single_state_data([2, 0, 1, 0])
    assert ct.compute_log_likelihood(data, sender=ct.Ucb()) == pytest.approx(-math.log(3 * 2))


def test_random_initial_table_is_averaged_out():
    game, sender = ct.Game(4), ct.QLearner(exploration=ct.EpsilonGreedy(0), init="random")
    data = ct.PlayData(draw_frame(game, 200, 1), game)
    assert ct.compute_log_likelihood(data, sender=sender) / 200 == pytest.approx(
        -math.log(4), abs=0.08
    )


def test_impossible_choice_is_named_by_row():
    frame = pl.DataFrame({"subject": 0, "round": [3, 1, 2], "state": 0, "message": [0, 0, 2]})
    data = ct.PlayData(frame.with_columns(action=0), GAMES["finite"])
    row = data.plays.filter(round=2)["row"].item()
    with pytest.raises(InputError, match=f"row {row}: the message has probability zero"):
        ct.compute_log_likelihood(data, sender=ct.RegretMatching())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "neither is"),
        ({"sender": ct.Urn(), "receiver": ct.Urn()}, "both are"),
        ({"receiver": ct.BayesianReceiver()}, "no probabilities of actions"),
        ({"sender": RothErev(3, 3, is_sender=True)}, "Python player"),
        ({"sender": ct.Urn(actions=3)}, "only a receiver has actions"),
        ({"sender": ct.Ewa(init=[[0.0]])}, "init has 1 rows"),
    ],
)
def test_invalid_agent_is_rejected(arguments, message):
    data = ct.PlayData(draw_frame(GAMES["finite"]), GAMES["finite"])
    with pytest.raises(InputError, match=message):
        ct.compute_log_likelihood(data, **arguments)


def test_oversized_table_is_refused():
    with pytest.raises(LimitError, match="5000 rows of 5000 choices"):
        ct.compute_log_likelihood(create_single_state_data([0], ct.Game(5000)), sender=ct.Urn())
