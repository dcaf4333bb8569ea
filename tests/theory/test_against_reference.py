"""Compares the core with the reference implementation, on small games with many ties."""

from fractions import Fraction as F
from itertools import pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyalgotalk import cheap_talk as ct
from pyalgotalk.reference.equilibria import NoisyGame
from tests.theory.strategies import MEASURES, channels, distributions, games

LOSSES = ["quadratic", "absolute", "quartic"]
# This limit is below the cost of checking one policy.
CONNECTED_ONLY_LIMIT = 499
KINDS = [*LOSSES, "finite", "real"]
FEWER_EXAMPLES = settings(max_examples=2 * settings.default.max_examples // 3)


def has_distinct_actions(reference, policy):
    """Whether no two pools induce one action."""
    first_messages = {row.index(max(row)) for row in map(policy.__getitem__, reference.support)}
    actions = sorted(reference.list_responses(policy, message)[0] for message in first_messages)
    return all(high - low > reference.tolerance for low, high in pairwise(actions))


def assert_is_best(game, channel, policies, **options):
    measured = [ct.measure(game, policy, channel[0]) for policy in policies]
    for by in MEASURES:
        best = ct.best_equilibrium(game, *channel, by=by, **options)
        assert ct.check_equilibrium(game, best.policy, *channel)
        best_value = max(getattr(item, by) or 0 for item in measured)
        assert (getattr(best, by) or 0) == pytest.approx(best_value, abs=1e-9)


@pytest.mark.parametrize("loss", [*KINDS, "tables"])
@given(data=st.data())
def test_deviations_match_reference(loss, data):
    game = data.draw(games(loss, 5, signalling=True))
    game["lying_cost"] = data.draw(st.sampled_from([0, 0, F(1, 16), F(1, 3), 1, 2]))
    channel = data.draw(channels(loss))
    reference = NoisyGame(*channel, **game)
    entry = st.integers(0, reference.message_count - 1)
    if data.draw(st.booleans()):
        entry |= distributions(reference.message_count, (0, 0, 1, 2))
    policy = data.draw(
        st.lists(entry, min_size=len(reference.prior), max_size=len(reference.prior))
    )
    rows = [reference.build_pure_policy([e])[0] if isinstance(e, int) else e for e in policy]
    gains = reference.compute_gains(rows)
    verdict = ct.check_equilibrium(ct.Game(**game), policy, *channel)
    if gains and reference.actions and verdict.is_equilibrium:
        assert any(reference.iter_supporting_responses(rows))
        return

    assert [item.state for item in verdict.deviations] == sorted({state for state, _ in gains})
    tolerance = 1e-9 if loss in ("finite", "real") else reference.tolerance
    for item in verdict.deviations:
        actual_values = {
            message: gain for (state, message), gain in gains.items() if state == item.state
        }
        assert abs(item.exact_gain - max(actual_values.values())) <= tolerance
        assert item.message == min(
            m
            for m, gain in actual_values.items()
            if gain >= max(actual_values.values()) - tolerance
        )
    assert verdict.is_equilibrium == (not gains)
    assert not gains or abs(verdict.best_deviation.exact_gain - max(gains.values())) <= tolerance


@pytest.mark.parametrize("loss", KINDS)
@FEWER_EXAMPLES
@given(data=st.data())
def test_connected_search_matches_reference(loss, data):
    spec, channel = data.draw(games(loss, 5)), data.draw(channels(loss))
    game, reference = ct.Game(**spec), NoisyGame(*channel, **spec)
    policies = {
        pools: reference.build_pure_policy(reference.label_states(pools))
        for pools in reference.list_equilibria()
    }
    distinct = {pools: p for pools, p in policies.items() if has_distinct_actions(reference, p)}
    expected = distinct if game.action_count else policies
    assert ct.count_equilibria(game, *channel, limit=CONNECTED_ONLY_LIMIT) == len(expected)
    assert sorted(
        map(tuple, ct.equilibria(game, *channel, limit=CONNECTED_ONLY_LIMIT)["pools"].to_list())
    ) == sorted(expected)
    if game.action_count:
        # The best equilibrium also covers the receiver's ties, which test_receiver_ties checks.
        best = ct.best_equilibrium(game, *channel, mixed=False, limit=CONNECTED_ONLY_LIMIT)
        measures = [ct.measure(game, policy, channel[0]) for policy in distinct.values()]
        assert (best.information or 0) >= max(m.information or 0 for m in measures) - 1e-9
        return
    assert_is_best(
        game,
        channel,
        (policies if loss == "quadratic" else distinct).values(),
        mixed=False,
        limit=CONNECTED_ONLY_LIMIT,
    )
    best = ct.best_equilibrium(game, *channel, mixed=False, limit=CONNECTED_ONLY_LIMIT)
    responses = [reference.list_responses(policies[best.pools], m) for m in range(len(best.pools))]
    assert best.actions == pytest.approx([float(action) for (action,) in responses], abs=1e-12)


@pytest.mark.parametrize("loss", KINDS)
@FEWER_EXAMPLES
@given(data=st.data())
def test_connected_search_matches_check_of_every_partition(loss, data):
    spec, channel = data.draw(games(loss, 9)), data.draw(channels(loss))
    game, reference = ct.Game(**spec), NoisyGame(*channel, **spec)
    passing = {
        p
        for p in reference.iter_partitions()
        if ct.check_equilibrium(game, reference.label_states(p), *channel)
    }
    limit = 499 * len(list(reference.iter_partitions())) if game.action_count else 10**6
    listed = set(map(tuple, ct.equilibria(game, *channel, limit=limit)["pools"].to_list()))
    assert listed <= passing
    for pools in passing - listed:
        assert game.action_count
        policy = reference.build_pure_policy(reference.label_states(pools))
        assert reference.compute_gains(policy) or not has_distinct_actions(reference, policy)


@pytest.mark.parametrize("loss", KINDS)
@FEWER_EXAMPLES
@given(data=st.data())
def test_mixing_search_is_optimal_among_verified_policies(loss, data):
    spec, channel = data.draw(games(loss, 5)), data.draw(channels(loss))
    game, reference = ct.Game(**spec), NoisyGame(*channel, **spec)
    policies = (
        reference.build_pooled_policy(pools, counts)
        for pools in reference.iter_partitions()
        for counts in reference.iter_mixings(len(pools))
    )
    passing = (policy for policy in policies if ct.check_equilibrium(game, policy, *channel))
    measured = {tuple(map(tuple, p)): ct.measure(game, p, channel[0]) for p in passing}
    for by in MEASURES:
        best = ct.best_equilibrium(game, *channel, by=by)
        actual_values = measured[
            tuple(map(tuple, reference.build_pooled_policy(best.pools, best.messages)))
        ]
        if by == "sender_payoff" and game.action_count:
            # `measure` breaks the receiver's ties for the sender, and the equilibrium need not.
            assert actual_values.sender_payoff >= best.sender_payoff - 1e-9
        else:
            assert getattr(actual_values, by) == pytest.approx(getattr(best, by), abs=1e-9)
        # Only pools that share an action may seem to do better.
        threshold = (getattr(best, by) or 0) + 1e-9
        better = [p for p, measures in measured.items() if (getattr(measures, by) or 0) > threshold]
        better = [policy for policy in better if not reference.compute_gains(policy)]
        assert not any(has_distinct_actions(reference, policy) for policy in better)


@pytest.mark.parametrize("loss", ["quadratic", "finite", "tables"])
@given(data=st.data())
def test_exhaustive_listing_matches_reference(loss, data):
    spec, channel = data.draw(games(loss, 3, signalling=True)), data.draw(channels(loss))
    spec["lying_cost"] = data.draw(st.sampled_from([0, 1][loss != "tables" :]))
    game, reference = ct.Game(**spec), NoisyGame(*channel, **spec)
    layered = (t for t in reference.tables or () if isinstance(t[0][0], list))
    is_cheap_talk = not game.lying_cost and all(layer == t[0] for t in layered for layer in t)

    def to_outcome(policy, response):
        """With free messages, the partition by action, and with noise its message counts."""
        messages = [policy[state] for state in reference.support]
        if not is_cheap_talk:
            return tuple(messages)
        groups = [{m for m in messages if response[m] == response[sent]} for sent in messages]
        labels = tuple(map(groups.index, groups))
        return labels, tuple(map(len, groups)) if channel[0] and any(labels) else ()

    def list_outcomes(policy):
        rows = reference.build_pure_policy(policy)
        if reference.actions and channel[0] < 1:
            responses = reference.iter_supporting_responses(rows)
        elif reference.compute_gains(rows):
            responses = []
        else:
            responses = [[reference.list_responses(rows, m)[0] for m in range(game.message_count)]]
        return {to_outcome(policy, response) for response in responses}

    policies = product(range(game.message_count), repeat=game.state_count)
    outcomes = {policy: list_outcomes(policy) for policy in policies}
    expected = set().union(*outcomes.values())
    actual = [outcomes[tuple(policy)] for policy in ct.equilibria(game, *channel)["policy"]]
    assert all(actual)
    assert (len(actual), set().union(*actual)) == (len(expected), expected)
    if expected and not game.action_count:
        equilibria = [reference.build_pure_policy(p) for p in outcomes if outcomes[p]]
        assert_is_best(game, channel, equilibria, mixed=False)


@pytest.mark.parametrize("loss", LOSSES)
@FEWER_EXAMPLES
@given(data=st.data())
def test_noise_ranges_match_check_equilibrium(loss, data):
    spec = data.draw(games(loss, 6))
    off_path = data.draw(st.sampled_from(["prior", "free"]))
    reference = NoisyGame(F(0), off_path, **spec)
    pools = data.draw(st.sampled_from(list(reference.iter_partitions())))
    game, policy = ct.Game(**spec), reference.label_states(pools)
    ranges = ct.noise_ranges(game, pools, off_path)

    endpoints = [end for interval in ranges for end in (interval.low, interval.high)]
    assert endpoints == sorted(endpoints)
    levels = {F(step, 30) for step in range(30)} | {end for end in endpoints if isinstance(end, F)}
    levels |= {F(end) + F(side, 10**12) for end in endpoints for side in (-1, 1)}
    for noise in (level for level in levels if 0 <= level < 1):
        verdict = ct.check_equilibrium(game, policy, noise, None if noise else off_path)
        assert verdict.is_equilibrium == any(noise in interval for interval in ranges), noise
