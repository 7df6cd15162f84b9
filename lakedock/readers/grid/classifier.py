"""Classifies each record below the header as data, damaged, or not data."""

from collections import deque
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.notices import Code, Notices
from lakedock.readers.grid.judge import Judge
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.records import Record, RecordBlock
from lakedock.readers.grid.screening import records_of
from lakedock.readers.rows import NOT_DATA_PREFIX, Block, Row, SetAside
from lakedock.types.blanks import WHITE_SPACE

_MOST_CHARACTERS_HELD = 4_000_000


class RowClassifier:
    def __init__(self, layout: Layout, judge: Judge, notices: Notices) -> None:
        self._layout = layout
        self._judge = judge
        self._notices = notices
        # A footer, or a total above its rows, shows only in what follows, so lines are held back.
        self._waiting: deque[Line] = deque()
        self._characters = 0
        self._previous: int | None = None

    def rows(self, items: Iterable[Record | RecordBlock]) -> Iterator[Row | Block]:
        yield from self._all_but_last(items)
        self._judge.see_end(list(self._waiting))
        yield from self._release(keep=0, ended=True)
        self._judge.finish()

    def _all_but_last(self, items: Iterable[Record | RecordBlock]) -> Iterator[Row | Block]:
        for item in items:
            if isinstance(item, RecordBlock):
                data = self._whole_rows(item)
                # The judge must have added up the rows before a block. If some may depend on rows
                # in it, the block is read by record, and they are decided when those are seen.
                if data and not self._judge.awaits(self._waiting):
                    yield from self._release(keep=0)
                    numbers = range(item.first, item.first + len(item.columns[0]))
                    if self._judge.take_block(data, numbers, self._after_gaps(data)):
                        self._previous = data.numbers[-1].as_py()
                        yield data
                        continue
                yield from self._all_but_last(item.records())
            elif not item.is_blank():
                gap = self._previous is not None and item.number > self._previous + 1
                self._previous = item.number
                self._waiting.append(self._judge.see(item, gap))
                self._characters += _size(item)
                yield from self._release(keep=self._layout.rows_held)

    def _release(self, keep: int, *, ended: bool = False) -> Iterator[Row]:
        while len(self._waiting) > keep or self._characters > _MOST_CHARACTERS_HELD:
            line = self._waiting.popleft()
            self._characters -= _size(line.record)
            yield self._classify(line.record, self._judge.decide(line, self._waiting, ended=ended))

    def _whole_rows(self, block: RecordBlock) -> Block | None:
        """Return the block without its blank rows, or None if it must be read record by record."""
        surplus = block.columns[self._layout.width :]
        if any(pc.max(pc.binary_length(column)).as_py() for column in surplus):
            return None
        numbers = pa.arange(block.first, block.first + len(block.columns[0]))
        data = Block(numbers, block.columns[: self._layout.width]).without_blank_rows()
        return data if len(data.numbers) and len(data.columns) == self._layout.width else None

    def _after_gaps(self, data: Block) -> list[Record]:
        first, last = self._previous, data.numbers[-1].as_py()
        if self._layout.has_many_gaps or first is None or last - first == len(data.numbers):
            return []
        numbers = pa.concat_arrays([pa.array([first], pa.int64()), data.numbers])
        return list(records_of(data.where(pc.greater(pc.pairwise_diff(numbers), 1)[1:])))

    def _classify(self, record: Record, not_data: str | None) -> Row:
        error = NOT_DATA_PREFIX + not_data if not_data else record.quote_error
        if not error and len(record.cells) == self._layout.width == self._layout.usual_length:
            return Row(record.number, record.cells)
        if error := error or self._damage(record):
            row = SetAside(record.number, None, error, record.source_input())
            row.sent = record.cells
            return row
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


def _size(record: Record) -> int:
    return sum(map(len, record.cells)) + len(record.cells)
