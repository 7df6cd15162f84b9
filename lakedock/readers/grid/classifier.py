"""Classifies each record below the header as data, damaged, or not data."""

from collections import deque
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.notices import Code, Notices
from lakedock.readers.grid.footer import find_footer, may_be_total
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.non_data import NonDataDetector
from lakedock.readers.grid.records import Record, RecordBlock
from lakedock.readers.rows import NOT_DATA_PREFIX, Block, Row
from lakedock.types.blanks import WHITE_SPACE

_LONGEST_FOOTER = 100
_LONGEST_NOTE = 100_000


class RowClassifier:
    def __init__(self, layout: Layout, detector: NonDataDetector, notices: Notices) -> None:
        self._layout = layout
        self._detector = detector
        self._notices = notices
        # The footer is known only at the end of the file, so the latest records are held back. Each
        # is kept with whether it follows a blank row, and any reason why it is not data.
        self._waiting: deque[tuple[Record, bool, str | None]] = deque()
        self._previous: int | None = None

    def rows(self, items: Iterable[Record | RecordBlock]) -> Iterator[Row | Block]:
        yield from self._all_but_last(items)
        undecided = [(record, gap) for record, gap, reason in self._waiting if reason is None]
        reasons = find_footer(undecided, self._layout)
        footer = {
            record.number: reason
            for (record, _), reason in zip(reversed(undecided), reversed(reasons), strict=False)
        }
        for record, _ in undecided[: len(undecided) - len(reasons)][-1:]:
            if may_be_total(record, self._layout) and len(record.cells) >= self._layout.named_width:
                self._notices.add(
                    Code.POSSIBLE_TOTAL,
                    f"Row {record.number} is labelled as a total, but could be data and was kept. "
                    "If it is a total, remove it from the file.",
                    record.number,
                )
        for record, _, reason in self._waiting:
            yield self._classify(record, reason or footer.get(record.number))

    def _all_but_last(self, items: Iterable[Record | RecordBlock]) -> Iterator[Row | Block]:
        for item in items:
            if isinstance(item, Record):
                if item.is_blank():
                    continue
                gap = self._previous is not None and item.number > self._previous + 1
                self._previous = item.number
                self._waiting.append((item, gap, self._detector.reason(item, gap)))
                is_huge = sum(map(len, item.cells)) + len(item.cells) > _LONGEST_NOTE
                yield from self._release(keep=0 if is_huge else _LONGEST_FOOTER)
            elif data := self._as_data(item):
                yield from self._release(keep=0)
                self._previous = data.numbers[-1].as_py()
                yield data
            else:
                yield from self._all_but_last(item.records())

    def _release(self, keep: int) -> Iterator[Row]:
        while len(self._waiting) > keep:
            record, _, reason = self._waiting.popleft()
            yield self._classify(record, reason)

    def _as_data(self, block: RecordBlock) -> Block | None:
        """Return the block without its blank rows, or None if it must be read record by record."""
        surplus = block.columns[self._layout.width :]
        if any(pc.max(pc.binary_length(column)).as_py() for column in surplus):
            return None
        numbers = pa.arange(block.first, block.first + len(block.columns[0]))
        data = Block(numbers, block.columns).without_blank_rows()
        if not len(data.numbers) or self._detector.may_occur_in(block, self._after_gaps(data)):
            return None
        return Block(data.numbers, data.columns[: self._layout.width])

    def _after_gaps(self, data: Block) -> Iterator[Record]:
        numbers = pa.concat_arrays([pa.array([self._previous], pa.int64()), data.numbers])
        gaps = pc.greater(pc.pairwise_diff(numbers), 1)[1:].fill_null(False)
        if gaps.true_count:
            cells = zip(*(column.filter(gaps).to_pylist() for column in data.columns), strict=True)
            yield from map(Record, data.numbers.filter(gaps).to_pylist(), cells)

    def _classify(self, record: Record, not_data: str | None) -> Row:
        error = NOT_DATA_PREFIX + not_data if not_data else record.quote_error
        if not error and len(record.cells) == self._layout.width == self._layout.usual_length:
            return Row(record.number, record.cells)
        if error := error or self._damage(record):
            return Row(record.number, None, error, record.source_input())
        padding = [""] * (self._layout.width - len(record.cells))
        return Row(record.number, [*record.cells[: self._layout.width], *padding])

    def _damage(self, record: Record) -> str | None:
        """Return the error for a record of unusual length, or None if it can still be used."""
        layout, cells = self._layout, record.cells
        counts = f"The record has {len(cells):,} cells where the header has {layout.width:,}"
        if "".join(cells[layout.width :]).strip(WHITE_SPACE):
            return f"{counts}. A value may hold a separator and lack its quotes."
        if len(cells) == layout.usual_length:
            return None
        if len(cells) < layout.named_width:
            if not (layout.omits_trailing_cells and layout.fits(cells)):
                return f"{counts}. A value or a separator is missing."
            warning = "Cells missing from the end of {rows} were taken as empty."
        elif layout.is_in_place(cells):
            warning = (
                "The number of empty cells at the end of {rows} differs from the other rows. "
                "Check that no value there has slid into another column."
            )
        else:
            return (
                f"The record has {len(cells):,} cells where the others have "
                f"{layout.usual_length:,}, and its values do not fit their columns."
            )
        self._notices.add(Code.UNEVEN_ROWS, warning, record.number)
        return None
