import sys

import psutil
import pytest


@pytest.fixture(autouse=True)
def _isolate_test(tmp_path, monkeypatch):
    """Runs a test in a temporary directory and, on Linux, limits its address space."""
    monkeypatch.chdir(tmp_path)
    if sys.platform != "linux":
        yield
        return
    import resource

    original_limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(
        resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**33, original_limits[1])
    )
    yield
    resource.setrlimit(resource.RLIMIT_AS, original_limits)
