import pytest

from pyalgotalk import cheap_talk as ct
from pyalgotalk import study
from pyalgotalk._io import lease
from pyalgotalk.study.execution import schedule


@pytest.fixture
def run_sweep():
    """Sweeps a small cheap-talk game. Keyword arguments override the defaults."""

    def sweep_with_defaults(grid, **overrides):
        defaults = {"game": ct.Game(states=5), "sender": ct.QLearner(), "runs": 3, "periods": 500}
        return study.sweep(grid=grid, **{**defaults, "seed": 7, **overrides})

    return sweep_with_defaults


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.3)


@pytest.fixture
def small_batches(monkeypatch):
    """Divides even a small sweep into many batches."""
    monkeypatch.setattr(schedule, "MIN_BATCH_NANOSECONDS", 1)
