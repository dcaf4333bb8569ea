"""Reads a table of observed plays of a cheap-talk game."""

from collections.abc import Mapping

from pyalgotalk import cheap_talk as ct
from pyalgotalk._io.disk import PathArgument
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk.cheap_talk.laboratory._columns import ColumnNames, list_expected_names
from pyalgotalk.cheap_talk.laboratory._reading import Cell, Cells, ReadOptions, Recoding
from pyalgotalk.files.input_files import prefix_errors
from pyalgotalk.files.tables import read_table


@validate_arguments
def read_play(
    path: PathArgument,
    game: ct.Game,
    *,
    columns: ColumnNames | None = None,
    sender_role: Cell | None = None,
    missing: Cells = (),
    recode: Recoding | None = None,
    where: Mapping[str, Cells] | None = None,
    encoding: str = "utf-8",
) -> ct.PlayData:
    """Reads the plays of a laboratory experiment, such as oTree's export of one app.

    Args:
        path: A CSV, Excel, Parquet or Stata table with the columns of `cheap_talk.PlayData`.
        game: The game that was played.
        columns, sender_role, missing, recode, where: As in `cheap_talk.PlayData`.
        encoding: The encoding of a text file.

    Returns:
        The plays.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("lab.csv").write_text("subject,round,secret,message,action\\nA,1,3,5,4\\n")
        >>> files.read_play("lab.csv", ct.games.cai_wang(), columns={"state": "secret"})
        PlayData: 1 play, 1 sender, 1 round
    """
    options = ReadOptions(columns or {}, sender_role, missing, recode or {}, where or {})
    with prefix_errors(path):
        table = read_table(path, encoding, list_expected_names(options.columns))
        return ct.PlayData._from_table(table, game, options)
