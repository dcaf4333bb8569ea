"""Early stopping when two messages tie exactly, so that their Q-values stall in floating point."""

import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import cheap_talk as ct


@pytest.mark.parametrize(
    ("bias", "init", "exploration"),
    [
        (0.1, "revealing", ct.EpsilonGreedy(0.15, 2e-4)),
        (0.2, "revealing", ct.EpsilonGreedy(0.3, 2e-4)),
        (0, "diagonal", ct.EpsilonGreedy(0.6, 2e-4, decay_from=50_000)),
        (0, "diagonal", ct.EpsilonGreedy(0.3)),
    ],
)
def test_run_with_tied_messages_stops_early_with_same_result(bias, init, exploration):
    game, sender = ct.Game(15, bias), ct.QLearner(0.1, exploration, init)
    options = {"runs": 32, "periods": 800_000, "convergence_window": 100_000, "seed": 0}
    stopped, complete = (
        ct.simulate(game, sender, stop_early=flag, **options).runs for flag in (True, False)
    )
    is_converged = complete["converged"]
    assert is_converged.mean() > 0.8
    assert (stopped.filter(is_converged)["periods_played"] < 800_000).all()
    ignored_columns = ["policy", "inflation", "periods_played"]
    assert_frame_equal(
        stopped.drop(ignored_columns), complete.drop(ignored_columns), check_exact=True
    )
