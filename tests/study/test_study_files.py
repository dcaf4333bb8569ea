"""Sweeps that are specified in TOML files."""

import pytest

from pyalgotalk import InputError, cli, files, study

LABELLED = """
runs = 2
periods = 100
seed = 0
snapshots = 2
keep_snapshots = true

[grid]
game.Small.states = 3
game.Large.states = 5

[grid.sender]
"50% & more" = { alpha = 0.5 }
Bandit = "exp3"
"""


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "study.toml").write_text(LABELLED)
    return path


def test_study_file_specifies_labels_and_snapshots(file):
    result = study.sweep(**files.read_study(file))
    assert result.summary([])["game", "sender"].row(2) == ("Large", "50% & more")
    assert (result.experiments[2].game.states, result.experiments[2].sender.alpha) == (5, 0.5)
    assert len(result.snapshots) == 16


def test_run_command_writes_latex(file):
    assert cli.main(["run", str(file), "-o", str(table := file.with_suffix(".tex"))]) == 0
    assert table.read_text().count(r"50\% \& more") == 2


def test_misspelt_option_gets_suggestion(file):
    file.write_text(LABELLED.replace("keep_snapshots", "keep_snapshot"))
    with pytest.raises(InputError, match="did you mean 'keep_snapshots'"):
        files.read_study(file)
