"""Judge each record below the header: data, damaged, or not data."""

from collections import deque
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.notices import Code, Notices
from lakedock.readers.grid.footer import find_footer, may_be_total
from lakedock.readers.grid.interruptions import Interruptions
from lakedock.readers.grid.records import Record, RecordBlock
from lakedock.readers.grid.shape import Shape
from lakedock.readers.rows import NOT_DATA_PREFIX, Block, Row
from lakedock.types.blanks import WHITE_SPACE

_LONGEST_FOOTER = 100
_LONGEST_NOTE = 100_000


class Body:
    def __init__(self, shape: Shape, interruptions: Interruptions, notices: Notices) -> None:
        self._shape = shape
        self._interruptions = interruptions
        self._notices = notices
        # Only the end of the file shows what its footer is, so the latest records wait.
        self._waiting: deque[tuple[Record, bool, str | None]] = deque()
        self._previous: int | None = None

    def rows(self, items: Iterable[Record | RecordBlock]) -> Iterator[Row | Block]:
        yield from self._all_but_last(items)
        undecided = [(record, gap) for record, gap, reason in self._waiting if reason is None]
        reasons = find_footer(undecided, self._shape)
        footer = {
            record.number: reason
            for (record, _), reason in zip(reversed(undecided), reversed(reasons), strict=False)
        }
        for record, _ in undecided[: len(undecided) - len(reasons)][-1:]:
            if may_be_total(record, self._shape) and len(record.cells) >= self._shape.named_width:
                self._notices.add(
                    Code.POSSIBLE_TOTAL,
                    f"Row {record.number} is labelled as a total, but could be data and was kept. "
                    "If it is a total, remove it from the file.",
                    record.number,
                )
        for record, _, reason in self._waiting:
            yield self._judge(record, reason or footer.get(record.number))

    def _all_but_last(self, items: Iterable[Record | RecordBlock]) -> Iterator[Row | Block]:
        for item in items:
            if isinstance(item, Record):
                if item.is_blank():
                    continue
                gap = self._previous is not None and item.number > self._previous + 1
                self._previous = item.number
                self._waiting.append((item, gap, self._interruptions.reason(item, gap)))
                is_huge = sum(map(len, item.cells)) + len(item.cells) > _LONGEST_NOTE
                yield from self._release(keep=0 if is_huge else _LONGEST_FOOTER)
            elif block := self._as_data(item):
                yield from self._release(keep=0)
                self._previous = block.numbers[-1].as_py()
                yield block
            else:
                yield from self._all_but_last(item.records())

    def _release(self, keep: int) -> Iterator[Row]:
        while len(self._waiting) > keep:
            record, _, reason = self._waiting.popleft()
            yield self._judge(record, reason)

    def _as_data(self, run: RecordBlock) -> Block | None:
        """The run less its blank rows, unless some record in it needs a closer look."""
        surplus = run.columns[self._shape.width :]
        if any(pc.max(pc.binary_length(column)).as_py() for column in surplus):
            return None
        numbers = pa.arange(run.first, run.first + len(run.columns[0]))
        block = Block(numbers, run.columns).without_blank_rows()
        if not len(block.numbers) or self._interruptions.may_occur_in(run, self._after_gaps(block)):
            return None
        return Block(block.numbers, block.columns[: self._shape.width])

    def _after_gaps(self, block: Block) -> Iterator[Record]:
        numbers = pa.concat_arrays([pa.array([self._previous], pa.int64()), block.numbers])
        gaps = pc.greater(pc.pairwise_diff(numbers), 1)[1:].fill_null(False)
        if gaps.true_count:
            rows = zip(*(column.filter(gaps).to_pylist() for column in block.columns), strict=True)
            yield from map(Record, block.numbers.filter(gaps).to_pylist(), rows)

    def _judge(self, record: Record, not_data: str | None) -> Row:
        error = NOT_DATA_PREFIX + not_data if not_data else record.fault
        if not error and len(record.cells) == self._shape.width == self._shape.usual_length:
            return Row(record.number, record.cells)
        if error := error or self._damage(record):
            return Row(record.number, None, error, record.source_input())
        padding = [""] * (self._shape.width - len(record.cells))
        return Row(record.number, [*record.cells[: self._shape.width], *padding])

    def _damage(self, record: Record) -> str | None:
        """What is wrong with a record that is not as long as the header, if anything."""
        shape, cells = self._shape, record.cells
        counts = f"The record has {len(cells):,} cells where the header has {shape.width:,}"
        if "".join(cells[shape.width :]).strip(WHITE_SPACE):
            return f"{counts}. A value may hold a separator and lack its quotes."
        if len(cells) == shape.usual_length:
            return None
        if len(cells) < shape.named_width:
            if not (shape.omits_trailing_cells and shape.fits(cells)):
                return f"{counts}. A value or a separator is missing."
            warning = "Cells missing from the end of {rows} were taken as empty."
        elif shape.is_in_place(cells):
            warning = (
                "The number of empty cells at the end of {rows} differs from the other rows. "
                "Check that no value there has slid into another column."
            )
        else:
            return (
                f"The record has {len(cells):,} cells where the others have "
                f"{shape.usual_length:,}, and its values do not fit their columns."
            )
        self._notices.add(Code.UNEVEN_ROWS, warning, record.number)
        return None
