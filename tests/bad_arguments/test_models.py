"""Fuzzes the calls of both models: each returns finite numbers or raises `InputError`."""

import inspect
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from tests.bad_arguments.calls import CALLS
from tests.bad_arguments.invalid_values import EXTREME_NUMBERS, WRONG_TYPE_VALUES, invalid_values


def collect_numbers(result):
    """Returns the floats of `result`, as nested lists of arrays."""
    if isinstance(result, ct.Result):
        return [*map(collect_numbers, (result.runs, result.snapshots)), result.actions]
    if isinstance(result, bp.Result):
        return [collect_numbers(result.runs), collect_numbers(result.curve)]
    if isinstance(result, pl.DataFrame):
        return [column.drop_nulls().to_numpy() for column in result if column.dtype.is_float()]
    names = ("value", "beliefs", "payoffs", "weights", "sender_payoff", "sender_gain")
    return [getattr(result, name) for name in names if getattr(result, name, None) is not None]


def is_finite(values):
    return all(map(is_finite, values)) if isinstance(values, list) else np.isfinite(values).all()


def list_required_parameters(call):
    return [
        name
        for name, parameter in inspect.signature(call).parameters.items()
        if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
    ]


def draw_arguments(call, data):
    return {name: data.draw(values, label=name) for name, values in CALLS[call].items()}


def check_call(call, arguments):
    """Asserts that the result is finite. Returns `False` if `call` raises `InputError`."""
    try:
        result = call(**arguments)
    except InputError:
        return False
    # A printed frame may truncate "information" to "inf", and its numbers are all checked below.
    assert isinstance(result, pl.DataFrame) or not re.search(r"\b(nan|inf)\b", repr(result))
    assert is_finite(collect_numbers(result))
    if isinstance(result, ct.Result):
        assert "keep_q" in arguments or is_finite(result.q)
        payoffs = result.runs.select("sender_payoff", "receiver_gain", "greedy_sender_payoff")
        assert payoffs.null_count().row(0) == (0, 0, 0)
    return True


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__qualname__)
def test_random_arguments_give_finite_result_or_input_error(call):
    parameter_names = list(inspect.signature(call).parameters)
    outcomes = []

    @given(data=st.data())
    def check_random_arguments(data):
        arguments = draw_arguments(call, data)
        corrupted_names = [name for name in list_required_parameters(call) if name not in arguments]
        if parameter_names:
            corrupted_names += data.draw(st.lists(st.sampled_from(parameter_names), max_size=2))
        arguments |= {name: data.draw(invalid_values, label=name) for name in corrupted_names}
        outcomes.append(check_call(call, arguments))

    check_random_arguments()
    assert any(outcomes), "every call was rejected, so no result was checked"


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__qualname__)
@settings(max_examples=1)
@given(data=st.data())
def test_each_invalid_value_in_each_argument(call, data):
    arguments = draw_arguments(call, data)
    assert check_call(call, arguments), "the base arguments must be valid"
    for name in inspect.signature(call).parameters:
        assert not check_call(call, arguments | {name: object()}), name
        for value in WRONG_TYPE_VALUES + EXTREME_NUMBERS:
            check_call(call, arguments | {name: value})
            check_call(call, arguments | {name: [value]})


def test_every_public_function_is_fuzzed():
    public = {getattr(package, name) for package in (ct, bp) for name in package.__all__}
    assert set(filter(inspect.isfunction, public)) <= CALLS.keys()
