"""Each run of a custom learner has its own random streams."""

import numpy as np

from pyalgotalk import persuasion as bp

GAME = bp.Game(prior=[0.3, 0.7], sender=[[0, 0], [1, 1]], receivers=[[[0, 1], [1, 0]]])


class RandomScheme:
    def __init__(self, draws):
        self.rng, self.record_draw = np.random.default_rng(0), lambda draw: draws.append(draw)

    def commit(self):
        self.record_draw(self.rng.random())
        return np.eye(2)

    def observe_action(self, signal, action):
        pass


def collect_draws(seed):
    draws = []
    bp.simulate(GAME, RandomScheme(draws), rounds=1, runs=8, seed=seed, threads=1)
    return draws


def test_generator_of_custom_learner_differs_by_run_and_seed():
    assert len(set(collect_draws(0)) | set(collect_draws(1))) == 16
    assert collect_draws(0) == collect_draws(0)
