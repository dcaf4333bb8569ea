"""Reads games, logs, plays and studies from files. docs/formats.md defines the formats."""

from pyalgotalk.files.games import read_game
from pyalgotalk.files.logs import read_actions, read_log
from pyalgotalk.files.play import read_play
from pyalgotalk.files.studies import read_study

__all__ = ["read_actions", "read_game", "read_log", "read_play", "read_study"]
