"""Structured games from economics, each as a prior and two payoff tables by action and state."""

import itertools

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Tables = tuple[Floats, Floats, Floats]


def build_uniform_prior(states: int) -> Floats:
    return np.full(states, 1 / states)


def build_pricing_game(value: Floats) -> Tables:
    """A seller sets a price for buyers with these values, and the sender wants their surplus."""
    buys = value >= value[:, None]
    return build_uniform_prior(len(value)), buys * (value - value[:, None]), buys * value[:, None]


def build_rating_game(states: int, actions: int) -> Tables:
    """An audience guesses a quality on [0, 1]; the sender's payoff is S-shaped in the guess."""
    quality, guess = np.linspace(0, 1, states), np.linspace(0, 1, actions)[:, None]
    prior = quality * (1 - quality)
    sender = np.broadcast_to(1 / (1 + np.exp(-12 * (guess - 0.6))), (actions, states))
    return prior / prior.sum(), sender, -((guess - quality) ** 2)


def build_biased_advice_game(states: int, actions: int, power: float = 2) -> Tables:
    """Crawford and Sobel's payoffs with a bias of 0.2, and a normal prior."""
    state, action = np.linspace(0, 1, states), np.linspace(0, 1, actions)[:, None]
    prior = np.exp(-18 * (state - 0.5) ** 2)
    return (
        prior / prior.sum(),
        -(abs(action - state - 0.2) ** power),
        -(abs(action - state) ** power),
    )


def build_newsvendor_game(demands: int, orders: int) -> Tables:
    """A retailer buys at 3 and sells at 5, and the supplier wants large orders."""
    demand, order = np.arange(1.0 * demands), np.arange(orders)[:, None] * (demands // orders)
    return (
        build_uniform_prior(demands),
        order + 0 * demand,
        5 * np.minimum(order, demand) - 3 * order,
    )


def build_products_game(count: int) -> Tables:
    """Each product is good or bad. A buyer takes one or none, and commissions differ."""
    good = np.array(list(itertools.product([0, 1], repeat=count))).T
    probability = np.linspace(0.1, 0.4, count)[:, None]
    prior = np.where(good, probability, 1 - probability).prod(axis=0)
    commission = np.r_[0, count:0:-1][:, None] + 0 * prior
    return prior, commission, np.vstack([0 * prior, good - 0.6])


def build_matching_game(states: int) -> Tables:
    """The receiver wants to name the state, and the sender wants a high answer."""
    prior = 1 / np.arange(1, states + 1)
    return prior / prior.sum(), np.indices((states, states))[0] * 1.0, np.eye(states)


def build_portfolio_game(returns: int, shares: int, aversion: float = 3) -> Tables:
    """An investor of constant absolute risk aversion picks a share; the fee is its square root."""
    gain, share = np.linspace(-1, 1.2, returns), np.linspace(0, 1, shares)[:, None]
    return (
        build_uniform_prior(returns),
        np.sqrt(share) + 0 * gain,
        -np.exp(-aversion * share * gain),
    )


def build_locations_game(side: int, shops: int) -> Tables:
    """A customer on a square goes to the nearest shop, and the sender likes the eastern ones."""
    home = np.indices((side, side)).reshape(2, -1) / (side - 1)
    shop = np.random.default_rng(0).random((shops, 2, 1))
    return (
        build_uniform_prior(side**2),
        shop[:, 0] ** 2 + 0 * home[0],
        -np.hypot(*(shop - home).swapaxes(0, 1)),
    )


def build_random_game(states: int, actions: int, decades: float = 0) -> Tables:
    """Independent payoffs: integers below 1,000, or from 10^-decades to 10^decades."""
    draws = np.random.default_rng(0).random((2, actions, states))
    sender, receiver = 10 ** (decades * (2 * draws - 1)) if decades else np.floor(1000 * draws)
    return build_uniform_prior(states), sender, receiver
