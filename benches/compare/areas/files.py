"""Reading a long log, against a script in polars without validation."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from benches.compare.peers.tables import write_log_file
from benches.compare.timing import BenchmarkRow, measure_interleaved, measure_seconds
from pyalgotalk import files
from pyalgotalk import persuasion as bp

ROUND_COUNT = 5_000_000


def read_log_with_polars(path: Path, game: bp.Game) -> Any:
    log = pl.read_csv(path, schema_overrides={"type": pl.Enum(game.type_names)})
    return log.sort("round")["type"].to_physical().to_numpy()


def run_benchmarks() -> Iterator[BenchmarkRow]:
    with tempfile.TemporaryDirectory() as directory:
        game = bp.games.two_thresholds()
        path = write_log_file(Path(directory), game, ROUND_COUNT)
        product, baseline = (
            partial(read, path, game) for read in (files.read_log, read_log_with_polars)
        )
        assert (product() == baseline()).all()
        times = measure_interleaved(
            partial(measure_seconds, product, 0.2), partial(measure_seconds, baseline, 0.2)
        )
        yield BenchmarkRow(
            "`read_log`", f"{ROUND_COUNT:,} rounds", times[0], "polars, unchecked", times[1]
        )
