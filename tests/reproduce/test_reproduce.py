"""The report of a small reproduction, its resumption, and its protection of other files."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, study
from pyalgotalk.reproduce import Size, output, report, reproduce

TINY = Size("tiny", 4, periods=20_000, window=2000, decay=1e-3, persuasion_runs=2, rounds=(50, 200))


@pytest.fixture(scope="module")
def reproduction(tmp_path_factory):
    out = tmp_path_factory.mktemp("reproduction")
    return out, reproduce(out, TINY, formats=["png"])


def test_every_figure_of_the_paper_is_drawn_and_shown(reproduction):
    out, _ = reproduction
    page = (out / "index.html").read_text(encoding="utf-8")
    numbers = [*map(str, range(1, 28)), *(f"OA.{number}" for number in range(1, 21))]
    assert re.findall(r'id="figure-([^"P]+)"', page) == numbers
    images = re.findall(r'src="([^"]+)"', page)
    assert sorted(out / image for image in images) == sorted(out.glob("figures/*"))
    report_files = [*out.glob("*.*"), *out.glob("figures/*")]
    expected = [output.MANIFEST_NAME, *report.list_file_names(["png"])]
    assert sorted(report_files) == sorted(out / name for name in expected)
    for target in re.findall(r'href="([^"]+)"', page):
        assert f'id="{target[1:]}"' in page if target[0] == "#" else (out / target).is_file()


def test_tables_hold_every_claim_with_its_verdict(reproduction):
    out, claims = reproduction
    assert_frame_equal(pl.read_csv(out / "claims.csv"), claims)
    rows = re.findall(r"(agrees|differs)\W* \|$", (out / "claims.md").read_text("utf-8"), re.M)
    assert [row == "agrees" for row in rows] == claims["agrees"].to_list()
    assert claims.filter(figures="P.1")["agrees"].to_list() == [True] * 4
    assert not claims["agrees"].all()  # Four runs cannot end in 73 policies.
    assert not claims["ours"].str.contains("nan|inf").any()


def test_second_call_simulates_only_missing_runs(reproduction, monkeypatch):
    out, claims = reproduction
    monkeypatch.setattr(report, "render_figures", lambda *_: {})
    directory = out / "data/tiny/cheap-talk"
    count = len(study.load(directory).runs)
    deleted, *remaining = sorted(directory.glob("*.parquet"))
    times = [file.stat().st_mtime_ns for file in remaining]
    deleted.unlink()
    assert_frame_equal(reproduce(out, TINY, formats=["png"]), claims)
    assert [file.stat().st_mtime_ns for file in remaining] == times
    assert len(study.load(directory).runs) == count


def test_runs_of_another_version_are_archived(reproduction, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "render_figures", lambda *_: {})
    shutil.copytree(Path(__file__).parents[1] / "study/format-1", tmp_path / "data/tiny/cheap-talk")
    assert_frame_equal(reproduce(tmp_path, TINY, formats=["png"]), reproduction[1])
    assert study.load(tmp_path / "data/tiny-0.1.0/cheap-talk").version == "0.1.0"


@pytest.mark.parametrize(
    "name", ["index.html", "claims.csv", "claims.md", "figures/figure-oa-20.pdf", "figures"]
)
def test_foreign_file_is_rejected_before_anything_is_written(name, tmp_path):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=re.escape(path.name)):
        reproduce(tmp_path, TINY)
    assert (path.read_text(), sorted(tmp_path.rglob("*"))) == ("mine", before)


def test_generated_files_are_replaced_and_edited_files_are_rejected(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for content in b"first", b"second":
        output.write_output(tmp_path, {"claims.md": content, "figures/a.png": content})
    (tmp_path / "figures/a.png").write_text("edited")
    with pytest.raises(InputError, match=r"a\.png.*edited"):
        output.write_output(tmp_path, {"claims.md": b"third", "figures/a.png": b"third"})
    names = "notes.txt", "claims.md", "figures/a.png"
    assert [(tmp_path / name).read_text() for name in names] == ["mine", "second", "edited"]


def test_report_without_a_manifest_is_recognised_by_its_page(reproduction, tmp_path):
    ignored = shutil.ignore_patterns("data", output.MANIFEST_NAME)
    out = shutil.copytree(reproduction[0], tmp_path / "old", ignore=ignored)
    output.write_output(out, {"index.html": b"new"})
    output.write_output(out, dict.fromkeys(report.list_file_names(["png"]), b"new"))
    assert (out / "figures/figure-p-06.png").read_bytes() == b"new"
