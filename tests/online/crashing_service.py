"""A service around a live sender, which test_crash_recovery.py runs in child processes.

python crashing_service.py kill|fill|share DIRECTORY

It appends the id of each acknowledged `send` and `observe` to sent.txt and observed.txt.
"""

import errno
import itertools
import os
import random
import resource
import shutil
import signal
import sys
import time
from pathlib import Path

from pyalgotalk import persuasion as bp

GAME = bp.games.two_thresholds()
SNAPSHOT_COUNT = 16


def start_sender(directory):
    if (directory / "state.json").exists():
        return bp.LiveSender.load(directory / "state.json")
    return bp.LiveSender(GAME, log=directory / "log.csv", default_action="reject", timeout=20)


def serve_receivers(directory, rng, report_progress):
    sender, events = start_sender(directory), []
    with (
        open(directory / "sent.txt", "ab", buffering=0) as sent,
        open(directory / "observed.txt", "ab", buffering=0) as observed,
    ):
        for event_count in itertools.count(1):
            if rng.random() < 0.1:
                sender.commit()
            events.append(sender.send(int(rng.random() < 0.7)))
            sent.write(b"%d\n" % events[-1].id)
            if len(events) > 3 and rng.random() < 0.8:
                event = events[-4]
                sender.observe(event.id, event.commitment.actions[event.signal, rng.randrange(2)])
                observed.write(b"%d\n" % event.id)
            if rng.random() < 0.03:
                sender.save(directory / "state.json")
            if event_count == 10:
                report_progress()


def kill_repeatedly(root):
    """Kills and restarts the service, and copies its directory after each kill."""
    rng, directory = random.Random(0), root / "service"
    directory.mkdir()
    for index in range(SNAPSHOT_COUNT):
        reader, writer = os.pipe()
        if not (process_id := os.fork()):
            try:
                serve_receivers(directory, random.Random(index), lambda: os.write(writer, b"."))  # noqa: B023
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        os.close(writer)
        if index % 4 != 3:  # Otherwise the kill may interrupt the recovery.
            os.read(reader, 1)
        time.sleep(rng.uniform(0, 0.01))
        os.kill(process_id, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1]) == -signal.SIGKILL
        shutil.copytree(directory, root / str(index))


def fill_disk(root):
    """Makes every call fail at each byte of its record, and then repeats it with enough space."""
    sender, control = bp.LiveSender(GAME, seed=0, log=root / "log.csv"), bp.LiveSender(GAME, seed=0)
    sender.save(root / "state.json")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def retry_until_written(call, *arguments, **options):
        content = (root / "log.csv").read_bytes()
        for free_byte_count in itertools.count():
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(content) + free_byte_count, limits[1]))
            try:
                result = call(*arguments, **options)
                assert free_byte_count > 10
                return result
            except OSError as error:
                assert (error.errno, Path(error.filename).name) == (errno.EFBIG, "log.csv")  # noqa: PT017
                assert (root / "log.csv").read_bytes() == content
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    for index in range(12):
        event = retry_until_written(sender.send, index % 2, id=index)
        assert event.signal == control.send(index % 2, id=index).signal
        retry_until_written(sender.observe, index, index % 3 % 2)
        control.observe(index, index % 3 % 2)
    control.save(root / "control.json")
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        sender.save(root / "state.json")
    except OSError:
        return
    raise AssertionError("save must fail on a full disk")


def share_log(root):
    """Starts three processes at once on one new log. Each saves its last state."""
    process_ids = []
    for index in range(3):
        if not (process_id := os.fork()):
            sender = bp.LiveSender(GAME, log=root / "log.csv")
            for round_index in range(100):
                event = sender.send(round_index % 2)
                sender.observe(event.id, event.commitment.actions[event.signal, index % 2])
            sender.save(root / f"{index}.json")
            sys.exit()
        process_ids.append(process_id)
    assert [os.waitpid(process_id, 0)[1] for process_id in process_ids] == [0] * 3


if __name__ == "__main__":
    {"kill": kill_repeatedly, "fill": fill_disk, "share": share_log}[sys.argv[1]](Path(sys.argv[2]))
