"""What a format hands over: headers, and batches of numbered rows of text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.names import ERROR, ROW_ID, SOURCE_INPUT
from lakedock.notices import Notices
from lakedock.types.blanks import WHITE_SPACE

NOT_DATA_PREFIX = "Not data: "

_SMALL_BATCH_BYTES = 4_000_000
_SMALL_COLUMN_BYTES = 16_000
_BATCH_CELLS = 250_000
_BATCH_CHARACTERS = 8_000_000


class Row(NamedTuple):
    number: int
    cells: Sequence[str] | None  # One for each header, or None if they could not be told apart.
    error: str | None = None
    source_input: str | None = None


class Block(NamedTuple):
    """Good rows that are already in Arrow: a string array for each header, and their numbers."""

    numbers: pa.Array
    columns: Sequence[pa.Array]

    def without_blank_rows(self) -> "Block":
        filled = pa.repeat(False, len(self.numbers))
        for column in self.columns:
            filled = pc.or_(filled, pc.not_equal(pc.utf8_trim(column, WHITE_SPACE), ""))
            if filled.true_count == len(filled):
                return self
        return Block(self.numbers.filter(filled), [each.filter(filled) for each in self.columns])


@dataclass
class Extract:
    headers: Sequence[str]
    rows: Iterable[Row | Block]
    notices: Notices = field(default_factory=Notices)  # May grow until `rows` is used up.
    # Positions of columns in which the file stores numbers, and not a spelling of them.
    stored_numbers: set[int] = field(default_factory=set)
    semicolons: bool = False
    # False if a row's error is part of what the file reports, and no damage to the file.
    errors_are_damage: bool = True


def batch_schema(names: Sequence[str]) -> pa.Schema:
    data = [(name, pa.string()) for name in names]
    return pa.schema(
        [*data, (ROW_ID, pa.int64()), (ERROR, pa.string()), (SOURCE_INPUT, pa.string())]
    )


def to_batches(rows: Iterable[Row | Block], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Gather rows and blocks, in their order, into batches that are neither tiny nor huge."""
    small: list[pa.RecordBatch] = []
    size = 0
    for batch in _converted(rows, schema):
        small.append(batch)
        size += batch.get_total_buffer_size()
        if size >= max(_SMALL_BATCH_BYTES, _SMALL_COLUMN_BYTES * len(schema)):
            yield pa.concat_batches(small)
            small, size = [], 0
    if small:
        yield pa.concat_batches(small)


def _converted(rows: Iterable[Row | Block], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    waiting: list[Row] = []
    most_rows = max(_BATCH_CELLS // len(schema), 1)
    size = 0
    for item in rows:
        if isinstance(item, Row):
            waiting.append(item)
            size += len("".join(item.cells or ())) + len(item.source_input or "")
            if len(waiting) < most_rows and size < _BATCH_CHARACTERS:
                continue
        if waiting:
            yield _from_rows(waiting, schema)
            waiting, size = [], 0
        if isinstance(item, Block) and len(item.numbers):
            nulls = pa.nulls(len(item.numbers), pa.string())
            yield pa.record_batch([*item.columns, item.numbers, nulls, nulls], schema=schema)
    if waiting:
        yield _from_rows(waiting, schema)


def _from_rows(rows: list[Row], schema: pa.Schema) -> pa.RecordBatch:
    numbers, cells, errors, inputs = zip(*rows, strict=True)
    no_cells = [None] * (len(schema) - 3)
    columns = zip(*(no_cells if each is None else each for each in cells), strict=True)
    arrays = [
        pa.array(values, type)
        for values, type in zip([*columns, numbers, errors, inputs], schema.types, strict=True)
    ]
    return pa.record_batch(arrays, schema=schema)
