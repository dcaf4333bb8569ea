"""Sweeps in subprocesses that are killed, interrupted, suspended or out of disk space."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, files, plot, study
from pyalgotalk._io import lease

STUDY_TEMPLATE = """
runs = 64
periods = {periods}
seed = 1
stop_early = false
[grid]
bias = {{ from = 0, to = 0.2, count = {cells} }}
"""

# Batches of a few milliseconds, so that many kills happen during a write.
PROGRAM_TEMPLATE = """
import sys
from pyalgotalk import cli
from pyalgotalk.study.execution import schedule
schedule.MAX_BATCH_NANOSECONDS = 1
{prelude}
sys.exit(cli.main(sys.argv[1:]))
"""

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def write_study_file(path, periods=20_000, cells=60):
    path.write_text(STUDY_TEMPLATE.format(periods=periods, cells=cells))
    return path


def start_cli(file, out, prelude=""):
    command = [
        sys.executable,
        "-c",
        PROGRAM_TEMPLATE.format(prelude=prelude),
        "run",
        file,
        "--out",
        out,
    ]
    command += ["--threads", "1"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def format_lease_prelude(seconds):
    return f"from pyalgotalk._io import lease; lease.LEASE_SECONDS = {seconds}"


def list_batch_files(out):
    return {file.name: file.stat().st_mtime_ns for file in out.glob("*.parquet")}


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def test_killed_sweep_resumes_without_losing_batches(tmp_path):
    file, out, generator = (
        write_study_file(tmp_path / "study.toml"),
        tmp_path / "out",
        random.Random(0),
    )
    stored_files = {}
    for _ in range(3):
        with start_cli(file, out) as process:
            wait_until(
                lambda stored_files=stored_files: len(list_batch_files(out)) > len(stored_files),
                process,
            )
            time.sleep(generator.uniform(0, 0.01))
            process.kill()
        assert stored_files.items() < list_batch_files(out).items()
        stored_files = list_batch_files(out)
    stored_run_count = sum(pl.read_parquet(out / name).height for name in stored_files)
    resumed = study.sweep(**files.read_study(file), out=out)
    assert 0 < resumed.computed == 60 * 64 - stored_run_count
    assert_frame_equal(resumed.runs, study.sweep(**files.read_study(file)).runs, check_exact=True)
    assert {path.name for path in out.iterdir()} == list_batch_files(out).keys()


@requires_posix
def test_running_sweep_excludes_second_writer_and_exits_on_sigint(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.5)
    file, out = write_study_file(tmp_path / "study.toml", periods=10**12, cells=2), tmp_path / "out"
    with start_cli(file, out, format_lease_prelude(1.5)) as process:
        try:
            wait_until((out / ".lease").exists, process)
            with pytest.raises(InputError, match="another sweep is writing"):
                study.sweep(**files.read_study(file), out=out)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
        assert process.stderr.read().strip() == "pyalgotalk: interrupted"


@requires_posix
def test_suspended_sweep_cannot_write_after_takeover(tmp_path, short_lease):
    # The subprocess stops itself just before its second rename, after any check it could make.
    prelude = f"""
{format_lease_prelude(lease.LEASE_SECONDS)}
import itertools, os, signal
original_replace, call_counter = os.replace, itertools.count()
def stop_then_replace(source, target):
    if str(target).endswith(".parquet") and next(call_counter) == 1:
        os.kill(os.getpid(), signal.SIGSTOP)
    original_replace(source, target)
os.replace = stop_then_replace
"""
    file, out = write_study_file(tmp_path / "study.toml", periods=100, cells=4), tmp_path / "out"
    with start_cli(file, out, prelude) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            assert study.sweep(**files.read_study(file), out=out).computed == 4 * 64 - 32
            stored_files = list_batch_files(out)
            process.send_signal(signal.SIGCONT)
            assert "another process took over" in process.stderr.read()
        finally:
            process.kill()
    assert list_batch_files(out) == stored_files
    expected = study.sweep(**files.read_study(file)).runs
    assert_frame_equal(study.load(out).runs, expected, check_exact=True)


@requires_posix
def test_full_disk_prints_single_line_error_and_preserves_files(tmp_path):
    out = tmp_path / "out"
    study.sweep(**files.read_study(write_study_file(tmp_path / "first.toml", cells=2)), out=out)
    before, file = list_batch_files(out), write_study_file(tmp_path / "study.toml", cells=5)
    limit_file_size = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    with start_cli(file, out, limit_file_size) as process:
        (line,) = process.stderr.read().splitlines()
    assert (process.returncode, line.endswith(".parquet: File too large")) == (1, True)
    assert list_batch_files(out) == before
    resumed = study.sweep(**files.read_study(file), out=out)
    assert resumed.computed == 3 * 64
    assert_frame_equal(resumed.runs, study.sweep(**files.read_study(file)).runs, check_exact=True)


@requires_posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_sweeps_in_memory_and_rejects_queries(run_sweep, tmp_path):
    grid = {"bias": [0, 0.1]}
    expected = run_sweep(grid, out=tmp_path).runs.rows()
    run_sweep(grid).summary()

    def run_in_child():
        assert run_sweep(grid).runs.rows() == expected
        result = run_sweep(grid, snapshots=2, keep_snapshots=True)
        for call in (
            lambda: run_sweep(grid, out=tmp_path),
            result.summary,
            lambda: result.snapshots,
            lambda: study.summarise(result),
            lambda: plot.curve(result, "bias", "information"),
            lambda: plot.policies(result),
        ):
            with pytest.raises(InputError, match="'spawn'"):
                call()

    process = multiprocessing.get_context("fork").Process(target=run_in_child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
