"""The specification of experience-weighted attraction learning, for either side."""

from typing import Annotated, Literal

from pyalgotalk._validation.specifications import (
    create_kind_field,
    validate_arguments,
    validated_dataclass,
)
from pyalgotalk._validation.types import Real, Stored, require_parameter_range
from pyalgotalk.cheap_talk.game import Size
from pyalgotalk.cheap_talk.senders import Initializer, Temperature


@validated_dataclass
class Ewa:
    """Experience-weighted attraction learning, as a sender or as a receiver.

    Each state, or for a receiver each message, has an attraction A for each choice and an
    experience N. After a period that uses the row, N′ = φ(1 − κ)N + 1 and A′ = (φNA + R) / N′.
    The reinforcement R of the choice that was made is its payoff minus `reference`. That of any
    other choice is δ times the same difference for the payoff that it would have had. Choices
    have probabilities proportional to exp(A / temperature). `Result.q` and `Result.receiver_q`
    hold the attractions.

    With δ = 1 and κ = 0 this is weighted stochastic fictitious play, which is the default. With
    δ = 0 it is reinforcement learning: averaged for κ = 0, and cumulative for κ = 1.

    Args:
        phi: The retention of past attractions (φ).
        delta: The weight of the payoffs of the choices not made (δ).
        kappa: The degree to which attractions accumulate instead of averaging (κ).
        experience: The initial N, which is the weight of the initial attractions in periods.
        temperature: The temperature of the logit, in payoff units: 1/λ. The default is 1% of the
            game's payoff scale.
        init: The initial attractions, in any form that `QLearner` accepts. The default is the
            payoffs against a truthful sender or a credulous receiver. From equal attractions,
            fictitious play against the Bayesian receiver babbles for ever.
        slope: Each initial attraction gains this times the value of its message or action.
        truth_bonus: A constant that the logit adds to the attraction of the truthful message, or
            of the action that takes the message literally. It never decays.
        spillover: The weight w with which every other row receives the same reinforcements. For
            those rows 1 − φ, 1 − φ(1 − κ), R and the increment of N are multiplied by w. At 1 all
            rows learn alike.
        reference: The payoff whose reinforcement is zero. It matters only if δ < 1.
        actions: For a receiver, the number of actions, as in `QReceiver`.

    Example:
        >>> sender = ct.Ewa(phi=0.9, delta=0.5, truth_bonus=0.01)
        >>> result = ct.simulate(ct.Game(3, 0.5), sender, ct.NaiveReceiver(), periods=1000, seed=0)
        >>> result.policies.tolist()
        [[1, 2, 2]]

    References:
        Camerer and Ho (1999), "Experience-Weighted Attraction Learning in Normal Form Games".
    """

    phi: Stored[Annotated[Real, require_parameter_range("phi")]] = 0.99
    delta: Stored[Annotated[Real, require_parameter_range("delta")]] = 1.0
    kappa: Stored[Annotated[Real, require_parameter_range("kappa")]] = 0.0
    experience: Stored[Annotated[Real, require_parameter_range("experience")]] = 1.0
    temperature: Stored[Temperature | None] = None
    init: Stored[Initializer] = "revealing"
    slope: Stored[Annotated[Real, require_parameter_range("slope")]] = 0.0
    truth_bonus: Stored[Annotated[Real, require_parameter_range("truth_bonus")]] = 0.0
    spillover: Stored[Annotated[Real, require_parameter_range("spillover")]] = 0.0
    reference: Stored[Annotated[Real, require_parameter_range("reference")]] = 0.0
    actions: Stored[Size | None] = None
    kind: Literal["ewa"] = create_kind_field("ewa")

    @staticmethod
    @validate_arguments
    def fictitious_play(temperature: Temperature = 1e-300, actions: Size | None = None) -> Ewa:
        """Fictitious play: φ = δ = 1 and κ = 0, so attractions are the means of all past payoffs.

        Args:
            temperature: The default makes each choice a best response, with ties broken at random.
            actions: For a receiver, the number of actions, as in `QReceiver`.

        Returns:
            The learner.

        Example:
            >>> ct.Ewa.fictitious_play(temperature=0.1) == ct.Ewa(phi=1, temperature=0.1)
            True
        """
        return Ewa(phi=1, temperature=temperature, actions=actions)
