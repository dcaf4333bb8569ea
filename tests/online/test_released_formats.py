"""Files and pickles that versions 0.2.0 and 0.3.0 wrote load with all their content."""

import json
import lzma
import pickle
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from online_support import LEARNERS, convert_rounds, send_feedback, simulate_rounds
from polars.testing import assert_frame_equal

from pyalgotalk import files
from pyalgotalk import persuasion as bp

FIXTURES = Path(__file__).parent / "fixtures"
LOG_COUNTS = (((1, 0), (9, 0)), ((1, 4), (0, 2)), ((2, 3), (2, 6)), ((3, 2), (3, 3)))


@pytest.fixture(scope="module")
def objects():
    """Pickles by kind of object, each with the values that version 0.2.0 gave for it."""
    return pickle.loads(lzma.decompress((FIXTURES / "objects-0.2.0.pickle.xz").read_bytes()))


def assert_has_columns(frame, expected):
    assert_frame_equal(frame.select(*expected), pl.DataFrame(expected), check_dtypes=False)


def test_live_sender_format_2_keeps_its_state():
    path = FIXTURES / "live-sender-2.json"
    sender = bp.LiveSender.load(path)
    assert (sender.rounds, sender.waiting, sender.seed) == (25, 2, 0)
    np.testing.assert_allclose(sender.estimate().weights, [0.5, 0.25, 0.25], atol=1e-6)
    expected, actual = json.loads(path.read_text())["state"], sender.__getstate__()["state"]
    assert {key: actual[key] for key in ("learned", "tallies")} == {
        key: expected[key] for key in ("learned", "tallies")
    }
    sender.observe(7, "acquit")
    assert (sender.rounds, sender.waiting) == (26, 1)


def test_action_log_format_1_can_be_read_and_extended(tmp_path):
    path = shutil.copy(FIXTURES / "action-log-1.csv", tmp_path)
    sender = bp.LiveSender.load(FIXTURES / "live-sender-2.json", log=path)
    assert files.read_actions(path, sender.game).counts == LOG_COUNTS
    assert sender.rounds == 25
    send_feedback(sender, sender.send("guilty"), 0)
    assert len(files.read_actions(path, sender.game)) == 26


@pytest.mark.parametrize("partial_line", ["", "2", "24,1,acq", "24,1,acquit,0.6,0."])
def test_format_2_sender_learns_the_later_actions_of_a_format_1_log(partial_line, tmp_path):
    path, game = tmp_path / "log.csv", bp.LiveSender.load(FIXTURES / "live-sender-2.json").game
    later_rows = f"7,0,acquit,1.0,0.0\n23,1,acquit,0.6,0.4\n{partial_line}"
    path.write_text((FIXTURES / "action-log-1.csv").read_text() + later_rows, newline="\r\n")
    assert len(files.read_actions(path, game)) == 27
    for expected in 27, 28:
        sender = bp.LiveSender.load(FIXTURES / "live-sender-2.json", log=path)
        assert (sender.rounds, sender.waiting) == (expected, 1)
        send_feedback(sender, sender.send("guilty"), 0)
    assert bp.LiveSender(game, log=path).rounds == len(files.read_actions(path, game)) == 29


def test_live_sender_format_3_replays_action_log_format_2(tmp_path):
    for name in "live-sender-3.json", "action-log-2.csv":
        shutil.copy(FIXTURES / name, tmp_path)
    assert bp.LiveSender.load(tmp_path / "live-sender-3.json", log=False).rounds == 5
    sender = bp.LiveSender.load(tmp_path / "live-sender-3.json")
    diagnostics = sender.get_diagnostics()
    assert (diagnostics.rounds, diagnostics.timed_out, diagnostics.waiting) == (10, 4, 2)
    assert len(files.read_actions(tmp_path / "action-log-2.csv", sender.game)) == 10
    sender.observe("request-11", "acquit")


def test_pickled_results_keep_their_frames_and_can_be_replayed(objects):
    assert len(objects["results"]) == 9
    for serialized, runs, curve, type_sequence in objects["results"]:
        result = pickle.loads(serialized)
        assert result.version == "0.2.0"
        assert_has_columns(result.runs, runs)
        assert_has_columns(result.curve, curve)
        assert result.type_sequence().tolist() == type_sequence
        assert "60 rounds, seed 0" in repr(result)
        if isinstance(result.experiment.learner, bp.BlockExploration):
            block_count = 60 // result.block_length
            assert result.blocks().height == block_count * len(result.spanner)


def test_pickled_live_senders_continue_identically(objects):
    assert len(objects["senders"]) == 8
    for serialized, expected in objects["senders"]:
        sender = pickle.loads(serialized)
        assert (sender.rounds, sender.waiting) == (20, 2)
        assert convert_rounds(simulate_rounds(sender, 20, 1)) == expected


def test_pickled_learners_and_action_log_are_unchanged(objects):
    assert pickle.loads(objects["learners"]) == LEARNERS[:-1]
    assert pickle.loads(objects["log"]).counts == LOG_COUNTS


def test_pickled_estimates_load_with_and_without_cached_values(objects):
    pickles, expected = objects["estimates"]
    for estimate in map(pickle.loads, pickles):
        assert_has_columns(estimate.frame, expected)
        assert (estimate.answers, estimate.mistakes) == (25, 0)
        assert "0.500" in repr(estimate)


def test_pickled_spanner_and_event_are_unchanged(objects):
    serialized, expected = objects["spanner"]
    assert_has_columns(pickle.loads(serialized).frame, expected)
    serialized, *expected = objects["event"]
    event = pickle.loads(serialized)
    assert [event.id, event.belief.tolist(), event.commitment.table.tolist()] == expected
