"""Parameter sweeps of either model, in memory or in a directory that survives a crash."""

from pyalgotalk._validation.specifications import simplify_signatures as _simplify_signatures
from pyalgotalk.study.result import Sweep
from pyalgotalk.study.summary import summarise
from pyalgotalk.study.sweeps import load, scan, sweep
from pyalgotalk.study.tables import export

__all__ = ["Sweep", "export", "load", "scan", "summarise", "sweep"]
_simplify_signatures(globals())
