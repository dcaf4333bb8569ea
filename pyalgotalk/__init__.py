"""How algorithms learn to give advice.

`pyalgotalk.cheap_talk` and `pyalgotalk.persuasion` hold the two models, `pyalgotalk.study` runs
grids of them, and `pyalgotalk.plot` draws the results.
"""

from pyalgotalk._core import __version__, vector_paths
from pyalgotalk.errors import InputError, LimitError

__all__ = ["InputError", "LimitError", "__version__", "vector_paths"]
