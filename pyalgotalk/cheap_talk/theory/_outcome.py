"""One row of the benchmarks."""

from typing import NamedTuple


class Outcome(NamedTuple):
    """Information and payoffs. `note` says why one is `None`, and `scope` what was solved."""

    information: float | None = None
    sender_payoff: float | None = None
    receiver_payoff: float | None = None
    note: str | None = None
    scope: str | None = None

    @property
    def welfare(self) -> float | None:
        """The sum of the two payoffs."""
        if self.sender_payoff is None or self.receiver_payoff is None:
            return None
        return self.sender_payoff + self.receiver_payoff
