"""A record below the header, with the ways in which it stands out from the table's other rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from lakedock.readers.grid.cell_kinds import is_label
from lakedock.readers.grid.figures import read_amount
from lakedock.readers.grid.layout import LABEL_COLUMNS, Layout
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.total_words import Word, mentions_total, total_word

_NO_VALUE = frozenset({"", "-", "–", "—"})


@dataclass(slots=True)
class Line:
    record: Record
    after_gap: bool
    figures: Sequence[float | None]  # One for each of the layout's figure columns.
    # The columns that other rows fill, and that this one leaves blank.
    blanks: tuple[int, ...] = ()
    word: Word = Word.NONE
    word_at: int = -1
    reason: str | None = None  # Why it is not data.

    @classmethod
    def of(cls, record: Record, after_gap: bool, layout: Layout) -> Self:
        cells = record.cells
        line = cls(record, after_gap, [column.read(cells) for column in layout.figures])
        length = len(cells)
        line.blanks = tuple(
            [at for at in layout.usual if at >= length or cells[at].strip() in _NO_VALUE]
        )
        labels = [cells[at] for at in layout.text_columns if at < length]
        if line.blanks or None in line.figures or mentions_total("\t".join(labels)):
            words = [total_word(cell) for cell in cells[:LABEL_COLUMNS]]
            line.word = max(words, default=Word.NONE)
            line.word_at = words.index(line.word) if line.word else -1
        return line

    def has_figures(self) -> bool:
        return any(each is not None for each in self.figures)

    def cell(self, at: int) -> str:
        cells = self.record.cells
        text = cells[at].strip() if 0 <= at < len(cells) else ""
        return "" if text in _NO_VALUE else text

    def misplaced(self, layout: Layout) -> tuple[int, ...]:
        """Return the columns of numbers or dates in which this row has words."""
        worded = (at for at in layout.typed if at < LABEL_COLUMNS and is_label(self.cell(at)))
        return tuple(at for at in worded if not read_amount(self.cell(at)))
