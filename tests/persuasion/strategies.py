"""Hypothesis strategies for small persuasion problems in fractions."""

import itertools
from fractions import Fraction

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from pyalgotalk import persuasion as bp

reduced_examples = settings(max_examples=settings().max_examples // 2)


def fixed_length_lists(elements, length):
    return st.lists(elements, min_size=length, max_size=length)


def distributions(length, weight_values=(1, 2, 3, 0)):
    def normalise(weights):
        return tuple(Fraction(weight, sum(weights)) for weight in weights)

    return fixed_length_lists(st.sampled_from(weight_values), length).filter(any).map(normalise)


def payoff_tables(row_count, state_count):
    """Small payoffs with frequent ties. They are drawn from a seed, so few tables are all zeros."""

    def generate_table(seed):
        payoffs = np.random.default_rng(seed).integers(-1, 2 + seed % 5, (row_count, state_count))
        return [list(map(Fraction, row)) for row in payoffs.tolist()]

    return st.integers(0, 10**6).map(generate_table)


@st.composite
def problems(draw, shapes=((1, 3), (2, 2), (1, 4), (2, 3)), states=(3, 2)):
    """Tuples `(prior, sender, receivers, weights)`. Each of `shapes` is `(types, actions)`."""
    type_count, action_count = draw(st.sampled_from(shapes))
    state_count = draw(st.sampled_from(states))
    tables = fixed_length_lists(payoff_tables(action_count, state_count), type_count + 1)
    sender, *receivers = draw(tables)
    return draw(distributions(state_count)), sender, receivers, draw(distributions(type_count))


@st.composite
def multi_receiver_problems(draw, has_externalities):
    """A `MultiReceiverGame`, and its `(prior, sender, receivers)` with tables keyed by profile."""
    shape = draw(st.sampled_from([(2, 2), (3, 2), (2, 2, 2), (1, 3)]))
    state_count = draw(st.integers(2, 3))
    profiles = list(itertools.product(*map(range, shape)))
    tables = draw(fixed_length_lists(payoff_tables(len(profiles), state_count), len(shape) + 1))
    if not has_externalities:
        tables[1:] = [
            [table[profile[index]] for profile in profiles]
            for index, table in enumerate(tables[1:])
        ]
    prior = draw(distributions(state_count))
    arrays = list(np.reshape(tables, (-1, *shape, state_count)))
    sender, *receivers = (dict(zip(profiles, table, strict=True)) for table in tables)
    return bp.MultiReceiverGame(prior, arrays[0], arrays[1:]), (prior, sender, receivers)
