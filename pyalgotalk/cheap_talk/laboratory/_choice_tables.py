"""The finite payoff tables on which level-k types and logit equilibria are computed."""

import functools
from dataclasses import dataclass

import numpy as np

from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory._payoffs import (
    compute_literal_policies,
    compute_payoffs,
    create_action_grid,
)
from pyalgotalk.cheap_talk.laboratory.plays import Floats, Integers, find_nearest_indices
from pyalgotalk.errors import LimitError

MAX_PAYOFF_COUNT = 2_000_000


@dataclass(frozen=True)
class ChoiceTables:
    """A game with finitely many actions. Real actions are replaced by `create_action_grid`.

    Attributes:
        prior: By state.
        actions: The value of each action.
        sender, receiver: Payoffs by state, message and action, less the state's best, over `scale`.
        scale: The widest range of one side's payoffs in one state, or 1 if that is 0.
        truthful_policy: The truthful sender's probabilities, by state and message.
        naive_policy: The credulous receiver's probabilities, by message and action.
    """

    prior: Floats
    actions: Floats
    sender: Floats
    receiver: Floats
    scale: float
    truthful_policy: Floats
    naive_policy: Floats

    @functools.cached_property
    def log_prior(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.prior)

    @classmethod
    def from_game(cls, game: Game, model_name: str) -> ChoiceTables:
        actions, state_count = create_action_grid(game), game.state_count
        if (size := state_count * game.message_count * len(actions)) > MAX_PAYOFF_COUNT:
            raise LimitError(
                f"game has {size:,} states × messages × actions; {model_name} supports up to "
                f"{MAX_PAYOFF_COUNT:,}, so list fewer actions"
            )
        states, messages = np.ogrid[:state_count, : game.message_count]
        payoffs = np.array(compute_payoffs(game, states[..., None], messages[..., None], actions))
        payoffs -= payoffs.max(axis=(2, 3), keepdims=True)
        scale = -float(payoffs.min()) or 1.0
        truthful_messages, naive_actions = compute_literal_policies(game)
        return cls(
            prior=np.array(game.prior or [1 / state_count] * state_count, float),
            actions=actions,
            sender=payoffs[0] / scale,
            receiver=payoffs[1] / scale,
            scale=scale,
            truthful_policy=_encode_one_hot(truthful_messages, game.message_count),
            naive_policy=_encode_one_hot(
                find_nearest_indices(actions, naive_actions), len(actions)
            ),
        )


def _encode_one_hot(indices: Integers, count: int) -> Floats:
    rows: Floats = (indices[:, None] == np.arange(count)).astype(float)
    return rows
