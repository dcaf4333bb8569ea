"""Specifications of receivers."""

from dataclasses import field
from typing import Literal

from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import Count, Stored
from pyalgotalk.cheap_talk.game import Size
from pyalgotalk.cheap_talk.senders import (
    DecayRate,
    EpsilonGreedy,
    Exploration,
    Initializer,
    LearningRate,
)


@validated_dataclass
class BayesianReceiver:
    """A receiver that best-responds to the sender's policy, exploration included, by Bayes' rule.

    After a message of probability zero, its belief is the prior.

    Args:
        every: The number of periods between its observations of the policy. In between, it
            responds to the last policy observed.

    Example:
        >>> lagged = ct.BayesianReceiver(every=1000)
        >>> result = ct.simulate(ct.Game(5, 0.1), ct.QLearner(), lagged, periods=10_000, seed=0)
    """

    every: Stored[Count] = 1
    kind: Literal["bayesian"] = create_kind_field("bayesian")


@validated_dataclass
class EmpiricalReceiver:
    """A receiver that estimates each message's posterior from past states, and best-responds.

    It observes the state after acting. Its belief is an exponential moving average of the states
    that accompanied the message.

    Args:
        rate: The weight of the newest state in the belief.
        credulous: Whether each initial belief is the message's literal state, instead of the prior.

    Example:
        >>> learner = ct.EmpiricalReceiver(rate=0.001)
        >>> ct.simulate(ct.Game(3), ct.QLearner(), learner, periods=0).actions.tolist()
        [[0.5, 0.5, 0.5]]
    """

    rate: Stored[LearningRate] = 0.01
    credulous: bool = False
    kind: Literal["empirical"] = create_kind_field("empirical")


@validated_dataclass
class NaiveReceiver:
    """A receiver that interprets messages literally: it acts as if the state were the message.

    Example:
        >>> ct.simulate(ct.Game(3), ct.QLearner(), ct.NaiveReceiver(), periods=10).actions.tolist()
        [[0.0, 0.5, 1.0]]
    """

    kind: Literal["naive"] = create_kind_field("naive")


@validated_dataclass
class QReceiver:
    """A tabular Q-learning receiver, with one Q-value for each message and action.

    Args:
        alpha: The learning rate.
        exploration: The action selection rule: `EpsilonGreedy` or `Softmax`.
        init: The initial Q-values, in any form that `QLearner` accepts. A table is indexed by
            message and action.
        actions: The number of actions, evenly spaced over the states. The default is
            2 × states − 1. In a game with finitely many actions, the game's are used.
        alpha_decay: In period t the learning rate is alpha / (1 + alpha_decay × t).

    Example:
        >>> result = ct.simulate(ct.Game(6), ct.QLearner(), ct.QReceiver(actions=11), periods=1000)
        >>> result.receiver_q.shape
        (1, 6, 11)
    """

    alpha: Stored[LearningRate] = 0.1
    exploration: Exploration = field(default_factory=EpsilonGreedy)
    init: Stored[Initializer] = "optimistic"
    actions: Stored[Size | None] = None
    alpha_decay: Stored[DecayRate] = 0.0
    kind: Literal["q_receiver"] = create_kind_field("q_receiver")
