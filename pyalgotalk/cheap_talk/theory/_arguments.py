"""The argument types and defaults that the equilibrium functions share."""

from typing import Literal

OffPath = Literal["prior", "free"]
Measure = Literal["information", "sender_payoff", "receiver_payoff"]

DEFAULT_LIMIT = 100_000_000
