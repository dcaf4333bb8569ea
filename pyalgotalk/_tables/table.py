"""Looks up a table's columns by name, whatever the table's source."""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from pyalgotalk._tables.column import Column
from pyalgotalk._tables.normalization import normalize_column_name, normalize_words
from pyalgotalk._validation.messages import format_names
from pyalgotalk.errors import InputError

MIN_MISSPELLING_SIMILARITY = 0.75
"""The `difflib` ratio of `tpye` to `type`."""


class Table(ABC):
    """Named columns. A name is matched by `normalize_column_name`, and other columns are ignored.

    Attributes:
        column_names: The names as the source spells them.
    """

    def __init__(self, column_names: Sequence[str]) -> None:
        self.column_names = list(column_names)
        self._keys = list(map(normalize_column_name, column_names))

    def has_column(self, name: str) -> bool:
        return normalize_column_name(name) in self._keys

    def find_column(self, name: str) -> int | None:
        """Returns the index of the column `name`, ignoring only case and word separators.

        Unlike in `select_columns`, `receiver_payoff` does not mean `receiver`.
        """
        key = normalize_words(name)
        matches = [index for index, other in enumerate(self.column_names) if other == name] or [
            index for index, other in enumerate(self.column_names) if normalize_words(other) == key
        ]
        self._validate_unambiguous(name, matches)
        return matches[0] if matches else None

    def select_columns(
        self, required: Sequence[str], optional: Sequence[str] = ()
    ) -> dict[str, Column]:
        """Returns the `required` columns, and the `optional` ones that the table has.

        Raises:
            InputError: A required column is missing, a name matches two columns, or an ignored
                column looks like a misspelling of a missing one.
        """
        requested = [*required, *optional]
        indices = {}
        for name in requested:
            matches = self._match_columns(name, requested)
            self._validate_unambiguous(name, matches)
            if matches:
                indices[name] = matches[0]
            else:
                self._validate_not_misspelled(name, requested)
        for name in required:
            if name not in indices:
                raise InputError(
                    f"there is no column {name!r} among [{format_names(self.column_names)}]"
                )
        return self.load_columns(indices)

    def _match_columns(self, name: str, requested: Sequence[str]) -> list[int]:
        """Returns the columns that mean `name` and are not exactly another requested name."""
        key = normalize_column_name(name)
        return [
            index
            for index, spelling in enumerate(self.column_names)
            if self._keys[index] == key and (spelling == name or spelling not in requested)
        ]

    def _validate_unambiguous(self, name: str, matches: Sequence[int]) -> None:
        if len(matches) > 1:
            spellings = format_names(self.column_names[index] for index in matches)
            raise InputError(f"the columns {spellings} all mean {name!r}; expected one")

    def _validate_not_misspelled(self, name: str, requested: Sequence[str]) -> None:
        key, requested_keys = normalize_column_name(name), {*map(normalize_column_name, requested)}
        candidates = [
            other
            for other in self._keys
            if other not in requested_keys and abs(len(other) - len(key)) <= 1
        ]
        for match in difflib.get_close_matches(key, candidates, 1, MIN_MISSPELLING_SIMILARITY):
            spelling = self.column_names[self._keys.index(match)]
            raise InputError(f"the column {spelling!r} is unknown; did you mean {name!r}?")

    @abstractmethod
    def load_columns(self, indices: Mapping[str, int]) -> dict[str, Column]:
        """Returns the column at each index, under the requested name."""
