"""Each run of a Python player has its own reproducible random streams."""

import functools
import pickle
import random
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct

GAME = ct.Game(3)


def create_random_state_with_cached_normal():
    generator = np.random.RandomState(0)
    generator.standard_normal()
    return generator.standard_normal


# Each factory returns a function without arguments that draws from a generator that it holds.
SAMPLER_FACTORIES = {
    "Generator": lambda: np.random.default_rng(0).random,
    "Generator on Philox": lambda: np.random.Generator(np.random.Philox(0)).random,
    "spawned Generator": lambda: functools.partial(
        lambda parent: parent.spawn(1)[0].random(), np.random.default_rng(0)
    ),
    "RandomState": create_random_state_with_cached_normal,
    "Random": lambda: random.Random(0).gauss,
    "C method of Random": lambda: random.Random(0).random,
    "global Random": lambda: random.random,
    "global RandomState": lambda: np.random.mtrand._rand.rand,
    "frozen distribution": lambda: stats.uniform().rvs,
    "nested": lambda: functools.partial(
        lambda holder: holder["key"][0].generator.random(),
        {"key": (SimpleNamespace(generator=np.random.default_rng(0)),)},
    ),
}


class RecordingPlayer:
    """Draws once from each sampler in every period, and passes the values to `record`."""

    def __init__(self, record, *samplers):
        self.record, self.samplers = record, list(samplers)

    def policy(self):
        return np.eye(3)

    def learn(self, *transition):
        for sample in self.samplers:
            self.record(sample())


class SeededPlayer(RecordingPlayer):
    def start(self, seed):
        self.samplers = [np.random.RandomState(seed).rand]


def record_draws(player_class, create_sampler, **options):
    """Returns the draws of one period of each run: two for the sender and two for the receiver."""
    draws = []
    player = player_class(draws.append, create_sampler(), create_sampler())
    ct.simulate(GAME, player, player, **({"runs": 4, "periods": 1, "seed": 0} | options))
    return draws


@pytest.mark.parametrize("name", SAMPLER_FACTORIES)
def test_held_generators_get_distinct_reproducible_streams(name):
    record = functools.partial(record_draws, RecordingPlayer, SAMPLER_FACTORIES[name])
    global_state = pickle.dumps((random.getstate(), np.random.mtrand._rand))
    draws = record()
    assert len(set(draws)) == 16
    assert record() == draws
    assert record(runs=1, first_run=3) == draws[-4:]
    assert set(record(seed=1)).isdisjoint(draws)
    assert pickle.dumps((random.getstate(), np.random.mtrand._rand)) == global_state


def test_start_gets_distinct_reproducible_seeds():
    record = functools.partial(record_draws, SeededPlayer, lambda: None)
    draws = record()
    assert len(set(draws)) == 8
    assert record(runs=1, first_run=3) == draws[-2:]
    assert set(record(seed=1)).isdisjoint(draws)


def test_aliases_of_one_generator_share_one_stream():
    aliased, single = [], []
    generator = random.Random(0)
    aliased_player = RecordingPlayer(aliased.append, generator.random, generator.random)
    ct.simulate(GAME, aliased_player, periods=1, seed=0)
    ct.simulate(GAME, RecordingPlayer(single.append, generator.random), periods=2, seed=0)
    assert aliased == single


class RandomSender:
    def __init__(self):
        self.generator, self.messages = np.random.default_rng(0), [0, 1, 2]

    def policy(self):
        return np.eye(3)[self.messages]

    def learn(self, state, message, action, payoff):
        self.messages[state] = self.generator.integers(3)


def test_runs_of_random_sender_vary():
    runs = ct.simulate(GAME, RandomSender(), runs=32, periods=30, seed=0).runs
    assert runs["monotone_policy"].n_unique() > 3


@pytest.mark.parametrize("shock", [{"game": ct.Game(3, 0.1)}, {"sender": RandomSender()}])
def test_shock_preserves_earlier_periods_of_random_sender(shock):
    result = ct.simulate(GAME, RandomSender(), runs=2, periods=30, seed=0)
    assert result.resume(10, **shock).trace(1, 0, 30).equals(result.trace(1))


def test_start_attribute_that_is_not_callable_is_ignored():
    draws = []
    player = RecordingPlayer(draws.append, lambda: 7)
    player.start = 0
    ct.simulate(GAME, player, periods=2)
    assert draws == [7, 7]


@pytest.mark.parametrize("attribute", [threading.Lock(), random.SystemRandom()])
def test_player_that_cannot_be_copied_is_rejected(attribute):
    with pytest.raises(InputError, match=r"RecordingPlayer does not support copy\.deepcopy"):
        ct.Custom(RecordingPlayer(attribute))
