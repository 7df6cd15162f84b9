"""What each format's reader returns, and how its rows are gathered into Arrow batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.names import ERROR, ROW_ID, SOURCE_INPUT
from lakedock.notices import Notices
from lakedock.types.blanks import WHITE_SPACE
from lakedock.types.parts import Part

if TYPE_CHECKING:
    from lakedock.readers.grid.outline import Outline

NOT_DATA_PREFIX = "Not data: "

_SMALL_BATCH_BYTES = 4_000_000
_SMALL_COLUMN_BYTES = 16_000
_BATCH_CELLS = 250_000
_BATCH_CHARACTERS = 8_000_000


class Row(NamedTuple):
    number: int
    cells: Sequence[str] | None  # A cell for each header, or None for a damaged record.
    error: str | None = None
    source_input: str | None = None


class SetAside(Row):
    """A record of a grid that is damaged or not data. Its cells are kept only to be drawn."""

    sent: Sequence[str] = ()


class Block(NamedTuple):
    """Valid rows that are already in Arrow, as row numbers and a string array for each header."""

    numbers: pa.Array
    columns: Sequence[pa.Array]

    def without_blank_rows(self) -> "Block":
        filled = pa.repeat(False, len(self.numbers))
        for column in self.columns:
            filled = pc.or_(filled, pc.not_equal(pc.utf8_trim(column, WHITE_SPACE), ""))
            if filled.true_count == len(filled):
                return self
        return self.where(filled)

    def where(self, mask: pa.Array) -> "Block":
        return Block(self.numbers.filter(mask), [each.filter(mask) for each in self.columns])


@dataclass
class Extract:
    """The table that a format's reader found in a file."""

    headers: Sequence[str]
    rows: Iterable[Row | Block]
    notices: Notices = field(default_factory=Notices)  # These may grow until `rows` is exhausted.
    # The positions of the columns that the format stores as numbers, and not as text.
    stored_values: set[int] = field(default_factory=set)
    semicolons: bool = False
    # This is False for a ledger, whose errors report failed items and not damage to the file.
    errors_are_damage: bool = True
    outline: "Outline | None" = None  # For a table that was found in a grid of cells.
    sheets: Sequence[str] = ()  # The names of a workbook's sheets.
    sheet: str | None = None  # The one that was read.
    format: str | None = None  # The original's, if this is a copy that has replaced it.
    parts: Sequence[Part] = ()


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
            size += len("".join(filter(None, item.cells or ()))) + len(item.source_input or "")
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
    return pa.record_batch([*columns, numbers, errors, inputs], schema=schema)
