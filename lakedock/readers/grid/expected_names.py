"""Judges a file's first rows by the names that its folder's columns have."""

from collections.abc import Sequence

from lakedock.readers.columns import name_columns
from lakedock.readers.grid.cell_kinds import char_pattern, resembles_rows
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings

_ROWS_COMPARED = 50


class ExpectedNames:
    def __init__(self, settings: ReadingSettings) -> None:
        self._headers = settings.column_names
        self._aliases = settings.aliases
        self._keys = self._keys_of(self._headers)

    def count_in(self, cells: Sequence[str]) -> int:
        return len(self._keys & self._keys_of(cells)) if self._keys else 0

    def are_most(self, count: int) -> bool:
        return count * 2 > len(self._keys)

    def find(self, records: Sequence[Record], better_than: int) -> int | None:
        """Return the place of the first record that has most of the names, and more than that."""
        counts = [self.count_in(record.cells) for record in records]
        best = max(counts, default=0)
        return counts.index(best) if best > better_than and self.are_most(best) else None

    def fit(self, cells: Sequence[str]) -> bool:
        return len(cells) == len(self._headers)

    def is_surely_row(self, record: Record, below: Sequence[Record]) -> bool:
        """Whether a record of words, none of them a known name, holds values like those below."""
        rows = [each.cells for each in below[:_ROWS_COMPARED]]
        return self.is_likely_row(record, below) and resembles_rows(record.cells, rows)

    def is_likely_row(self, record: Record, below: Sequence[Record]) -> bool:
        """Whether its words are written as those below are, and not as the known names are."""
        patterns = list(map(char_pattern, record.cells))
        is_alike = any(list(map(char_pattern, e.cells)) == patterns for e in below[:_ROWS_COMPARED])
        return is_alike and patterns != list(map(char_pattern, self._headers))

    def _keys_of(self, cells: Sequence[str]) -> set[str]:
        named = name_columns([cell[:200] for cell in cells if cell.strip()], self._aliases)
        return {column.name.replace("_", "") for column in named}
