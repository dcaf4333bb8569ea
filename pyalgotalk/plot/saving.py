"""Writes figures as PNG, SVG or PDF, atomically and with reproducible bytes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pyalgotalk._io.disk import PathArgument, replace_file
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, require_range
from pyalgotalk.errors import InputError
from pyalgotalk.plot.style import Axes, validate_axes

DEFAULT_DPI = 200
METADATA_BY_FORMAT: dict[str, Any] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
"""The supported formats, and the metadata that removes the timestamp from each."""
_POSITION_ATTRIBUTE = "_pyalgotalk_start"
"""The attribute in which an `Axes` stores its position before the first layout."""
SAVE_RC_PARAMS: Any = {
    "pdf.fonttype": 42,
    "svg.hashsalt": "pyalgotalk",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


@validate_arguments
def save(
    ax: Axes, path: PathArgument, *, dpi: Annotated[Count, require_range(10, 1200)] = DEFAULT_DPI
) -> None:
    """Writes the figure of `ax` as PNG, SVG or PDF, by the path's suffix.

    A PDF embeds TrueType fonts, as journals ask, and the same plot gives the same bytes.

    Args:
        ax: Axes that a plot returned.
        path: A file that ends in `.png`, `.svg` or `.pdf`. It is replaced atomically.
        dpi: The resolution of a PNG, and of rasterized parts of the other formats.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     plot.save(plot.figure(), f"{directory}/empty.svg")
    """
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in METADATA_BY_FORMAT:
        raise InputError(f"path is {str(path)!r}; it must end in .png, .svg or .pdf")
    validate_axes(ax)
    replace_file(path, render_figure(ax, file_format, dpi))


def render_figure(ax: Axes, file_format: str, dpi: int = DEFAULT_DPI) -> bytes:
    """Returns the content of a file of `file_format` that shows the figure of `ax`."""
    import matplotlib

    buffer, metadata = io.BytesIO(), METADATA_BY_FORMAT[file_format]
    root_figure: Any = ax.figure.figure
    with matplotlib.rc_context(SAVE_RC_PARAMS), _freeze_layout(root_figure):
        root_figure.savefig(buffer, format=file_format, dpi=dpi, metadata=metadata)
    return buffer.getvalue()


@contextmanager
def _freeze_layout(root_figure: Any) -> Iterator[None]:
    """Runs the layout engine once and disables it, since `savefig` would draw twice to run it.

    The layout depends on the initial positions, so every call starts from those of the first.
    """
    engine = root_figure.get_layout_engine()
    for ax in root_figure.axes:
        if engine is not None and ax.get_in_layout():
            ax.set_position(
                vars(ax).setdefault(_POSITION_ATTRIBUTE, ax.get_position(original=True))
            )
            ax.set_in_layout(True)
    if engine is not None:
        engine.execute(root_figure)
    root_figure.set_layout_engine(None)
    try:
        yield
    finally:
        root_figure.set_layout_engine(engine)
