"""Creates the reference learner of a specification."""

from typing import Any

from pyalgotalk.reference.learning.contexts import AgentContext
from pyalgotalk.reference.learning.learners import (
    EpsilonGreedy,
    Exp3,
    Softmax,
    TabularLearner,
    Ucb,
    Urn,
)
from pyalgotalk.reference.learning.mixing_learners import Ewa, PolicyGradient, RegretMatching
from pyalgotalk.reference.learning.random_bits import RandomBits

LEARNER_CLASSES: dict[str, type[TabularLearner]] = {
    "epsilon_greedy": EpsilonGreedy,
    "softmax": Softmax,
    "exp3": Exp3,
    "urn": Urn,
    "ucb": Ucb,
    "ewa": Ewa,
    "policy_gradient": PolicyGradient,
    "regret_matching": RegretMatching,
}


def create_learner(
    spec: Any, agent_context: AgentContext, random_bits: RandomBits, period: int
) -> TabularLearner:
    """Creates the learner that `spec` describes, at the start of `period`."""
    return LEARNER_CLASSES[getattr(spec, "exploration", spec).kind](
        spec, agent_context, random_bits, period
    )
