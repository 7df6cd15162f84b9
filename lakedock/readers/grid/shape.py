"""What the table's rows are usually like, learnt from the first of them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from lakedock.readers.grid.kinds import EMPTY, Kind, count_kinds, kind_of, typed_columns
from lakedock.readers.grid.records import Record

_ROWS_FOR_A_RULE = 5  # Fewer say nothing about what a column always or never holds.
_HABIT_SHARE = 0.25
_HABIT_COUNT = 10


class Shape:
    def __init__(
        self, headers: Sequence[str], records: Sequence[Record], nulls: frozenset[str]
    ) -> None:
        self._nulls = nulls
        self.width = len(headers)
        self.named_width = max(
            (at + 1 for at, name in enumerate(headers) if name.strip()), default=0
        )
        self.named_width = self.named_width or self.width
        within = [
            record.cells
            for record in records
            if not record.fault and not "".join(record.cells[self.width :]).strip()
        ]
        lengths = Counter(len(cells) for cells in within if len(cells) >= self.width)
        # Longer than the header where rows end in a separator.
        self.usual_length = max(lengths, key=lambda n: (lengths[n], -n), default=self.width)
        rows = [cells for cells in within if len(cells) <= self.usual_length]
        self._rows = len(rows)
        self._counts = count_kinds(rows, self.width)
        self.typed = typed_columns(self._counts)
        self.omits_trailing_cells = self._has_habit_of_omitting(rows)
        gaps = sum(b.number > a.number + 1 for a, b in pairwise(records))
        self.has_many_gaps = gaps > max(2, len(records) * _HABIT_SHARE)
        self.first_column = next((at for at in range(self.width) if self._values(at)), 0)
        self.most_words = max(
            (
                len(cells[self.first_column].split())
                for cells in rows
                if len(cells) > self.first_column
            ),
            default=0,
        )

    def _has_habit_of_omitting(self, rows: Sequence[Sequence[str]]) -> bool:
        short = sum(len(cells) < self.named_width and self.fits(cells) for cells in rows)
        # A writer that spells out an empty last cell does not also leave it off.
        spelt_out = sum(
            len(cells) >= self.named_width and not cells[self.named_width - 1] for cells in rows
        )
        common = short >= _HABIT_COUNT or short >= max(2, len(rows) * _HABIT_SHARE)
        return common and short > spelt_out * 2

    def _values(self, at: int) -> int:
        return self._counts[at].total() - self._counts[at][Kind.BLANK]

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
            blank = kind_of(cell) is Kind.BLANK
            if self._rows < _ROWS_FOR_A_RULE and at < self.named_width:
                continue
            if self._values(at) == (self._rows if blank else 0) and self._rows:
                return False
        return self.fits(cells)
