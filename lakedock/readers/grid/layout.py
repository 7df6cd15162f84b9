"""The usual layout of a table's rows, learnt from a sample of them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from lakedock.readers.grid.cell_kinds import (
    EMPTY,
    CellKind,
    char_pattern,
    count_kinds,
    kind_of,
    typed_columns,
)
from lakedock.readers.grid.figures import figure_columns
from lakedock.readers.grid.record_tags import is_any_tag, record_type
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.total_words import other_words, total_word, words_of

LABEL_COLUMNS = 12  # A row's label is looked for in its first cells only.

_MOST_ROWS_HELD, _MOST_CELLS_HELD = 1000, 200_000
_MOST_USUAL = 30
_ROWS_COMPARED = 200
_ROWS_FOR_A_RULE = 5  # Fewer rows cannot show that a column is always filled or always blank.
_COMMON_SHARE = 0.25
_COMMON_COUNT = 10


class Layout:
    def __init__(
        self, headers: Sequence[str], records: Sequence[Record], nulls: frozenset[str]
    ) -> None:
        self._nulls = nulls
        self.width = len(headers)
        named = [at for at, name in enumerate(headers) if name.strip()]
        # The width up to the last named column.
        self.named_width = named[-1] + 1 if named else self.width
        within = [
            record.cells
            for record in records
            if not record.quote_error and not "".join(record.cells[self.width :]).strip()
        ]
        lengths = Counter(len(cells) for cells in within if len(cells) >= self.width)
        # This is more than the header's width if rows end in a separator.
        self.usual_length = max(lengths, key=lambda n: (lengths[n], -n), default=self.width)
        rows = [cells for cells in within if len(cells) <= self.usual_length]
        # Headings and notes fill one cell, and must not count as the values of their column.
        full = [cells for cells in rows if not _is_lone(cells)]
        full = full if len(full) * 2 >= len(rows) else rows
        self.first_values = Counter(cells[0].strip() for cells in full if cells)
        self.first_patterns = set(map(char_pattern, list(self.first_values)[:_ROWS_COMPARED]))
        self.record_type = record_type(self.first_values)
        if self.record_type:
            full = [cells for cells in full if not is_any_tag(cells[0].strip())]
        self._rows = len(full)
        self._counts = count_kinds(full, self.width)
        self.typed = typed_columns(self._counts)
        self.figures = figure_columns(full, self.width)
        # The columns that most rows fill.
        self.usual = [at for at in range(self.width) if self.is_mostly_filled(at)][:_MOST_USUAL]
        summed = {column.at for column in self.figures}
        # The first columns that hold no figures. Dates count as text here.
        self.text_columns = [
            at
            for at in range(min(self.width, LABEL_COLUMNS))
            if at not in summed and (at == 0 or self.typed.get(at) is not CellKind.NUMBER)
        ]
        gaps = sum(b.number > a.number + 1 for a, b in pairwise(records))
        self.has_many_gaps = gaps > max(2, len(records) * _COMMON_SHARE)
        self.first_column = next((at for at in range(self.width) if self._values(at)), 0)
        self.most_words = [
            max((len(cells[at].split()) for cells in full if at < len(cells)), default=0)
            for at in range(min(self.width, LABEL_COLUMNS))
        ]
        self.has_sections = self._has_sections(records)
        self.omits_trailing_cells = self._often_omits_cells(full if self.has_sections else rows)
        self.rows_held = min(_MOST_ROWS_HELD, _MOST_CELLS_HELD // max(self.usual_length, 1) + 20)

    def _has_sections(self, records: Sequence[Record]) -> bool:
        """Whether the table opens with a lone cell, and each such cell heads some rows."""
        lone = [at for at, record in enumerate(records) if _is_lone(record.cells)]
        if not lone or lone[0] or not self.figures or lone[-1] == len(records) - 1:
            return False
        if any(max(records[at].filled(), default=0) > self.first_column for at in lone):
            return False
        later = [at for at in lone[1:] if at - 1 not in lone]
        if len(later) * 3 > len(records):
            return False
        if not later:  # A single section shows only in its total, as in `Assets`, `Total assets`.
            heading = words_of(records[0].label())
            labels = (each.label() for each in records[1:])
            return any(total_word(label) and other_words(label) == heading for label in labels)
        if all(self._is_break(records[at - 1], records[at]) for at in later):
            return True
        if all(len(records[at].cells) < self.width for at in lone):
            return True
        # Headings may have a column to themselves, or capitals where the rows have none.
        if all(max(records[at].filled(), default=0) < self.first_column for at in lone):
            return True
        if {at for at, record in enumerate(records) if record.label().isupper()} == {*lone}:
            return True
        # Rows that just lack their values come anywhere, or in order, among rows that lack some.
        sizes = [after - at - 1 for at, after in pairwise([*lone, len(records)])]
        labels_in_order = [record.label().casefold() for record in records]
        is_sorted = labels_in_order == sorted(labels_in_order)
        # The last two lines may be a total and a trailer.
        partial = sum(not {*self.usual} <= {*each.filled()} for each in records[:-2]) - len(lone)
        is_complete = partial * 20 <= len(records)
        is_grouped = sizes.count(1) * 3 <= len(sizes)
        # A name with no details looks the same, but in a table of nothing but figures.
        is_unlike = all(char_pattern(records[at].label()) not in self.first_patterns for at in lone)
        is_told = is_unlike or len(self.usual) <= len(self.figures) + 1
        return is_grouped and is_told and len(self.usual) > 2 and is_complete and not is_sorted

    def _is_break(self, before: Record, record: Record) -> bool:
        """Whether a record follows a gap, or a row that is labelled or laid out as a total."""
        if record.number > before.number + 1 or total_word(before.label()):
            return True
        return not {*self.usual}.intersection(self.text_columns) <= {*before.filled()}

    def _often_omits_cells(self, rows: Sequence[Sequence[str]]) -> bool:
        short = sum(len(cells) < self.named_width and self.fits(cells) for cells in rows)
        # A program that writes out empty last cells does not also omit them.
        spelt_out = sum(
            len(cells) >= self.named_width and not cells[self.named_width - 1] for cells in rows
        )
        common = short >= _COMMON_COUNT or short >= max(2, len(rows) * _COMMON_SHARE)
        return common and short > spelt_out * 2

    def _values(self, at: int) -> int:
        return self._counts[at].total() - self._counts[at][CellKind.BLANK]

    def is_mostly_filled(self, at: int) -> bool:
        return self._values(at) * 2 >= max(self._rows, 1)

    def fits(self, cells: Sequence[str]) -> bool:
        """Whether each value is of a kind that its column commonly holds."""
        for counts, cell in zip(self._counts, cells, strict=False):
            kind = kind_of(cell)
            values = counts.total() - sum(counts[each] for each in EMPTY)
            common = counts[kind] * 3 >= values or counts[kind] >= max(2, values // 20)
            if kind not in EMPTY and not common and cell.strip() not in self._nulls:
                return False
        return True

    def is_like_rows(self, record: Record) -> bool:
        """Whether a record has the length, the filled cells and the kinds of the table's rows."""
        whole = len(record.cells) >= self.named_width or self.omits_trailing_cells
        beyond = "".join(record.cells[self.width :]).strip()
        covers = len(set(record.filled()).intersection(self.usual)) * 4 >= len(self.usual) * 3
        return whole and not beyond and covers and self.fits(record.cells)

    def is_in_place(self, cells: Sequence[str]) -> bool:
        """Whether a record fits, and shows no sign that its cells slid into other columns."""
        for at, cell in enumerate(cells[: self.width]):
            blank = kind_of(cell) is CellKind.BLANK
            if self._rows < _ROWS_FOR_A_RULE and at < self.named_width:
                continue
            if self._values(at) == (self._rows if blank else 0) and self._rows:
                return False
        return self.fits(cells)


def _is_lone(cells: Sequence[str]) -> bool:
    return sum(1 for cell in cells if cell and not cell.isspace()) == 1
