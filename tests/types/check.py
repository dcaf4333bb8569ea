"""Type-checks the manual and the examples as a user's code. `make lint` runs this file."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.manual import PAGES, ROOT, extract_code, get_relative_path

CALLS_PATH = Path(__file__).with_name("calls.py")


def run_module(*arguments):
    environment = os.environ | {"MYPYPATH": str(ROOT), "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8").stdout


def run_mypy():
    flags = ["--config-file=", "--allow-redefinition", "--check-untyped-defs", "--output=json"]
    cache = f"--cache-dir={ROOT / '.mypy_cache' / 'manual'}"
    lines = run_module("mypy", *flags, "--follow-imports=silent", cache, ".").split("\n")
    for diagnostic in map(json.loads, filter(None, lines)):
        if diagnostic["severity"] == "error":
            yield diagnostic["file"], diagnostic["line"], diagnostic["message"]


def run_pyright():
    Path("pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    report = json.loads(run_module("pyright", "--outputjson", "--pythonpath", sys.executable))
    for diagnostic in report["generalDiagnostics"]:
        if diagnostic["severity"] == "error":
            yield (
                diagnostic["file"],
                diagnostic["range"]["start"]["line"] + 1,
                diagnostic["message"],
            )


@pytest.mark.parametrize("checker", [run_mypy, run_pyright])
def test_only_marked_calls_have_type_errors(checker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripts = {page: extract_code(page) for page in PAGES}
    scripts |= {path: path.read_text("utf-8") for path in (CALLS_PATH, *ROOT.glob("examples/*.py"))}
    sources = {re.sub(r"\W", "_", get_relative_path(path)) + ".py": path for path in scripts}
    for file, path in sources.items():
        Path(file).write_text(scripts[path], "utf-8")

    errors = {
        f"{get_relative_path(sources[Path(file).name])}:{line}": text
        for file, line, text in checker()
    }
    lines = enumerate(scripts[CALLS_PATH].splitlines(), 1)
    expected_errors = {
        f"{get_relative_path(CALLS_PATH)}:{number}"
        for number, line in lines
        if line.endswith("# type error")
    }
    report = [
        f"{location}: {text.splitlines()[0]}"
        for location, text in errors.items()
        if location not in expected_errors
    ]
    report += [
        f"{location}: expected a type error" for location in sorted(expected_errors - errors.keys())
    ]
    if report:
        pytest.fail("\n".join(report), pytrace=False)
