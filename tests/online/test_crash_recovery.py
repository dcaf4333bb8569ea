"""A live sender's log: replay after a crash, partial lines, full disks, rotation and sharing."""

import codecs
import copy
import csv
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from online_support import (
    LIVE_LEARNERS,
    create_judges_game,
    create_random_game,
    send_feedback,
    simulate_rounds,
)

from pyalgotalk import InputError, files
from pyalgotalk import persuasion as bp

GAME = create_judges_game(0.4, 0.6, 0.8)
requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs fork and setrlimit")


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def get_state(sender):
    state = sender.__getstate__()["state"]
    return {key: value for key, value in state.items() if key != "log_position"}


def serve_events(sender, count):
    for index in range(count):
        send_feedback(sender, sender.send(index % 2), index % 3)
    return sender


def create_saved_sender(game=GAME, **options):
    """Returns a sender with 5 answers in its checkpoint, and 5 more only in its log."""
    sender = serve_events(bp.LiveSender(game, seed=0, log="log.csv", **options), 5)
    sender.save("state.json")
    return serve_events(sender, 5)


def run_service(mode):
    script = Path(__file__).with_name("crashing_service.py")
    subprocess.run([sys.executable, script, mode, Path.cwd()], check=True)


@requires_posix
def test_killed_process_loses_and_repeats_no_acknowledged_action():
    run_service("kill")
    game = bp.games.two_thresholds()
    for directory in map(Path, map(str, range(16))):
        sent, observed = (
            (directory / name).read_text().split() for name in ("sent.txt", "observed.txt")
        )
        logged_count = len(files.read_actions(directory / "log.csv", game))
        sender = bp.LiveSender(game, log=directory / "log.csv", default_action=0, timeout=20)
        if (directory / "state.json").exists():
            replayed, sender = sender, bp.LiveSender.load(directory / "state.json")
            assert get_state(sender) == get_state(replayed)
        with open(directory / "log.csv") as file:
            rows = [(row["event"], row["operation"]) for row in csv.DictReader(file)]
        answered = [event for event, operation in rows if operation in ("observe", "timeout")]
        assert len(sent) == len(set(sent))
        assert {(event, "send") for event in sent} <= set(rows)
        assert {(event, "observe") for event in observed} <= set(rows)
        assert sender.rounds == len(answered) == len(set(answered)) == logged_count
        for event in set(sent) - set(answered):
            assert sender.get_event(event).id == event
        with pytest.raises(InputError, match="answered already"):
            sender.observe(observed[-1], 0)
    assert len(observed) > 40


@requires_posix
def test_call_that_fails_on_a_full_disk_can_be_repeated():
    run_service("fill")
    assert get_state(bp.LiveSender.load("state.json")) == get_state(
        bp.LiveSender.load("control.json")
    )
    assert len(files.read_actions("log.csv", bp.games.two_thresholds())) == 12


@requires_posix
def test_concurrent_processes_share_one_log():
    run_service("share")
    expected = bp.LiveSender(bp.games.two_thresholds(), log="log.csv")
    assert (expected.rounds, expected.waiting) == (300, 0)
    for index in range(3):
        assert get_state(bp.LiveSender.load(f"{index}.json")) == get_state(expected)


@pytest.mark.parametrize("learner", LIVE_LEARNERS, ids=repr)
def test_replay_restores_the_state_after_every_kind_of_call(learner):
    game, rng, events = create_random_game(), np.random.default_rng(0), []
    sender = bp.LiveSender(game, learner, log="log.csv", max_waiting=8)
    for index in range(150):
        if index == 50:
            sender.save("state.json")
        match rng.integers(7):
            case 0:
                sender.commit()
            case 1:
                simulate_rounds(sender, 1, index)
            case 2:
                sender.signal(0), sender.drop_unanswered()
            case 3 if learner.feedback == "full":
                sender.observe_frequencies([0.1, -2, 1e-9])
            case 4 if events:
                send_feedback(sender, events.pop(), index % 3)
            case _:
                event = sender.send(index % 3, id=f'=a,"{index}"' if index % 2 else None)
                events = [*events[-3:], event]
    assert sender.expired > 0
    for restored in (
        bp.LiveSender.load("state.json"),
        bp.LiveSender(game, learner, log="log.csv", max_waiting=8),
    ):
        assert get_state(restored) == get_state(sender)


@pytest.mark.parametrize("learner", LIVE_LEARNERS[3:], ids=repr)
def test_replay_with_another_seed_or_learner_counts_every_action(learner):
    original = create_saved_sender(learner=bp.Thompson())
    event = original.send(1)
    sender = bp.LiveSender(GAME, learner, seed=1, log="log.csv")
    assert sender.get_event(event.id).belief.tolist() == event.belief.tolist()
    assert sender.estimate().answers == serve_events(sender, 3).rounds - 3 == 10


def test_default_learner_replays_beliefs_that_are_not_candidate_posteriors():
    original = serve_events(bp.LiveSender(GAME, bp.Thompson(margin=0.013), 0, log="log.csv"), 40)
    event = original.send(1)
    sender = bp.LiveSender(GAME, log="log.csv")
    np.testing.assert_allclose(sender.get_event(event.id).belief, event.belief, atol=1e-12)
    sender.save("state.json")
    assert get_state(bp.LiveSender.load("state.json")) == get_state(sender)
    assert sender.estimate().answers == 40
    with pytest.raises(InputError, match="pass it as history"):
        bp.LiveSender(GAME, bp.LinearBandit(), log="log.csv")


def test_log_that_is_cut_at_any_byte_is_read_and_continued():
    game = bp.Game(GAME.prior, GAME.sender, GAME.receivers, ["é,", "b\nc"], ['"ä"', "=ö\nü"])
    sender = bp.LiveSender(game, seed=0, log="log.csv")
    sender.save("state.json")
    serve_events(sender, 2)
    content = Path("log.csv").read_bytes()
    for length in [*range(0, len(content) - 100, 7), *range(len(content) - 100, len(content) + 1)]:
        Path("log.csv").write_bytes(content[:length])
        expected = content[:length].count(b",observe")
        if expected and length % 4 == 0:
            assert len(files.read_actions("log.csv", game)) == expected
        assert serve_events(bp.LiveSender.load("state.json"), 1).rounds == expected + 1
        assert bp.LiveSender.load("state.json").rounds == expected + 1


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: codecs.BOM_UTF8 + content,
        lambda content: codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n").rstrip(),
        lambda content: content + b"\n  \n",
        lambda content: content + b"\0" * 100,
        lambda content: pl.read_csv(content).write_csv(quote_style="always").encode(),
    ],
)
@pytest.mark.parametrize("restarts", [False, True])
def test_log_that_was_saved_again_is_continued(rewrite, restarts):
    sender, path = create_saved_sender(), Path("log.csv")
    path.write_bytes(rewrite(path.read_bytes()))
    serve_events(bp.LiveSender.load("state.json") if restarts else sender, 2)
    assert bp.LiveSender.load("state.json").rounds == len(files.read_actions(path, GAME)) == 12
    assert path.read_bytes().count(b"\r\n") in (0, path.read_bytes().count(b"\n"))


def test_rotation_loses_no_action():
    sender = create_saved_sender()
    Path("log.csv").rename("old.csv")
    with pytest.raises(InputError, match=r"log\.csv.*does not exist"):
        bp.LiveSender.load("state.json")
    serve_events(sender, 3)
    assert len(files.read_actions("log.csv", GAME)) == 3
    with pytest.raises(InputError, match="lacks the records 12 to 21"):
        bp.LiveSender.load("state.json")
    Path("both.csv").write_bytes(Path("old.csv").read_bytes() + Path("log.csv").read_bytes())
    assert get_state(bp.LiveSender.load("state.json", log="both.csv")) == get_state(sender)
    sender.save("state.json")
    assert bp.LiveSender.load("state.json").rounds == 13


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",20,send", ",20,sent", 'operation is "sent"'),
        (",20,send", ",x,send", 'record is "x"'),
        (",20,send", ",send", "8 cells"),
        ("\n", "\n7", "not this sender's"),
        ("\n", "\r", "line terminator"),
        ("belief_0", "belief_9", "not a sender's log of this game"),
    ],
)
def test_damaged_log_is_rejected_and_left_unchanged(old, new, message):
    create_saved_sender()
    text = Path("log.csv").read_text().replace(old, new).rstrip("7")
    Path("log.csv").write_bytes(text.encode())
    with pytest.raises(InputError, match=rf"log\.csv.*{message}"):
        bp.LiveSender.load("state.json")
    assert Path("log.csv").read_bytes() == text.encode()


def test_file_that_is_not_a_log_is_left_unchanged():
    Path("notes.txt").write_text("one unterminated line")
    with pytest.raises(InputError, match="not a sender's log"):
        bp.LiveSender(GAME, log="notes.txt")
    assert Path("notes.txt").read_text() == "one unterminated line"


@pytest.mark.parametrize("path", [".", "missing/log.csv"])
def test_log_that_cannot_be_created_is_rejected(path):
    with pytest.raises(InputError, match="expected a writable file"):
        bp.LiveSender(GAME, log=path)


def test_checkpoint_finds_its_log_after_either_is_moved(tmp_path, monkeypatch):
    create_saved_sender(sync=True)
    for directory, names in ("both", ["state.json", "log.csv"]), ("backup", ["state.json"]):
        Path(directory).mkdir()
        for name in names:
            shutil.copy(name, directory)
    monkeypatch.chdir(tmp_path.parent)
    serve_events(bp.LiveSender.load(tmp_path / "both/state.json"), 1)
    serve_events(bp.LiveSender.load(tmp_path / "backup/state.json"), 2)
    assert len(files.read_actions(tmp_path / "both/log.csv", GAME)) == 11
    assert len(files.read_actions(tmp_path / "log.csv", GAME)) == 12


def test_pickle_keeps_the_log_and_copies_for_experiments_do_not():
    sender = create_saved_sender()
    serialized = pickle.dumps(sender)
    assert serve_events(copy.deepcopy(sender), 3).rounds == 13
    assert serve_events(bp.LiveSender.load("state.json", log=False), 3).rounds == 8
    bp.simulate(GAME, sender, rounds=20)
    serve_events(sender, 1)
    assert serve_events(pickle.loads(serialized), 1).rounds == 12
    assert len(files.read_actions("log.csv", GAME)) == 12
    Path("log.csv").unlink()
    with pytest.warns(UserWarning, match="has no log"):
        assert pickle.loads(serialized).rounds == 10


def test_senders_that_share_a_log_act_as_one():
    create_saved_sender()
    senders = [bp.LiveSender.load("state.json") for _ in range(2)]
    for index in range(60):
        first, second = senders[index % 2], senders[index % 3 % 2]
        send_feedback(second, event := first.send(index % 2), 0)
        with pytest.raises(InputError, match="answered already"):
            first.observe(event.id, 0)
    senders.append(bp.LiveSender.load("state.json"))
    assert len({str(sender.commit()) for sender in senders}) == 1
    assert [sender.rounds for sender in senders] == [70] * 3


def test_history_that_is_the_senders_own_log_counts_once():
    create_saved_sender()
    history = files.read_actions("log.csv", GAME)
    for log in "log.csv", "new.csv":
        assert bp.LiveSender(GAME, history=history, log=log).estimate().answers == 10


def test_log_shows_unanswered_events():
    sender = create_saved_sender(max_waiting=5)
    for index in range(40):
        if (event := sender.send(index % 2)).belief[1] > 0.5:
            send_feedback(sender, event, 0)
    sender.signal(0), sender.drop_unanswered(), sender.commit()
    expected = sender.waiting + sender.expired + 1
    for log in files.read_actions("log.csv", GAME), bp.ActionLog(GAME, pl.read_csv("log.csv")):
        estimate = bp.estimate_types(GAME, log)
        assert (estimate.answers, estimate.unanswered) == (sender.rounds, expected)
    assert sender.estimate().unanswered == expected > 20


def test_unanswered_events_are_counted_after_rotation():
    sender = bp.LiveSender(GAME, seed=0, log="log.csv")
    events = [sender.send(0) for _ in range(30)]
    Path("log.csv").unlink()
    for event in events:
        sender.observe(event.id, 0)
    for _ in range(30):
        sender.send(0)
    assert bp.estimate_types(GAME, files.read_actions("log.csv", GAME)).unanswered == 30


@pytest.mark.parametrize("learner", LIVE_LEARNERS, ids=repr)
@pytest.mark.parametrize("integer_type", [int, float])
def test_checkpoint_survives_a_json_tool_that_holds_numbers_as_floats(learner, integer_type):
    def reformat_number(text):
        return integer_type(number) if (number := float(text)).is_integer() else number

    game = bp.Game(GAME.prior, [[0, 0], [1e20, 2**70 + 1]], GAME.receivers)
    sender = serve_events(bp.LiveSender(game, learner, seed=2**63 - 1), 30)
    sender.send(0, id=2**63 - 1)
    sender.save(path := Path("state.json"))
    content = json.loads(path.read_text(), parse_int=reformat_number, parse_float=reformat_number)
    path.write_text(json.dumps(content, indent=2, sort_keys=True))
    loaded = bp.LiveSender.load(path)
    assert (loaded.game, loaded.seed, get_state(loaded)) == (game, 2**63 - 1, get_state(sender))
