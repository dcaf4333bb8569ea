"""An assertion for the promise that Ctrl-C ends a long call within one second."""

import _thread
import threading
import time

import pytest

# Twice the promise, since a shared core can run at half its speed.
MAX_CPU_SECONDS = 2.0
MAX_WALL_SECONDS = 6.0


def assert_interruptible(call, is_ready=lambda: True, delay_seconds=0.5):
    """Interrupts `call`, which must use one worker thread, `delay_seconds` after `is_ready()`.

    The tight limit applies to CPU time, which other processes do not inflate. The looser limit on
    wall time catches a call that blocks without computing.
    """
    interrupt_times, finished = [], threading.Event()

    def interrupt_main_thread():
        while not is_ready() and not finished.wait(0.01):
            pass
        if not finished.wait(delay_seconds):
            interrupt_times.extend([time.process_time(), time.monotonic()])
            _thread.interrupt_main()

    threading.Thread(target=interrupt_main_thread).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        finished.set()
    cpu_start, wall_start = interrupt_times
    assert time.process_time() - cpu_start < MAX_CPU_SECONDS
    assert time.monotonic() - wall_start < MAX_WALL_SECONDS
