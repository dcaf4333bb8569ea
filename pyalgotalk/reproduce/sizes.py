"""The sample sizes and horizons of a reproduction."""

from pyalgotalk._validation.specifications import validated_dataclass
from pyalgotalk._validation.types import Count, Real, Row


@validated_dataclass
class Size:
    """The samples and horizons of a reproduction. The defaults are the cheap-talk paper's.

    Args:
        name: The directory under `data` that holds this size's runs.
        runs: Runs of each cheap-talk cell. The welfare figures use half as many, as the paper does.
        periods: Periods of each run.
        window: Unchanged periods after which a run counts as converged.
        decay: The rate at which exploration decays, where it does (β).
        persuasion_runs: Runs of each point of a regret curve.
        rounds: The horizons of a regret curve.

    Example:
        >>> from pyalgotalk import reproduce
        >>> reproduce.Size("tenth", runs=96).periods
        10000000
    """

    name: str = "full"
    runs: Count = 960
    periods: Count = 10_000_000
    window: Count = 500_000
    decay: Real = 1e-5
    persuasion_runs: Count = 16
    rounds: Row[Count] = (1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000)


FULL = Size()
QUICK = Size(
    "quick", runs=32, periods=2_000_000, persuasion_runs=4, rounds=(1_000, 3_000, 10_000, 30_000)
)
