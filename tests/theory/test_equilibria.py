import json
import math
import pickle
from dataclasses import replace
from fractions import Fraction as F
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct
from tests.theory.strategies import TIED_GAME

CASES = json.loads((Path(__file__).parents[1] / "cases" / "equilibria.json").read_text())
SEARCHES = [ct.count_equilibria, partial(ct.best_equilibrium, mixed=False), ct.equilibria]


@pytest.mark.parametrize("case", CASES)
def test_known_counts_and_best_equilibria(case):
    game, channel = ct.Game(case["states"], case["bias"]), (case["noise"], case["off_path"])
    assert ct.count_equilibria(game, *channel) == case["count"]
    best = ct.best_equilibrium(game, *channel, mixed=False)
    assert best.information == pytest.approx(case["best_information"], abs=1e-9)
    # Under a uniform prior the order of the pools does not change the information.
    assert sorted(best.pools) == sorted(case["one_best"])
    for pools in (best.pools, case["one_best"]):
        assert ct.check_equilibrium(game, np.repeat(range(len(pools)), pools), *channel)
    if case["count"] < 1000:
        frame = ct.equilibria(game, *channel)
        assert len(frame) == frame["pools"].n_unique() == case["count"]
        assert frame["information"].is_sorted(descending=True)
        assert frame["information"][0] == pytest.approx(best.information)
        assert frame["pool_count"].to_list() == frame["pools"].list.len().to_list()


def test_listing_is_independent_of_thread_count():
    one, two = (ct.equilibria(ct.Game(20), 1e-3, threads=threads) for threads in (1, 2))
    assert len(one) > 4096
    assert one.equals(two)


@pytest.mark.parametrize("messages", [2, 7, 150, 300])
def test_counts_exceed_64_bits(messages):
    expected = sum(math.comb(149, cuts) for cuts in range(min(messages, 150)))
    assert ct.count_equilibria(ct.Game(150, messages=messages), noise=1) == expected


@pytest.mark.parametrize("loss", ["quadratic", "absolute", "quartic"])
def test_a_negative_bias_mirrors_a_positive_one(loss):
    weights = np.exp(-(np.linspace(-2, 3, 60) ** 2))
    prior = weights / weights.sum()
    games = (
        ct.Game(60, 0.004, prior=prior, loss=loss),
        ct.Game(60, -0.004, prior=prior[::-1], loss=loss),
    )
    assert len({ct.count_equilibria(game, 0.05) for game in games}) == 1
    one, other = (ct.best_equilibrium(game, 0.05) for game in games)
    assert one.pools == other.pools[::-1]
    assert len(one.pools) > 3


def test_a_fine_grid_approaches_the_continuous_game():
    best = ct.best_equilibrium(ct.Game(1001, 0.04), by="receiver_payoff")
    assert best.receiver_payoff == pytest.approx(ct.crawford_sobel(0.04).receiver_payoff, rel=0.03)


@pytest.mark.parametrize("loss", ["quadratic", "absolute", "quartic"])
def test_probability_below_float_range_is_in_support(loss):
    tiny_prior_game = ct.Game(3, prior=["1e-400", 1 - F(2, 10**400), "1e-400"], loss=loss)
    assert ct.check_equilibrium(tiny_prior_game, [0, 1, 2])
    assert ct.check_equilibrium(tiny_prior_game, [0, 0, 1], off_path="prior").is_equilibrium == (
        loss == "absolute"
    )
    assert ct.check_equilibrium(ct.Game(3, prior=[0, 1, 0], loss=loss), [0, 0, 1], off_path="prior")


def test_noise_threshold_of_full_revelation():
    for states in (4, 15, 100):
        (intervals,) = ct.noise_ranges(ct.Game(states), [1] * states)
        assert (intervals.low, intervals.high, intervals.includes_high) == (
            0,
            F(1, states - 2),
            True,
        )
    best = ct.check_equilibrium(ct.Game(15), range(15), 0.15).best_deviation
    assert (best.state, best.message) == (1, 0)


def test_some_equilibria_need_noise():
    game = ct.Game(15)
    ranges = [ct.noise_ranges(game, pools) for pools in ct.equilibria(game, 0.15)["pools"]]
    assert sum(not any(0 in one and 0.15 in one for one in intervals) for intervals in ranges) == 17
    assert str(ct.noise_ranges(game, [4, 2, 1, 1, 1, 1, 1, 4])) == "([1/9, 1/5],)"
    (irrational,) = ct.noise_ranges(game, [4, 1, 1, 1, 1, 3, 2, 2])
    assert irrational.high == pytest.approx((33**0.5 - 5) / (33**0.5 - 1), rel=1e-15)


def test_pickles_of_0_1_0_load():
    best, verdict, game = pickle.loads(Path(__file__).with_name("theory-0.1.0.pickle").read_bytes())
    expected = ct.best_equilibrium(ct.Game(15), 0.15, mixed=False)
    assert (best, best.policy, best.actions, best.version) == (
        expected,
        expected.policy,
        expected.actions,
        "0.1.0",
    )
    assert verdict == ct.check_equilibrium(game, [0, 1, 1])
    assert game == replace(game)
    assert game.action_count == 2


def test_pickles_of_0_2_0_load():
    stored = pickle.loads(Path(__file__).with_name("theory-0.2.0.pickle").read_bytes())
    tables = stored.pop("tables")
    assert (tables.game, tables.policy, tables.actions) == (TIED_GAME, (0, 0), (0,))
    assert repr(tables).endswith("receiver_payoff=1.5)")
    assert stored == {
        "mixing": ct.best_equilibrium(ct.Game(5, 0.2), 0.15),
        "verdict": ct.check_equilibrium(ct.Game(3, 0.4), [0, 1, 2]),
        "noise_ranges": ct.noise_ranges(ct.Game(15), [1] * 15),
        "crawford_sobel": ct.crawford_sobel(0.1),
        "delegation": ct.optimal_delegation(0.1),
        "cutoff": ct.top_pool_cutoff(15, 0.1, 0.15),
        "game": ct.games.cai_wang(),
    }


@pytest.mark.parametrize(
    ("game", "mixed", "expected"),
    [
        (ct.Game(5), False, "pure connected-pool equilibria"),
        (ct.Game(5), True, "evenly mixing connected-pool equilibria"),
        (ct.Game(5, loss=4), False, "pure connected-pool equilibria (distinct actions)"),
        (
            ct.Game(5, loss=1),
            True,
            "evenly mixing connected-pool equilibria (receiver at the midpoint of its medians)",
        ),
        (TIED_GAME, True, "evenly mixing equilibria (pure receiver)"),
        (ct.games.spence(), True, "pure equilibria"),
    ],
)
def test_repr_names_objective_and_class(game, mixed, expected):
    best = ct.best_equilibrium(game, by="sender_payoff", mixed=mixed)
    assert repr(best).endswith(f"best sender_payoff of {expected})")


def test_results_pickle_and_print_briefly():
    game = ct.Game(300)
    for result in (ct.best_equilibrium(game), ct.check_equilibrium(game, range(300), 0.3)):
        assert pickle.loads(pickle.dumps(result)) == result
        assert len(repr(result)) < 250


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (ct.Game(12, lying_cost=0.5), r"lying_cost is 0\.5"),
        (ct.Game.from_tables(1 - np.eye(12), np.eye(12)), "payoff tables"),
        (ct.Game(12, bias=[0.5] + [0] * 11), "state . bias is not strictly increasing"),
    ],
)
def test_error_names_violated_single_crossing_condition(game, cause):
    with pytest.raises(InputError, match=cause):
        ct.noise_ranges(game, [12])
    for call in SEARCHES:
        with pytest.raises(LimitError, match=f"{cause}.*each policy must be checked"):
            call(game)


@pytest.mark.parametrize("call", SEARCHES)
def test_exceeding_limit_raises(call):
    with pytest.raises(LimitError, match="65535 states"):
        call(ct.Game(65_535))
    with pytest.raises(LimitError, match=r"stores .* pools"):
        call(ct.Game(100), limit=6000)
    with pytest.raises(InputError, match="off_path is 'free'"):
        call(ct.Game(), 0.1, "free")


def test_float_policy_gain_matches_measure_and_respects_limit():
    game, policy = ct.Game(20, 0.1), np.random.default_rng(0).dirichlet([0.3] * 20, 20)
    gains = [one.gain for one in ct.check_equilibrium(game, policy, 0.1).deviations]
    assert sum(gains) / 20 == pytest.approx(ct.measure(game, policy, 0.1).sender_gain, rel=1e-12)
    with pytest.raises(LimitError, match="use measure"):
        ct.check_equilibrium(game, policy, limit=1000)


def test_listing_limit_error_suggests_alternative():
    with pytest.raises(LimitError, match="count_equilibria"):
        ct.equilibria(ct.Game(101), 0.15)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ([0, 1], "policy has 2 entries; it needs 3"),
        ([0, 1, 3], r"policy\[2\] is 3; messages run from 0 to 2"),
        ([0, -1, 2], r"policy\[1\] is -1"),
        ([0, 0.5, 2], r"policy\[1\] is 0.5"),
        ([0, [0.5, 0.5], 2], r"policy\[1\] has 2 probabilities"),
        ([0, [0.5, 0.4, 0], 2], r"policy\[1\] sums to 0.9"),
        ([0, [0, 0, 0], 2], r"policy\[1\] sums to 0"),
        ([0, [0, 2, -1], 2], r"policy\[1\]\[2\] is -1"),
    ],
)
def test_invalid_policy_error_names_entry(policy, cause):
    with pytest.raises(InputError, match=cause):
        ct.check_equilibrium(ct.Game(3), policy)


def test_oversized_common_denominator_is_rejected():
    table = [[F(1, 10**18 + 100 * action + state) for state in range(100)] for action in range(100)]
    with pytest.raises(LimitError, match="would take over 256 MiB"):
        ct.Game.from_tables(table, table)
