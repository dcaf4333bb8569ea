import signal

import pytest
from hypothesis import HealthCheck, settings

import pyalgotalk

# `--hypothesis-profile=thorough` runs more examples, from a random seed.
settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=HealthCheck
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=500, derandomize=False
)
settings.load_profile("quick")

# A shell's background jobs start with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=pyalgotalk.vector_paths())
def vector_path(request, monkeypatch):
    """Runs a test once on each vector path that this CPU supports."""
    monkeypatch.setenv("PYALGOTALK_SIMD", request.param)
    return request.param
