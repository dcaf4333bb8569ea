"""Enumeration of the extreme signalling schemes."""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pyalgotalk import _core
from pyalgotalk._io.frames import create_readonly_view
from pyalgotalk._runtime import open_progress_bar, resolve_thread_count
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Threads
from pyalgotalk.errors import LimitError
from pyalgotalk.persuasion._display import Floats, Indices, format_count
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.scheme import Scheme
from pyalgotalk.persuasion.vertices import Posteriors

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Schemes:
    """The extreme schemes of a game. Indexing or iterating gives each as an exact `Scheme`.

    Attributes:
        posteriors: The candidate posteriors that the schemes mix.
        payoffs: The sender's expected payoff, by scheme and type.
        version: The version of pyalgotalk that computed them.

    Example:
        The prosecutor's extreme schemes are full revelation and the optimal one.

        >>> [scheme.exact_payoffs for scheme in bp.schemes(bp.games.prosecutor())]
        [(Fraction(3, 10),), (Fraction(3, 5),)]
    """

    posteriors: Posteriors
    payoffs: Floats
    # The row offsets, column indices and values of `weights` in compressed sparse row form.
    _starts: NDArray[np.int64]
    _supports: Indices
    _weights: Floats
    version: str = field(default=_core.__version__)

    @property
    def game(self) -> Game:
        """The game."""
        return self.posteriors.game

    def __len__(self) -> int:
        return len(self.payoffs)

    def __getitem__(self, index: int) -> Scheme:
        row = range(len(self))[operator.index(index)]
        start, end = self._starts[row : row + 2]
        return self.posteriors.scheme(self._supports[start:end].tolist())

    def __iter__(self) -> Iterator[Scheme]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<{format_count(len(self), 'extreme scheme')} over {repr(self.posteriors)[1:]}"

    @functools.cached_property
    def sparse_weights(self) -> "csr_array[np.float64]":
        """`weights` as a SciPy sparse array."""
        from scipy.sparse import csr_array

        csr_arrays = (self._weights, self._supports.astype(np.int64), self._starts)
        return csr_array(csr_arrays, shape=(len(self), len(self.posteriors)))

    @functools.cached_property
    def weights(self) -> Floats:
        """The probability of each posterior, by scheme and posterior."""
        if len(self) * len(self.posteriors) > 2**27:
            raise LimitError("weights would take more than 1 GiB; use sparse_weights or frame")
        dense = np.zeros((len(self), len(self.posteriors)))
        dense[self._expand_row_indices(), self._supports] = self._weights
        return create_readonly_view(dense)

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """A row for each scheme and each posterior that it uses.

        `scheme` and `posterior` are indices, and `weight` is the probability that
        the scheme induces that posterior.
        """
        columns = {
            "scheme": self._expand_row_indices(),
            "posterior": self._supports,
            "weight": self._weights,
        }
        return pl.DataFrame(columns)

    def _expand_row_indices(self) -> Indices:
        return np.repeat(np.arange(len(self), dtype=np.uint32), np.diff(self._starts))


@validate_arguments
def schemes(
    game: Game,
    *,
    limit: Count | None = None,
    threads: Threads | None = None,
    progress: bool | None = None,
) -> Schemes:
    """Enumerates the extreme schemes (W* in Castiglioni et al.).

    They are the vertices of the set of distributions over candidate posteriors that average to
    the prior. For any weights on types, one of them is optimal. Their number can approach that of
    the posteriors to the power of the states, so this is for small games.

    Args:
        game: The game.
        limit: The maximum number of schemes. The default is a million, or as many as fit in
            512 MiB. The search may visit 100 sets of posteriors for each.
        threads: The number of threads. The default is one for each core.
        progress: Whether to draw a progress bar. The default draws on a terminal or in a notebook.

    Returns:
        The schemes, with the weight that each puts on each posterior and the sender's payoffs.

    Raises:
        LimitError: The game has more schemes than `limit`, or too many sets to visit.

    Example:
        >>> bp.schemes(bp.games.prosecutor()).weights.round(2).tolist()
        [[0.3, 0.7, 0.0], [0.0, 0.4, 0.6]]

    References:
        Castiglioni, Celli, Marchesi and Gatti (2020), "Online Bayesian persuasion".
    """
    with open_progress_bar(progress, "posteriors") as on_progress:
        arrays = game._core.enumerate_schemes(limit, resolve_thread_count(threads), on_progress)
    return Schemes(
        Posteriors._from_arrays(game, arrays["posteriors"]),
        payoffs=create_readonly_view(arrays["payoffs"].reshape(-1, len(game.receivers))),
        _starts=create_readonly_view(arrays["offsets"].astype(np.int64)),
        _supports=create_readonly_view(arrays["supports"]),
        _weights=create_readonly_view(arrays["weights"]),
    )
