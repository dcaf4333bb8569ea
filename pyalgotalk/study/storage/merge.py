"""Reconstructs a study's design from the headers of its batch files."""

import json
from dataclasses import replace

import numpy as np

from pyalgotalk.study.design import Design, build_axes, encode_coordinates
from pyalgotalk.study.storage.batch_file import Header


def merge_headers(headers: list[Header], paths: list[str]) -> Design:
    """Returns the union of the headers' cells and runs, with a sorted axis for each of `paths`."""
    first_run = min(header.run_range.start for header in headers)
    run_count = max(header.run_range.stop for header in headers) - first_run
    experiment = replace(headers[0].to_design().experiment, first_run=first_run, runs=run_count)
    values_by_path = {
        path: [value for header in headers for value in header.get_parameter_values(path)]
        for path in paths
    }
    axes = []
    for axis in build_axes(experiment, values_by_path):
        unique_axis = axis.drop_duplicates()
        sorted_axis = unique_axis.select_values(unique_axis.series.arg_sort().to_list())
        axes.append(replace(sorted_axis, labels=_merge_labels(headers, axis.path)))
    design = Design(experiment, tuple(axes), np.zeros(0, np.int64))
    codes = [
        encode_coordinates(header.find_coordinates(design), design.shape) for header in headers
    ]
    return replace(design, codes=np.unique(np.concatenate(codes)))


def _merge_labels(headers: list[Header], path: str) -> dict[str, str] | None:
    """Returns `Axis.labels`, without any label that refers to several values."""
    keys_by_label: dict[str, set[str]] = {}
    for header in headers:
        labels = header.labels.get(path, ())
        for value, label in zip(header.get_parameter_values(path), labels, strict=False):
            if label is not None:
                keys_by_label.setdefault(label, set()).add(json.dumps(value))
    return {keys.pop(): label for label, keys in keys_by_label.items() if len(keys) == 1} or None
