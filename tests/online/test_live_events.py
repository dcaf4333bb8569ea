"""A live sender's event ids, timeouts and diagnostics."""

import dataclasses
import json
import pickle
import uuid

import numpy as np
import pytest
from online_support import create_judges_game

from pyalgotalk import InputError, files
from pyalgotalk import persuasion as bp
from pyalgotalk.persuasion.online.diagnostics import compute_prior_p_value

GAME = create_judges_game(0.4, 0.6, 0.8)


def test_default_ids_are_not_reused(tmp_path):
    sender = bp.LiveSender(GAME, seed=0)
    sender.save(tmp_path / "state.json")
    lost_id = sender.send(0).id
    senders = [bp.LiveSender.load(tmp_path / "state.json") for _ in range(2)]
    senders.append(bp.LiveSender(GAME, seed=0))
    ids = {lost_id, *(each.send(0).id for each in senders for _ in range(5))}
    assert len(ids) == 16
    assert max(ids) < 2**53
    for each in senders:
        with pytest.raises(InputError, match="never sent"):
            each.observe(lost_id, 0)


@pytest.mark.parametrize(
    "id", ["request-17", 17, np.int64(17), uuid.UUID(int=17), "017", ' =é,"', 2**63 - 1]
)
def test_callers_id_identifies_one_event(id, tmp_path):
    sender = bp.LiveSender(GAME, log=tmp_path / "log.csv")
    event = sender.send(1, id=id)
    assert event.id is id
    sender = bp.LiveSender(GAME, log=tmp_path / "log.csv")
    assert sender.get_event(id).belief.tolist() == event.belief.tolist()
    with pytest.raises(InputError, match="expected a new id"):
        sender.send(1, id=id)
    sender.observe(str(id), 1)
    with pytest.raises(InputError, match="expected a new id"):
        pickle.loads(pickle.dumps(sender)).send(1, id=id)
    assert (sender.rounds, sender.waiting) == (1, 0)


@pytest.mark.parametrize("id", ["", "a\nb", "x" * 201, "\ud800", -1, 2**63, 1.0, True, b"a"])
def test_invalid_id_is_rejected(id):
    with pytest.raises(InputError, match=r"^id is"):
        bp.LiveSender(GAME).send(0, id=id)


def test_callers_id_is_remembered_for_max_waiting_ids():
    sender = bp.LiveSender(GAME, max_waiting=3)
    for id in "abcda":
        sender.observe(sender.send(0, id=id).id, 0)
    with pytest.raises(InputError, match="expected a new id"):
        sender.send(0, id="c")


def test_event_gets_the_default_action_after_timeout_later_events(tmp_path):
    sender = bp.LiveSender(
        GAME, log=tmp_path / "log.csv", default_action="0", timeout=3, max_waiting=3
    )
    first, second, _ = (sender.send(1) for _ in range(3))
    assert (sender.rounds, sender.waiting) == (0, 3)
    scheme = sender.commit()
    assert sender.send(1).commitment is scheme
    assert (sender.rounds, sender.waiting, sender.expired) == (1, 3, 0)
    with pytest.raises(InputError, match="timed out"):
        sender.observe(first.id, 1)
    sender.observe(second.id, 1)
    assert "1 timed out" in repr(sender)
    log = files.read_actions(tmp_path / "log.csv", GAME)
    assert np.sum([counts for _, counts in log.counts], axis=0).tolist() == [1, 1]


def test_sender_learns_from_clicks_and_timeouts():
    rng, weights, payoffs = np.random.default_rng(0), [0.2, 0.2, 0.6], []
    sender = bp.LiveSender(GAME, seed=0, default_action=0, timeout=100)
    for state, type_index in zip(
        rng.random(8000) < 0.3, rng.choice(3, 8000, p=weights), strict=True
    ):
        event = sender.send(int(state))
        payoffs.append(event.commitment.payoffs @ weights)
        if event.commitment.actions[event.signal, type_index]:
            sender.observe(event.id, 1)
    assert np.mean(payoffs[4000:]) > 0.9 * bp.solve(GAME, weights).value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout": 5}, "both or neither"),
        ({"default_action": 0}, "both or neither"),
        ({"default_action": "skip", "timeout": 5}, "no action 'skip'"),
        ({"default_action": 0, "timeout": 5, "max_waiting": 4}, "at most max_waiting=4"),
        ({"default_action": 0, "timeout": 5, "expire_after": 4}, "expire_after=4"),
        ({"default_action": 0, "timeout": 5, "learner": bp.Hedge()}, "partial feedback"),
        ({"sync": True}, "expected a log"),
    ],
)
def test_inconsistent_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        bp.LiveSender(GAME, **options)


def test_diagnostics_count_events_and_resets():
    sender = bp.LiveSender(GAME, bp.Thompson(margin=0.01), seed=0, max_waiting=2)
    for index in range(3000):
        event = sender.send(int(index % 10 < 3))
        sender.observe(event.id, event.commitment.actions[event.signal, 0 if index < 1500 else 2])
    events = [sender.send(0) for _ in range(5)]
    sender.observe(events[-1].id, 1 - events[-1].commitment.actions[events[-1].signal].max())
    diagnostics = pickle.loads(pickle.dumps(sender)).get_diagnostics()
    assert json.loads(json.dumps(dataclasses.asdict(diagnostics))) == {
        "active_learner": "thompson",
        "resets": 1,
        "margin": 0.01,
        "rounds": 3001,
        "waiting": 1,
        "timed_out": 0,
        "expired": 3,
        "unexplained": 1,
        "state_counts": {"0": 2105, "1": 900},
        "prior": {"0": 0.7, "1": 0.3},
        "prior_p_value": 1,
        "contradicts_prior": False,
    }
    assert "contradict" not in repr(diagnostics)
    for _ in range(400):
        sender.send(1)
    assert "contradict the prior" in repr(sender.get_diagnostics())


@pytest.mark.parametrize(("frequency", "min_share", "max_share"), [(0.3, 0, 0.02), (0.29, 0.95, 1)])
def test_repeated_prior_test_has_its_level_and_detects_one_point(frequency, min_share, max_share):
    totals = np.array([10, 100, 1000, 3000, 10_000, 30_000, 100_000])
    counts = np.random.default_rng(0).binomial(np.diff(totals, prepend=0), frequency, (100, 7))
    is_rejected = [
        min(
            compute_prior_p_value(np.array([0.3, 0.7]), np.array([count, total - count]))
            for count, total in zip(row, totals, strict=True)
        )
        < 0.01
        for row in counts.cumsum(axis=1)
    ]
    assert min_share <= np.mean(is_rejected) <= max_share
