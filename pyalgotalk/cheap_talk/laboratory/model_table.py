"""A standard set of static and learning models, and a table that compares any fits."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np
from pydantic import InstanceOf

from pyalgotalk._io.frames import build_dataframe
from pyalgotalk._runtime import ProgressCallback, open_progress_bar
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Index, Row, Threads
from pyalgotalk.cheap_talk.ewa import Ewa
from pyalgotalk.cheap_talk.laboratory._payoffs import compute_payoffs
from pyalgotalk.cheap_talk.laboratory.data import Level, PlayData
from pyalgotalk.cheap_talk.laboratory.estimation import Fit
from pyalgotalk.cheap_talk.laboratory.fit import fit_agent
from pyalgotalk.cheap_talk.laboratory.level_k import fit_level_k
from pyalgotalk.cheap_talk.laboratory.logit_fit import fit_logit_equilibrium
from pyalgotalk.cheap_talk.laboratory.plays import Side
from pyalgotalk.cheap_talk.receivers import QReceiver
from pyalgotalk.cheap_talk.senders import EpsilonGreedy, QLearner, Softmax
from pyalgotalk.errors import InputError

ModelName = Literal[
    "uniform", "level_k", "logit_equilibrium", "attractions", "q_learning", "reinforcement", "ewa"
]
MODEL_NAMES: tuple[ModelName, ...] = get_args(ModelName)


@validate_arguments
def fit_models(
    data: InstanceOf[PlayData],
    side: Side = "sender",
    models: Row[ModelName] = MODEL_NAMES,
    *,
    level: Level = 0.95,
    fold_count: Index = 5,
    threads: Threads | None = None,
    progress: bool | ProgressCallback | None = None,
) -> dict[str, Fit]:
    """Fits standard models to the same choices, with the same folds of held-out subjects.

    - "uniform": every choice is equally likely.
    - "level_k" and "logit_equilibrium": `fit_level_k` and `fit_logit_equilibrium`.
    - "attractions": a logit without learning, with the `slope` and `truth_bonus` of `Ewa`. Its
      temperature is the range of the side's observed payoffs.
    - "q_learning": a softmax Q-learner with its `alpha` and `temperature`, from the initializer
      "revealing".
    - "reinforcement": `Ewa` with φ = κ = 1 and δ = 0, and its `temperature`, `slope`,
      `truth_bonus`, `spillover` and `reference`.
    - "ewa": the same with `phi`, `delta` and `kappa` estimated too.

    The models that use `Ewa` start from zero attractions.

    Args:
        data: The observed plays.
        side: Whose choices to fit: "sender" or "receiver".
        models: The names of the models. The default is all.
        level, fold_count, threads, progress: As in `fit_agent`.

    Returns:
        Each model's fit by name, for `compare_fits`.

    Example:
        >>> data = ct.simulate_play(ct.Game(3), ct.QLearner(), seed=0)
        >>> ct.fit_models(data, models=["uniform", "attractions"])["attractions"].parameter_count
        2
    """
    options: dict[str, Any] = {"level": level, "fold_count": fold_count, "progress": False}
    fits: dict[str, Fit] = {}
    with open_progress_bar(progress, "models") as report:
        for name in dict.fromkeys(models):
            if report:
                report(len(fits), len(set(models)))
            if name == "level_k":
                fits[name] = fit_level_k(data, side, **options)
            elif name == "logit_equilibrium":
                fits[name] = fit_logit_equilibrium(data, side, **options)
            else:
                agent, parameters = _build_agent(data, side, name)
                arguments = options | {side: agent}
                fits[name] = fit_agent(data, parameters=parameters, threads=threads, **arguments)
    return fits


def _build_agent(data: PlayData, side: Side, name: ModelName) -> tuple[Any, tuple[str, ...]]:
    """Returns a model's agent, and the names of its free parameters."""
    learner = QLearner if side == "sender" else QReceiver
    if name == "uniform":
        return learner(exploration=EpsilonGreedy(1), init="revealing"), ()
    if name == "q_learning":
        return learner(exploration=Softmax(), init="revealing"), ("alpha", "temperature")
    arrays = data._arrays
    both_payoffs = compute_payoffs(data.game, arrays.states, arrays.messages, arrays.actions)
    payoffs = both_payoffs[side == "receiver"][~np.isnan(arrays.actions)]
    mean, spread = (float(payoffs.mean()), float(np.ptp(payoffs))) if len(payoffs) else (0.0, 0.0)
    base: dict[str, Any] = {"init": "zero", "reference": mean, "temperature": spread or 1.0}
    names = (
        "temperature",
        "slope",
        "truth_bonus",
        "spillover",
        "reference",
        "phi",
        "delta",
        "kappa",
    )
    if name == "attractions":
        return Ewa(**base, phi=1, delta=0, experience=1e12), names[1:3]
    return Ewa(**base, phi=1, delta=0, kappa=1), names[: 5 if name == "reinforcement" else None]


@validate_arguments
def compare_fits(fits: Mapping[str, InstanceOf[Fit]]) -> "pl.DataFrame":
    """Ranks models that were fitted to the same choices.

    Args:
        fits: By name, any results of `fit_agent`, `fit_level_k` and `fit_logit_equilibrium`.

    Returns:
        The columns `model`, `parameter_count`, `log_likelihood`, `held_out_log_likelihood`, `aic`
        and `bic`. The best model comes first: by held-out likelihood if all have one, and
        otherwise by BIC.

    Example:
        >>> data = ct.simulate_play(ct.Game(3), ct.QLearner(), seed=0)
        >>> ct.compare_fits(ct.fit_models(data, models=["uniform", "level_k"]))["model"].to_list()
        ['level_k', 'uniform']
    """
    sizes = {name: (fit.choice_count, fit.subject_count) for name, fit in fits.items()}
    if len(set(sizes.values())) > 1:
        raise InputError(
            f"fits has these counts of choices and subjects: {sizes}; expected equal counts"
        )
    held_out = {name: fit.held_out_log_likelihood for name, fit in fits.items()}
    has_held_out = None not in held_out.values()
    names = sorted(
        fits, key=lambda name: -(held_out[name] or 0) if has_held_out else fits[name].bic
    )
    columns = {
        column: np.array([getattr(fits[name], column) for name in names], float)
        for column in ("log_likelihood", "held_out_log_likelihood", "aic", "bic")
    }
    counts = np.array([fits[name].parameter_count for name in names], np.int64)
    return build_dataframe({"model": names, "parameter_count": counts, **columns})
