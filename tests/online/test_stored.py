"""A live sender's state: saved, pickled, migrated and damaged."""

import copy
import json
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from online_support import (
    LIVE_LEARNERS,
    convert_rounds,
    create_judges_game,
    create_random_game,
    send_feedback,
    simulate_rounds,
)

from pyalgotalk import InputError
from pyalgotalk import persuasion as bp
from pyalgotalk.persuasion.online._storage.document import _compute_checksum

FIXTURES = Path(__file__).parent / "fixtures"
GAME = create_random_game()
STORED_LEARNERS = [*LIVE_LEARNERS, bp.Thompson([1, 0, 2], margin="1/3")]


def create_trained_sender(learner, game=GAME, rounds=237):
    """Returns a sender after `rounds` rounds, and its three pending events."""
    sender, waiting = bp.LiveSender(game, learner, seed=0), []
    for state in range(3):
        waiting.append(sender.send(state % game.shape[2], id=state))
        simulate_rounds(sender, rounds // 3, state)
    return sender, waiting


@pytest.mark.parametrize("learner", STORED_LEARNERS, ids=repr)
@pytest.mark.parametrize("mid_round", [False, True])
def test_restored_sender_continues_identically(learner, mid_round, tmp_path):
    (sender, waiting), (control, _) = (
        create_trained_sender(learner, rounds=1237),
        create_trained_sender(learner, rounds=1237),
    )
    if mid_round:
        sender.commit(), control.commit()
    sender.save(tmp_path / "state.json")
    copies = [bp.LiveSender.load(tmp_path / "state.json"), pickle.loads(pickle.dumps(sender))]
    for each in control, *copies:
        assert (each.rounds, each.waiting, each.seed, each.learner) == (1236, 3, 0, learner)
        for event in waiting[::-1]:
            send_feedback(each, event, 1)
    expected = convert_rounds(simulate_rounds(control, 600, 1))
    assert [convert_rounds(simulate_rounds(each, 600, 1)) == expected for each in copies] == [
        True,
        True,
    ]


def test_fallback_learner_state_is_stored():
    sender = bp.LiveSender(create_judges_game(0.35, 0.9), bp.Thompson(), seed=0)
    for index in range(15_000):
        send_feedback(sender, sender.send(int(index % 10 < 3)), index // 200 % 2)
    assert sender.__getstate__()["state"]["learned"]["fallback"]["answers"] > 0
    assert convert_rounds(simulate_rounds(copy.deepcopy(sender), 300)) == convert_rounds(
        simulate_rounds(sender, 300)
    )


def test_format_1_senders_continue_identically():
    stored = pickle.loads((FIXTURES / "format-1.pickle").read_bytes())
    assert len(stored) == 6
    for sender, continuation in stored:
        assert sender.rounds == 137
        # Version 0.1.0 ordered posteriors and schemes differently, so after the current batch or
        # block these two learners draw others from the same distributions.
        compared_count = {LIVE_LEARNERS[5]: 7, LIVE_LEARNERS[4]: 3}.get(sender.learner, 50)
        for (scheme, _, _), (old_scheme, _, _) in zip(
            simulate_rounds(sender, 50, 1)[:compared_count], continuation, strict=False
        ):
            actual, expected = (
                [w for w in sorted(weights) if w > 1e-6]
                for weights in (scheme.weights, old_scheme.values())
            )
            assert actual == pytest.approx(expected, abs=1e-7)


def test_format_1_senders_load_before_during_and_between_rounds():
    cases = pickle.loads(lzma.decompress((FIXTURES / "format-1-more.pickle.xz").read_bytes()))
    assert len(cases) == 42
    for stored, rounds, payoffs in cases:
        sender = pickle.loads(pickle.dumps(pickle.loads(stored)))
        assert sender.rounds == rounds
        # Version 0.1.0 scaled payoffs differently, which changes an untrained sender's weights.
        if rounds or sender.game.shape[2] == 2:
            actual = [scheme.payoffs for scheme, _, _ in simulate_rounds(sender, 60, 1)][::3]
            np.testing.assert_allclose(actual, payoffs, atol=1e-7, err_msg=repr(sender))


def test_format_2_senders_continue_identically():
    cases = json.loads((FIXTURES / "format-2.json").read_text())
    assert len(cases) == len(STORED_LEARNERS) - 1, "version 0.1.0 had no GuardedThompson"
    for document, payoffs in cases:
        sender = object.__new__(bp.LiveSender)
        sender.__setstate__(document)
        assert sender.waiting == 3
        np.testing.assert_allclose(simulate_rounds(sender, 30)[-1][0].payoffs, payoffs, atol=1e-9)


def test_state_does_not_depend_on_the_order_of_the_posteriors():
    sender, _ = create_trained_sender(bp.Hedge())
    document, renumbered = sender.__getstate__(), object.__new__(bp.LiveSender)
    state = document["state"]
    state["posteriors"] = {
        str(int(index) + 1): belief for index, belief in state["posteriors"].items()
    }
    for scheme in state["schemes"]:
        scheme["posteriors"] = [index + 1 for index in scheme["posteriors"]]
    renumbered.__setstate__(document | {"sha256": _compute_checksum(document)})
    assert renumbered.__getstate__() == sender.__getstate__()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "damaged, or not JSON"),
        (lambda text: "", "damaged, or not JSON"),
        (lambda text: "[" * 100_000, "damaged, or not JSON"),
        (lambda text: "[1]", "not a stored sender"),
        (lambda text: text.replace('"rounds":237', '"rounds":238'), "damaged or edited"),
        (lambda text: text.replace('"format":3', '"format":4'), "format 4.*upgrade"),
        (lambda text: text.replace('"format":3', '"format":1'), "format 1"),
    ],
)
def test_corrupt_or_edited_file_error_names_the_file(change, message, tmp_path):
    path = tmp_path / "state.json"
    create_trained_sender(bp.Thompson())[0].save(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=f"state.json.*{message}"):
        bp.LiveSender.load(path)


def test_file_may_be_reformatted_but_not_be_a_pickle(tmp_path):
    path, (sender, _) = tmp_path / "state.json", create_trained_sender(bp.Thompson())
    path.write_text(json.dumps(sender.__getstate__(), indent=2, sort_keys=True), "utf-8-sig")
    assert bp.LiveSender.load(path).rounds == sender.rounds
    path.write_bytes(pickle.dumps(sender))
    with pytest.raises(InputError, match="not JSON"):
        bp.LiveSender.load(path)


@pytest.mark.parametrize("rotated", [False, True])
def test_save_rejects_the_path_of_the_log(rotated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = tmp_path / "log.csv"
    sender = bp.LiveSender(GAME, seed=0, log=log)
    simulate_rounds(sender, 3)
    content = log.read_bytes()
    if rotated:
        log = log.rename(tmp_path / "old.csv")
    with pytest.raises(InputError, match=r"log\.csv.*the sender's log"):
        sender.save("log.csv")
    assert [*tmp_path.iterdir()] == [log]
    assert log.read_bytes() == content


@pytest.mark.parametrize(
    "content", [b'{"kind": "other", "format": 2}', b"[1]", b"event,signal\n", b"\xff\x00\x80"]
)
def test_save_rejects_a_file_that_is_not_a_saved_sender(content, tmp_path):
    path = tmp_path / "state.json"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"state\.json.*not a saved live sender"):
        bp.LiveSender(GAME, seed=0).save(path)
    assert path.read_bytes() == content


def test_save_replaces_an_empty_file_and_a_saved_sender(tmp_path):
    path = tmp_path / "state.json"
    path.touch()
    for seed in range(3):
        bp.LiveSender(GAME, seed=seed).save(path)
        assert bp.LiveSender.load(path).seed == seed
        path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True))


def list_fields(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from list_fields(value[key])


DOCUMENTS = [
    create_trained_sender(learner, create_judges_game(0.4, 0.6, 0.8))[0].__getstate__()
    for learner in STORED_LEARNERS
]
INVALID_VALUES = [None, "x", [], {}, True, -1, 0, 1, 2, 7, 0.5, [0], [[0, 0]]]
INVALID_VALUES += [1e-320, 1e-50, 1e29, -1e29, 1e300, 2**53, 2**64 - 1]


@settings(max_examples=settings().max_examples * 10)
@given(st.sampled_from(DOCUMENTS), st.data())
def test_edit_with_valid_checksum_is_rejected_or_gives_a_valid_sender(document, data):
    document, sender = copy.deepcopy(document), object.__new__(bp.LiveSender)
    part = data.draw(st.sampled_from([document, document["state"], document["state"]["learned"]]))
    fields = list(list_fields(part))
    container, key = fields[data.draw(st.integers(0, len(fields) - 1))]
    container[key] = data.draw(st.sampled_from(INVALID_VALUES))
    if data.draw(st.integers(0, 9)) == 9:
        del container[key]
    try:
        sender.__setstate__(document | {"sha256": _compute_checksum(document)})
    except InputError:
        return
    prior = np.array(sender.game.exact_prior, dtype=float)
    for scheme, _, _ in simulate_rounds(sender, 40):
        np.testing.assert_allclose(scheme.weights @ scheme.beliefs, prior, atol=1e-5)
