"""Hypothesis strategies for small games with many ties, and other shared test data."""

from fractions import Fraction as F

from hypothesis import strategies as st

from pyalgotalk import cheap_talk as ct

NOISES = [0, 0, 0, F(1, 100), F(1, 10), F(1, 5), F(1, 3), F(1, 2), F(9, 10), 1]
MEASURES = ("information", "sender_payoff", "receiver_payoff")
# In state 1 the receiver is indifferent between actions 0 and 1, and the sender prefers 1.
TIED_GAME = ct.Game.from_tables([[1, 1], [2, 2], [1, 1]], [[1, 2], [0, 2], [2, 0]])


def distributions(size, weights=(0, 1, 1, 1, 2, 8, 30)):
    row = st.lists(st.sampled_from(weights), min_size=size, max_size=size).filter(any)
    return row.map(lambda row: [F(weight, sum(row)) for weight in row])


@st.composite
def games(draw, loss, max_state_count, signalling=False):
    states = draw(st.integers(2, max_state_count))
    game = {
        "states": states,
        "messages": draw(st.none() | st.integers(2, states + 1)),
        "prior": draw(st.none() | distributions(states)),
    }
    if loss == "tables":
        row = st.lists(st.integers(-1, 2).map(lambda n: F(n, 3)), min_size=states, max_size=states)
        table = st.lists(row, min_size=(actions := draw(st.integers(1, 3))), max_size=actions)
        count = game["messages"] or states
        if signalling:
            table |= st.lists(table, min_size=count, max_size=count)
        return game | {"sender": draw(table), "receiver": draw(table)}
    bias = st.integers(-5, 5).map(lambda steps: F(steps, 4 * (states - 1)))
    if draw(st.booleans()):
        game |= {"states": draw(increasing_values(states)), "loss_scale": F(5, 2), "best_payoff": 7}
        if draw(st.booleans()):
            biases = st.lists(bias, min_size=states, max_size=states)
            bias = biases if signalling else biases.map(sorted)
    if loss == "finite":
        game["actions"] = draw(st.integers(2, 5) | increasing_values(3))
    exponents = {"finite": [F(1, 2), 1, F(7, 5), 2, 3], "real": [F(1, 2), 3, 5]}.get(loss, [loss])
    return game | {"loss": draw(st.sampled_from(exponents)), "bias": draw(bias)}


def increasing_values(count):
    steps = st.lists(st.integers(-3, 9), min_size=count, max_size=count, unique=True)
    return steps.map(lambda steps: [F(step, 6) for step in sorted(steps)])


@st.composite
def channels(draw, loss):
    # The reference cannot see a gain of 1e-45 where numbers are irrational.
    rational = loss in ("quadratic", "absolute", "tables")
    noise = F(draw(st.sampled_from(NOISES + [F(56, 10**46)] * rational)))
    return noise, "prior" if noise else draw(st.sampled_from(["prior", "free"]))


@st.composite
def tied_games(draw, kind):
    """Games of up to 3 states, messages and actions, with small integer payoffs or distances."""
    state_count, message_count = draw(st.integers(2, 3)), draw(st.integers(2, 3))
    spec = {"messages": message_count, "prior": draw(distributions(state_count, (1, 1, 1, 2, 0)))}
    if kind == "distance":
        return spec | {
            "states": [0, 2, 4][:state_count],
            "actions": sorted(draw(st.sets(st.integers(-1, 5), min_size=3, max_size=4))),
            "bias": F(draw(st.integers(-4, 4)), 2),
            "loss": draw(st.sampled_from([1, 2])),
        }

    def tables(max_payoff):
        row = st.lists(st.integers(0, max_payoff), min_size=state_count, max_size=state_count)
        table = st.lists(row, min_size=3, max_size=3)
        by_message = st.lists(table, min_size=message_count, max_size=message_count)
        return table if kind == "tables" else table | by_message

    spec |= {"states": state_count, "sender": draw(tables(2)), "receiver": draw(tables(1))}
    return spec | {"lying_cost": 0 if kind == "tables" else draw(st.integers(0, 1))}
