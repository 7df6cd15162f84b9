"""Brings a sheet's rows to one width, and keeps blocks away from rows that need a closer look."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.readers.grid.layout import LABEL_COLUMNS
from lakedock.readers.grid.records import Record, RecordBlock, one_by_one
from lakedock.readers.grid.total_words import ANY_TOTAL_WORD
from lakedock.readers.rows import Block

_MOST_BYTES_HELD = 16_000_000


class SheetRows:
    """Yields only records until `margin` is set, and from then on blocks too.

    A row is judged by the rows around it. So those within `margin` rows of the sheet's start or
    end, a gap or a word such as Total are given as records.
    """

    def __init__(self, source: Iterable[Record | RecordBlock]) -> None:
        self.width = 0
        self.margin = 0
        self._source = source
        self._held: deque[RecordBlock] = deque()
        self._plain_rows = 0  # Since the last row that needed a closer look.
        self._next_row = 0

    def __iter__(self) -> Iterator[Record | RecordBlock]:
        for item in self._source:
            if isinstance(item, RecordBlock) and self.margin and self._is_plain(item):
                yield from self._hold(item)
                continue
            if self._held:
                yield from self._records(self._held)
                self._held.clear()
            self._plain_rows = 0
            for record in one_by_one([item]):
                self._next_row = record.number + 1
                yield padded(record, self.width)
        yield from self._records(self._held)

    def _is_plain(self, block: RecordBlock) -> bool:
        rows = Block(pa.arange(0, _length(block)), block.columns)
        if block.first != self._next_row or len(rows.without_blank_rows().numbers) < _length(block):
            return False
        labels = pc.binary_join_element_wise(*block.columns[:LABEL_COLUMNS], "\t")
        return not pc.match_substring_regex(labels, f"(?i){ANY_TOTAL_WORD}").true_count

    def _hold(self, block: RecordBlock) -> Iterator[Record | RecordBlock]:
        """Yield what is now known to be far enough from both ends of a plain stretch."""
        near_start = max(self.margin - self._plain_rows, 0)
        self._plain_rows += _length(block)
        self._next_row = block.first + _length(block)
        if near_start:
            yield from self._records([_part(block, 0, near_start)])
        if near_start < _length(block):
            self._held.append(_part(block, near_start, _length(block)))
        while self._held:
            first = self._held[0]
            is_heavy = sum(map(_size, self._held)) > _MOST_BYTES_HELD
            spare = _length(first) if is_heavy else self._next_row - self.margin - first.first
            if spare <= 0:
                return
            self._held.popleft()
            if spare < _length(first):
                self._held.appendleft(_part(first, spare, _length(first)))
            yield self._padded(_part(first, 0, spare))

    def _records(self, blocks: Iterable[RecordBlock]) -> Iterator[Record]:
        return (padded(record, self.width) for record in one_by_one(blocks))

    def _padded(self, block: RecordBlock) -> RecordBlock:
        empty = [pa.repeat("", _length(block))] * (self.width - len(block.columns))
        return RecordBlock(block.first, [*block.columns, *empty], partial(self._records, [block]))


def padded(record: Record, width: int) -> Record:
    if len(record.cells) >= width:
        return record
    return record._replace(cells=[*record.cells, *[""] * (width - len(record.cells))])


def block_of(first: int, columns: Sequence[pa.Array]) -> RecordBlock:
    """Its records are a sheet's: the rows that have a value, without their trailing empty cells."""

    def records() -> Iterator[Record]:
        rows = zip(*(column.to_pylist() for column in columns), strict=True)
        for number, cells in enumerate(map(list, rows), first):
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Record(number, cells)

    return RecordBlock(first, columns, records)


def _part(block: RecordBlock, start: int, end: int) -> RecordBlock:
    if start == 0 and end >= _length(block):
        return block
    return block_of(block.first + start, [column[start:end] for column in block.columns])


def _length(block: RecordBlock) -> int:
    return len(block.columns[0])


def _size(block: RecordBlock) -> int:
    return sum(column.get_total_buffer_size() for column in block.columns)
