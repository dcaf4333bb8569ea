"""Writes a report's files, and refuses to overwrite any file that a reproduction did not write.

The output directory has a manifest with the checksum of each file written. A file whose checksum
is absent from it is the user's: either unrelated, or a generated file that has been edited.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pyalgotalk._io.checksum import compute_checksum
from pyalgotalk._io.disk import replace_file
from pyalgotalk.errors import InputError

MANIFEST_NAME = ".pyalgotalk-checksums"
_PAGE_TITLE = b"<title>Two papers, reproduced with pyalgotalk</title>"


def validate_output(directory: Path, names: Iterable[str]) -> None:
    """Raises `InputError` if `directory` has a file in `names` that no reproduction wrote."""
    paths = [directory / name for name in names]
    for parent in sorted({directory, *(path.parent for path in paths)}):
        if parent.exists() and not parent.is_dir():
            raise InputError(f"out is {str(directory)!r}, and {parent} is not a directory")
    checksums = _read_manifest(directory)
    for path in filter(Path.exists, paths):
        if not path.is_file() or compute_checksum(path.read_bytes()) not in checksums:
            raise InputError(
                f"out is {str(directory)!r}, and its {path.relative_to(directory)} was not written "
                "by reproduce, or was edited since; move that file, or choose another directory"
            )


def write_output(directory: Path, files: Mapping[str, bytes]) -> None:
    """Writes `files`, keyed by relative path, after `validate_output` has accepted all of them."""
    validate_output(directory, files)
    checksums = _read_manifest(directory) | set(map(compute_checksum, files.values()))
    # The manifest is written first and keeps old entries, so an interrupted call can be repeated.
    replace_file(directory / MANIFEST_NAME, "".join(f"{c}\n" for c in sorted(checksums)).encode())
    for name, content in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        replace_file(directory / name, content)


def _read_manifest(directory: Path) -> set[str]:
    """Returns the checksums of the files that reproductions have written in `directory`."""
    manifest, page = directory / MANIFEST_NAME, directory / "index.html"
    if manifest.exists():
        return set(manifest.read_text("ascii", errors="replace").split())
    # Versions before 0.3.0 wrote no manifest. Their page links to every other file of theirs.
    if not page.is_file() or _PAGE_TITLE not in (content := page.read_bytes()):
        return set()
    links = re.findall(r'href="((?:figures/|claims)[\w.-]+)"', content.decode(errors="replace"))
    paths = [page, *(directory / link for link in links)]
    return {compute_checksum(path.read_bytes()) for path in paths if path.is_file()}
