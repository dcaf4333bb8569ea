"""The exceptions that pyalgotalk raises."""


class InputError(ValueError):
    """An argument or a file is invalid. The message names it, its value and what is expected.

    Example:
        >>> ct.QLearner(alpha=2)
        Traceback (most recent call last):
        pyalgotalk.errors.InputError: alpha is 2: it must lie in (0, 1]
    """

    def __init__(self, message: str) -> None:
        # A message may quote long user input. Truncating the middle keeps the cause and the remedy.
        super().__init__(message if len(message) <= 800 else f"{message[:500]}...{message[-297:]}")


class LimitError(InputError):
    """A job exceeds a size limit. The message names the parameter to raise, or an alternative.

    Example:
        >>> ct.simulate(ct.Game(), ct.QLearner(), memory_limit=100)
        Traceback (most recent call last):
        pyalgotalk.errors.LimitError: ...memory_limit...
    """
