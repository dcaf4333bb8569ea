"""The command `equilibria` names the class of each count and optimum."""

import pytest
from click.testing import CliRunner

from pyalgotalk.cli.equilibria import equilibria


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--states 7 --noise 0.15", "Pure connected-pool equilibria: 11\n"),
        ("--states 7 --noise 0.15 --all", "Pure connected-pool equilibria: 11\n"),
        ("--states 7 --noise 0.15 --format csv", "Pure connected-pool equilibria: 11\n"),
        ("--states 7 --noise 0.15", "most informative of the pure connected-pool equilibria has"),
        ("--game cai-wang", "equilibria (distinct actions; receiver's ties to the sender): 2\n"),
        ("--game lewis --states 3", "Pure equilibria (one for each outcome): 5\n"),
        ("--game beer-quiche", "Pure equilibria: 2\n"),
    ],
)
def test_output_names_class(arguments, expected):
    assert expected in CliRunner().invoke(equilibria, arguments, catch_exceptions=False).output
