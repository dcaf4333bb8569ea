"""Writes CSV input files of a given size."""

from pathlib import Path

import numpy as np
import polars as pl

from pyalgotalk import persuasion as bp


def write_log_file(directory: Path, game: bp.Game, rounds: int) -> Path:
    types = np.random.default_rng(0).choice(game.type_names, rounds)
    pl.DataFrame({"round": range(rounds), "type": types}).write_csv(directory / "log.csv")
    return directory / "log.csv"


def write_game_file(directory: Path, game: bp.Game) -> Path:
    game.to_frame().write_csv(directory / "game.csv")
    return directory / "game.csv"
