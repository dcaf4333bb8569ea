"""Renders a reproduction's report: the figures, the tables of claims and the HTML page."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import jinja2
import polars as pl

from pyalgotalk import __version__, plot
from pyalgotalk._runtime import open_progress_bar
from pyalgotalk.plot.saving import render_figure
from pyalgotalk.plot.style import Axes
from pyalgotalk.reproduce.evidence import Claim
from pyalgotalk.reproduce.sizes import FULL, Size

TEMPLATE_NAMES = ("index.html", "claims.md")
_FIGURE_COUNTS = {"": 27, "OA.": 20, "P.": 6}
FIGURE_NUMBERS = [
    f"{prefix}{index + 1}" for prefix, count in _FIGURE_COUNTS.items() for index in range(count)
]


@dataclass(frozen=True)
class Figure:
    """A figure's number, its caption, and the call that draws it on given axes."""

    number: str
    caption: str
    draw: Callable[[Axes], object]

    @property
    def stem(self) -> str:
        """The file name without a suffix, which sorts in the paper's order."""
        return _get_file_stem(self.number)


@dataclass(frozen=True)
class Paper:
    """One paper's part of the report."""

    title: str
    authors: str
    choices: Sequence[str]
    figures: Sequence[Figure]
    claims: Sequence[Claim]


def list_file_names(formats: Sequence[str]) -> list[str]:
    """Returns the relative path of every file of a report, which is known before simulating."""
    stems = map(_get_file_stem, FIGURE_NUMBERS)
    figure_names = [f"figures/{stem}.{suffix}" for stem in stems for suffix in formats]
    return [*TEMPLATE_NAMES, "claims.csv", *figure_names]


def _get_file_stem(number: str) -> str:
    *series, index = number.lower().split(".")
    return "-".join(["figure", *series, index.zfill(2)])


def build_claims_frame(papers: Sequence[Paper]) -> pl.DataFrame:
    """Returns a row for each claim: `figures`, `claim`, `paper`, `ours` and `agrees`."""
    rows = [
        (claim.figures, claim.statement, *astuple(claim.finding))
        for paper in papers
        for claim in paper.claims
    ]
    return pl.DataFrame(rows, ["figures", "claim", "paper", "ours", "agrees"], orient="row")


def render_figures(
    papers: Sequence[Paper], formats: Sequence[str], progress: bool | None
) -> dict[str, bytes]:
    """Returns the content of each figure's files, by relative path."""
    figures, files = [figure for paper in papers for figure in paper.figures], {}
    with open_progress_bar(progress, "figures") as report_progress:
        for done_count, figure in enumerate(figures, 1):
            ax = plot.figure()
            figure.draw(ax)
            root_figure: Any = ax.figure
            root_figure.get_layout_engine().execute(root_figure)
            root_figure.set_layout_engine("none")  # All formats share one layout.
            for suffix in formats:
                files[f"figures/{figure.stem}.{suffix}"] = render_figure(ax, suffix)
            if report_progress:
                report_progress(done_count, len(figures))
    return files


def render_documents(
    papers: Sequence[Paper], claims: pl.DataFrame, size: Size, formats: Sequence[str]
) -> dict[str, bytes]:
    """Returns the content of claims.csv, claims.md and index.html, by name."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pyalgotalk.reproduce"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    context = {
        "papers": papers,
        "size": size,
        "full": size == FULL,
        "formats": formats,
        "version": __version__,
        "agreeing": claims["agrees"].sum(),
        "total": len(claims),
    }
    pages = {name: templates.get_template(name).render(context).encode() for name in TEMPLATE_NAMES}
    return {"claims.csv": claims.write_csv().encode("utf-8-sig"), **pages}
