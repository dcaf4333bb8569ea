"""Gambit reads the exported games and verifies the equilibria independently."""

import io
from fractions import Fraction as F
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct
from pyalgotalk.reference.equilibria import NoisyGame
from tests.theory.strategies import TIED_GAME, tied_games

gambit = pytest.importorskip("pygambit")

THIRDS = [F(1, 2), F(0), F(1, 3), F(1, 6)]
PROSECUTOR = {
    "prior": [F(3, 10), F(7, 10)],
    "sender": [[0, 0], [1, 1]],
    "receiver": [[0, 1], [1, 0]],
}
LEWIS = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]


def export_tree(game, noise, **options):
    return gambit.read_efg(io.StringIO(ct.to_efg(game, noise, **options)))


def compute_regret(tree, sent, responses):
    """Returns Gambit's maximum regret of the pure profile (`sent`, `responses`)."""
    profile = tree.mixed_behavior_profile(rational=True)
    choices = {"Sender": sent, "Receiver": responses}
    data = [
        [
            [int(label == str(choice)) for label in labels]
            for choice, labels in zip(player_choices, sets, strict=True)
        ]
        for player_choices, sets in (
            (choices[name], list_labels(profile, name)) for name in choices
        )
    ]
    return tree.mixed_behavior_profile(data, rational=True).agent_max_regret()


def list_labels(profile, player):
    return [[label for label, _ in mixed] for _, mixed in profile[player]]


@pytest.mark.parametrize(
    ("spec", "noise"),
    [
        ({"states": 4}, F(3, 5)),
        ({"states": 5, "bias": F(1, 20)}, F(3, 20)),
        ({"states": 4, "bias": F(1, 6)}, F(0)),
        ({"states": 5, "messages": 3, "bias": F(-1, 10)}, F(1, 10)),
        ({"states": 4, "prior": THIRDS, "loss": "absolute", "bias": F(1, 8)}, F(1, 5)),
    ],
)
def test_gambit_confirms_exactly_the_listed_equilibria(spec, noise):
    game, reference = ct.Game(**spec), NoisyGame(noise, "prior", **spec)
    tree, confirmed = export_tree(game, noise), set()
    for pools in reference.iter_partitions():
        policy = reference.label_states(pools)
        responses = [
            reference.list_responses(reference.build_pure_policy(policy), m)[0]
            for m in range(game.message_count)
        ]
        if compute_regret(tree, [policy[state] for state in reference.support], responses) == 0:
            confirmed.add(pools)
    assert confirmed == set(map(tuple, ct.equilibria(game, noise, "prior")["pools"].to_list()))
    assert 1 < len(confirmed) < len(list(reference.iter_partitions()))


@pytest.mark.parametrize("noise", [F(0), F(1, 4)])
@pytest.mark.parametrize(
    "spec",
    [
        {"states": 2, **PROSECUTOR},
        {"states": 2, "lying_cost": F(3, 2), **PROSECUTOR},
        {"states": 3, "prior": [F(1, 2), F(1, 3), F(1, 6)], "sender": LEWIS, "receiver": LEWIS},
    ],
)
def test_gambit_finds_the_same_pure_equilibria_of_table_games(spec, noise):
    game = ct.Game(**spec)
    expected = list_pure_policies(export_tree(game, noise))
    policies = product(range(game.message_count), repeat=game.states)
    assert expected == {policy for policy in policies if ct.check_equilibrium(game, policy, noise)}


def list_pure_policies(tree):
    """The sender's policies in Gambit's pure Nash equilibria."""
    profiles = (profile.as_behavior() for profile in gambit.nash.enumpure_solve(tree).equilibria)
    return {tuple([p for _, p in mixed].index(1) for _, mixed in b["Sender"]) for b in profiles}


@pytest.mark.parametrize("noise", [F(0), F(1, 10)])
@pytest.mark.parametrize(
    "game",
    [
        ct.games.beer_quiche(),
        ct.games.beer_quiche(strong=0.2),
        ct.games.spence(education=[0, 0.6, 1.3, 2.1]),
        ct.Game([1, 2, 5], [1, 0, -2], "1/3", [1, 4], loss=1.4, actions=[1, 2, 3, 5]),
    ],
)
def test_gambit_lists_the_same_equilibria_of_signalling_games(game, noise):
    actual = ct.equilibria(game, noise)["policy"].to_list()
    assert set(map(tuple, actual)) == list_pure_policies(export_tree(game, noise))


@pytest.mark.parametrize(
    ("game", "noise"),
    [
        *((ct.games.cai_wang(bias), 0) for bias in (0.5, 1.2, 2, 4)),
        (ct.games.lewis(3), 0),
        (ct.Game([0, 1, 3, 7], [0.5, 0.2, 0, -1], messages=3), 0),
        (ct.Game([0, 1, 3], 0.3, loss=3), 0),
        (ct.Game(3, 0.1, loss="quartic"), 0),
    ],
)
def test_gambit_confirms_the_best_equilibrium_and_its_payoffs(game, noise):
    best, tree = ct.best_equilibrium(game, noise), export_tree(game, noise)
    default_profile = tree.mixed_behavior_profile(rational=True)
    actions = [float(F(label)) for label in list_labels(default_profile, "Receiver")[0]]
    responses = [*best.actions, *best.actions[:1] * (game.message_count - len(best.pools))]
    sender = [[int(m == sent) for m in range(game.message_count)] for sent in best.policy]
    receiver = [[int(action == response) for action in actions] for response in responses]
    profile = tree.mixed_behavior_profile([sender, receiver], rational=True)
    assert profile.agent_max_regret() == 0
    assert float(profile.payoffs["Sender"]) == pytest.approx(best.sender_payoff)
    assert float(profile.payoffs["Receiver"]) == pytest.approx(best.receiver_payoff)


@settings(max_examples=settings.default.max_examples // 2)
@given(
    st.just(TIED_GAME)
    | st.sampled_from(["distance", "tables", "costly"])
    .flatmap(tied_games)
    .map(lambda spec: ct.Game(**spec)),
    st.sampled_from([F(0), F(1, 4)]),
)
def test_best_pure_payoffs_match_gambit_in_games_with_ties(game, noise):
    profiles = gambit.nash.enumpure_solve(export_tree(game, noise)).equilibria
    assert bool(profiles) == bool(ct.count_equilibria(game, noise))
    for player in ("Sender", "Receiver") if profiles else ():
        by = f"{player.lower()}_payoff"
        expected = float(max(profile.payoffs[player] for profile in profiles))
        actual = getattr(ct.best_equilibrium(game, noise, by=by, mixed=False), by)
        assert actual == pytest.approx(expected, abs=1e-9)


def test_gambit_confirms_an_equilibrium_whose_pools_mix():
    game = ct.Game(5, 0.2)
    best = ct.best_equilibrium(game, F(3, 20))
    assert max(best.messages) > 1
    assert len(best.pools) > 1
    reference = NoisyGame(F(3, 20), "prior", 5, bias=F(1, 5))
    responses = [reference.list_responses(best.policy, message)[0] for message in range(5)]
    actions = sorted({*responses, *(F(step, 20) for step in range(21))})
    receiver = [[int(action == response) for action in actions] for response in responses]
    tree = export_tree(game, F(3, 20), actions=actions)
    assert tree.mixed_behavior_profile([best.policy, receiver], True).agent_max_regret() == 0


def test_given_actions_and_lying_costs_reach_the_payoffs():
    game = ct.Game(2, bias="1/10", lying_cost=3, loss="quartic")
    tree = export_tree(game, 0, actions=["-1/3", 1])
    assert tree.min_payoff == -(F(43, 30) ** 4) - 3
    assert tree.max_payoff == 0


def test_invalid_export_arguments_are_rejected():
    with pytest.raises(InputError, match="no duplicates"):
        ct.to_efg(ct.Game(3), actions=[0.5, "1/2"])
    with pytest.raises(InputError, match="payoff tables"):
        ct.to_efg(ct.Game(2, **PROSECUTOR), actions=[0])
    with pytest.raises(LimitError, match="limit=2000000"):
        ct.to_efg(ct.Game(60_000), 0.1)
