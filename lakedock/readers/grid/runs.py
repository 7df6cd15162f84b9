"""The runs of rows that a total can add up, and the search for one that a row restates.

A run starts only at the table's start, a heading, a gap or an earlier total, so a long file offers
no more coincidences than a short one.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from lakedock.readers.grid.candidates import Candidate
from lakedock.readers.grid.figures import ColumnSum
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.sums import MOST_ROUNDING, Match, Sums, match
from lakedock.readers.grid.total_words import Word, other_words, words_of

NEARLY = 0.9

_NEAREST = 20
_BREAKS_REMEMBERED = 6
_OUTERMOST = 1_000_000
# Searches may look at this many rows, and more for each row that is read. Without such a budget,
# a file full of rows that say Total and do not add up would take a thousand times as long.
_FREE_LOOKS, _LOOKS_A_ROW = 200_000, 10


class Runs:
    """`opens_groups` says that each group starts with its sums, in a row like any other."""

    def __init__(self, layout: Layout, *, opens_groups: bool = False) -> None:
        self._layout = layout
        self._width = len(layout.figures)
        self.opens_groups = opens_groups
        self.has_totals_above = False  # Of groups, which may come anywhere.
        self.all = Sums.of((), self._width)
        self.largest = [0.0] * self._width
        self._recent: deque[Line] = deque(maxlen=layout.rows_held)  # The latest first.
        # Where the run of each level of nested totals starts, from the outermost.
        self._levels = [(_OUTERMOST, self.all.copy())]
        self._breaks: deque[Sums] = deque(maxlen=_BREAKS_REMEMBERED)
        self._heading = ""
        self._group_starts = {0}  # The counts of rows at which a total above its rows can stand.
        self._looks = 0

    def add(self, line: Line) -> None:
        self.all.add(line.figures)
        self._recent.appendleft(line)
        for at, value in enumerate(line.figures):
            if value and abs(value) > self.largest[at]:
                self.largest[at] = abs(value)

    def add_block(self, rows: int, columns: Sequence[ColumnSum]) -> None:
        self._recent.clear()
        self.all.rows += rows
        for at, column in enumerate(columns):
            self.all.sums[at] += column.sum
            self.all.addends[at] += column.values
            self.largest[at] = max(self.largest[at], column.largest)

    def mark_break(self, heading: str = "") -> None:
        """Note that a new group of rows may start here."""
        self._heading = heading or self._heading
        if not self._breaks or self._breaks[0].rows != self.all.rows:
            self._breaks.appendleft(self.all.copy())
        self._group_starts = {each for each in self._group_starts if each > self.all.rows}
        self._group_starts.add(self.all.rows)

    def close(self, run: Sums, *, is_below: bool = False) -> Sums:
        """Note that a total of `run` stands here, and return the run."""
        self.mark_break()
        if is_below:
            self.has_totals_above |= self.all.rows > 0
            self._group_starts.add(self.all.rows + run.rows)
            return run
        start = self.all.rows - run.rows
        level = 1 + max((n for n, sums in self._levels if sums.rows > start), default=-1)
        self._levels = [(n, sums) for n, sums in self._levels if sums.rows <= start and n > level]
        self._levels.append((level, self.all.copy()))
        return run

    @property
    def has_totals_below(self) -> bool:
        return len(self._levels) > 1

    @property
    def is_between_groups(self) -> bool:
        return self.all.rows >= max(self._group_starts)

    def since_last_total(self) -> Sums:
        return self.all.since(self._levels[-1][1])

    def nearest(self) -> list[Line]:
        return list(islice(self._recent, _NEAREST))

    def candidate(self, line: Line, ahead: Sequence[Line]) -> Candidate:
        return Candidate.of(line, self._recent, ahead, self._heading, self._layout)

    def may_end_in(self, columns: Sequence[ColumnSum]) -> bool:
        """Whether a block has a figure large enough to be the sum of the rows before it."""
        # Where signs are mixed the sum can be small, so a first total must also set a record.
        records = [0.0] * self._width if self.has_totals_below else self.largest
        sums = self.since_last_total().sums
        return any(
            column.largest >= abs(total) * NEARLY and column.largest > record
            for column, total, record in zip(columns, sums, records, strict=True)
        )

    def may_end_at(self, line: Line) -> bool:
        """A quick test, which nearly all rows fail, and no total that its figures can prove."""
        if line.word or self.all.rows in self._group_starts:
            return True
        for start in self._starts():
            for value, now, then in zip(line.figures, self.all.sums, start.sums, strict=True):
                if value and abs(now - then - value) <= abs(value) * MOST_ROUNDING * 1.1:
                    return True
        return False

    def best_match(
        self, row: Candidate, ahead: Sequence[Line], *, ended: bool, by_keys: bool
    ) -> Match | None:
        """Try the runs above the row, then those below it, and then rows that share a key."""
        if not row.stated:
            return None
        found = self._matches_above(row, (self.all.since(start) for start in self._starts()))
        if not _has_sum(found) and (row.word or self.all.rows in self._group_starts):
            found += filter(None, [self.match_below(row, ahead, ended=ended)])
        if not _has_sum(found) and by_keys and self._may_look():
            found += self._matches_above(row, self._by_keys(row))
        return max(found, key=lambda m: (m.addends > 1, not m.is_below, m.points), default=None)

    def match_below(self, row: Candidate, ahead: Sequence[Line], *, ended: bool) -> Match | None:
        nearest, single = list(islice(ahead, _NEAREST)), None
        for run in self._below(row, ahead, ended) if row.stated and self._may_look() else ():
            if below := match(row.stated, run, nearest):
                if below.addends > 1 or self.opens_groups:
                    return below._replace(is_below=True)
                single = single or below._replace(is_below=True)
        return single

    def _starts(self) -> Iterator[Sums]:
        yield from self._breaks
        yield from (sums for _, sums in reversed(self._levels))

    def _may_look(self) -> bool:
        return self._looks < _FREE_LOOKS + self.all.rows * _LOOKS_A_ROW

    def _matches_above(self, row: Candidate, runs: Iterator[Sums]) -> list[Match]:
        nearest = self.nearest()
        return [each for run in runs if run.rows and (each := match(row.stated, run, nearest))]

    def _by_keys(self, row: Candidate) -> Iterator[Sums]:
        recent = self._recent
        # A group of one row may have had no total, so try the rows that share the last one's key.
        for at in self._layout.text_columns[:2] if recent else ():
            key = recent[0].cell(at)
            if key and (at == row.label_at or row.line.cell(at) in (key, "")):
                size = next((n for n, e in enumerate(recent) if e.cell(at) != key), len(recent))
                self._looks += size
                yield Sums.of(islice(recent, size), self._width)
        if row.line.word is Word.MENTIONED and row.shape:
            # `Total EUR` adds up the rows for EUR, which may stand among others.
            self._looks += len(recent)
            named = other_words(row.label)
            alike = (e for e in recent if words_of(e.cell(row.label_at)) == named)
            yield Sums.of(alike, self._width)
        if row.word is Word.ALONE and row.details and not row.is_named:
            # In a table by region and sex, `Total, Women` adds up every region's row for women.
            self._looks += len(recent)
            alike = (e for e in recent if all(e.cell(n) == row.line.cell(n) for n in row.details))
            yield Sums.of(alike, self._width)

    def _below(self, row: Candidate, ahead: Sequence[Line], ended: bool) -> Iterator[Sums]:
        """Yield the sums down to each later row that may be a total too, and then to the end."""
        run, rows, last = Sums.of((), self._width), 0, row.stated[-1]
        for line in ahead:
            self._looks += 1
            is_addend = not (line.reason or row.is_like(line))
            if not is_addend or line.after_gap or self.opens_groups:
                if run.rows > rows:
                    yield run.copy()
                rows = run.rows
            if is_addend:
                run.add(line.figures)
                # Only a total of the whole table is worth following through mixed signs.
                is_past = abs(run.sums[last.position]) > 3 * abs(last.value)
                if is_past and (self.all.rows or self.opens_groups):
                    return
        if ended and run.rows > rows:
            yield run


def _has_sum(found: Sequence[Match]) -> bool:
    return any(each.addends > 1 for each in found)
