"""How often the 95% intervals of observed play contain the truth. Prints a Markdown table.

python -m benches.play_coverage [EXPERIMENT_COUNT] [--models]
"""

from dataclasses import dataclass, replace

import click
import numpy as np
import polars as pl

from pyalgotalk import cheap_talk as ct

GAME = ct.games.cai_wang(bias=2)
POPULATION_SESSION_COUNT = 20_000


@dataclass(frozen=True)
class Design:
    """An experiment in which propensities vary between sessions and between subjects.

    A sender is truthful with its own probability, and otherwise exaggerates by a random amount. A
    receiver shrinks the message toward the prior mean by its own factor. Pairs are rematched within
    a session in every round.

    Attributes:
        session_sizes: The number of pairs in each session.
        session_deviation: The standard deviation of the sessions' effects, in log-odds.
        truth_log_odds: The median log-odds of a truthful message.
        babbling_rate: The probability that a message is uniform instead.
    """

    session_sizes: tuple[int, ...] = (6,) * 6
    round_count: int = 20
    session_deviation: float = 0.5
    truth_log_odds: float = 0.0
    babbling_rate: float = 0.0


DESIGNS = {
    "Six sessions of 6 pairs, 20 rounds": Design(),
    "Sessions of 3 to 14 pairs": Design((3, 3, 4, 5, 7, 14)),
    "Sessions differ twice as much": Design(session_deviation=1.0),
    "One block of 4 rounds": Design(round_count=4),
    "Rare lies": Design(truth_log_odds=3.5),
    "Babbling": Design(babbling_rate=1),
    "Messages uniform 80% of the time": Design(babbling_rate=0.8),
    "Three sessions": Design((12,) * 3),
    "One session of 12 pairs, by subject": Design((12,), session_deviation=0.0),
}


def draw_plays(design: Design, rng: np.random.Generator) -> pl.DataFrame:
    sessions = np.repeat(np.arange(len(design.session_sizes)), design.session_sizes)
    shape = design.round_count, len(sessions)
    session_effects = rng.normal(0, design.session_deviation, (2, len(design.session_sizes)))
    log_odds = session_effects[:, sessions] + rng.normal(size=(2, len(sessions)))
    honesty, trust = 1 / (1 + np.exp(-log_odds - [[design.truth_log_odds], [0.5]]))
    receivers = np.argsort(sessions + rng.random(shape), axis=1)
    states = rng.integers(5, size=shape)
    lies = np.minimum(states + rng.integers(1, 5, size=shape), 4)
    messages = np.where(rng.random(shape) < honesty, states, lies)
    messages = np.where(
        rng.random(shape) < design.babbling_rate, rng.integers(5, size=shape), messages
    )
    messages = 2 * messages + 1
    actions = 5 + trust[receivers] * (messages - 5) + rng.normal(size=shape)
    columns = {
        "session": sessions,
        "subject": np.arange(shape[1]),
        "receiver": receivers + shape[1],
        "round": np.arange(shape[0])[:, None],
        "state": 2 * states + 1,
        "message": messages,
        "action": actions.round().clip(1, 9),
    }
    return pl.DataFrame({name: np.broadcast_to(x, shape).ravel() for name, x in columns.items()})


def compute_population_measures(design: Design, session_count: int) -> dict[str, float]:
    """Returns each measure's plug-in value in a large population, without the library."""
    population = replace(design, session_sizes=(2,) * session_count, round_count=20)
    plays = draw_plays(population, np.random.default_rng(0))
    states, messages, actions = (plays[name].to_numpy() for name in ("state", "message", "action"))
    joint = np.histogram2d(states, messages, 5)[0] / len(states)
    ratios = joint / np.outer(joint.sum(axis=1), joint.sum(axis=0))
    information = (joint * np.log(ratios + 1e-99)).sum() / np.log(5)
    correlations = np.corrcoef([states, messages, actions])

    def compute_payoff(distance: np.ndarray) -> np.ndarray:
        return 110 - 10 * abs(distance) ** 1.4

    receiver_table = compute_payoff(np.arange(1, 10)[:, None] - GAME.state_values)
    return {
        "information": information if design.babbling_rate < 1 else 0,
        "state_message_correlation": correlations[0, 1],
        "state_action_correlation": correlations[0, 2],
        "message_action_correlation": correlations[1, 2],
        "truthful_share": np.mean(states == messages),
        "inflation": np.mean(messages - states),
        "sender_payoff": compute_payoff(actions - states - 2).mean(),
        "receiver_payoff": compute_payoff(actions - states).mean(),
        "bayesian_receiver_payoff": (receiver_table @ joint).max(axis=0).sum(),
    }


def measure_coverage(
    design: Design, experiment_count: int, session_count: int = POPULATION_SESSION_COUNT
) -> dict[str, float]:
    """Returns the share of experiments whose interval contains each measure."""
    expected = compute_population_measures(design, session_count)
    rng, hit_counts = np.random.default_rng(1), dict.fromkeys(expected, 0)
    for _ in range(experiment_count):
        measures = ct.PlayData(draw_plays(design, rng), GAME).estimate_measures()
        for row in measures.iter_rows(named=True):
            hit_counts[row["measure"]] += row["low"] <= expected[row["measure"]] <= row["high"]
    return {name: count / experiment_count for name, count in hit_counts.items()}


def list_level_k_policies(game: ct.Game, max_level: int) -> np.ndarray:
    """Returns the senders' probabilities by level, state and message."""
    rows = ct.compute_level_k_policies(game, max_level=max_level)
    states = np.searchsorted(game.state_values, rows["state"])
    messages = np.searchsorted(game.message_values, rows["message"])
    policies = np.zeros((max_level + 1, game.state_count, game.message_count))
    policies[rows["level"], states, messages] = rows["probability"]
    return policies


def draw_static_play(
    game: ct.Game, senders: np.ndarray, receiver: np.ndarray, rng: np.random.Generator
) -> ct.PlayData:
    """Draws 40 rounds from `senders[subject, state, message]` and `receiver[message, action]`."""

    def draw_indices(probabilities: np.ndarray) -> np.ndarray:
        return (probabilities.cumsum(axis=1)[:, :-1] < rng.random((len(subjects), 1))).sum(axis=1)

    subjects, rounds = np.divmod(np.arange(40 * len(senders)), 40)
    prior = None if game.prior is None else np.array(game.prior, float)
    states = rng.choice(game.state_count, len(subjects), p=prior)
    messages = draw_indices(senders[subjects, states])
    columns = {
        "subject": subjects,
        "receiver": subjects + len(senders),
        "round": rounds,
        "state": game.state_values[states],
        "message": game.message_values[messages],
        "action": game.action_values[draw_indices(receiver[messages])],
    }
    return ct.PlayData(pl.DataFrame(columns), game)


def measure_model_coverage(experiment_count: int) -> dict[str, float]:
    """Returns the coverage of the static models' parameters, with 40 senders and 40 rounds."""
    expected = {"level_0": 0.2, "level_1": 0.5, "level_2": 0.3, "error_rate": 0.3, "precision": 0.1}
    *shares, error_rate, precision = expected.values()
    types = (1 - error_rate) * list_level_k_policies(GAME, 2) + error_rate / GAME.message_count
    equilibrium = ct.solve_logit_equilibrium(GAME, precision)
    rng, hit_counts = np.random.default_rng(1), dict.fromkeys(expected, 0)
    for _ in range(experiment_count):
        mixture, logit = (
            draw_static_play(GAME, senders, equilibrium.receiver_policy, rng)
            for senders in (
                rng.choice(types, 40, p=shares),
                np.array([equilibrium.sender_policy] * 40),
            )
        )
        for fit in (
            ct.fit_level_k(mixture, max_level=2, fold_count=0),
            ct.fit_logit_equilibrium(logit, fold_count=0),
        ):
            for name, low, high in fit.estimates.select("parameter", "low", "high").rows():
                hit_counts[name] += low <= expected[name] <= (np.inf if high is None else high)
    return {name: count / experiment_count for name, count in hit_counts.items()}


def print_row(name: str, coverage: dict[str, float], *, has_header: bool) -> None:
    if has_header:
        print(f"| Design | {' | '.join(coverage)} |\n|---|{'--:|' * len(coverage)}")
    print(f"| {name} | {' | '.join(f'{x:.1%}' for x in coverage.values())} |", flush=True)


@click.command()
@click.argument("experiment_count", default=500)
@click.option("--models", is_flag=True, help="Cover the static models' parameters instead.")
def main(experiment_count: int, models: bool) -> None:
    if models:
        print_row("40 senders", measure_model_coverage(experiment_count), has_header=True)
        return
    for index, (name, design) in enumerate(DESIGNS.items()):
        print_row(name, measure_coverage(design, experiment_count), has_header=not index)


if __name__ == "__main__":
    main()
