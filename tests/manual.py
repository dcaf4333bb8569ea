"""Lists the pages of the manual and extracts their Python code."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def get_relative_path(path):
    return path.relative_to(ROOT).as_posix()


def extract_code(page):
    """Returns the Python blocks of `page` as one script that preserves line numbers."""
    parts = re.split(r"^```python$(.*?)^```", page.read_text("utf-8"), flags=re.M | re.S)
    return "".join(
        part if index % 2 else "\n" * part.count("\n") for index, part in enumerate(parts)
    )
