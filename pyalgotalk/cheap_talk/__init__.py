"""Cheap talk between a learning sender and a receiver (Calvano, Possnig and Tolvanen, 2024)."""

from pyalgotalk._validation.specifications import simplify_signatures as _simplify_signatures
from pyalgotalk.cheap_talk import games, presets, theory
from pyalgotalk.cheap_talk.compiled import CompiledAgent
from pyalgotalk.cheap_talk.custom import Custom, Player
from pyalgotalk.cheap_talk.ewa import Ewa
from pyalgotalk.cheap_talk.experiment import Experiment, Phase
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory.data import PlayData
from pyalgotalk.cheap_talk.laboratory.fit import AgentFit, fit_agent
from pyalgotalk.cheap_talk.laboratory.level_k import (
    LevelKFit,
    compute_level_k_policies,
    fit_level_k,
)
from pyalgotalk.cheap_talk.laboratory.likelihood import compute_log_likelihood
from pyalgotalk.cheap_talk.laboratory.logit_equilibrium import (
    LogitEquilibrium,
    solve_logit_equilibrium,
)
from pyalgotalk.cheap_talk.laboratory.logit_fit import LogitFit, fit_logit_equilibrium
from pyalgotalk.cheap_talk.laboratory.model_table import compare_fits, fit_models
from pyalgotalk.cheap_talk.laboratory.simulation import simulate_play
from pyalgotalk.cheap_talk.measures import Measures, MultiSenderMeasures, measure
from pyalgotalk.cheap_talk.multi_sender import MultiSenderGame
from pyalgotalk.cheap_talk.policy_gradient import PolicyGradient
from pyalgotalk.cheap_talk.receivers import (
    BayesianReceiver,
    EmpiricalReceiver,
    NaiveReceiver,
    QReceiver,
)
from pyalgotalk.cheap_talk.regret_matching import RegretMatching
from pyalgotalk.cheap_talk.result import Result, load
from pyalgotalk.cheap_talk.senders import EpsilonGreedy, Exp3, QLearner, Softmax
from pyalgotalk.cheap_talk.simulation import expected_dynamics, simulate, simulate_many
from pyalgotalk.cheap_talk.theory import *  # noqa: F403
from pyalgotalk.cheap_talk.ucb import Ucb
from pyalgotalk.cheap_talk.urn import Urn

__all__ = [
    "AgentFit",
    "BayesianReceiver",
    "CompiledAgent",
    "Custom",
    "EmpiricalReceiver",
    "EpsilonGreedy",
    "Ewa",
    "Exp3",
    "Experiment",
    "Game",
    "LevelKFit",
    "LogitEquilibrium",
    "LogitFit",
    "Measures",
    "MultiSenderGame",
    "MultiSenderMeasures",
    "NaiveReceiver",
    "Phase",
    "PlayData",
    "Player",
    "PolicyGradient",
    "QLearner",
    "QReceiver",
    "RegretMatching",
    "Result",
    "Softmax",
    "Ucb",
    "Urn",
    "compare_fits",
    "compute_level_k_policies",
    "compute_log_likelihood",
    "expected_dynamics",
    "fit_agent",
    "fit_level_k",
    "fit_logit_equilibrium",
    "fit_models",
    "games",
    "load",
    "measure",
    "presets",
    "simulate",
    "simulate_many",
    "simulate_play",
    "solve_logit_equilibrium",
]
__all__ += theory.__all__
_simplify_signatures(globals())
