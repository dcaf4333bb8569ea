"""Normal forms under which cells and column names are compared."""

import re
import unicodedata

_MISSING_MARKERS = frozenset({"", ".", "na", "n/a", "#n/a", "<na>", "nan", "null"})
"""How spreadsheets, Stata, R, pandas and SQL write a missing value, in lower case."""


def normalize_text(text: str) -> str:
    """Returns the NFC form of `text`, with single spaces and no zero-width spaces."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").split())


def normalize_words(name: str) -> str:
    """Returns a name in lower case, with single spaces for underscores and hyphens."""
    return normalize_text(name.replace("_", " ").replace("-", " ")).casefold().replace("’", "'")


def normalize_column_name(name: str) -> str:
    """Returns a name's lookup key: `Sender payoff` becomes `sender`, and `States` `state`."""
    words = normalize_words(name)
    return re.sub(
        r"^receiver(?:'s)? (?=type)|'?s?(?: (?:payoff|utility|probability)s?)?$", "", words
    )


def is_missing(cell: object) -> bool:
    """Returns whether a cell is null, NaN, blank or a marker such as `NA`."""
    if isinstance(cell, str):
        return normalize_text(cell).casefold() in _MISSING_MARKERS
    return cell is None or (isinstance(cell, float) and cell != cell)
