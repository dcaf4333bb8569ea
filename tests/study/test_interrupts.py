"""Ctrl-C is never swallowed, and stops a sweep within one second."""

import itertools
import signal
import sys
import threading
import time

import pytest

from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from pyalgotalk import study
from pyalgotalk._validation.specifications import to_json
from pyalgotalk.study.grid import build_design
from tests.interrupts import MAX_CPU_SECONDS, MAX_WALL_SECONDS

JUDGES = bp.games.two_thresholds()
EXPERIMENT = ct.Experiment(ct.Game(2, [0.1, "1/1234567"], prior=[0.25, 0.75]), snapshots=[1])
LONG_RUNS = {"periods": 10**12, "stop_early": False}


def call_with_interrupt(function, call_index):
    """Calls `function`, raising `KeyboardInterrupt` in the package's n-th Python call.

    Returns whether the interrupt was raised, and whether it reached the caller.
    """
    counter, was_raised = itertools.count(), False

    def trace(frame, *_):
        nonlocal was_raised
        # An exception cannot propagate from a generator that is being finalised.
        is_generator = frame.f_generator is not None
        is_in_package = frame.f_globals.get("__name__", "").startswith("pyalgotalk")
        if is_in_package and not is_generator and next(counter) == call_index:
            was_raised = True
            raise KeyboardInterrupt

    previous_trace = sys.gettrace()
    try:
        sys.settrace(trace)
        function()
    except KeyboardInterrupt:
        return was_raised, True
    finally:
        sys.settrace(previous_trace)
    return was_raised, False


@pytest.mark.parametrize(
    "function",
    [
        lambda: to_json(EXPERIMENT),
        lambda: to_json(bp.Experiment(JUDGES, types=[0, 1], response=bp.Logit(2))),
        lambda: build_design(EXPERIMENT, {"epsilon": [0.1, "1/1234567"]})[0].build_experiments(),
    ],
)
def test_interrupt_propagates_from_every_call(function):
    function()  # Fills the caches, so that every later call makes the same nested calls.
    for call_index in itertools.count():
        was_raised, was_propagated = call_with_interrupt(function, call_index)
        assert was_propagated == was_raised, call_index
        if not was_raised:
            break
    assert call_index > 3


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (ct.Game(), {"grid": {"bias": [index / 10**6 for index in range(200_000)]}}),
        (ct.Game(), {"grid": {"bias": [0, 0.1]}, **LONG_RUNS}),
        (ct.Game(), {"grid": {"bias": [0, 0.1]}, "payoff_window": 10**11, **LONG_RUNS}),
        (JUDGES, {"grid": {"seed": [0, 1]}, "runs": 1000, "rounds": 10**7}),
    ],
    ids=["validation", "simulation", "nested tables", "persuasion"],
)
def test_sweep_stops_within_one_second(game, settings, tmp_path):
    study.sweep(ct.Game(2), grid={}, periods=1, out=tmp_path / "imports")
    interrupt_times = []

    def send_interrupt():
        interrupt_times.append((time.monotonic(), time.process_time()))
        signal.raise_signal(signal.SIGINT)

    timer = threading.Timer(0.3, send_interrupt)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            study.sweep(game, **settings, threads=1, out=tmp_path / "out")
    finally:
        timer.cancel()
    # Other processes inflate the wall-clock time but not the CPU time, which has the tight limit.
    ((wall_time, cpu_time),) = interrupt_times
    assert time.process_time() - cpu_time < MAX_CPU_SECONDS
    assert time.monotonic() - wall_time < MAX_WALL_SECONDS
    assert not list(tmp_path.glob("out/.*"))
