"""Persuasion where the sender's payoff depends only on the posterior mean of a real state."""

from pyalgotalk.persuasion.posterior_mean.game import PosteriorMeanGame
from pyalgotalk.persuasion.posterior_mean.solution import PosteriorMeanSolution
from pyalgotalk.persuasion.posterior_mean.solver import solve_posterior_mean

__all__ = ["PosteriorMeanGame", "PosteriorMeanSolution", "solve_posterior_mean"]
