"""Migrates a live sender's log from format 1 (version 0.2.0), which has only answered events."""

import codecs
import csv
import io
import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyalgotalk._io.disk import replace_file
from pyalgotalk.errors import InputError

_ADDED_COLUMN_COUNT = 4


def is_row_truncated(cells: Sequence[str], column_count: int, tolerance: float = 1e-12) -> bool:
    """Whether a row lacks cells, or its belief's sum is below 1 by more than `tolerance`."""
    if len(cells) < column_count or not cells[-1]:
        return True
    try:
        return math.fsum(map(float, cells[3:])) < 1 - tolerance
    except ValueError:
        return False


def migrate_log(path: Path, columns: Sequence[str]) -> None:
    """If `path` is a log of format 1, rewrites it atomically with `columns`.

    Each row becomes a record with the operation `import`. A partly written last line is removed.
    """
    if not path.is_file():
        return
    old_columns, output = list(columns[:-_ADDED_COLUMN_COUNT]), io.StringIO()
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.reader(file)
        nonblank_rows = (row for row in reader if "".join(row).strip())
        rows = ([" ".join(cell.splitlines()) for cell in row] for row in nonblank_rows)
        try:
            # An unterminated header may be the start of a current one, and has no rows to keep.
            if next(rows, None) != old_columns:
                return
            numbered_rows = [(reader.line_num, row) for row in rows if row != old_columns]
        except csv.Error:
            return
    if not path.read_bytes().endswith(b"\n"):
        if not numbered_rows:
            return
        if is_row_truncated(numbered_rows[-1][1], len(old_columns)):
            numbered_rows.pop()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(columns)
    for record_number, (line_number, row) in enumerate(numbered_rows, start=1):
        if len(row) != len(old_columns) or not all(row[1:]):
            raise InputError(
                f"log is {str(path)!r}, whose line {line_number} is {','.join(row)!r}; expected a "
                "signal, an action and a belief. Delete the line, or start a new log"
            )
        writer.writerow([*row, "", "", record_number, "import"])
    text = output.getvalue()
    replace_file(path, (b"" if text.isascii() else codecs.BOM_UTF8) + text.encode())


def find_last_learned_record(path: Path, state: dict[str, Any]) -> dict[str, Any]:
    """Returns the position in a migrated log of a sender's `state` of format 1 or 2.

    Such a state has no position. The imported rows that it lacks are the last ones whose events
    it is waiting for, or has not sent yet.
    """
    events: list[str] = []
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = csv.DictReader(file)
            imported = itertools.takewhile(lambda row: row.get("operation") == "import", rows)
            events = [row.get("event", "") for row in imported]
    pending_ids, later_ids = {event[0] for event in state["waiting"]}, set()
    while events and events[-1].isdecimal():
        event_id = int(events[-1])
        is_unlearned = event_id in pending_ids or event_id >= state["counts"]["sent"]
        if not is_unlearned or event_id in later_ids:
            return {"record": len(events), "event": event_id, "offset": 0}
        later_ids.add(event_id)
        events.pop()
    return {"record": len(events), "event": None, "offset": 0}
