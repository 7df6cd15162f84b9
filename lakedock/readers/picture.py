"""A file's first and last rows as its sheet looked, each with the part that it was given."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.readers.columns import KnownColumns
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import NOT_DATA_PREFIX, Block, Row, SetAside
from lakedock.readers.table import Table, open_table

MOST_COLUMNS = 60
_FIRST_ROWS, _LAST_ROWS = 12, 8
_MOST_ABOVE = 30
_MOST_SET_ASIDE = 15  # Between the first rows and the last.
_LONGEST_CELL = 200
_SECONDS = 5


class Part(StrEnum):
    ABOVE = auto()
    HEADER = auto()
    DATA = auto()
    NOT_DATA = auto()
    DAMAGED = auto()


class DrawnRow(NamedTuple):
    number: int
    part: Part
    cells: Sequence[str | None]  # None stands for a cell that is withheld.
    reason: str = ""


@dataclass(frozen=True)
class Picture:
    rows: Sequence[DrawnRow]
    columns: Sequence[str]  # The name of each column of the table.
    has_header: bool
    reaches_end: bool  # If not, the time ran out before the last rows.
    is_grid: bool  # If not, as for JSON, the header and the rows are beyond doubt.
    sheets: Sequence[str]
    sheet: str | None

    @property
    def width(self) -> int:
        return max((len(row.cells) for row in self.rows), default=0)


def draw(path: Path, name: str, settings: ReadingSettings, known: KnownColumns) -> Picture:
    """Read the file again. One whose header or sheet is in doubt is drawn as if it had none set."""
    deadline = time.monotonic() + _SECONDS
    try:
        with open_table(path, name, settings, known) as table:
            return _picture_of(table, deadline)
    except FileError as error:
        if error.code not in ("header_row", "other_columns", "sheet", "empty_file"):
            raise
        plain: dict[str, object] = {"header_row": 0, "column_names": []}
        if error.code in ("sheet", "empty_file"):
            plain = {"sheet": None}
    with open_table(path, name, settings.model_copy(update=plain)) as table:
        return _picture_of(table, deadline)


def _picture_of(table: Table, deadline: float) -> Picture:
    extract = table.extract
    above, header = (extract.outline.above, extract.outline.header) if extract.outline else ((), ())
    top = [_drawn(each.number, Part.ABOVE, each.cells) for each in above[-_MOST_ABOVE:]]
    top += [_drawn(each.number, Part.HEADER, each.cells) for each in header]
    first: list[Row] = []
    between: list[Row] = []
    last: deque[Row] = deque(maxlen=_LAST_ROWS)
    reaches_end = True
    for item in extract.rows:
        for row in [item] if isinstance(item, Row) else _ends_of(item):
            if len(first) < _FIRST_ROWS:
                first.append(row)
                continue
            if len(last) == _LAST_ROWS and last[0].error and len(between) < _MOST_SET_ASIDE:
                between.append(last[0])
            last.append(row)
        if len(first) == _FIRST_ROWS and time.monotonic() > deadline:
            reaches_end = False
            last.clear()
            break
    return Picture(
        rows=[*top, *map(_drawn_row, (*first, *between, *last))],
        columns=[column.name for column in table.columns],
        has_header=table.has_header,
        reaches_end=reaches_end,
        is_grid=extract.outline is not None and extract.format is None,
        sheets=extract.sheets,
        sheet=extract.sheet,
    )


def _ends_of(block: Block) -> Iterator[Row]:
    length = len(block.numbers)
    for at in (*range(min(_FIRST_ROWS, length)), *range(_FIRST_ROWS, length)[-_LAST_ROWS:]):
        cells = [column[at].as_py() for column in block.columns[:MOST_COLUMNS]]
        yield Row(block.numbers[at].as_py(), cells)


def _drawn_row(row: Row) -> DrawnRow:
    if not row.error:
        return _drawn(row.number, Part.DATA, row.cells or ())
    cells = row.sent if isinstance(row, SetAside) else [row.source_input or ""]
    reason = row.error.removeprefix(NOT_DATA_PREFIX)
    part = Part.DAMAGED if reason == row.error else Part.NOT_DATA
    return _drawn(row.number, part, cells, reason[0].upper() + reason[1:_LONGEST_CELL])


def _drawn(number: int, part: Part, cells: Sequence[str], reason: str = "") -> DrawnRow:
    shown = [(cell or "")[:_LONGEST_CELL] for cell in cells[:MOST_COLUMNS]]
    return DrawnRow(number, part, shown, reason)
