"""The package's lazy import of polars: `from pyalgotalk._runtime.lazy import pl`.

Importing polars takes longer than many commands do, so `pl` imports it at the first attribute
access. Until then `sys.modules` has no entry for polars, which the fork guard relies on
(`importlib.util.LazyLoader` would add one).

Module-level code must not access an attribute of `pl`. That includes the annotations of dataclass
fields, which `dataclass` evaluates: quote those, as in `runs: "pl.DataFrame"`.
"""

from typing import TYPE_CHECKING

__all__ = ["pl"]

if TYPE_CHECKING:
    import polars as pl
else:

    class _LazyPolars:
        def __getattr__(self, name: str) -> object:
            # `inspect` and `doctest` probe a module's globals for this attribute.
            if name == "__wrapped__":
                raise AttributeError(name)
            import polars

            return getattr(polars, name)

    pl = _LazyPolars()
