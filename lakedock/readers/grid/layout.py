"""The usual layout of a table's rows, learnt from a sample of them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from lakedock.readers.grid.cell_kinds import EMPTY, CellKind, count_kinds, kind_of, typed_columns
from lakedock.readers.grid.records import Record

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
        self._rows = len(rows)
        self._counts = count_kinds(rows, self.width)
        self.typed = typed_columns(self._counts)
        self.omits_trailing_cells = self._often_omits_cells(rows)
        gaps = sum(b.number > a.number + 1 for a, b in pairwise(records))
        self.has_many_gaps = gaps > max(2, len(records) * _COMMON_SHARE)
        self.first_column = next((at for at in range(self.width) if self._values(at)), 0)
        firsts = [cells[self.first_column] for cells in rows if len(cells) > self.first_column]
        self.most_words = max((len(cell.split()) for cell in firsts), default=0)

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

    def is_in_place(self, cells: Sequence[str]) -> bool:
        """Whether a record fits, and shows no sign that its cells slid into other columns."""
        for at, cell in enumerate(cells[: self.width]):
            blank = kind_of(cell) is CellKind.BLANK
            if self._rows < _ROWS_FOR_A_RULE and at < self.named_width:
                continue
            if self._values(at) == (self._rows if blank else 0) and self._rows:
                return False
        return self.fits(cells)
