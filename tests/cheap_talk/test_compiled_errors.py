"""A fault in a `CompiledAgent` gives an error that locates it, and its source identifies it."""

import math
import runpy
from dataclasses import replace

import numpy as np
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from tests.cheap_talk.compiled_agents import choose_greedily, create_q_learner

GAME = ct.Game(3)


def read_entry(row, index):
    return row[index]


def update_with_fault(memory, transition, parameters):
    if transition.period != 12:
        return
    fault = parameters.fault
    memory[1, 0] = fault
    if fault == 0:
        memory[2, 0] = 1
    elif fault == 1:
        memory[0, 0] = read_entry(memory[0], -4)
    elif fault == 2:
        raise ValueError("unexpected period", transition.period)
    elif fault == 3:
        memory[0, 0] = 1 / (fault - 3)
    elif fault == 4:
        memory[1, 2] = math.nan
    elif fault == 5:
        memory[0, 1] = -math.inf


def compute_policy_with_fault(memory, probabilities, parameters):
    fault = memory[1, 0]
    probabilities[0] = 1
    if fault == 6:
        probabilities[3] = 1
    elif fault == 7:
        probabilities[1] = 0.5
    elif fault == 8:
        probabilities[1], probabilities[2] = 0.5, -0.5
    elif fault == 9:
        probabilities[2] = math.nan
    elif fault == 10:
        probabilities[0] = 0


FAULTS = [
    r"update \(update_with_fault\) raised IndexError",
    r"update .* raised IndexError",
    r"update .* raised ValueError: .*unexpected period', 12.*test_compiled_errors.py, line \d+",
    r"update .* raised ZeroDivisionError",
    r"update .* wrote NaN to the memory at slot 1, context \d, choice 2",
    r"update .* wrote -inf to the memory at slot 0, context \d, choice 1",
    r"compute_policy \(compute_policy_with_fault\) raised IndexError",
    r"compute_policy .* sum is 1.5",
    r"compute_policy .* minimum is -0.5",
    r"compute_policy .* sum is NaN",
    r"compute_policy .* sum is 0",
]


@pytest.mark.parametrize("side", ["sender", "receiver"])
@pytest.mark.parametrize("fault", range(len(FAULTS)))
def test_runtime_fault_names_function_run_and_period(fault, side):
    functions = update_with_fault, compute_policy_with_fault
    agents = {"sender": ct.QLearner(), side: ct.CompiledAgent(*functions, [0, 0], {"fault": fault})}
    expected = f"^in run [45], period 12, fault={fault}: the {side}'s {FAULTS[fault]}"
    with pytest.raises(InputError, match=expected):
        ct.simulate(ct.Game.lewis(3), **agents, runs=2, first_run=4, periods=20, threads=2)


def misspell_parameter(memory, transition, parameters):
    memory[0, 0] = parameters.beta


def misspell_field(memory, transition, parameters):
    memory[0, 0] = transition.payoff


def index_by_float(memory, transition, parameters):
    memory[0, transition.reward] = 1


def read_undefined_name(memory, transition, parameters):
    memory[0, 0] = undefined  # noqa: F821


def write_memory(memory, probabilities, parameters):
    memory[0, 0] = 1


@pytest.mark.parametrize(
    ("role", "function", "reason"),
    [
        ("update", misspell_parameter, "'beta'.* it has alpha$"),
        ("update", misspell_field, "'payoff'.* it has context, choice"),
        ("update", index_by_float, "setitem"),
        ("compute_policy", write_memory, "readonly"),
    ],
)
def test_typing_error_points_at_the_line(role, function, reason):
    line_number = function.__code__.co_firstlineno + 1
    expected = rf"^{role} .*test_compiled_errors.py, line {line_number} \(memory\[0, .*{reason}"
    with pytest.raises(InputError, match=expected):
        ct.simulate(GAME, replace(create_q_learner(), **{role: function}), periods=1)


def test_undefined_name_is_located():
    line_number = read_undefined_name.__code__.co_firstlineno + 1
    with pytest.raises(InputError, match=f"line {line_number}.*'undefined' is not defined"):
        ct.simulate(GAME, replace(create_q_learner(), update=read_undefined_name), periods=1)


def return_value(memory, transition, parameters):
    return 1.0


def draw_globally(memory, transition, parameters):
    memory[0, 0] = np.random.random()  # noqa: NPY002


def index_unchecked(memory, transition, parameters):
    memory.flat[100] = 1


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (return_value, "returns a value"),
        (draw_globally, "draw from transition.rng"),
        (index_unchecked, "uses .flat"),
    ],
)
def test_unsafe_function_is_rejected(function, reason):
    with pytest.raises(InputError, match=reason):
        ct.simulate(GAME, replace(create_q_learner(), update=function), periods=1)


GENERATOR = np.random.default_rng(0)


def recurse(memory, transition, parameters):
    recurse(memory, transition, parameters)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"update": "update"}, "Python function of three arguments"),
        ({"update": read_entry}, "Python function of three arguments"),
        ({"update": recurse}, "recurse is recursive"),
        ({"update": lambda a, b, c: GENERATOR.random()}, "type Generator.*transition.rng"),
        ({"parameters": {"lambda": 1}}, "'lambda' must be an identifier"),
        ({"parameters": {"alpha": math.nan}}, "parameters.alpha is nan"),
        ({"memory": []}, "^memory is"),
        ({"memory": [math.inf]}, r"^memory\[0\] is inf"),
        ({"memory": [np.zeros((3, 2))]}, r"memory\[0\] has 3 rows of 2 numbers; expected 3 rows"),
        ({"actions": 3}, "only a receiver has actions"),
    ],
)
def test_invalid_specification_is_rejected(changes, reason):
    with pytest.raises(InputError, match=reason):
        ct.simulate(GAME, replace(create_q_learner(), **changes), periods=1)


SOURCE = """
import numpy as np
RATE, TABLE = 0.1, np.zeros(3)
def scale(value, factor=1):
    return factor * RATE * value
def update(memory, transition, parameters):
    memory[0] += scale(transition.reward) + np.exp(TABLE)
"""


def import_update(directory, source):
    (path := directory / "learner.py").write_text(source)
    return runpy.run_path(str(path))["update"]


def identify_function(function):
    return ct.CompiledAgent(function, choose_greedily).update


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("+= scale", "-= scale", False),
        ("0.1", "0.2", False),
        ("zeros", "ones", False),
        ("RATE * value", "RATE + value", False),
        ("factor=1", "factor=2", False),
        ("def update", "\n\ndef update", True),
        ("np.exp(TABLE)", "np.exp( TABLE )  # A comment.", True),
    ],
)
def test_identity_covers_source_constants_and_helpers(tmp_path, old, new, is_same):
    sources = SOURCE, SOURCE.replace(old, new)
    first, second = (identify_function(import_update(tmp_path, source)) for source in sources)
    assert first.source.startswith("def update(")
    assert (first == second) == is_same


def test_identity_is_that_of_the_code_where_the_text_is_stale_or_missing(tmp_path):
    changed_source = SOURCE.replace("+= scale", "-= scale")
    stale, current = (import_update(tmp_path, source) for source in (SOURCE, changed_source))
    assert identify_function(stale) != identify_function(current)
    namespaces = [{}, {}, {}]
    for source, namespace in zip((SOURCE, SOURCE, changed_source), namespaces, strict=True):
        exec(source, namespace)
    first, second, changed = (identify_function(names["update"]) for names in namespaces)
    assert first == second != changed


def test_globals_are_frozen_at_construction():
    increments = np.array([1.0])

    def update(memory, transition, parameters):
        memory[0, 0] += increments[0]

    agent = ct.CompiledAgent(update, compute_policy_with_fault, [0, 0])
    increments[0] = 2
    assert ct.simulate(GAME, agent, periods=10).memory.sum() == 10
    assert replace(agent, update=update) != agent


def test_other_parameter_values_need_no_compilation(monkeypatch):
    ct.simulate(GAME, create_q_learner(), periods=1)
    monkeypatch.delattr("pyalgotalk.cheap_talk._compiler.native.compile_program")
    result = ct.simulate(ct.Game(4), create_q_learner(1, alpha=0, epsilon=1), periods=100)
    np.testing.assert_array_equal(result.memory, 1)


def fill_in_loop(memory, probabilities, parameters):
    for choice in range(1 + int(memory[0, 0] > 0)):
        probabilities[choice] = 1


def fill_slice(memory, probabilities, parameters):
    probabilities[: 1 + int(memory[0, 0] > 0)] = 1


@pytest.mark.parametrize("compute_policy", [fill_in_loop, fill_slice])
def test_one_statement_that_writes_several_probabilities_is_checked(compute_policy):
    agent = replace(create_q_learner(epsilon=0), compute_policy=compute_policy)
    with pytest.raises(InputError, match="sum is 2"):
        ct.simulate(ct.Game.lewis(3), agent, periods=100, seed=0)
