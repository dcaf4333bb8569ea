"""The interface between a sweep and each model: cheap talk and online persuasion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any

from pyalgotalk.errors import InputError


@dataclass(frozen=True)
class Model:
    """A package that defines `Game`, `Experiment` and `simulate_many`."""

    name: str
    step_count_field: str
    """The field of `Experiment` that holds the number of steps in a run."""
    step_nanoseconds: float
    """The approximate cost of a step. It only affects how runs are divided into batches."""
    lane_count: int
    """The number of runs that the core advances together."""
    validate_experiments: Callable[..., None]
    """Raises `InputError` for an experiment that `simulate_many` would reject."""
    parameter_columns: tuple[str, ...] = ()
    """The parameters for which the model's rows already have a column."""
    game_class_names: tuple[str, ...] = ("Game",)

    @property
    def package(self) -> ModuleType:
        return import_module(f"pyalgotalk.{self.name}")

    def get_classes(self) -> tuple[type, ...]:
        """Returns the classes of the model's games and experiments."""
        return tuple(getattr(self.package, name) for name in ("Experiment", *self.game_class_names))


def _validate_cheap_talk(experiments: Sequence[Any], **options: Any) -> None:
    from pyalgotalk.cheap_talk.simulation import validate_experiments

    validate_experiments(experiments, **options)


def _validate_persuasion(experiments: Sequence[Any], threads: int) -> None:
    """Simulates a few rounds, since only enumeration shows whether a game exceeds `limit`."""
    from pyalgotalk import persuasion as bp

    def get_setup_key(experiment: Any) -> tuple[Any, ...]:
        identities = map(id, (experiment.game, experiment.learner, experiment.response))
        return *identities, experiment.limit, experiment.mistakes, experiment.delay

    representatives = {get_setup_key(experiment): experiment for experiment in experiments}
    overrides: dict[str, Any] = {"types": bp.Independent(), "rounds": 16, "runs": 1}
    trials = tuple(replace(experiment, **overrides) for experiment in representatives.values())
    bp.simulate_many(trials, threads=threads, progress=False)


CHEAP_TALK = Model(
    "cheap_talk", "periods", 2, 32, _validate_cheap_talk, (), ("Game", "MultiSenderGame")
)
PERSUASION = Model("persuasion", "rounds", 200, 1, _validate_persuasion, ("rounds",))
MODELS = {model.name: model for model in (CHEAP_TALK, PERSUASION)}


def get_model(game_or_experiment: Any) -> Model:
    """Returns the model that defines a game or an experiment, without importing the other."""
    cls = type(game_or_experiment)
    for model in MODELS.values():
        is_in_package = cls.__module__.startswith(f"pyalgotalk.{model.name}")
        if is_in_package and issubclass(cls, model.get_classes()):
            return model
    raise InputError(
        f"game is a {cls.__name__}; it must be a game or an experiment of "
        "pyalgotalk.cheap_talk or pyalgotalk.persuasion"
    )
