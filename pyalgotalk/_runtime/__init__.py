"""Process-level services: seeds, thread counts, progress bars and the polars fork guard."""

from pyalgotalk._runtime.fork_guard import is_polars_responsive, require_polars
from pyalgotalk._runtime.progress import ProgressCallback, open_progress_bar
from pyalgotalk._runtime.run_index import validate_run_index
from pyalgotalk._runtime.seeds import generate_seed
from pyalgotalk._runtime.threads import resolve_thread_count

__all__ = [
    "ProgressCallback",
    "generate_seed",
    "is_polars_responsive",
    "open_progress_bar",
    "require_polars",
    "resolve_thread_count",
    "validate_run_index",
]
