"""The arguments of a sweep that control its execution and do not affect any run's result."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

from pyalgotalk import __version__
from pyalgotalk.errors import InputError

DEFAULT_MAX_BYTES = 2**31


@dataclass(frozen=True, kw_only=True)
class ExecutionOptions:
    """See `study.sweep` for the fields. `version` is that of the process that started the sweep."""

    keep_snapshots: bool
    executor: Any
    threads: int | None
    progress: bool | None
    max_bytes: int
    memory_limit: int | None
    device: str = "cpu"
    version: str = __version__

    def __post_init__(self) -> None:
        is_dask_client = hasattr(self.executor, "get_executor")
        if not is_dask_client and not isinstance(self.executor, Executor | str | None):
            raise InputError(
                f"executor is a {type(self.executor).__name__}; it must be a "
                "concurrent.futures.Executor, a Dask client or a Dask scheduler's address"
            )

    def to_worker_options(self, thread_count: int) -> ExecutionOptions:
        """Returns the picklable options for one batch that uses `thread_count` threads."""
        return replace(self, executor=None, threads=thread_count)

    @property
    def simulation_arguments(self) -> dict[str, Any]:
        """The keyword arguments for a model's `simulate_many` and `validate_experiments`."""
        device = None if self.device == "cpu" else self.device
        arguments = {"threads": self.threads, "memory_limit": self.memory_limit, "device": device}
        return {name: value for name, value in arguments.items() if value is not None}
