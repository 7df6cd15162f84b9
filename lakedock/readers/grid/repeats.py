"""Detects rows among the data that are a repeated header, a page's title, or another table."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.readers.grid.cell_kinds import TYPED, is_label, kind_of
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.notes import is_rule
from lakedock.readers.grid.outline import Outline
from lakedock.readers.grid.records import Record
from lakedock.readers.rows import Block
from lakedock.types.blanks import WHITE_SPACE

_HEADER = "this row repeats the header."
_TITLE = "this row repeats a line from above the header."
OTHER_TABLE = "this row belongs to another table. Send each table as a file of its own."
# Files that were joined end to end keep their byte order marks, which hide the quote after them.
_IGNORED = WHITE_SPACE + '\ufeff"'


class RepeatDetector:
    def __init__(
        self, header_lines: Sequence[Sequence[str]], titles: Sequence[Record], layout: Layout
    ) -> None:
        self._layout = layout
        # In a single column, a repeated title could as well be a row of data.
        self._repeats = {_key(title.cells): _TITLE for title in titles if layout.width > 1}
        self._repeats |= {_key(cells): _HEADER for cells in header_lines}
        # A page's number and the time of printing change from page to page.
        self._titles = {_without_digits(each.cells) for each in titles if layout.width > 1} - {()}
        self._names = {name for cells in header_lines for name in _key(cells) if name}
        # Checking one named column first rules out most rows cheaply.
        self._probe = (
            next((at for cells in header_lines for at, name in enumerate(_key(cells)) if name), 0)
            % layout.width
        )
        self._probes = self._names | {
            key[self._probe] for key in self._repeats if len(key) > self._probe and key[self._probe]
        }
        self._probe_array = pa.array(sorted(self._probes), pa.string())
        self._in_other_table = False
        self._until_header = False

    def may_occur_in(self, rows: Block | None, after_gaps: Iterable[Record]) -> bool:
        """Whether a block must be read record by record. `rows` has those that may be headers."""
        if self._in_other_table or any(map(self._starts_other_table, after_gaps)):
            return True
        if rows is None:
            return False
        probed = pc.utf8_lower(pc.utf8_trim(rows.columns[self._probe], _IGNORED))
        return bool(pc.is_in(probed, self._probe_array).true_count)

    def is_title(self, record: Record) -> bool:
        """Whether a record is a line from above the header with other digits, and is no row."""
        is_alike = bool(self._titles) and _without_digits(record.cells) in self._titles
        return is_alike and not self._layout.is_like_rows(record)

    def reason(self, line: Line) -> str | None:
        """Return why `line` is not data, or None if it may be. Lines must come in order."""
        record, cells = line.record, line.record.cells
        if len(cells) > self._probe and cells[self._probe].strip(_IGNORED).lower() in self._probes:
            if reason := self._repeats.get(_key(cells)):
                self._in_other_table = self._until_header = False
                return reason
            if self._is_header_like(record) and self._shares_names(record):
                # This table's rows may fit our columns by chance, so skip them until our header
                # recurs.
                self._in_other_table = self._until_header = True
        if (line.blanks or None in line.figures) and self.is_title(record):
            return _TITLE
        if self._in_other_table:
            self._in_other_table = self._until_header or not self._layout.is_like_rows(record)
        elif line.after_gap:
            self._in_other_table = self._starts_other_table(record)
        return OTHER_TABLE if self._in_other_table else None

    def _starts_other_table(self, record: Record) -> bool:
        return (
            not self._layout.has_many_gaps
            and self._is_header_like(record)
            and self._is_misfit(record)
        )

    def _is_header_like(self, record: Record) -> bool:
        filled = record.filled()
        return len(filled) > 1 and not any(kind_of(record.cells[at]) in TYPED for at in filled)

    def _shares_names(self, record: Record) -> bool:
        key = _key(record.cells)
        shared = len(self._names.intersection(key))
        if shared < 2 or shared * 2 <= len(record.filled()):
            return False
        # If no typed column shows that this is a header, it must be a near copy of ours.
        return self._is_misfit(record) or (shared > 2 and shared >= len(self._names) - 1)

    def _is_misfit(self, record: Record) -> bool:
        """Whether a record has column names where our rows have numbers or dates."""
        cells = [record.cells[at] for at in record.filled() if at in self._layout.typed]
        other_length = len(record.cells) not in (self._layout.width, self._layout.usual_length)
        mostly_empty = len(record.filled()) * 2 <= self._layout.width
        enough = (
            len(cells) > 1 or other_length or mostly_empty or self._names.issuperset(_key(cells))
        )
        # The same word in every typed column, as in `closed, closed`, means "no value".
        are_names = len(cells) == 1 or len(set(cells)) > 1
        return are_names and all(map(is_label, cells)) and enough


def without_repeats(records: Sequence[Record], outline: Outline) -> Sequence[Record]:
    """Leave out the lines that each page has, before the table's layout is learnt."""
    headers = {_key(each.cells) for each in outline.header}
    titles = {_without_digits(each.cells) for each in outline.above} - {()}
    starts = {each.label()[:3] for each in (*outline.above, *outline.header)}

    def is_repeat(record: Record) -> bool:
        cells = record.cells
        return record.label()[:3] in starts and (
            _key(cells) in headers or _without_digits(cells) in titles
        )

    return [each for each in records if not (is_repeat(each) or is_rule(each))] or records


def _key(cells: Sequence[str]) -> tuple[str, ...]:
    key = [cell.strip(_IGNORED).lower() for cell in cells]
    while key and not key[-1]:
        key.pop()
    return tuple(key)


def _without_digits(cells: Sequence[str]) -> tuple[str, ...]:
    """Return a key that ignores numbers, or an empty one for a line of nothing else."""
    key = tuple(re.sub(r"\s*[0-9]+", "0", cell) for cell in _key(cells) if cell)
    return key if any(char.isalpha() for cell in key for char in cell) else ()
