"""`device="cuda"` through each Python interface. The kernel's own tests are in the Rust crate."""

import multiprocessing
from ctypes.util import find_library

import pytest

from pyalgotalk import InputError, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from tests.cheap_talk.support import RothErev, dump_result

GAME = ct.Game(7, 0.1)
SENDER = ct.QLearner(exploration=ct.EpsilonGreedy(0.15, 1e-4, "convergence"))
OPTIONS = {"runs": 40, "periods": 50_000, "seed": 0, "snapshots": [9000], "convergence_window": 500}
HAS_DRIVER = bool(find_library("cuda") or find_library("nvcuda"))
needs_gpu = pytest.mark.skipif(not HAS_DRIVER, reason="needs an NVIDIA GPU and its driver")


@pytest.mark.parametrize(
    ("call", "feature"),
    [
        (lambda: ct.simulate(GAME, ct.Exp3(), device="cuda"), "a sender other than"),
        (lambda: ct.simulate(GAME, RothErev(7, 7, True), device="cuda"), "a sender other than"),
        (lambda: ct.simulate_many([ct.Experiment(ct.Game(102))], device="cuda"), "more than 101"),
        (lambda: study.sweep(GAME, grid={"discount": [0, 0.5]}, device="cuda"), "discount"),
        (
            lambda: study.sweep(bp.games.prosecutor(), grid={"rounds": [9]}, device="cuda"),
            "persuasion",
        ),
    ],
)
def test_unsupported_experiment_is_refused_by_name(call, feature):
    with pytest.raises(InputError, match=f"device is 'cuda', which does not support {feature}"):
        call()


@pytest.mark.skipif(HAS_DRIVER, reason="needs a machine without an NVIDIA driver")
def test_missing_driver_is_an_error_in_every_interface():
    result = ct.simulate(GAME, SENDER, periods=10)
    for call in (
        lambda: ct.simulate(GAME, SENDER, device="cuda"),
        lambda: ct.simulate_many([result.experiment], device="cuda"),
        lambda: result.resume(10, device="cuda"),
        lambda: study.sweep(GAME, grid={"bias": [0]}, device="cuda"),
        lambda: study.sweep(GAME, grid={"bias": [0]}, periods=10).resume(periods=10, device="cuda"),
    ):
        with pytest.raises(InputError, match="no NVIDIA driver is installed"):
            call()


def get_cuda_error():
    try:
        ct.simulate(GAME, SENDER, periods=10, device="cuda")
    except InputError as error:
        return str(error)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_forked_child_gets_error():
    get_cuda_error()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert "forked from one that used CUDA" in pool.apply_async(get_cuda_error).get(60)


@needs_gpu
@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_result_resumes_on_other_device(first, second):
    expected = ct.simulate(GAME, SENDER, **OPTIONS)
    started = ct.simulate(GAME, SENDER, **OPTIONS | {"periods": 20_000}, device=first)
    assert dump_result(started.resume(30_000, device=second)) == dump_result(expected)


@needs_gpu
def test_study_started_on_cpu_finishes_on_gpu(tmp_path):
    grid = {"bias": [0, 0.1], "states": [3, 15], "lying_cost": [0, 0.5]}
    expected = study.sweep(GAME, SENDER, grid=grid, **OPTIONS)
    study.sweep(GAME, SENDER, grid=grid, **OPTIONS | {"runs": 9}, out=tmp_path)
    actual = study.sweep(GAME, SENDER, grid=grid, **OPTIONS, out=tmp_path, device="cuda")
    assert actual.runs.equals(expected.runs)
