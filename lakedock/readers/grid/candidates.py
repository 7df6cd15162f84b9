"""A row that may be a total, with what speaks for that and against it besides its arithmetic."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, Self

from lakedock.readers.grid.cell_kinds import TYPED, char_pattern, kind_of
from lakedock.readers.grid.layout import LABEL_COLUMNS, Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.sums import Stated, stated_in
from lakedock.readers.grid.total_words import (
    Word,
    is_firm,
    is_payment,
    other_words,
    total_word,
    words_of,
)

# What a report's totals have in common: the columns that they leave blank, and a word or "".
Form = tuple[tuple[int, ...], str]
DURATION = re.compile("[0-9]+:[0-5][0-9](?::[0-5][0-9])?")


class Candidate(NamedTuple):
    line: Line
    stated: Sequence[Stated]
    word: Word
    label: str
    label_at: int
    shape: tuple[int, ...]  # The columns that it leaves blank, or fills with words for numbers.
    details: Sequence[int]  # The columns in which it has a value of its own, besides its label.
    is_named: bool  # One of those is a date, a code, a firm's name or a payment.

    @classmethod
    def of(
        cls, line: Line, above: Sequence[Line], below: Sequence[Line], heading: str, layout: Layout
    ) -> Self:
        """`above` and `below` start with the nearest rows. A value that those share is a key."""
        beside = [*islice(above, 1), *islice(below, 1)]
        misplaced = line.misplaced(layout)
        own = [
            at
            for at in sorted({*layout.text_columns, *misplaced})
            if (cell := line.cell(at))
            and all(cell != each.cell(at) or each.word_at == at for each in beside)
        ]
        if line.word:  # Hours such as 21:45 are not added up, but are no sign of a row either.
            own = [at for at in own if not DURATION.fullmatch(line.cell(at))]
        filled = (at for at in (*own, *layout.text_columns) if line.cell(at))
        label_at = line.word_at if line.word else next(filled, -1)
        label, word = line.cell(label_at), line.word
        details = [at for at in own if at != label_at and not total_word(line.cell(at))]
        is_named = any(kind_of(line.cell(at)) in TYPED for at in own)
        if not word and label_at in own and any(map(str.isdigit, label)):
            is_named |= any(char_pattern(label) == char_pattern(e.cell(label_at)) for e in beside)
        if word is Word.MENTIONED:
            # `North Total` is as sure as `Total`, below rows or a heading that say `North`.
            keys = [heading, *(above[0].record.cells[:LABEL_COLUMNS] if above else ())]
            if label_at in misplaced or other_words(label) in map(words_of, filter(None, keys)):
                word = Word.ALONE
            else:
                is_named |= is_firm(label)
        is_named |= not word and is_payment(label)
        if is_named and not details:
            details = [label_at]
        shape = tuple(sorted({*line.blanks, *misplaced}))
        stated = stated_in(line, layout.figures)
        return cls(line, stated, word, label, label_at, shape, details, is_named)

    def forms(self) -> list[Form]:
        words = words_of(self.label)
        return [(self.shape, word) for word in ([*words, ""] if self.shape else words)]

    def is_like(self, other: Line) -> bool:
        """Whether another row may be a total too, if this one is."""
        if other.word or not {*other.blanks}.isdisjoint(self.shape):
            return True
        return bool(self.label) and not self.shape and other.cell(self.label_at) == self.label
