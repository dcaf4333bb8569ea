"""Counts, lists and optimises the equilibria of a game."""

import reprlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import accumulate, compress
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import Columns, build_dataframe
from pyalgotalk._runtime import open_progress_bar, resolve_thread_count
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Exact, Probability, Threads
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.theory._arguments import DEFAULT_LIMIT, Measure, OffPath
from pyalgotalk.errors import InputError


@dataclass(frozen=True, repr=False)
class Equilibrium:
    """An equilibrium in which each pool of states sends one message, or mixes evenly over several.

    Its measures include the noise.

    Attributes:
        game: The game.
        noise: The probability that a random message replaces the sender's.
        off_path: The receiver's response to a message that no state sends.
        pools: The sizes of the pools, in the order of their lowest states. States of
            probability zero are not counted, as in a result's `runs`.
        messages: The number of messages over which each pool mixes.
        information: The mutual information of state and message over the state's entropy, or
            `None` if the state is certain.
        sender_payoff: The sender's expected payoff.
        receiver_payoff: The receiver's expected payoff.
        actions: The action that each pool induces, in the game's units.
        by: The measure that it maximises.
        equilibrium_class: The class of equilibria over which it does so. This and `by` are `None`
            in a result that was pickled before version 0.3.0.

    Example:
        >>> best = ct.best_equilibrium(ct.Game(15, bias=0.2), noise=0.15)
        >>> best.pools, best.messages
        ((1, 1, 3, 10), (2, 5, 7, 1))
    """

    game: Game
    noise: Exact
    off_path: OffPath | None
    pools: tuple[int, ...]
    messages: tuple[int, ...]
    information: float | None
    sender_payoff: float
    receiver_payoff: float
    _lowest_messages: tuple[int, ...]
    actions: tuple[float, ...]
    by: Measure | None = field(default=None, compare=False)
    equilibrium_class: str | None = field(default=None, compare=False)
    version: str = field(default=_core.__version__, compare=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "messages" not in state:
            # Version 0.1.0 stored only connected pools with one message each, of all the states.
            sizes = state["pools"]
            policy = tuple(np.repeat(range(len(sizes)), sizes).tolist())
            state |= {"pools": _count_pool_sizes(state["game"], policy), "_lowest_messages": policy}
            state["messages"] = (1,) * len(sizes)
        if "actions" not in state:
            # Before version 0.3.0 the receiver always followed the default tie rule.
            noisy_game = _core.NoisyGame(state["game"]._core, state["noise"])
            actions = noisy_game.compute_actions(state["_lowest_messages"], state["messages"])
            state["actions"] = tuple(actions)
        vars(self).update(state)

    @property
    def policy(self) -> tuple[Any, ...]:
        """Each state's message, or if some pool mixes, each state's probabilities of the messages.

        `check_equilibrium` and `measure` take either form. A state of probability zero copies the
        preceding state, or the first of positive probability.
        """
        if max(self.messages) == 1:
            return self._lowest_messages
        messages = range(self.game.message_count)
        rows = {
            first: tuple(Fraction(first <= m < first + count, count) for m in messages)
            for first, count in zip(accumulate((0, *self.messages)), self.messages, strict=False)
        }
        return tuple(rows[first] for first in self._lowest_messages)

    @property
    def welfare(self) -> float:
        """The sum of the two payoffs."""
        return self.sender_payoff + self.receiver_payoff

    def __repr__(self) -> str:
        abbreviator = reprlib.Repr(maxtuple=20)
        formatted = f"pools={abbreviator.repr(self.pools)}"
        if max(self.messages) > 1:
            formatted += f", messages={abbreviator.repr(self.messages)}"
        elif self.policy[0] or set(np.diff(self.policy)) - {0, 1}:
            formatted += f", policy={abbreviator.repr(self.policy)}"
        information = self.information and f"{self.information:.6g}"
        optimum = f", best {self.by} of {self.equilibrium_class}" if self.by else ""
        return (
            f"Equilibrium({formatted}, information={information}, "
            f"sender_payoff={self.sender_payoff:.6g}, receiver_payoff={self.receiver_payoff:.6g}"
            f"{optimum})"
        )


def _count_pool_sizes(game: Game, policy: Sequence[int]) -> tuple[int, ...]:
    return tuple(Counter(compress(policy, game.prior) if game.prior else policy).values())


@validate_arguments
def count_equilibria(
    game: Game,
    noise: Probability = 0.0,
    off_path: OffPath | None = None,
    *,
    limit: Count = DEFAULT_LIMIT,
    progress: bool | None = None,
) -> int:
    """The number of equilibria of the noisy game in which each state sends one message.

    The class that it counts depends on the game.

    - If payoffs decrease with distance, messages are free and state + bias increases with the
      state, pools are connected, as in the paper. With finitely many actions they also have
      distinct actions, and the receiver's ties go to the sender.
    - In any other game it checks every policy against every pure best response of the receiver.
      It does so too with finitely many actions and `off_path="prior"`, if `limit` allows. Free
      messages are relabelled and merged by action, so that each outcome counts once.

    Args:
        game: Any game.
        noise: The probability that a message is replaced by a uniform one.
        off_path: What unused messages induce, as in `check_equilibrium`.
        limit: The maximum work. The default allows connected pools of 3,000 states or more, or
            200,000 policies to check.
        progress: Whether to draw a progress bar. The default is on a terminal or in a notebook.

    Returns:
        The number of rows that `equilibria` would have.

    Example:
        >>> ct.count_equilibria(ct.Game(15), noise=0.15)
        92

    References:
        Calvano, Possnig and Tolvanen (2024), "Strategic Communication and Algorithmic Advice".
    """
    with open_progress_bar(progress, "states") as report_progress:
        return _core.NoisyGame(game._core, noise, off_path).count_equilibria(limit, report_progress)


@validate_arguments
def best_equilibrium(
    game: Game,
    noise: Probability = 0.0,
    off_path: OffPath | None = None,
    *,
    by: Measure = "information",
    mixed: bool = True,
    limit: Count = DEFAULT_LIMIT,
    progress: bool | None = None,
) -> Equilibrium:
    """The best equilibrium in which each pool mixes evenly over some free messages, or sends one.

    With noise, each further message lets more noise into a pool's belief and moves its action
    toward the prior's. That can keep advice credible where every pure equilibrium is babbling.
    Free messages that induce one action count as those of one pool. Equilibria in which a state
    splits itself between two actions are not searched. With finitely many actions, every pure best
    response of the receiver is searched. The result's `equilibrium_class` names the class.

    What is an equilibrium is decided exactly, and the measure is summed in floats. Among equals,
    such as mirror images, the same one is always returned. Where every policy is checked, ties go
    to information, and then to the sender's payoff.

    Args:
        game: Any game. `count_equilibria` says how each kind is searched.
        noise: The probability that a message is replaced by a uniform one.
        off_path: What unused messages induce, as in `check_equilibrium`.
        by: `"information"`, `"sender_payoff"` or `"receiver_payoff"`.
        mixed: Whether pools may mix. With `False` each has one message, as in the paper.
        limit: The maximum work. With noise the default allows connected pools that mix for up to
            200 states and messages; otherwise it is as in `count_equilibria`.
        progress: Whether to draw a progress bar. The default is on a terminal or in a notebook.

    Returns:
        The equilibrium.

    Raises:
        InputError: If messages are costly and no pure policy is an equilibrium.

    Example:
        >>> game = ct.Game(15, bias=0.1)
        >>> ct.best_equilibrium(game, noise=0.15).pools
        (1, 1, 1, 1, 1, 3, 7)
        >>> ct.best_equilibrium(game, noise=0.15, mixed=False).pools
        (15,)

    References:
        Calvano, Possnig and Tolvanen (2024), "Strategic Communication and Algorithmic Advice".
    """
    with open_progress_bar(progress, "states") as report_progress:
        noisy_game = _core.NoisyGame(game._core, noise, off_path)
        best = noisy_game.find_best(by, mixed, limit, report_progress)
    if best is None:
        raise InputError(
            f"at noise {noise} no pure policy is an equilibrium of this game; to_efg exports it to "
            "Gambit, which finds mixed ones"
        )
    return Equilibrium(
        game,
        noise,
        off_path,
        pools=_count_pool_sizes(game, best.lowest_messages),
        messages=tuple(best.message_counts),
        information=best.information,
        sender_payoff=best.sender_payoff,
        receiver_payoff=best.receiver_payoff,
        _lowest_messages=tuple(best.lowest_messages),
        actions=tuple(best.actions),
        by=by,
        equilibrium_class=best.equilibrium_class,
    )


@validate_arguments
def equilibria(
    game: Game,
    noise: Probability = 0.0,
    off_path: OffPath | None = None,
    *,
    limit: Count = DEFAULT_LIMIT,
    threads: Threads | None = None,
    progress: bool | None = None,
) -> "pl.DataFrame":
    """All the equilibria that `count_equilibria` counts, the most informative first.

    Args:
        game: Any game.
        noise: The probability that a message is replaced by a uniform one.
        off_path: What unused messages induce, as in `check_equilibrium`.
        limit: As in `count_equilibria`. It also bounds the number of rows times the number of
            states, or of messages if there are more.
        threads: The number of threads. The default is one for each core.
        progress: Whether to draw a progress bar. The default is on a terminal or in a notebook.

    Returns:
        The columns `pools`, `pool_count`, `information`, `sender_payoff` and `receiver_payoff`, as
        in `Equilibrium`. Where every policy was checked, `policy` has each state's message.

    Example:
        >>> ct.equilibria(ct.games.cai_wang(bias=2))["pools"].to_list()
        [[1, 4], [5]]
    """
    noisy_game = _core.NoisyGame(game._core, noise, off_path)
    with open_progress_bar(progress, "states") as report_progress:
        table = noisy_game.list_equilibria(limit, resolve_thread_count(threads), report_progress)
    row_count, information = len(table.pool_counts), table.information
    columns: Columns = {
        "pools": (table.pool_sizes.view(np.int32), table.pool_counts.astype(np.int64)),
        "pool_count": table.pool_counts.view(np.int32),
        "information": np.full(row_count, None, float) if information is None else information,
        "sender_payoff": table.sender_payoffs,
        "receiver_payoff": table.receiver_payoffs,
    }
    if table.policies is not None:
        columns["policy"] = (table.policies.view(np.int32), np.full(row_count, game.state_count))
    return build_dataframe(columns)
