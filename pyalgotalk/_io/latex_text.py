"""Escapes text for LaTeX, and lists what the result needs from the document's preamble."""

import re
import unicodedata
from collections.abc import Iterable

_CONVERTIBLE = re.compile(
    "[ -~\xa0-\xb7\xb9-ňŊ-žΑ-ΡΣ-Ωά-ώϑϕϵ–—‘’“”‚„‹›†‡•…‰′€™ℓ←↑→↓↔⇒⇔∀∂∃∅∆∈∑−√∞≈≠≡≤≥ℂℕℚℝℤ]+"
)
"""The characters whose pylatexenc macros compile with at most the packages below."""
_CHARACTERS_BY_REQUIREMENT = {
    r"\usepackage[T1]{fontenc}": frozenset("«»ÐÞðþĄąĐđĘęĮįŊŋŲų‚„‹›"),
    r"\usepackage{amssymb}": frozenset("∅ℂℕℚℝℤ"),
}


def escape_text(text: str) -> str:
    """Returns LaTeX that prints `text`. Characters that have no macro stay Unicode."""
    from pylatexenc.latexencode import unicode_to_latex  # type: ignore[import-untyped]

    escaped = _CONVERTIBLE.sub(lambda match: unicode_to_latex(match[0]), _normalize_spacing(text))
    # An empty group prevents the ligatures for dashes and inverted punctuation.
    escaped = re.sub("-(?=-)|[!?](?=`)", r"\g<0>{}", escaped.replace("|", r"\textbar{}"))
    # After `\\` or a booktabs rule, LaTeX would read a bracket or a star as an argument.
    return re.sub(r"^(?=[\[*])", "{}", escaped)


def list_requirements(texts: Iterable[str]) -> list[str]:
    """Returns the packages, and the engine if any, that the escaped `texts` need."""
    text = _normalize_spacing(" ".join(texts))
    requirements = [
        requirement
        for requirement, characters in _CHARACTERS_BY_REQUIREMENT.items()
        if not characters.isdisjoint(text)
    ]
    if unconverted := sorted(set(_CONVERTIBLE.sub("", text))):
        requirements.append(f"LuaLaTeX or XeLaTeX, with a font that has {''.join(unconverted)}")
    return requirements


def _normalize_spacing(text: str) -> str:
    """Returns the NFC form of `text`, with each run of spaces or control characters as a space."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", unicodedata.normalize("NFC", text)).split())
