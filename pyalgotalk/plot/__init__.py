"""Plots of both models. Each takes an optional `ax` and returns the `Axes` that it drew on."""

from pyalgotalk.plot.beliefs import concavification, regions
from pyalgotalk.plot.charts import curve, heat_map, histogram
from pyalgotalk.plot.design import fragility, payoff_set
from pyalgotalk.plot.learning import learning_curve
from pyalgotalk.plot.payoffs import welfare
from pyalgotalk.plot.play import play_course, play_policy
from pyalgotalk.plot.policy import evolution, policies
from pyalgotalk.plot.protocols import credibility, posterior_mean
from pyalgotalk.plot.regrets import regret
from pyalgotalk.plot.saving import save
from pyalgotalk.plot.style import figure

__all__ = [
    "concavification",
    "credibility",
    "curve",
    "evolution",
    "figure",
    "fragility",
    "heat_map",
    "histogram",
    "learning_curve",
    "payoff_set",
    "play_course",
    "play_policy",
    "policies",
    "posterior_mean",
    "regions",
    "regret",
    "save",
    "welfare",
]
