"""The lazy import of polars, and the progress bar in a notebook."""

import subprocess
import sys
import threading

from tqdm import tqdm

from pyalgotalk._runtime import open_progress_bar

LAZY_IMPORT_SCRIPT = """
import inspect, sys
from pyalgotalk import cheap_talk as ct

result = ct.simulate(ct.Game(3), ct.QLearner(), periods=10)
inspect.signature(ct.simulate)
print("polars" in sys.modules, result.runs.height, "polars" in sys.modules)
"""

NOTEBOOK_SCRIPT = """
import sys, types

# tqdm detects a notebook by these modules. An entry of None makes an import fail.
sys.modules["ipykernel"] = sys.modules["ipykernel.zmqshell"] = types.ModuleType("ipykernel")
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=object)
sys.modules["ipywidgets"] = None

from pyalgotalk._runtime import open_progress_bar

with open_progress_bar(None, "periods") as report_progress:
    report_progress(1, 2)
"""


def run_script(source):
    return subprocess.run([sys.executable, "-c", source], capture_output=True, check=True)


def test_polars_is_imported_only_for_first_frame():
    assert run_script(LAZY_IMPORT_SCRIPT).stdout.split() == [b"False", b"1", b"True"]


def test_notebook_without_ipywidgets_gets_text_bar_and_no_warning():
    stderr = run_script(NOTEBOOK_SCRIPT).stderr
    assert b"periods" in stderr
    assert b"Warning" not in stderr


def test_progress_bar_does_not_need_the_default_tqdm_lock(capsys):
    def draw_bar():
        with open_progress_bar(True, "periods") as report_progress:
            report_progress(1, 2)

    with tqdm.get_lock():
        thread = threading.Thread(target=draw_bar, daemon=True)
        thread.start()
        thread.join(timeout=30)
        assert not thread.is_alive()
    assert "periods" in capsys.readouterr().err
