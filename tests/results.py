"""Factories for a small result of each class, and for each public call that returns a frame."""

import inspect
from contextlib import suppress
from functools import partial

from pyalgotalk import InputError, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

CHEAP_TALK_GAME, PERSUASION_GAME = ct.Game(3, 0.1), bp.games.two_thresholds()
VOTING_GAME = bp.MultiReceiverGame.voting([0.7, 0.3], [[[1, 0], [0, 1]]] * 3)
RECORDING_OPTIONS = {"snapshots": 2, "payoff_window": 10, "partition_shares_from": 0}
RUN_OPTIONS = {"runs": 2, "seed": 0}

simulate_cheap_talk = partial(
    ct.simulate, CHEAP_TALK_GAME, ct.QLearner(), periods=50, **RECORDING_OPTIONS, **RUN_OPTIONS
)
simulate_persuasion = partial(
    bp.simulate, PERSUASION_GAME, bp.BlockExploration(), rounds=50, **RUN_OPTIONS
)
simulate_play = partial(ct.simulate_play, CHEAP_TALK_GAME, ct.QLearner(), subjects=2, seed=0)
solve_persuasion = partial(bp.solve, PERSUASION_GAME)
run_sweep = partial(
    study.sweep, CHEAP_TALK_GAME, ct.QLearner(), grid={"bias": [0, 0.1]}, periods=50, **RUN_OPTIONS
)

RESULT_FACTORIES = {
    ct.Result: simulate_cheap_talk,
    ct.PlayData: simulate_play,
    ct.AgentFit: lambda: ct.fit_agent(simulate_play(), sender=ct.Ewa(), parameters=["temperature"]),
    bp.Result: simulate_persuasion,
    bp.Solution: solve_persuasion,
    bp.Scheme: lambda: solve_persuasion().scheme,
    bp.Schemes: partial(bp.schemes, PERSUASION_GAME),
    bp.Posteriors: partial(bp.posteriors, PERSUASION_GAME),
    bp.PayoffSet: partial(bp.payoff_set, PERSUASION_GAME),
    bp.Spanner: partial(bp.spanner, PERSUASION_GAME),
    bp.TypeEstimate: partial(bp.estimate_types, PERSUASION_GAME, [([[1, 0], [0, 1]], 0, 1)]),
    bp.MenuSolution: partial(solve_persuasion, menu=True),
    bp.CredibilitySolution: partial(bp.solve, bp.games.prosecutor(), credibility=0.8),
    bp.PosteriorMeanSolution: partial(bp.solve_posterior_mean, 3, abs),
    ct.Mechanism: partial(ct.solve_mediation, CHEAP_TALK_GAME),
    bp.MultiReceiverSolution: partial(bp.solve, VOTING_GAME),
}

FRAME_FACTORIES = {
    ct.Result.trace: lambda: simulate_cheap_talk().trace(0),
    ct.compare: lambda: ct.compare(simulate_cheap_talk()),
    ct.equilibria: partial(ct.equilibria, CHEAP_TALK_GAME),
    bp.Game.to_frame: PERSUASION_GAME.to_frame,
    bp.Result.blocks: lambda: simulate_persuasion().blocks(0),
}


def iter_attributes():
    """Yields the name, descriptor and value of each public attribute of each result."""
    for result_class, factory in RESULT_FACTORIES.items():
        result = factory()
        for name, member in inspect.getmembers(result_class, lambda member: not callable(member)):
            if not name.startswith("_"):
                with suppress(InputError):  # The attribute does not apply to these agents.
                    yield f"{result_class.__name__}.{name}", member, getattr(result, name)
    for call, factory in FRAME_FACTORIES.items():
        yield call.__qualname__, call, factory()
