"""Games, learners and helpers shared by the tests of online persuasion."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from pyalgotalk import persuasion as bp
from pyalgotalk.reference.online.table import PosteriorTable

FULL_FEEDBACK_LEARNERS = [bp.Hedge(), bp.PerturbedLeader(), bp.PerturbedLeader(lazy=True)]
PARTIAL_FEEDBACK_LEARNERS = [
    bp.BlockExploration(),
    bp.BlockExploration(bp.Hedge()),
    bp.BlockExploration(bp.PerturbedLeader(lazy=True), parameters="theorem"),
    bp.LinearBandit(),
]
BOUNDED_LEARNERS = FULL_FEEDBACK_LEARNERS + PARTIAL_FEEDBACK_LEARNERS
LEARNERS = [*BOUNDED_LEARNERS, bp.Thompson(), bp.GuardedThompson()]
LIVE_LEARNERS = [
    *FULL_FEEDBACK_LEARNERS,
    bp.BlockExploration(horizon=500),
    bp.BlockExploration(bp.Hedge(), threshold=0.6, block_length=5),
    bp.LinearBandit(),
    bp.Thompson(),
    bp.GuardedThompson(),
]


def create_random_game(types=3, actions=3, states=3, seed=0, prior=None):
    rng = np.random.default_rng(seed)
    numerators = rng.integers(2, 10, states)
    return bp.Game(
        prior=prior
        or [Fraction(int(numerator), int(numerators.sum())) for numerator in numerators],
        sender=rng.integers(0, 1000, (actions, states)) / 1000,
        receivers=rng.integers(0, 1000, (types, actions, states)),
    )


def create_judges_game(*thresholds, prior=(0.7, 0.3)):
    """Judges who convict once guilt, the second state, is as likely as their threshold."""
    return bp.Game(
        prior=prior,
        sender=[[0, 0], [1, 1]],
        receivers=[[[t, 0], [0, 1 - Fraction(str(t))]] for t in thresholds],
    )


DEGENERATE_GAMES = {
    "duplicate types": create_judges_game(0.5, 0.5, 0.8),
    "one type": create_judges_game(0.5),
    "tiny prior": create_random_game(prior=["0.000001", "0.399999", "0.6"]),
    "vanishing prior": create_random_game(seed=3, prior=["1e-40", "0.4", "0.6"]),
    "impossible state": create_random_game(seed=1, prior=[0, 0.4, 0.6]),
    "prior on a tie": create_judges_game(0.3, 0.6),
    "one state": bp.Game([1], [[0], [1]], [[[0], [1]], [[1], [0]]]),
    "one action": bp.Game([0.5, 0.5], [[0, 1]], [[[0, 1]], [[1, 0]]]),
    "indifferent sender": bp.Game(
        [0.5, 0.5], [[2, 2], [2, 2]], [[[0, 1], [1, 0]], [[0, 2], [1, 0]]]
    ),
}


@st.composite
def games(draw):
    """Small games, full of ties or generic, with entries of the prior that may be tiny or zero."""
    types, actions, states = (draw(st.integers(low, 3)) for low in (1, 2, 2))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    bound = draw(st.sampled_from([3, 1000]))
    numerators = [
        draw(st.sampled_from([400_000, 700_000, 250_000, 1, 0])) for _ in range(states - 1)
    ]
    numerators.append(600_000)
    return bp.Game(
        prior=[Fraction(numerator, sum(numerators)) for numerator in numerators],
        sender=rng.integers(-bound, bound, (actions, states)),
        receivers=rng.integers(0, bound, (types, actions, states)),
    )


def build_reference_table(game):
    """Returns the reference's posterior table, and the range of the sender's payoffs."""
    posteriors, prior = bp.posteriors(game), np.array([float(mass) for mass in game.prior])
    usable = ~posteriors.beliefs[:, prior == 0].any(axis=1)
    best_payoffs = np.array(game.sender, dtype=float)[np.unique(posteriors.actions)].max(axis=0)
    shifted = posteriors.payoffs - (posteriors.beliefs @ best_payoffs)[:, None]
    low, span = shifted[usable].min(), np.ptp(shifted[usable])
    span = span if span > 1e-12 else 1
    payoffs = np.where(usable[:, None], (shifted - low) / span, 0)
    arrays = prior, posteriors.beliefs, posteriors.actions, payoffs
    return PosteriorTable(*(array.tolist() for array in arrays)), span


def list_reference_schemes(game):
    """Returns the extreme schemes as dicts from posterior index to probability."""
    schemes = bp.schemes(game)
    return [
        {int(index): float(row[index]) for index in np.flatnonzero(row)} for row in schemes.weights
    ]


def list_probes(spanner):
    pairs = zip(spanner.schemes, spanner.actions, strict=True)
    return [(int(scheme.posteriors[0]), action) for scheme, action in pairs]


def convert_to_dict(commitment):
    return dict(zip(commitment.posteriors.tolist(), commitment.weights.tolist(), strict=True))


def simulate_round(sender, type_index, state):
    """Simulates one round of a live sender, and returns its scheme, signal and action."""
    scheme, signal = sender.commit(), sender.signal(state)
    action = int(scheme.actions[signal, type_index])
    if sender.feedback == "full":
        sender.observe_type(type_index)
    else:
        sender.observe_action(signal, action)
    return scheme, signal, action


def simulate_rounds(sender, count, seed=0):
    """Simulates rounds of uniform types, and returns each one's scheme, signal and action."""
    rng, prior = np.random.default_rng(seed), np.array(sender.game.exact_prior, dtype=float)
    type_indices = rng.integers(sender.game.shape[0], size=count)
    states = rng.choice(len(prior), count, p=prior)
    return [
        simulate_round(sender, type_index, state)
        for type_index, state in zip(type_indices, states, strict=True)
    ]


def convert_rounds(rounds):
    return [(convert_to_dict(scheme), signal, action) for scheme, signal, action in rounds]


def send_feedback(sender, event, type_index):
    """Gives `sender` the feedback of a receiver of type `type_index` for `event`."""
    if sender.feedback == "full":
        sender.observe_type(type_index, id=event.id)
    else:
        sender.observe(event.id, event.commitment.actions[event.signal, type_index])


def compute_mean_regret(*arguments, **options):
    return bp.simulate(*arguments, **{"seed": 0} | options).runs["regret"].mean()
