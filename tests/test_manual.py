"""Every Python block of the manual runs unmodified. `make docs` runs the examples."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

from tests.manual import PAGES, ROOT, extract_code, get_relative_path


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_code(page).strip()], ids=get_relative_path
)
def test_page_code_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    Path("page.py").write_text(extract_code(page), "utf-8")
    runpy.run_path("page.py", run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=get_relative_path)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
