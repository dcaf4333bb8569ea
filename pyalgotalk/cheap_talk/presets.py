"""Published experiments, each as keyword arguments of `simulate`."""

from typing import Any

from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Number, Real
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.receivers import BayesianReceiver, QReceiver
from pyalgotalk.cheap_talk.senders import EpsilonGreedy, QLearner, Softmax

__all__ = ["calvano_possnig_tolvanen", "condorelli_furlan"]


@validate_arguments
def calvano_possnig_tolvanen(
    bias: Number = 0.0, *, epsilon: Real = 0.15, decay: bool = False, lying_cost: Number = 0.0
) -> dict[str, Any]:
    """The baseline of "Strategic Communication and Algorithmic Advice", which has 960 runs.

    There are 15 states, α = 0.1 and 10 million periods. The sender starts from the diagonal
    without bias, and from the payoffs of full revelation with it. These settings are resolved
    against the simulated game, so each cell of a sweep over the bias is the preset at that bias.

    Args:
        bias: The sender's bias.
        epsilon: The initial exploration probability.
        decay: Whether ε decays at the rate 1e-5: once the run has converged without bias, and
            from the start with bias, where runs do not converge.
        lying_cost: The coefficient of a message's squared distance from the state.

    Returns:
        The keyword arguments `game`, `sender`, `receiver` and `periods`.

    Example:
        >>> baseline = ct.presets.calvano_possnig_tolvanen()
        >>> ct.simulate(**baseline, seed=0).runs["pools"][0].to_list()
        [2, 2, 1, 1, 1, 1, 1, 1, 1, 2, 2]

    References:
        Calvano, Possnig and Tolvanen (2024), "Strategic Communication and Algorithmic Advice".
    """
    exploration = EpsilonGreedy(epsilon, 1e-5 if decay else 0, decay_from="paper")
    return {
        "game": Game(15, bias, lying_cost),
        "sender": QLearner(0.1, exploration, init="paper"),
        "receiver": BayesianReceiver(),
        "periods": 10_000_000,
    }


@validate_arguments
def condorelli_furlan(bias: Number = 0.0) -> dict[str, Any]:
    """The two softmax Q-learners of Condorelli and Furlan's "Cheap Talking Algorithms".

    There are 6 states and 11 actions, α = 0.1, and the temperature is 0.1 × exp(−5e-6 × t).
    A run ends once both policies have stayed within 0.001 of a stored copy for 25,000 periods.

    Args:
        bias: The sender's bias.

    Returns:
        The keyword arguments `game`, `sender`, `receiver`, `periods`, `convergence_window` and
        `convergence_tolerance`.

    Example:
        >>> ct.presets.condorelli_furlan(bias=0.15)["receiver"].actions
        11

    References:
        Condorelli and Furlan (2023), "Cheap Talking Algorithms".
    """
    exploration = Softmax(temperature=0.1, decay=5e-6)
    return {
        "game": Game(states=6, bias=bias),
        "sender": QLearner(0.1, exploration, "optimistic"),
        "receiver": QReceiver(0.1, exploration, "optimistic", actions=11),
        "periods": 10_000_000,
        "convergence_window": 25_000,
        "convergence_tolerance": 0.001,
    }
