"""Intervals with mistakes and unanswered events, and the estimated value of a scheme."""

import pickle

import numpy as np
import polars as pl
import pytest
from online_support import create_judges_game
from scipy.optimize import linprog

from benches.interval_coverage import SETTINGS, measure_coverage
from pyalgotalk import InputError
from pyalgotalk import persuasion as bp

GAME = create_judges_game(0.4, 0.6, 0.8)
SCHEMES = [bp.solve(GAME, row).scheme for row in np.eye(3)]
# Weights 0.5, 0.4 and 0.1, with 5% mistakes.
CONFOUNDED_COUNTS = {0.4: (50_000, 50_000, 0), 0.6: (14_000, 86_000, 0)}


def build_log(counts_by_guilt):
    """Takes the numbers of acquittals, convictions and unanswered events at each belief."""
    rows = [
        (guilt and 1 - guilt, guilt, action, count)
        for guilt, counts in counts_by_guilt.items()
        for action, count in zip([0, 1, None], counts, strict=True)
        if count
    ]
    return pl.DataFrame(rows, ["belief_0", "belief_1", "action", "count"], orient="row")


def get_intervals(estimate):
    return estimate.frame["lower", "upper"].to_numpy()


def test_default_intervals_allow_for_unidentified_mistakes():
    estimate = bp.estimate_types(GAME, build_log(CONFOUNDED_COUNTS))
    np.testing.assert_allclose(get_intervals(estimate)[2], [0, 0.142], atol=0.001)
    np.testing.assert_allclose(estimate.mistakes_interval, [0, 0.142], atol=0.001)
    assert (estimate.mistakes, estimate.frame["identified"].any()) == (0, False)
    assert "cannot tell mistakes from types" in repr(estimate)


@pytest.mark.parametrize(("mistakes", "expected"), [(0.0, 0.14), (0.05, 0.1)])
def test_known_mistake_rate_identifies_the_weights(mistakes, expected):
    estimate = bp.estimate_types(GAME, build_log(CONFOUNDED_COUNTS), mistakes=mistakes)
    np.testing.assert_allclose(get_intervals(estimate)[2], expected, atol=0.003)
    assert estimate.weights[2] == pytest.approx(expected, abs=1e-6)
    assert estimate.mistakes_interval == (mistakes, mistakes)
    assert estimate.frame["identified"].all()
    assert "cannot tell" not in repr(estimate)


def test_log_of_uniform_actions_leaves_every_weight_open():
    counts = dict.fromkeys([0.4, 0.6, 0.8], (10**6, 10**6, 0))
    estimate = bp.estimate_types(GAME, build_log(counts))
    np.testing.assert_allclose(get_intervals(estimate), [[0, 1]] * 3, atol=1e-4)


@pytest.mark.parametrize(
    ("mistakes", "message"),
    [(0, "mistakes is 0, but the log has 3 actions"), (0.5, "less than 0.5"), (-1, "mistakes")],
)
def test_impossible_mistake_rate_is_rejected(mistakes, message):
    with pytest.raises(InputError, match=message):
        bp.estimate_types(GAME, build_log({0.8: (3, 97, 0)}), mistakes=mistakes)


def test_unanswered_events_widen_the_interval_to_both_extremes():
    estimate = bp.estimate_types(GAME, build_log({0.4: (0, 3000, 7000)}), mistakes=0.0)
    np.testing.assert_allclose(get_intervals(estimate)[0], [0.291, 1], atol=0.001)
    assert estimate.unanswered == 7000
    assert "7,000 unanswered events" in repr(estimate)
    assert pickle.loads(pickle.dumps(estimate)).frame.equals(estimate.frame)


def test_unanswered_event_without_a_belief_counts_at_every_belief():
    answers = {0.4: (500, 500, 0), 0.6: (100, 900, 0)}
    actual = bp.estimate_types(GAME, build_log(answers | {None: (0, 0, 50)}))
    expected = bp.estimate_types(GAME, build_log({0.4: (500, 500, 50), 0.6: (100, 900, 50)}))
    np.testing.assert_allclose(get_intervals(actual), get_intervals(expected), atol=2e-5)


@pytest.mark.parametrize("type_count", [4, 66])
def test_intervals_of_a_large_censored_log_match_a_linear_program(type_count):
    rng, thresholds = np.random.default_rng(0), np.arange(1, type_count + 1) / 100
    game = create_judges_game(*thresholds.tolist())
    convicts = rng.dirichlet(np.ones(type_count)).cumsum().clip(0, 1)
    reported = np.c_[1 - convicts, convicts] * rng.uniform(0.9, 1, (type_count, 2))
    counts = (np.c_[reported, 1 - reported.sum(axis=1)] * 1e10).astype(int).tolist()
    log = build_log(dict(zip(thresholds.tolist(), counts, strict=True)))
    belief = thresholds[type_count // 2]
    scheme = bp.Scheme.from_posteriors(
        game, [[1 - belief, belief], [0, 1], [1, 0]], [0.5, 0.3 - belief / 2, 0.2 + belief / 2]
    )
    value = bp.estimate_types(game, log, mistakes=0.0).evaluate_scheme(scheme)
    members = np.tri(type_count)
    constraints = -np.vstack([1 - members, members]), -reported.T.ravel(), [[1] * type_count], 1
    expected = [sign * linprog(sign * scheme.payoffs, *constraints).fun for sign in (1, -1)]
    np.testing.assert_allclose([value.lower, value.upper], expected, atol=1e-4)


def test_scheme_value_includes_mistakes_and_spans_indistinguishable_types():
    estimate = bp.estimate_types(GAME, build_log(CONFOUNDED_COUNTS), mistakes=0.05)
    value = estimate.evaluate_scheme(SCHEMES[1])
    assert value.value == pytest.approx(0.5 * 0.86 + 0.5 * 0.05, abs=1e-6)
    assert value.identified
    assert 0 < value.upper - value.lower < 0.003
    assert estimate.evaluate_scheme(SCHEMES[1].table) == value
    grouped = bp.estimate_types(GAME, build_log({0.6: (10**7, 9 * 10**7, 0)}), mistakes=0.0)
    value = grouped.evaluate_scheme(SCHEMES[0])
    np.testing.assert_allclose([value.lower, value.upper], [0, 0.75 * 0.9], atol=1e-4)
    assert not value.identified
    with pytest.raises(InputError, match="another game"):
        grouped.evaluate_scheme(bp.solve(bp.games.prosecutor()))


def test_best_scheme_prints_an_interval_and_no_unidentified_value():
    counts = {0.4: (500, 500, 0), 0.6: (100, 900, 0), 0.8: (0, 1000, 0)}
    best = bp.estimate_types(GAME, build_log(counts), mistakes=0.0).best_scheme()
    assert repr(best).startswith("Estimated value 0.45 (95%: 0.44")
    confounded = bp.estimate_types(GAME, build_log(CONFOUNDED_COUNTS)).best_scheme()
    assert repr(confounded).startswith("Value not identified by the log (95%: ")
    uninformed = bp.estimate_types(GAME, [([[1], [1]], 0, 0)]).best_scheme()
    assert "another scheme may be better" in repr(uninformed)
    assert "Value 3/8" not in repr(uninformed)
    assert "another scheme" not in repr(best)


@pytest.mark.parametrize(
    "name",
    [
        "Schemes, 4 decimals",
        "5% mistakes, two beliefs",
        "No acquittal is reported",
        "20% of convictions are not reported",
    ],
)
def test_intervals_cover_the_truth(name):
    """With a true coverage of 95%, fewer than 12 of 16 has a probability below 0.001."""
    coverage, _ = measure_coverage(SETTINGS[name], 16)
    assert coverage.min() >= 0.75
