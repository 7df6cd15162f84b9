"""Splits a sample of text by one dialect, and judges how much like a table the result is."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from lakedock.errors import FileError
from lakedock.notices import Notices
from lakedock.readers.grid.cell_kinds import TYPED, CellKind, kind_of
from lakedock.readers.grid.records import Record
from lakedock.readers.text.dialect import Dialect
from lakedock.readers.text.splitter import Splitter

# In a tie the earlier one wins, because it is less likely to occur in a value.
DELIMITERS = {"\t": "tab", "|": "pipe", ";": "semicolon", ",": "comma"}
CLOSE_CALL = 0.95  # Two scores in this ratio are about as good as each other.

_RECORDS_TRIED = 200
_CELLS_CHECKED = 50
_REGULAR = 0.6
_RULE = re.compile(r"[-=_+* ]{5,}")
_FEWEST_ROWS_OF_A_TABLE = 3


@dataclass(frozen=True)
class DialectGuess:
    """A dialect, and the records that it splits the sample into."""

    dialect: Dialect
    records: Sequence[Record]
    width: int  # The usual number of cells.

    @property
    def fitting(self) -> list[Record]:
        return [r for r in self.records if len(r.cells) == self.width and not r.quote_error]

    def has_header(self) -> bool:
        """Whether a line of names, about as wide as the rows, comes no later than the first."""
        first = next((record.number for record in self.fitting), 0)
        lead = [each for each in self.records if each.number <= first]
        return any(len(each.cells) >= self.width - 1 and _is_header_like(each) for each in lead)

    def is_convincing(self, *, needs_figures: bool = False) -> bool:
        """Whether an unusual reading gives a table so plain that it cannot be one of chance."""
        fitting = self.fitting
        if self.width < 2 or len(fitting) * 2 < len(self.records) or not is_table(self):
            return False
        first, below = fitting[0], fitting[1:]
        if len(first.filled()) < 2 or all(len(record.filled()) < 2 for record in below or fitting):
            return False  # The mark only begins or ends each value, as in #1.
        values = TYPED if self.dialect.delimiter in ":/" else (CellKind.NUMBER, CellKind.DATE)
        if any(kind_of(record.text or "") in values for record in below or fitting):
            return False  # The marks are those of a number, a date or a time.
        at = self.records.index(first)
        is_detached = at > 0 and first.number > self.records[at - 1].number + 1
        if not needs_figures and (at == 0 or (is_detached and _is_header_like(first))):
            return not all(record.is_prose() for record in fitting)
        figures = sum(
            all(kind_of(record.cells[column]) is not CellKind.TEXT for record in below)
            and any(kind_of(record.cells[column]) in TYPED for record in below)
            for column in range(min(self.width, _CELLS_CHECKED))
        )
        if self.dialect.delimiter == " ":  # An address has one number, and a time is one value.
            is_time = all(":" in (r.text or "") and kind_of(r.text or "") in TYPED for r in below)
            return figures > 1 and _is_header_like(first) and not is_time
        return figures > 0 and (_is_header_like(first) or at == 0)


def try_on(sample: str, dialect: Dialect) -> DialectGuess:
    """Split the sample twice, since recovering from damage needs the width from a first pass."""
    width = 0
    for _ in range(2):
        records: list[Record] = []
        with suppress(FileError):  # The sample may well end inside a quoted cell.
            for record in islice(Splitter([sample], dialect, width, Notices()), _RECORDS_TRIED):
                if isinstance(record, Record) and record.filled() and not _is_rule(record):
                    records.append(record)
        sound = [record for record in records if not record.quote_error] or records
        widths = Counter(len(record.cells) for record in sound if len(record.cells) > 1)
        width = max(widths, key=lambda each: (widths[each] * min(each, 4), each), default=1)
    return DialectGuess(dialect, records, width)


def _is_rule(record: Record) -> bool:
    """Whether the record is a line drawn across a report, which says nothing of its dialect."""
    return _RULE.fullmatch(record.text or "") is not None


def is_table(guess: DialectGuess) -> bool:
    """Whether the delimiter makes columns, and does not just occur in one column's values."""
    records = guess.records
    start = next((at for at, record in enumerate(records) if len(record.cells) > 1), None)
    if start is None or guess.width == 1:
        return False
    if start == 0 and len(records[0].cells) >= guess.width:
        return True
    split = [record for record in records if len(record.cells) > 1]
    if all(kind_of(record.text or "") is CellKind.NUMBER for record in split):
        return False
    detached = start > 0 and records[start].number > records[start - 1].number + 1
    under_one_word = start == 1 and not detached and " " not in (records[0].text or "")
    if under_one_word and len(guess.fitting) < (len(records) - 1) * _REGULAR:
        return False
    # Prose with commas has lines of varying width, many of them wider than the first.
    longer = sum(len(record.cells) > len(split[0].cells) for record in split)
    if start and not detached and len(guess.fitting) * 2 < len(split) < longer * 5:
        return False
    if len(split) * 2 > len(records):
        return True
    if len(records) == 2 and (guess.dialect.delimiter == "," or not under_one_word):
        return _is_header_like(split[0])  # This may be a title, and a header with no rows.
    # A short table among many titles or notes still has its rows next to each other.
    unbroken = all(len(record.cells) > 1 for record in records[start : start + len(split)])
    typed = any(kind_of(cell) is CellKind.NUMBER for cell in split[-1].cells[:_CELLS_CHECKED])
    return (
        unbroken
        and bool(split[0].cells[0].strip())
        and (len(split) >= _FEWEST_ROWS_OF_A_TABLE or detached or (len(split) > 1 and typed))
    )


def score_of(guess: DialectGuess) -> float:
    """Score a guess. Even widths, cells without other delimiters, and a header all raise it."""
    fitting = guess.fitting
    split = sum(len(record.cells) > 1 for record in guess.records)
    score = (len(fitting) + split) / (2 * len(guess.records))
    if not fitting:
        return score / 2
    others = re.compile("|".join(re.escape(d) for d in DELIMITERS if d != guess.dialect.delimiter))
    tidy = sum(_is_tidy(record, others, guess.dialect.quote) for record in fitting)
    score *= 0.6 + 0.4 * tidy / len(fitting)
    return score if guess.has_header() else score / 2


def _is_tidy(record: Record, other_delimiters: re.Pattern[str], quote: str) -> bool:
    text = record.text or ""
    return not any(
        other_delimiters.search(cell.replace(", ", ""))
        and kind_of(cell) is not CellKind.NUMBER
        and not (quote and f"{quote}{cell.replace(quote, quote * 2)}{quote}" in text)
        for cell in record.cells[:_CELLS_CHECKED]
    )


def _is_header_like(record: Record) -> bool:
    kinds = [kind_of(cell) for cell in record.cells[:_CELLS_CHECKED]]
    return len(kinds) > 1 and CellKind.NUMBER not in kinds
