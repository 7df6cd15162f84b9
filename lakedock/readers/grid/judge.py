"""Decides, line by line, which records below the header are not data."""

from collections import deque
from collections.abc import Sequence

from lakedock.notices import Code, Notices
from lakedock.readers.grid import notes, screening
from lakedock.readers.grid.controls import Controls
from lakedock.readers.grid.figures import Amount
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.outline import Outline
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.repeats import OTHER_TABLE, RepeatDetector
from lakedock.readers.grid.row_rules import RowRules
from lakedock.readers.grid.runs import Runs
from lakedock.readers.grid.totals import TotalFinder
from lakedock.readers.grid.trailers import Tags, Trailer, stated_count
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Block

SKIPPED = "it is listed in the reading setting skip_rows."
TOTALS = "this is a totals row."
TRAILER = "this is a trailer record."
HEADER_RECORD = "this is a header record."
COUNT = "this line gives the number of rows."
_LONGEST_ENDING = 30  # The lines in which a trailer's count is looked for.
_DOUBTFUL = (
    "The last row ({rows}) may be a total, but could be data and was kept. If it is a total, "
    "say on the file's page that it is not data."
)


class Judge:
    """`see` each record in order, and then `decide` each line once enough later ones are seen."""

    def __init__(
        self,
        layout: Layout,
        outline: Outline,
        settings: ReadingSettings,
        notices: Notices,
        details: Sequence[Record],
    ) -> None:
        self._layout = layout
        self._outline = outline
        self._notices = notices
        self._details = {record.number for record in details}
        self._skipped, self._kept = RowRules(settings.skip_rows), RowRules(settings.keep_rows)
        names = [line.cells for line in outline.header] or [*filter(None, [settings.column_names])]
        self._repeats = RepeatDetector(names, outline.above, layout)
        self._tags = Tags(layout)
        self._runs = Runs(layout)
        self._totals: TotalFinder | None = None  # It learns from the first lines that are seen.
        self._controls = Controls(layout, self._runs, len(outline.above) + len(outline.header))
        # A repeated header is then found among the rows that have no figures.
        self._header_is_odd = any(column.at in layout.usual for column in layout.figures) and all(
            column.read(cells) is None for column in layout.figures for cells in names
        )
        self._has_other_table = False
        self._previous: str | None = None

    def see(self, record: Record, after_gap: bool) -> Line:
        line = Line.of(record, after_gap, self._layout)
        line.reason = (
            notes.DETAILS if record.number in self._details else self._repeats.reason(line)
        )
        if self._skipped.has(record):
            line.reason = SKIPPED
        return line

    def see_end(self, last: Sequence[Line]) -> None:
        for line in last[-_LONGEST_ENDING:]:
            if not line.reason and (line.blanks or line.word or line is last[-1] or line.after_gap):
                is_count = self._layout.width > 1 or line.after_gap or line.cell(0).startswith("(")
                line.reason = (
                    COUNT
                    if is_count and stated_count(line.record, self._layout) is not None
                    else None
                )
        notes.mark_footer([line for line in last if not self._is_trailer(line)], self._layout)

    def decide(self, line: Line, ahead: deque[Line], *, ended: bool) -> str | None:
        """Return why `line` is not data. `ended` says that no lines come after those `ahead`."""
        self._totals = self._totals or TotalFinder(self._layout, self._runs, [line, *ahead])
        self._controls.lines += 1
        if line.after_gap and not self._layout.has_many_gaps:
            self._runs.mark_break()
        is_last = ended and all(each.reason for each in ahead)
        reason = None if self._kept.has(line.record) else self._reason(line, ahead, ended, is_last)
        if reason is None:
            self._runs.add(line)
        elif reason is not TOTALS:
            self._runs.mark_break(line.record.label() if reason is notes.HEADING else "")
        self._has_other_table |= reason is OTHER_TABLE
        self._previous = reason
        return reason

    def finish(self) -> None:
        self._outline.controls = self._controls.finish()

    def _reason(self, line: Line, ahead: deque[Line], ended: bool, is_last: bool) -> str | None:
        assert self._totals is not None
        record = line.record
        if line.reason is COUNT or (not line.reason and line.blanks and self._is_count(line)):
            count = Trailer(
                [(0, Amount(stated_count(record, self._layout) or 0, 0, ""))],
                is_certain=True,
                may_count_lines=False,
            )
            if not self._has_other_table:  # It may count the rows of that table.
                self._controls.add_trailer(record.number, count, binds=is_last)
            return COUNT
        if line.reason or record.quote_error:
            return line.reason
        if is_last or self._tags.may_be_tagged(line):
            if self._tags.is_header(line):
                return HEADER_RECORD
            is_closing = is_last or (bool(ahead) and self._is_trailer(ahead[0]))
            trailer = self._tags.trailer(line, is_last=is_closing)
            if trailer and self._controls.add_trailer(record.number, trailer, binds=is_closing):
                return TRAILER
        if total := self._totals.find(line, ahead, ended=ended, is_last=is_last):
            self._controls.add_total(line, total)
            return TOTALS
        detached = bool(self._previous) or (line.after_gap and not self._layout.has_many_gaps)
        reason = notes.among_rows(line, self._layout, detached=detached)
        if is_last and reason is notes.HEADING:
            reason = notes.NOTE if self._previous or ":" in record.label() else None
        if is_last and not reason and self._totals.is_doubtful(line):
            self._notices.add(Code.POSSIBLE_TOTAL, _DOUBTFUL, record.number)
        return reason

    def _is_count(self, line: Line) -> bool:
        return len(line.blanks) + 2 >= len(self._layout.usual) and bool(
            stated_count(line.record, self._layout)
        )

    def _is_trailer(self, line: Line) -> bool:
        trailer = self._tags.may_be_tagged(line) and self._tags.trailer(line, is_last=True)
        return bool(trailer and trailer.is_certain)

    def awaits(self, waiting: Sequence[Line]) -> bool:
        """Whether the report has totals above their rows, and the latest still lacks some rows."""
        is_open = self._runs.has_totals_above and any(e.word or e.blanks for e in waiting)
        return is_open or self._runs.opens_groups

    def take_block(self, block: Block, numbers: range, after_gaps: Sequence[Record]) -> bool:
        """Take a block as data, unless some row of it must be judged. Say whether it was taken."""
        layout = self._layout
        if self._skipped.may_be_in(numbers, block.columns):
            return False
        sums = [column.add_up(block.columns[column.at]) for column in layout.figures]
        if self._runs.may_end_in(sums):
            return False
        # Where nothing is negative, a first total shows in its size, so its label need not be read.
        has_totals = self._runs.has_totals_below or self._runs.has_totals_above
        reads_labels = has_totals or any(each.least < 0 for each in sums)
        odd = screening.odd_rows(block, layout, sums, any_blank=reads_labels)
        if self._repeats.may_occur_in(odd if self._header_is_odd else block, after_gaps):
            return False
        if odd:
            is_labelled, records = screening.screen(odd, layout)
            if is_labelled or any(self._may_be_note(each, detached=False) for each in records):
                return False
        if any(self._may_be_note(each, detached=True) for each in after_gaps):
            return False
        self._runs.add_block(len(block.numbers), sums)
        self._controls.lines += len(block.numbers)
        self._previous = None
        return True

    def _may_be_note(self, record: Record, *, detached: bool) -> bool:
        line = Line.of(record, detached, self._layout)
        is_note = notes.among_rows(line, self._layout, detached=detached)
        return bool(is_note) or self._repeats.is_title(record)
