"""Specifications of the online learners. Regret bounds are for sender payoffs scaled to [0, 1]."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Discriminator, ValidatorFunctionWrapHandler, WrapValidator

from pyalgotalk._validation.messages import format_class_hint
from pyalgotalk._validation.specifications import create_kind_field, validated_dataclass
from pyalgotalk._validation.types import Accepts, Count, Number, Real, Row, Stored, require_range
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._names import order_by_name
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._bridge.custom_learner import (
    CustomLearner,
    get_feedback_kind,
    is_custom_learner,
)
from pyalgotalk.persuasion.online.sequences import convert_to_pairs

Threshold = Annotated[Real, require_range(0, 1)]
Margin = Annotated[Number, require_range(0, math.inf, exclude_high=True)]
_Pseudocount = Annotated[Real, require_range(0, 1e9)]
_NamedPseudocounts = Annotated[
    Accepts[Row[tuple[str, _Pseudocount]], Mapping[str, Real]], BeforeValidator(convert_to_pairs)
]


@validated_dataclass
class Hedge:
    """Full feedback: exponential weights over the extreme schemes W* (the paper's Theorem 3).

    Each round draws a scheme with probability in proportion to exp(rate × its total payoff so
    far). The rate is adaptive, so no horizon is needed. The regret per round after T rounds
    is at most 1.125·√(ln|W*| / T) + 3.25 / T.

    Args:
        limit: The maximum number of extreme schemes to enumerate. The default is that of `schemes`.

    Example:
        >>> runs = bp.simulate(bp.games.two_thresholds(), bp.Hedge(), rounds=1000, seed=0).runs
        >>> (runs["regret"] < runs["bound"]).all()
        True

    References:
        Castiglioni, Celli, Marchesi and Gatti (2020), "Online Bayesian persuasion", NeurIPS.
        De Rooij, van Erven, Grünwald and Koolen (2014), "Follow the leader if you can, hedge if
        you must", Journal of Machine Learning Research 15.
    """

    limit: Count | None = None
    kind: Literal["hedge"] = create_kind_field("hedge")
    feedback: ClassVar[str] = "full"


@validated_dataclass
class PerturbedLeader:
    """Full feedback: the best scheme for the counts of the types so far, plus uniform noise.

    It solves an LP over the posteriors and enumerates no schemes. With n types, the expected regret
    per round after T rounds is at most (4.42·√(n·(T + 1)) + n) / T.

    Args:
        lazy: Round the counts up to a random grid instead of adding fresh noise. The expected
            regret is the same, and the scheme changes only about √(n·T) times.

    Example:
        >>> learner = bp.PerturbedLeader(lazy=True)
        >>> bp.simulate(bp.games.two_thresholds(), learner, seed=0).runs["regret"][0] < 0.01
        True

    References:
        Kalai and Vempala (2005), "Efficient algorithms for online decision problems", Journal of
        Computer and System Sciences 71(3).
    """

    lazy: bool = False
    kind: Literal["perturbed_leader"] = create_kind_field("perturbed_leader")
    feedback: ClassVar[str] = "full"


def _validate_learner(value: object, validate: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, type):
        raise ValueError(format_class_hint(value))
    if is_custom_learner(value):
        get_feedback_kind(value)
        return value
    if not isinstance(value, dict) and not hasattr(value, "kind"):
        raise ValueError("it must be a learner such as Hedge(), or an object with a commit method")
    return validate(value)


@validated_dataclass
class BlockExploration:
    """Partial feedback: the paper's Algorithm 1.

    The rounds are split into blocks. A block uses one scheme of a full-feedback learner, except in
    one random round for each of the r probes of a `spanner`. Those rounds give estimates of the
    types' frequencies, which that learner receives at the end of the block.

    Args:
        learner: `Hedge`, `PerturbedLeader`, or an object with the methods `commit` and
            `observe_frequencies`.
        parameters: For T rounds and d states, "practical" takes σ = T^(−1/3) / d and
            (T / r)^(2/3) blocks, for regret of order T^(−1/3). "theorem" takes σ = T^(−1/5) and
            the number of blocks in Lemma 3. Either way at most half of a block explores.
        threshold: Only posteriors that a scheme can induce with at least this probability (σ)
            are probed. It overrides the value from `parameters`.
        block_length: The number of rounds in a block. It overrides the value from `parameters`.
        horizon: The rounds to plan for (T). The default is the rounds of the simulation.

    Example:
        >>> bp.simulate(bp.games.two_thresholds(), bp.BlockExploration(), rounds=2000).block_length
        20

    References:
        Castiglioni, Celli, Marchesi and Gatti (2020), "Online Bayesian persuasion", NeurIPS.
    """

    learner: Annotated[
        Accepts[Hedge | PerturbedLeader, CustomLearner],
        Discriminator("kind"),
        WrapValidator(_validate_learner),
    ] = PerturbedLeader()
    parameters: Literal["practical", "theorem"] = "practical"
    threshold: Threshold | None = None
    block_length: Count | None = None
    horizon: Count | None = None
    kind: Literal["block_exploration"] = create_kind_field("block_exploration")
    feedback: ClassVar[str] = "partial"

    def __post_init__(self) -> None:
        inner = self.learner
        accepts_frequencies = (
            hasattr(inner, "observe_frequencies") and get_feedback_kind(inner) == "full"
        )
        if is_custom_learner(inner) and not accepts_frequencies:
            raise InputError(
                f"learner is {inner!r}: inside BlockExploration it must take full feedback, "
                "through a method observe_frequencies"
            )


@validated_dataclass
class LinearBandit:
    """Partial feedback with regret of order T^(−1/2). It has no horizon and nothing to tune.

    An action shows that the type is one of those that take it, and so every round gives an
    unbiased estimate of the type. A posterior's weight is exponential in its estimated total
    payoff, tilted so that the posteriors average to the prior. It enumerates no schemes.

    Its bound holds for every sequence of types. With many types, the default learns much faster.

    Example:
        >>> runs = bp.simulate(bp.games.two_thresholds(), bp.LinearBandit(), seed=0).runs
        >>> (runs["regret"] < runs["bound"]).all()
        True
    """

    kind: Literal["linear_bandit"] = create_kind_field("linear_bandit")
    feedback: ClassVar[str] = "partial"


@validated_dataclass
class Thompson:
    """Partial feedback: Thompson sampling over the weights of the types, with a fixed margin.

    The learner commits to the best scheme for weights sampled by a weighted likelihood bootstrap of
    the observed actions. Actions that no type takes count as mistakes, whose share is estimated
    too. A small share of signals tests an alternative distribution that explains the same actions.
    The learner resets when it detects a change in the actions at some belief, and falls back to
    `LinearBandit` if changes are too frequent to track.

    No bound on its regret is proved, so `bound` is null, and some runs never find the best scheme.
    Use `GuardedThompson` unless you need a given margin.

    Args:
        prior: The pseudocount of each type, in order or by name. `[50, 40, 10]` has the weight of
            100 receivers whose types were observed. It is added to a weak uniform prior, so no type
            has probability zero.
        margin: The learner relies on an action only where the receiver prefers it by this much,
            in the receiver's units. That is, it assumes `Approximate` receivers.

    Example:
        >>> game, robust = bp.games.two_thresholds(), bp.Thompson(margin=0.05)
        >>> result = bp.simulate(game, robust, rounds=2000, response=bp.Approximate(0.05), seed=0)
        >>> result.runs["regret"][0] < 0.01
        True

    References:
        Thompson (1933), "On the likelihood that one unknown probability exceeds another in view
        of the evidence of two samples", Biometrika 25. Newton and Raftery (1994), "Approximate
        Bayesian inference with the weighted likelihood bootstrap", Journal of the Royal
        Statistical Society B 56(1).
    """

    prior: Stored[Row[_Pseudocount] | _NamedPseudocounts | None] = None
    margin: Stored[Margin] = 0.0
    kind: Literal["thompson"] = create_kind_field("thompson")
    feedback: ClassVar[str] = "partial"


@validated_dataclass
class GuardedThompson:
    """Partial feedback, and the default: Thompson sampling with a bound for any sequence of types.

    The learner samples the types' weights, the share of mistakes and the margin that receivers need
    before they follow a recommendation, and commits to the best scheme for them. A share of the
    signals tests a second, wider sample. It discards its observations when the receivers change.

    A smaller share probes random posteriors, which gives an unbiased estimate of its own regret. If
    that passes a threshold, a perturbed leader chooses all later schemes. So the regret per round
    is of order T^(−1/3) on every sequence of types.

    It uses observations in the order of their events, so delays that depend on the action do not
    bias it. In a game with many states it solves by column generation, and lists no posteriors.

    Args:
        prior: The pseudocount of each type, as for `Thompson`.

    Example:
        >>> result = bp.simulate(bp.games.prosecutor(), rounds=5000, response=bp.Logit(100), seed=0)
        >>> result.experiment.learner, result.runs["regret"][0] < 0.03
        (GuardedThompson(), True)

    """

    prior: Stored[Row[_Pseudocount] | _NamedPseudocounts | None] = None
    kind: Literal["guarded_thompson"] = create_kind_field("guarded_thompson")
    feedback: ClassVar[str] = "partial"


BuiltInLearner = (
    Hedge | PerturbedLeader | BlockExploration | LinearBandit | Thompson | GuardedThompson
)
Learner = Annotated[
    Accepts[BuiltInLearner, CustomLearner], Discriminator("kind"), WrapValidator(_validate_learner)
]
"""A built-in learner, or an object with the methods of a `LiveSender`."""


def serialize_learner(learner: Any, game: Game) -> tuple[dict[str, Any], object]:
    """Returns the fields that the core deserializes, and the custom learner in it or None."""
    if is_custom_learner(learner):
        return {"kind": f"custom_{get_feedback_kind(learner)}"}, learner
    if isinstance(learner, BlockExploration):
        inner, custom = serialize_learner(learner.learner, game)
        return {**vars(learner), "learner": inner}, custom
    if isinstance(learner, Thompson | GuardedThompson) and learner.prior is not None:
        return {
            **vars(learner),
            "prior": order_pairs("prior", learner.prior, game.type_names),
        }, None
    return vars(learner), None


def order_pairs(parameter: str, values: tuple[Any, ...], names: tuple[str, ...]) -> list[Any]:
    """Converts (name, value) pairs to a list in the order of `names`. Plain values keep theirs."""
    if values and isinstance(values[0], tuple):
        values = order_by_name(parameter, dict(values), names)
    return list(values)
