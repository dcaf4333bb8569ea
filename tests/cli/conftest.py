import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from pyalgotalk import cli

EXAMPLES = Path(__file__).parents[2] / "examples"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def copy_examples(tmp_path, monkeypatch):
    """Uses a working directory with the sample files."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_command(capfd):
    def run_line(line):
        status = cli.main(line.split())
        return Outcome(status, *capfd.readouterr())

    return run_line
