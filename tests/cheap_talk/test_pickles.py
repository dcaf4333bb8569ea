"""Results and specifications that version 0.2.0 pickled load whole and can be resumed."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from pyalgotalk._validation.specifications import get_field_values
from tests.cheap_talk.support import dump_result

# "results" maps a name to a pickled result and the values of its attributes under 0.2.0.
# "specifications" maps a Python expression to the pickle of its value.
FIXTURE = pickle.loads(
    lzma.decompress(Path(__file__).with_name("objects-0.2.0.pickle.xz").read_bytes())
)
RESUMABLE_RESULTS = [name for name in FIXTURE["results"] if name != "loaded-python-player"]


@pytest.mark.parametrize("name", FIXTURE["results"])
def test_pickled_result_loads_whole(name):
    pickled, expected_attributes = FIXTURE["results"][name]
    result = pickle.loads(pickled)
    assert result.version == "0.2.0"
    assert f"seed {result.seed}" in repr(result)
    for attribute, expected in expected_attributes.items():
        value = getattr(result, attribute)
        if isinstance(value, np.ndarray):
            assert value.tolist() == expected, attribute
        else:
            assert value.select(list(expected)).to_dict(as_series=False) == expected, attribute


@pytest.mark.parametrize("name", RESUMABLE_RESULTS)
def test_resuming_pickled_result_matches_longer_run(name):
    result = pickle.loads(FIXTURE["results"][name][0])
    arguments = get_field_values(result.experiment) | {"periods": result.experiment.periods + 130}
    expected = ct.simulate(**arguments, keep_q=name != "without-q")
    assert dump_result(result.resume(130)) == dump_result(expected)


def test_pickled_result_without_its_python_player_cannot_be_resumed():
    result = pickle.loads(FIXTURE["results"]["loaded-python-player"][0])
    with pytest.raises(InputError, match="RothErev is a Python player"):
        result.resume(1)


@pytest.mark.parametrize("expression", FIXTURE["specifications"])
def test_pickled_specification_equals_new_instance(expression):
    specification = pickle.loads(FIXTURE["specifications"][expression])
    expected = eval(expression, {"ct": ct})
    assert (specification, repr(specification)) == (expected, repr(expected))
