"""Senders and receivers that users write in Python, and their adapter for the core."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NoReturn, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator, PlainSerializer

from pyalgotalk._runtime.random_streams import copy_agent, copy_agent_with_new_streams
from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk.errors import InputError


@runtime_checkable
class Player(Protocol):
    """The interface of a sender or receiver written in Python. Each run uses a deep copy.

    In each copy, every `numpy.random.Generator`, `numpy.random.RandomState` and `random.Random`
    that the player holds gets a new stream, derived from the experiment's seed and the run's
    index. Then the optional method `start(seed)` is called with a 32-bit seed derived the same
    way, for a random initial state or any other generator. So runs are independent and
    reproducible. Generators in global variables, class attributes or closures are not copied.

    Example:
        >>> class Truthful:
        ...     def policy(self):
        ...         return np.eye(3)
        ...     def learn(self, state, message, action, payoff):
        ...         pass
        >>> ct.simulate(ct.Game(3), Truthful(), periods=10).policies.tolist()
        [[0, 1, 2]]
    """

    def policy(self) -> "ArrayLike":
        """Returns the current policy, from which the simulation samples.

        A sender returns probabilities by state and message. A receiver returns one action for each
        message, or probabilities by message and action. The actions are the rows of the game's
        payoff tables, or else evenly spaced over the states.

        In an extended game, "state" means a sender's signal if it has one, and its policy is
        conditioned on the feasible messages. For a receiver, "message" means the row-major index
        of all the messages and its signal.
        """

    def learn(self, state: int, message: int, action: float, payoff: float, /) -> None:
        """Observes one period: the state and message indices, the action and its own payoff."""


def _get_class_name(player: Player) -> str:
    return player.name if isinstance(player, Absent) else type(player).__qualname__


@validated_dataclass
class Custom:
    """The specification that wraps a `Player`. `simulate` wraps a bare player automatically.

    Args:
        player: The player. It is copied, so modifying it later changes no result.

    Example:
        >>> class Cautious:
        ...     def policy(self):
        ...         return [0.5, 0.5]
        ...     def learn(self, state, message, action, payoff):
        ...         pass
        >>> experiment = ct.Experiment(ct.Game(2), receiver=ct.Custom(Cautious()))
    """

    player: Annotated[
        Player, AfterValidator(lambda player: copy_agent(player)), PlainSerializer(_get_class_name)
    ]
    kind: Literal["custom"] = create_kind_field("custom")


class PlayerAdapter:
    """One run's copy of a `Player`. Converts its policy to the 2-D array that the core reads."""

    def __init__(self, player: Player, seed_sequence: "np.random.SeedSequence") -> None:
        self._player = copy_agent_with_new_streams(player, seed_sequence)
        if callable(start := getattr(self._player, "start", None)):
            start(int(seed_sequence.generate_state(1)[0]))
        self.learn = self._player.learn

    def policy(self) -> NDArray[np.float64]:
        policy = self._player.policy()
        try:
            array = np.ascontiguousarray(policy, dtype=np.float64)
            return array if array.ndim == 2 else array.reshape(len(array), 1)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{_get_class_name(self._player)}.policy() must return a 1-D or 2-D array of "
                f"numbers: {error}"
            ) from error


PlayerFactory = Callable[[int, int], PlayerAdapter]
"""Takes the indices of a run and of a sender, and returns their copy of a player."""


def create_player_factories(
    agents_by_phase: Sequence[Sequence[object]], seed: int
) -> list[tuple[PlayerFactory | None, ...]]:
    """Returns a factory for each `Custom` agent in `agents_by_phase`, and `None` for the others.

    A player's random stream depends on `seed`, the run, its side, and the number of `Custom`
    agents before it on that side. It does not depend on the phase index, which `resume` changes.

    Args:
        agents_by_phase: The senders and then the receiver of each phase.
        seed: The experiment's seed.
    """
    custom_counts = [0, 0]

    def create_factory(side: int, agent: object) -> PlayerFactory | None:
        if not isinstance(agent, Custom):
            return None
        player_key = side, custom_counts[side]
        custom_counts[side] += 1

        # The core asks again in each phase of a run, and must get the same copy.
        @functools.lru_cache(maxsize=1)
        def get_run_players(run: int) -> dict[int, PlayerAdapter]:
            return {}

        def get_run_player(run: int, sender: int) -> PlayerAdapter:
            if sender not in (players := get_run_players(run)):
                spawn_key = (*player_key, run, sender) if sender else (*player_key, run)
                seed_sequence = np.random.SeedSequence(seed, spawn_key=spawn_key)
                players[sender] = PlayerAdapter(agent.player, seed_sequence)
            return players[sender]

        return get_run_player

    return [
        (*(create_factory(0, sender) for sender in senders), create_factory(1, receiver))
        for *senders, receiver in agents_by_phase
    ]


@dataclass(frozen=True)
class Absent:
    """The placeholder for a `Player` in a loaded result, whose files store only its class name."""

    name: str

    def __repr__(self) -> str:
        return self.name

    def policy(self) -> NoReturn:
        raise InputError(
            f"{self.name} is a Python player, and a saved result stores only its class name"
        )

    def learn(self, state: int, message: int, action: float, payoff: float, /) -> None:
        self.policy()
