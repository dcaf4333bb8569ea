"""The specification of a learner that the user writes as two functions, for either side."""

import keyword
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, PlainSerializer, PlainValidator, Tag

from pyalgotalk import _core
from pyalgotalk._validation.parameters import NamedNumbers
from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import Accepts, Real, Row, Stored, require_parameter_range
from pyalgotalk.cheap_talk._compiler.functions import UserFunction, convert_function, require_numba
from pyalgotalk.cheap_talk.game import Size
from pyalgotalk.cheap_talk.senders import DecayRate, ValueTable


def _get_slot_tag(value: Any) -> str:
    is_table = hasattr(value, "__len__") and not isinstance(value, str)
    return "<table>" if is_table and getattr(value, "shape", None) != () else "<number>"


def _freeze_parameters(parameters: Mapping[str, float]) -> NamedNumbers:
    for name in parameters:
        if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
            raise ValueError(f"{name!r} must be an identifier, with no leading _ and no keyword")
    return NamedNumbers(**parameters)


Function = Annotated[
    Accepts[UserFunction, Callable[..., None]],
    PlainValidator(convert_function),
    PlainSerializer(lambda function: {"name": function.name, "source": function.source}),
]
Slot = Annotated[
    Annotated[Real, Tag("<number>")] | Annotated[ValueTable, Tag("<table>")],
    Discriminator(_get_slot_tag),
]
Parameters = Annotated[Mapping[str, Real], AfterValidator(_freeze_parameters)]


@validated_dataclass
class CompiledAgent:
    """A learner written as two Python functions, which numba compiles. It plays either side.

    A sender's *context* is the state and its *choice* a message. A receiver's are the message and
    an action. After each period, `update` changes the memory of the context that was played, and
    `compute_policy` gives that context's new probabilities. Both run without the GIL, on every
    thread, and need the extra `compile`. `Result.memory` has what the sender learned.

    The transition has these fields:

    - `context`, `choice`, `state`, `period`: indices, counted from 0.
    - `reward`: the agent's payoff. `action`: the receiver's action, in the game's units.
    - `probabilities[choice]`: the context's policy in this period, before `epsilon`.
    - `payoffs[choice]`: the reward that each choice would have had. It is computed only if read.
    - `next_context`: a sender's next context. A receiver's is out of range.
    - `rng`: a `numpy.random.Generator` that depends only on the seed, run, side and period.

    The agent is identified by the functions' source, with the values of the globals and helper
    functions that they read when it is constructed.

    Args:
        update: `update(memory, transition, parameters)` changes `memory[slot, choice]`.
        compute_policy: `compute_policy(memory, probabilities, parameters)` reads the memory, and
            fills `probabilities[choice]`, which starts at zero.
        memory: The initial value of each slot: a number, or a table by context and choice.
        parameters: Numbers by name, which the functions read as floats, as in `parameters.alpha`.
            Other values need no recompilation, and a sweep's grid can name them.
        epsilon: The probability that the choice is uniformly random instead.
        epsilon_decay: In period t that probability is epsilon × exp(−epsilon_decay × t).
        all_contexts: Whether the functions see every context, as `memory[slot, context, choice]`
            and `probabilities[context, choice]`, to generalise across contexts or to discount.
        actions: For a receiver, the number of actions, as in `QReceiver`.

    Example:
        >>> def update(memory, transition, parameters):
        ...     error = transition.reward - memory[0, transition.choice]
        ...     memory[0, transition.choice] += parameters.alpha * error
        >>> def compute_policy(memory, probabilities, parameters):
        ...     probabilities[memory[0].argmax()] = 1
        >>> agent = ct.CompiledAgent(update, compute_policy, [0], {"alpha": 0.1}, epsilon=0.15)
        >>> ct.simulate(ct.Game(5), agent, runs=2, periods=1000, seed=0).memory.shape
        (2, 1, 5, 5)
    """

    update: Stored[Function]
    compute_policy: Stored[Function]
    memory: Stored[Annotated[Row[Slot], Field(min_length=1, max_length=1000)]] = (0.0,)
    parameters: Stored[Parameters] = field(default_factory=NamedNumbers)
    epsilon: Stored[Annotated[Real, require_parameter_range("epsilon")]] = 0.0
    epsilon_decay: Stored[DecayRate] = 0.0
    all_contexts: bool = False
    actions: Stored[Size | None] = None
    kind: Literal["compiled"] = create_kind_field("compiled")


_programs: dict[object, object] = {}
"""The machine code of this process, which must stay loaded."""
_compilation_lock = threading.Lock()


def compile_agents(agents: Iterable[object]) -> None:
    """Registers the code of each `CompiledAgent` in `agents`, before the core parses their JSON."""
    for agent in agents:
        if not isinstance(agent, CompiledAgent):
            continue
        key = (agent.update, agent.compute_policy), tuple(agent.parameters), agent.all_contexts
        if key in _programs:
            continue
        require_numba()
        from pyalgotalk.cheap_talk._compiler.native import compile_program

        with _compilation_lock:
            if key not in _programs:
                _core.register_program(program := compile_program(*key))
                _programs[key] = program
