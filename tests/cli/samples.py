"""The game of examples/judges.csv, and helpers that write input files."""

from pathlib import Path

from pyalgotalk import persuasion as bp

JUDGES = bp.Game(
    prior=[0.3, 0.7],
    sender=[[0, 0], [1, 1]],
    receivers=[[[0, 1.5], [0.5, 0]], [[-0.25, 1], [1, 0]]],
    states=["guilty", "innocent"],
    actions=["acquit", "convict"],
    types=["lenient", "strict"],
)


def write_file(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def rewrite_file(name, transform):
    return write_file(name, transform(Path(name).read_text()))
