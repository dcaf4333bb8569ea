"""Reruns the experiments of both papers, draws their figures and checks their claims."""

from pathlib import Path
from typing import Any, Literal

from pyalgotalk import __version__
from pyalgotalk._io.disk import PathArgument
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Device, Row, Threads
from pyalgotalk.reproduce.sizes import FULL, QUICK, Size

__all__ = ["FULL", "QUICK", "Size", "reproduce"]


@validate_arguments
def reproduce(
    out: PathArgument,
    size: Size = FULL,
    *,
    formats: Row[Literal["png", "svg", "pdf"]] = ("png", "pdf"),
    executor: Any = None,
    threads: Threads | None = None,
    progress: bool | None = None,
    device: Device = "cpu",
) -> "pl.DataFrame":
    """Writes the data, the figures, the tables of claims and `index.html` into a directory.

    The runs are stored as studies, so a second call simulates only what the first did not finish.

    Args:
        out: The output directory. If the report would overwrite a file in it that `reproduce` did
            not write, or that was edited since, `InputError` is raised before any work is done.
        size: `FULL` for the paper's size, `QUICK` for smaller samples, or a custom `Size`.
        formats: The figures' formats. The page needs PNG, which is always written.
        executor: Where to run the simulations, as in `study.sweep`.
        threads: The number of threads.
        progress: Whether to draw progress bars.
        device: Where the cheap-talk runs are simulated, as in `cheap_talk.simulate`.

    Returns:
        A polars frame with a row for each claim: `figures`, `claim`, `paper`, `ours`, `agrees`.

    Example:
        >>> from pyalgotalk import reproduce
        >>> claims = reproduce.reproduce("papers", reproduce.QUICK)  # doctest: +SKIP

    References:
        Calvano, Possnig and Tolvanen, "Strategic Communication and Algorithmic Advice" (2024).
        Castiglioni, Celli, Marchesi and Gatti, "Online Bayesian Persuasion", NeurIPS (2020).
    """
    from pyalgotalk.reproduce import cheap_talk, output, persuasion, report

    execution_options = {"executor": executor, "threads": threads, "progress": progress}
    data, formats = out / "data" / size.name, tuple(dict.fromkeys(("png", *formats)))
    output.validate_output(out, report.list_file_names(formats))
    _archive_other_version(data)
    papers = [
        cheap_talk.reproduce_paper(size, data / "cheap-talk", device=device, **execution_options),
        persuasion.reproduce_paper(size, data / "persuasion", **execution_options),
    ]
    claims = report.build_claims_frame(papers)
    figures = report.render_figures(papers, formats, progress)
    output.write_output(out, figures | report.render_documents(papers, claims, size, formats))
    return claims


def _archive_other_version(data: Path) -> None:
    """Renames `data` to `<data>-<version>` if another version computed its runs."""
    from pyalgotalk.study.storage.store import StudyStore

    for version in StudyStore(data / "cheap-talk").get_versions() - {__version__}:
        data.rename(data.with_name(f"{data.name}-{version}"))
        return
