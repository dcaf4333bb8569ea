"""Reversible escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import re

_FORMULA_PREFIX = re.compile(r"'*\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[-+](?:\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?:/\d+)?|inf)")


def escape_formula(text: str) -> str:
    """Prefixes an apostrophe if `text` starts with `=`, `+`, `-` or `@` and is not a number.

    Text that already looks escaped gains a further apostrophe, so `unescape_formula` is an exact
    inverse.
    """
    needs_escape = _FORMULA_PREFIX.match(text) and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{text}" if needs_escape else text


def unescape_formula(text: str) -> str:
    """Removes the apostrophe that `escape_formula` adds."""
    return text[1:] if text.startswith("'") and _FORMULA_PREFIX.match(text) else text
