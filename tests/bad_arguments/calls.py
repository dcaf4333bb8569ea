"""Each public call of the two models, with strategies for valid but extreme arguments.

The simplest example of the strategies must be a valid call.
"""

import functools
import inspect
from fractions import Fraction
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import sampled_from

from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from pyalgotalk.cheap_talk import theory
from tests.cheap_talk.compiled_agents import choose_greedily, update_value
from tests.cheap_talk.support import RothErev

small_integers = st.integers(0, 3)
probabilities = sampled_from(
    [0, 1, 0.15, 1e-320, 1e-12, "1e-1000", 1 - Fraction(1, 10**400)]
) | st.floats(0, 1)
biases = probabilities | sampled_from([1e6, -1e6])
decays = sampled_from([0, 1e-320, 0.1, 1e6])
rates = sampled_from([1e-320, 0.1, 1])
priors = sampled_from([None, [0, 1, 0], ["1e-900", 1, "1e-400"], [1e-320, 0.5, 0.5], [1e-17, 0, 1]])
tables = st.lists(
    st.permutations([1e50, -1e50, 1e-320])
    | st.permutations([0, 1e50, "1e-900"])
    | st.just([0, 0, 0]),
    min_size=2,
    max_size=2,
)
initializers = sampled_from(
    ["random", "zero", "babbling", "revealing", "optimistic", [[1e100, -1e100, 0]] * 3]
)
exploration = st.builds(
    ct.EpsilonGreedy, probabilities, decays, sampled_from([0, 2**53, "convergence"])
)
exploration |= st.builds(ct.Softmax, sampled_from([1e-320, 0.1, 1e300]), decays)
cheap_talk_games = st.builds(
    ct.Game,
    st.just(3),
    biases,
    sampled_from([0, 0, 1e50, 1e-320, "1e-900"]),
    sampled_from([None, 2, 9]),
    priors,
    sampled_from(["quadratic", "absolute", "quartic"]),
)
tables_by_message = tables | st.lists(tables, min_size=2, max_size=2)
cheap_talk_games |= st.builds(ct.Game.from_tables, tables_by_message, tables_by_message, priors)
matrices = st.none() | st.lists(priors.filter(bool), min_size=3, max_size=3)
extended_games = st.builds(
    ct.Game,
    st.just(3),
    biases,
    loss=sampled_from([2, 1, 1.4, 0.5]),
    feasible_messages=sampled_from([None, np.eye(3), np.tri(3)]),
    sender_signal=matrices,
    receiver_signal=matrices,
    transition=sampled_from([None, np.eye(3), [["1e-900", 1, 0], [0, 1, 1e-320], [1, 0, 0]]]),
)
values = sampled_from(
    [[1, 3, 9], [-1e12, "1e-900", 1e12], [0, 1e-320, 1e-9], [1e11, 1e11 + 1, 1e11 + 3]]
)
cheap_talk_games |= st.builds(
    ct.Game,
    values,
    biases | st.lists(biases, min_size=3, max_size=3),
    sampled_from([0, 0, 1e50, 1e-320]),
    sampled_from([None, 2]) | values,
    priors,
    sampled_from([1e-9, 0.5, 1, "1.000000001", 1.4, 2, 3]),
    actions=sampled_from([None, None, 4]) | values,
    loss_scale=sampled_from([1, 1e-9, 10]),
    best_payoff=sampled_from([0, -1e50, 110]),
)
senders = st.builds(ct.QLearner, rates, exploration, initializers, probabilities, decays)
urns = st.builds(
    ct.Urn, sampled_from([None, 1e-100, 1e100]), sampled_from([0, 0.999]), probabilities
)
senders |= urns | st.builds(
    ct.Exp3, sampled_from([1e-9, 1]), sampled_from([None, 1e-320, 1e6]), initializers
)
temperatures = sampled_from([None, 1e-320, 1e300])
payoffs = sampled_from([0, 1e100, -1e100])
mixing_learners = st.one_of(
    st.builds(
        ct.Ewa,
        *[probabilities] * 3,
        sampled_from([0, 1e-320, 1e12]),
        temperatures,
        initializers,
        payoffs,
        payoffs,
        probabilities,
        payoffs,
    ),
    st.builds(ct.PolicyGradient, rates, temperatures, probabilities, initializers),
    st.builds(
        ct.RegretMatching,
        probabilities,
        sampled_from([0, 0.999]),
        sampled_from([None, 0, 1e-320, 1e100]),
        st.booleans(),
    ),
)
senders |= mixing_learners
receivers = st.one_of(
    st.builds(ct.BayesianReceiver, sampled_from([1, 2**53])),
    st.builds(ct.EmpiricalReceiver, rates, st.booleans()),
    st.builds(ct.QReceiver, rates, exploration, initializers),
    st.just(ct.NaiveReceiver()),
    urns,
    mixing_learners,
)
receiver_tables = st.lists(tables, min_size=1, max_size=2)
persuasion_games = st.builds(bp.Game, priors.filter(bool), tables, receiver_tables)

RESULT = ct.simulate(ct.Game(3), ct.QLearner(), periods=50, seed=0)
PLAY_DATA = ct.simulate_play(ct.Game(2), ct.QLearner(), subjects=2, rounds=4, seed=0)
PROSECUTOR_GAME = bp.games.prosecutor()
SCHEME = bp.solve(PROSECUTOR_GAME).scheme
SIMULATION_ARGUMENTS = {
    "game": cheap_talk_games | extended_games,
    "sender": senders,
    "receiver": receivers,
    "runs": sampled_from([1, 9]),
    "periods": sampled_from([0, 300]),
    "seed": st.integers(0, 9),
    "snapshots": sampled_from([(), 3]),
    "convergence_window": sampled_from([1, 2**53]),
    "convergence_tolerance": sampled_from([None, 0, 1]),
}
CHEAP_TALK_CALLS = {
    ct.Game: {},
    ct.MultiSenderGame: {},
    ct.Game.from_tables: {"sender": tables, "receiver": tables},
    **{getattr(ct.games, name): {} for name in ct.games.__all__},
    ct.Game.from_persuasion: {"game": persuasion_games},
    **{call: {} for call in (ct.EpsilonGreedy, ct.Softmax, ct.QLearner, ct.Exp3, ct.QReceiver)},
    **{call: {} for call in (ct.BayesianReceiver, ct.EmpiricalReceiver, ct.Experiment)},
    ct.Custom: {"player": st.just(RothErev(3, 3, is_sender=True))},
    **{getattr(ct.presets, name): {} for name in ct.presets.__all__},
    ct.Ucb: {},
    ct.Urn: {},
    ct.CompiledAgent: {"update": st.just(update_value), "compute_policy": st.just(choose_greedily)},
    **{call: {} for call in (ct.Ewa, ct.Ewa.fictitious_play, ct.PolicyGradient, ct.RegretMatching)},
    ct.load: {"path": st.just(Path(__file__).parents[1] / "cheap_talk" / "format-1")},
    ct.Phase: {"periods": st.just(5)},
    ct.simulate: SIMULATION_ARGUMENTS,
    ct.expected_dynamics: SIMULATION_ARGUMENTS
    | {"periods": sampled_from([0, 3]), "runs": st.just(1)},
    RESULT.resume: {"periods": sampled_from([0, 30]), "sender": st.none() | senders},
    ct.simulate_many: {
        "experiments": st.lists(st.builds(ct.Experiment, **SIMULATION_ARGUMENTS), max_size=2)
    },
    ct.measure: {
        "game": cheap_talk_games | extended_games,
        "policy": sampled_from([[0, 1, 1], np.eye(3)]),
        "noise": probabilities,
    },
    RESULT.trace: {"run": st.just(0)},
    ct.simulate_play: {"game": cheap_talk_games, "sender": senders, "subjects": st.just(2)},
    ct.PlayData: {"frame": st.just(PLAY_DATA.plays), "game": st.just(PLAY_DATA.game)},
    ct.compute_log_likelihood: {"data": st.just(PLAY_DATA), "sender": st.just(ct.Ewa()) | senders},
    ct.fit_agent: {
        "data": st.just(PLAY_DATA),
        "sender": sampled_from([ct.Ewa(), ct.Ewa(temperature=1e-320, slope=1e100)]),
        "parameters": sampled_from([[], [], ["temperature"], ["slope"]]),
        "start_count": st.just(1),
        "fold_count": st.just(0),
    },
    PLAY_DATA.select: {},
    ct.compute_level_k_policies: {"game": cheap_talk_games},
    ct.solve_logit_equilibrium: {
        "game": cheap_talk_games,
        "precision": sampled_from([0, 1e-320, 1e-50, 1]),
        "branch": st.just("principal"),
    },
    ct.fit_level_k: {"data": st.just(PLAY_DATA), "max_level": st.just(0)},
    ct.fit_logit_equilibrium: {
        "data": st.just(PLAY_DATA),
        "principal_only": st.just(True),
        "fold_count": st.just(0),
    },
    ct.fit_models: {"data": st.just(PLAY_DATA), "models": st.just(["uniform"])},
    ct.compare_fits: {"fits": st.just({})},
    PLAY_DATA.estimate_measures: {},
    PLAY_DATA.estimate_policy: {},
    PLAY_DATA.estimate_mean_choices: {},
}

THEORY_ARGUMENTS = {
    "game": cheap_talk_games | extended_games,
    "noise": probabilities,
    "bias": biases,
    "off_path": sampled_from([None, "prior", "free"]),
    "policy": st.lists(small_integers | st.permutations(["1e-900", 1, 0]), min_size=3, max_size=3),
    "pools": st.just([3]) | st.lists(small_integers, max_size=3),
    "by": sampled_from(["information", "sender_payoff", "receiver_payoff"]),
    "mixed": st.booleans(),
    "stochastic": st.booleans(),
    "refinements": sampled_from([0, 1]),
    "limit": sampled_from([1000, 1, 2**53]),
    "progress": st.none() | st.booleans(),
    "threads": st.integers(1, 2),
    "actions": st.none() | st.lists(biases, max_size=3),
    "states": sampled_from([2, 15, 2**53]),
    "pool_count": sampled_from([None, 1, 3, 2**53]),
    "result": cheap_talk_games.map(
        lambda game: ct.simulate(game, ct.QLearner(), runs=2, periods=50, seed=0)
    ),
}
THEORY_ARGUMENTS["frame"] = THEORY_ARGUMENTS["result"].map(lambda result: result.runs)
THEORY_CALLS = {
    call: {name: THEORY_ARGUMENTS[name] for name in inspect.signature(call).parameters}
    for call in map(vars(theory).get, theory.__all__)
    if inspect.isfunction(call)
}
THEORY_CALLS[ct.solve_mediation]["by"] = sampled_from(["receiver_payoff", "sender_payoff"])
THEORY_CALLS[ct.solve_transparent_motives]["game"] = st.builds(
    ct.Game.from_tables, st.just([[0] * 3, [1e50] * 3]), tables, priors
)

levels = sampled_from(["1e-1000", 1e-9, 0.3, 50, 1e308])
margins = st.none() | st.builds(bp.Approximate, levels)
VOTING_ARGUMENTS = {
    "prior": st.just([0.7, 0.3]),
    "voters": st.lists(sampled_from([[[1, 0], [0, 1]], [[0, 0], [0, 0]]]), min_size=1, max_size=3),
}
PERSUASION_CALLS = {
    bp.Game: {"prior": priors.filter(bool), "sender": tables, "receivers": receiver_tables},
    bp.Game.from_frame: {"frame": st.just(PROSECUTOR_GAME.to_frame())},
    bp.games.random: dict.fromkeys(["types", "actions", "states", "seed"], st.integers(1, 3)),
    **{call: {"game": persuasion_games} for call in (bp.posteriors, bp.schemes, bp.payoff_set)},
    bp.solve: {
        "game": persuasion_games | st.builds(bp.MultiReceiverGame.voting, **VOTING_ARGUMENTS)
    },
    bp.solve_posterior_mean: {
        "states": st.just(3) | values,
        "value": sampled_from([[[-1e12, 0], [0.5, 0], [0.5, 1], [1e12, 1e100]], np.sign]),
        "prior": priors,
    },
    bp.solve_robust: {"game": persuasion_games, "response": margins},
    bp.Approximate: {"margin": levels},
    bp.Logit: {"precision": levels},
    bp.MultiReceiverGame: {
        "prior": priors.filter(bool),
        "sender": tables,
        "receivers": receiver_tables,
    },
    bp.MultiReceiverGame.voting: VOTING_ARGUMENTS,
    bp.Scheme: {"game": st.just(PROSECUTOR_GAME), "table": st.just([[1, 0], [0.5, 0.5]])},
    bp.Scheme.from_posteriors: {
        "game": st.just(PROSECUTOR_GAME),
        "beliefs": st.just([[1, 0], [0, 1]]),
        "weights": st.just([0.3, 0.7]),
    },
    SCHEME.evaluate: {"response": margins | st.builds(bp.Logit, levels)},
    bp.posteriors(PROSECUTOR_GAME).scheme: {"support": st.just([0, 1])},
    bp.posteriors(PROSECUTOR_GAME).exact_belief: {"index": small_integers},
}


def wrap_live_method(method, learner):
    """Wraps a `LiveSender` method, so that each call gets a new sender in a suitable state."""
    bound_method = getattr(bp.LiveSender(PROSECUTOR_GAME), method)

    @functools.wraps(bound_method)
    def call(**arguments):
        sender = bp.LiveSender(PROSECUTOR_GAME, learner, seed=0)
        if method != "signal":
            sender.signal(0), sender.send(0, id=0)
        if method == "estimate":
            sender.observe(sender.send(0).id, 0)
        return getattr(sender, method)(**arguments)

    # `wraps` copies the unbound function's `__signature__`, which includes `self`.
    call.__signature__ = inspect.signature(bound_method)
    return call


full_learners = st.builds(bp.Hedge) | st.builds(bp.PerturbedLeader, lazy=st.booleans())
learners = (
    full_learners
    | st.builds(bp.BlockExploration, full_learners)
    | sampled_from([bp.LinearBandit(), bp.Thompson(), bp.GuardedThompson()])
)
rules = sampled_from([bp.Independent(), bp.Switching(), bp.Periodic(), bp.AgainstLeader()])
BLOCK_RESULT = bp.simulate(PROSECUTOR_GAME, bp.BlockExploration(), rounds=50, seed=0)
ONLINE_ARGUMENTS = {
    "game": persuasion_games,
    "learner": learners,
    "types": rules,
    "rounds": sampled_from([1, 30]),
}
ONLINE_ARGUMENTS["seed"] = small_integers


def simulate_block_exploration(
    learner=None, parameters=None, threshold=None, block_length=None, horizon=None
):
    """Wraps `BlockExploration` in a simulation, which validates it against the game."""
    arguments = {name: value for name, value in locals().items() if value is not None}
    return bp.simulate(PROSECUTOR_GAME, bp.BlockExploration(**arguments), rounds=30, seed=0)


def wrap_type_rule(rule):
    """Wraps a type sequence rule in a simulation, which validates it against the game."""

    @functools.wraps(rule, updated=())
    def call(**arguments):
        return bp.simulate(PROSECUTOR_GAME, types=rule(**arguments), rounds=3, seed=0)

    return call


action_logs = st.just([([[0.5, 0.5], [0, 1]], 1, 1)])
ONLINE_CALLS = {
    **{call: {} for call in (bp.Hedge, bp.PerturbedLeader, bp.BlockExploration, bp.LinearBandit)},
    **{wrap_type_rule(rule): {} for rule in (bp.Independent, bp.Switching, bp.Periodic)},
    wrap_type_rule(bp.Recorded): {"types": st.just([0, 0, 0])},
    **{
        call: {}
        for call in (
            bp.AgainstLeader,
            BLOCK_RESULT.blocks,
            BLOCK_RESULT.type_sequence,
            BLOCK_RESULT.best_scheme,
        )
    },
    bp.Experiment: ONLINE_ARGUMENTS,
    bp.simulate: ONLINE_ARGUMENTS,
    bp.simulate_many: {
        "experiments": st.lists(st.builds(bp.Experiment, **ONLINE_ARGUMENTS), max_size=2)
    },
    bp.spanner: {"game": persuasion_games},
    bp.LiveSender: {"game": persuasion_games, "learner": learners, "seed": small_integers},
    simulate_block_exploration: {},
    bp.Thompson: {},
    bp.GuardedThompson: {},
    bp.ActionLog: {"game": st.just(PROSECUTOR_GAME), "rows": action_logs},
    bp.estimate_types: {"game": st.just(PROSECUTOR_GAME), "log": action_logs},
    wrap_live_method("send", bp.Thompson()): {"state": small_integers},
    wrap_live_method("observe", bp.Thompson()): {"id": small_integers, "action": small_integers},
    wrap_live_method("get_event", bp.Thompson()): {"id": small_integers},
    wrap_live_method("estimate", bp.Thompson()): {},
    wrap_live_method("signal", bp.Hedge()): {"state": small_integers},
    wrap_live_method("observe_type", bp.Hedge()): {"type": small_integers},
    wrap_live_method("observe_frequencies", bp.Hedge()): {"frequencies": st.just([1])},
    wrap_live_method("observe_action", bp.LinearBandit()): {
        "signal": small_integers,
        "action": small_integers,
    },
}

CALLS = CHEAP_TALK_CALLS | THEORY_CALLS | PERSUASION_CALLS | ONLINE_CALLS
