"""Skips the line that a live sender was writing when it crashed, or is still writing."""

import csv
import re

from pyalgotalk import _core
from pyalgotalk._migrations.action_log_format_1 import is_row_truncated

_HEADER = re.compile(
    rb'(?:\xef\xbb\xbf)?event,signal,action((?:,belief_[^,\r\n]*|,"belief_(?:[^"]|"")*")+)'
    rb"(,state,value,record,operation)?\r?\n"
)
_ROUNDING_TOLERANCE = 0.01
"""Other programs write the columns of format 1 too, with rounded beliefs."""


def remove_partial_record(data: bytes) -> bytes:
    """Returns a file's bytes, without a partly written last line if it is a sender's log."""
    complete_length = data.rfind(b"\n") + 1
    if complete_length == len(data) or not (header := _HEADER.match(data)):
        return data
    last_line = data[complete_length:].decode(errors="replace").rstrip()
    if header[2]:
        is_partial = last_line.rpartition(",")[2].strip('"') not in _core.list_log_operations()
    else:
        try:
            names, cells = (next(csv.reader([line])) for line in (header[0].decode(), last_line))
        except UnicodeError, csv.Error:
            return data
        is_partial = is_row_truncated(cells, len(names), _ROUNDING_TOLERANCE)
    return data[:complete_length] if is_partial else data
