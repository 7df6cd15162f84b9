"""Find the header among a file's first records, below any titles and export details."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers.grid.cell_kinds import (
    EMPTY,
    TYPED,
    CellKind,
    count_kinds,
    is_label,
    is_period_series,
    kind_of,
    names_years,
    typed_columns,
)
from lakedock.readers.grid.expected_names import ExpectedNames
from lakedock.readers.grid.export_details import past_details
from lakedock.readers.grid.header_lines import (
    continues_header,
    is_group_line,
    join_lines,
    may_continue_header,
)
from lakedock.readers.grid.notes import count_series_details
from lakedock.readers.grid.record_tags import is_header_tag, record_type
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings

_MOST_DETAIL_LINES = 20
_MOST_TITLE_LINES = 200
_MOST_HEADER_LINES = 3
_DETAIL = re.compile(r"\b(report|export|extract|generat|creat|print|prepar|run\b)", re.IGNORECASE)


class Header(NamedTuple):
    cells: Sequence[str]
    above: Sequence[Record]
    below: Sequence[Record]


def no_header(records: Sequence[Record]) -> Header:
    lengths = Counter(len(record.cells) for record in records)
    return Header([""] * max(lengths, key=lambda n: (lengths[n] * n, n)), (), records)


def find_header(
    records: Sequence[Record], settings: ReadingSettings, notices: Notices, one_column: bool
) -> Header:
    """Split a file's first non-blank records into the header and those above and below it.

    The settings' `column_names` are those that the file is expected to have.
    """
    finder = _HeaderFinder(records, one_column)
    expected = ExpectedNames(settings)
    first = next((at for at in range(len(records)) if not finder.is_preamble(at)), 0)
    first = first if one_column else past_details(records, first)
    start, last = _header_lines(records, first)
    shared = expected.count_in(join_lines(records[start : last + 1]))
    if (named := expected.find(finder.before_data(), better_than=shared)) is not None:
        start = last = named
    elif not expected.are_most(shared):
        row, rows = records[first], records[first + 1 :]
        is_data = finder.is_row(first, notices)
        if not shared and expected.fit(no_header(records).cells):
            if is_data or expected.is_surely_row(row, rows):
                notices.add(
                    Code.HEADER_ROW,
                    "The file has no column names, so its columns were taken to be the folder's, "
                    "in their order. If that is wrong, set the reading setting header_row.",
                )
                return no_header(records)
            is_data = expected.is_likely_row(row, rows)
        if is_data:
            raise FileError(
                f"The file seems to have no header: row {row.number} looks like the rows below "
                "it. Add a row of column names, or set the reading setting header_row to 0 if "
                "there is none, or else to the header's row.",
                code="header_row",
            )
    first = start
    for record in records[first : last + 1] if last > first else ():
        notices.add(
            Code.HEADER_ROW,
            "The header was read from {rows}, joined by column. If that is wrong, set the "
            "reading setting header_row.",
            record.number,
        )
    below = records[last + 1 :]
    if may_continue_header(below) and not count_series_details(below):
        notices.add(
            Code.HEADER_ROW,
            f"Row {records[last + 1].number} was read as data, although it has words where the "
            "rows below have numbers or dates. If it is the header, set the reading setting "
            "header_row.",
            records[last + 1].number,
        )
    return Header(join_lines(records[first : last + 1]), records[:first], below)


def _header_lines(records: Sequence[Record], main: int) -> tuple[int, int]:
    """Return the first and last of the lines that make one header with the line at `main`."""
    first = last = main
    while last - first + 1 < _MOST_HEADER_LINES and continues_header(
        records[first : last + 1], records[last + 1 :]
    ):
        last += 1
    while first > max(0, main - 2) and is_group_line(records[first - 1], records[first : main + 1]):
        first -= 1
    return first, last


class _HeaderFinder:
    def __init__(self, records: Sequence[Record], one_column: bool) -> None:
        self._records = records
        self._filled = [[0] if one_column else record.filled() or [0] for record in records]
        start = self._first_of_wider_rows()
        # The table holds most of the cells, so each record votes for its width once per cell.
        votes: Counter[int] = Counter()
        for filled in self._filled[start:]:
            votes[filled[-1] + 1] += len(filled)
        self._width = max(votes, key=lambda width: (votes[width], width))
        if start == 0 and self._is_width_from_damage():
            self._width = len(self._filled[0])
        wide = [at for at in range(start, len(records)) if self._filled[at][-1] + 1 == self._width]
        # The span is the number of columns that the table fills, without its empty ones.
        self._span = len({position for at in wide for position in self._filled[at]})
        data = [records[at].cells for at in wide if _has_typed_cell(records[at])]
        rest = [records[at].cells for at in wide[1:]]
        self._typed = typed_columns(
            count_kinds(data if len(data) * 2 > len(rest) else rest, self._width)
        )

    def _first_of_wider_rows(self) -> int:
        """Find a row of names that starts a table wider than everything above it, or return 0."""
        start = widest = 0
        for at, filled in enumerate(self._filled[:_MOST_TITLE_LINES]):
            if len(filled) > widest > 0 and not _has_typed_cell(self._records[at]):
                below = self._filled[at + 1 : at + _MOST_DETAIL_LINES]
                wider = sum(len(each) > widest for each in below)
                enough = 1 if self._follows_gap(at) else 2
                if wider >= max(enough, len(below) / 2) and len(filled) >= widest * 1.5:
                    start = at
            widest = max(widest, len(filled))
        return start

    def _is_width_from_damage(self) -> bool:
        """Whether the width came from one row with surplus cells, as it can in a tiny table."""
        widths = [filled[-1] + 1 for filled in self._filled]
        return (
            widths.count(self._width) == 1
            and _has_typed_cell(self._records[widths.index(self._width)])
            and widths[0] > 1
            and widths.count(widths[0]) == len(widths) - 1 > 1
        )

    def is_preamble(self, at: int) -> bool:
        """Whether the record is a title or export metadata above the header."""
        if at + 1 == len(self._records):
            return self._is_narrow(at)
        if self._span == 1:
            return self._is_title_of_list(at)
        if not self._is_narrow(at):
            return self._has_better_header(at)
        # A row with half its cells blank is still the header if it is right above the data.
        above_data = self._is_data(at + 1) and (self._span == 2 or not self._is_narrow(at + 1))
        return not (
            len(self._filled[at]) * 2 == self._span
            and len(self._records[at].cells) >= self._width
            and (above_data or self._lacks_only_first_name(at))
        )

    def _lacks_only_first_name(self, at: int) -> bool:
        """Whether this is a header such as pandas writes for an index and one text column."""
        return not self._typed and self._filled[at] == [1] and not self._follows_gap(at + 1)

    def _is_narrow(self, at: int) -> bool:
        return len(self._filled[at]) * 2 <= self._span

    def _is_title_of_list(self, at: int) -> bool:
        """Whether this is a title above a single column.

        Only a gap or a wider header shows that.
        """
        if len(self._filled[at]) > 1:
            return False
        for later in range(at + 1, min(at + 5, len(self._records) - 1)):
            if self._is_data(later) or self._follows_gap(later + 1):
                continue
            labels = all(is_label(self._records[later].cells[n]) for n in self._filled[later])
            if labels and len(self._filled[later]) > 1:
                return all(
                    len(each.cells) >= len(self._records[later].cells)
                    for each in self._records[later:]
                )
            if labels and self._follows_gap(later):
                title = self._records[at].cells[self._filled[at][0]].strip()
                return self._is_header_of_data(later) or (later == at + 1 and " " in title)
        return False

    def _has_better_header(self, at: int) -> bool:
        """Whether a line as wide as the table is export metadata, with the real header below it."""
        record = self._records[at]
        first = record.cells[self._filled[at][0]].strip()
        is_detail = _is_detail(record) or (record.is_prose() and not self._records[-1].is_prose())
        after_data = False
        for later in range(at + 1, min(at + _MOST_DETAIL_LINES, len(self._records) - 1)):
            other = self._records[later]
            if self._is_narrow(later):
                continue
            detached = self._follows_gap(later) and not self._follows_gap(later + 1)
            fuller = len(self._filled[at]) < self._span <= len(self._filled[later])
            set_apart = detached and (fuller or is_detail or _DETAIL.search(first) is not None)
            if self._is_header_of_data(later) and other.cells != record.cells:
                fits_better = (
                    len(record.cells) != len(other.cells) == len(self._records[later + 1].cells)
                )
                if after_data:
                    return set_apart or first.endswith(":")
                is_pair = fuller and self._filled[at] == self._filled[later][:2]
                return detached or is_detail or fits_better or is_pair
            if not self._typed and not _has_typed_cell(other):
                marked = fuller and (is_detail or first.startswith("#"))
                if (set_apart or marked) and len(self._filled[later]) >= self._span:
                    return True
            if not self._typed and not fuller and not _is_detail(other):
                return False
            # Export metadata can look like data only when it is one label and one value.
            if self._is_data(later) or not self._typed:
                after_data = True
                if len(self._filled[later]) > 2:
                    return False
        return False

    def _follows_gap(self, at: int) -> bool:
        return self._records[at].number > self._records[at - 1].number + 1

    def _is_data(self, at: int) -> bool:
        fits = _kinds_match(self._records[at].cells, self._typed)
        return bool(fits) and all(fits) and not is_period_series(self._records[at].cells)

    def _is_header_of_data(self, at: int) -> bool:
        cells = [self._records[at].cells[n] for n in self._records[at].filled() if n in self._typed]
        named = bool(cells) and (all(map(is_label, cells)) or is_period_series(cells))
        return named and self._is_data(at + 1)

    def before_data(self) -> Sequence[Record]:
        """Return the first records, down to the first that is surely a row of the table."""
        first = range(min(len(self._records), _MOST_DETAIL_LINES))
        end = next((at for at in first if len(self._filled[at]) > 2 and self._is_data(at)), None)
        return self._records[: len(first) if end is None else end]

    def is_row(self, at: int, notices: Notices) -> bool:
        """Whether the record that stands where the header should is a row, or a header record."""
        record = self._records[at]
        if is_period_series(record.cells) and not self._periods_recur(at):
            return False
        types = Counter(each.cells[0].strip() for each in self._records[at + 1 :])
        if code := record_type(types):
            tag = record.cells[0].strip()
            if (tag == code and len(record.cells) > 1) or (
                is_header_tag(tag) and _has_typed_cell(record)
            ):
                return True
        rows = [each.cells for each in self._records[at + 1 :]] or [record.cells]
        typed = typed_columns(count_kinds(rows, len(record.cells)))
        # Number-like columns count only if there is no column of numbers or dates.
        typed = {n: kind for n, kind in typed.items() if kind is not CellKind.NUMBER_LIKE} or typed
        fits = _kinds_match(record.cells, typed)
        if fits and all(fits):
            return not names_years(record.cells, rows, list(typed))
        if any(fits):
            notices.add(
                Code.HEADER_ROW,
                f"Row {record.number} was read as the header, although some of its cells look "
                "like data. If the file has no header, set the reading setting header_row to 0.",
                record.number,
            )
        return False

    def _periods_recur(self, at: int) -> bool:
        """Whether the next row has periods in order too, as data such as `from, to` years can."""
        periods = [n for n, cell in enumerate(self._records[at].cells) if kind_of(cell) in TYPED]
        return any(
            is_period_series(cell for n, cell in enumerate(record.cells) if n in periods)
            for record in self._records[at + 1 : at + 2]
        )


def _kinds_match(cells: Sequence[str], typed: dict[int, CellKind]) -> list[bool]:
    """For each cell with a value in a typed column, say whether it is of that column's kind."""
    pairs = [(kind_of(cells[at]), kind) for at, kind in typed.items() if at < len(cells)]
    return [found is kind for found, kind in pairs if found not in EMPTY]


def _is_detail(record: Record) -> bool:
    """Whether a record looks like export metadata, such as `Exported: 2024-01-31`."""
    first = next((cell.strip() for cell in record.cells if cell.strip()), "")
    labelled = first.endswith(":") or ": " in first
    return labelled or (_has_typed_cell(record) and not is_period_series(record.cells))


def _has_typed_cell(record: Record) -> bool:
    return any(kind_of(cell) in TYPED for cell in record.cells)
