"""Bayesian persuasion (Castiglioni, Celli, Marchesi and Gatti, 2020)."""

from pyalgotalk._validation.specifications import simplify_signatures as _simplify_signatures
from pyalgotalk.persuasion import games, online
from pyalgotalk.persuasion.credibility import CredibilitySolution
from pyalgotalk.persuasion.extreme import Schemes, schemes
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.menu import MenuSolution
from pyalgotalk.persuasion.multi import MultiReceiverGame
from pyalgotalk.persuasion.multi_solution import MultiReceiverSolution
from pyalgotalk.persuasion.online import *  # noqa: F403
from pyalgotalk.persuasion.optimum import solve, solve_robust
from pyalgotalk.persuasion.posterior_mean import (
    PosteriorMeanGame,
    PosteriorMeanSolution,
    solve_posterior_mean,
)
from pyalgotalk.persuasion.response import Approximate, Logit
from pyalgotalk.persuasion.scheme import Scheme
from pyalgotalk.persuasion.solution import Solution
from pyalgotalk.persuasion.vertices import Posteriors, posteriors
from pyalgotalk.persuasion.welfare import PayoffSet, payoff_set

__all__ = [
    "Approximate",
    "CredibilitySolution",
    "Game",
    "Logit",
    "MenuSolution",
    "MultiReceiverGame",
    "MultiReceiverSolution",
    "PayoffSet",
    "PosteriorMeanGame",
    "PosteriorMeanSolution",
    "Posteriors",
    "Scheme",
    "Schemes",
    "Solution",
    "games",
    "payoff_set",
    "posteriors",
    "schemes",
    "solve",
    "solve_posterior_mean",
    "solve_robust",
]
__all__ += online.__all__
_simplify_signatures(globals())
