"""Find the table in rows of cells. Text files and sheets both come through here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers import limits
from lakedock.readers.grid.body import Body
from lakedock.readers.grid.footer import may_be_footer
from lakedock.readers.grid.header import Header, find_header
from lakedock.readers.grid.interruptions import Interruptions
from lakedock.readers.grid.kinds import TYPED, is_label, kind_of
from lakedock.readers.grid.records import Record, RecordBlock
from lakedock.readers.grid.shape import Shape
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Block, Row
from lakedock.settings import get_settings
from lakedock.types.blanks import null_words

_FEWEST_RECORDS, _MOST_RECORDS = 20, 1000
_MOST_CELLS = 50_000
_MOST_CHARACTERS = 30_000_000


class Grid(NamedTuple):
    headers: Sequence[str]
    rows: Iterator[Row | Block]
    usual_length: int  # The number of cells in a typical record.
    header_row: int  # The last of its lines, or 0.


def find_table(
    source: Iterable[Record | RecordBlock],
    settings: ReadingSettings,
    notices: Notices,
    *,
    pad: bool = False,
    one_column: bool = False,
) -> Grid | None:
    """The table in `source`, or None if all its rows are blank.

    With `pad`, as for a sheet, a record's length says nothing: its last cells are just empty.
    With `one_column`, the table is known to have no more, so longer records are damaged.
    """
    items = iter(source)
    if settings.header_row:
        items = _from_row(items, settings.header_row, notices)
    opening = _read_opening(items)
    if not opening and not settings.header_row:
        return None
    if pad and opening:
        width = max(len(record.cells) for record in opening)
        opening = [_padded(record, width) for record in opening]
        items = (_padded(item, width) if isinstance(item, Record) else item for item in items)
    if settings.header_row is None:
        header = find_header(opening, notices, one_column)
    else:
        header = _given_header(opening, settings.header_row)
    below = header.below
    for record in header.above:
        notices.add(
            Code.SKIPPED_ROWS,
            "Skipped above the header: {rows}. If the header is elsewhere, set the reading "
            "setting header_row.",
            record.number,
        )
    lines = opening[len(header.above) : len(opening) - len(below)]
    data = _typical_rows(below)
    headers = _fit_to_rows(header.cells, lines, data, notices)
    limits.check_columns(len(headers))
    shape = Shape(headers, data, null_words(settings.null_values))
    if shape.usual_length > shape.width:
        notices.add(
            Code.UNEVEN_ROWS,
            "The rows end in more separators than the header has. The empty cells after the last "
            "column were ignored; check that the header names every column.",
        )
    interruptions = Interruptions([line.cells for line in lines], header.above, shape)
    rows = Body(shape, interruptions, notices).rows(chain(below, items))
    return Grid(headers, rows, shape.usual_length, lines[-1].number if lines else 0)


def _from_row(
    items: Iterator[Record | RecordBlock], row: int, notices: Notices
) -> Iterator[Record | RecordBlock]:
    for item in items:
        if isinstance(item, RecordBlock) or item.number >= row:
            return chain([item], items)
        if not item.is_blank():
            notices.add(
                Code.SKIPPED_ROWS,
                "Skipped above the header, as header_row says: {rows}.",
                item.number,
            )
    return items


def _read_opening(items: Iterator[Record | RecordBlock]) -> list[Record]:
    """Enough records to learn the table's shape from. Blank ones show as gaps in the numbers."""
    records: list[Record] = []
    cells = characters = 0
    most_cells = get_settings().max_columns
    for record in items:
        assert isinstance(record, Record), "Runs start once the table is found"
        if record.is_blank():
            continue
        if len(record.cells) > most_cells and not records:
            limits.check_columns((record.filled() or [0])[-1] + 1)
        records.append(record)
        cells += len(record.cells)
        characters += sum(map(len, record.cells)) + 8 * len(record.cells)
        enough = len(records) >= _FEWEST_RECORDS and cells > _MOST_CELLS
        if enough or len(records) == _MOST_RECORDS or characters > _MOST_CHARACTERS:
            break
    return records


def _padded(record: Record, width: int) -> Record:
    return record._replace(cells=[*record.cells, *[""] * (width - len(record.cells))])


def _given_header(opening: list[Record], row: int) -> Header:
    if row == 0:
        lengths = Counter(len(record.cells) for record in opening)
        return Header([""] * max(lengths, key=lambda n: (lengths[n] * n, n)), (), opening)
    if not opening or opening[0].number != row:
        raise FileError(
            f"Row {row} is empty or missing, but the reading setting header_row "
            "says that it is the header. Correct the file or the setting.",
            code="header_row",
        )
    return Header(opening[0].cells, (), opening[1:])


def _typical_rows(below: Sequence[Record]) -> Sequence[Record]:
    """The records to learn from: without what may be a footer or another table."""
    for at in range(2, len(below)):
        record, before = below[at], below[at - 1]
        if record.number > before.number + 1 and len(filled := record.filled()) > 1:
            was_typed = any(kind_of(cell) in TYPED for cell in before.cells[: filled[-1] + 1])
            if was_typed and all(is_label(record.cells[each]) for each in filled):
                below = below[:at]
                break
    return list(dropwhile(may_be_footer, reversed(below)))[::-1] or below


def _fit_to_rows(
    cells: Sequence[str], lines: Sequence[Record], data: Sequence[Record], notices: Notices
) -> list[str]:
    """Take out of the header the empty cells that the rows do not have."""
    headers = list(cells)
    if not lines:
        return headers
    lengths = Counter(len(record.cells) for record in data if not record.fault)
    usual = max(lengths, key=lambda n: (lengths[n], n), default=0)
    for line in lines:
        if line.fault and 0 < usual < len(headers):
            raise FileError(
                f"The header in row {line.number} has a quote that does not close. Correct it, or "
                "set the reading setting quote or header_row.",
                code="header_row",
            )
        if line.fault:
            notices.add(
                Code.QUOTES, "A stray quote in the header ({rows}) was ignored.", line.number
            )
    if usual > get_settings().max_columns:  # A spreadsheet can export thousands of empty ones.
        usual = max((record.filled() or [0])[-1] + 1 for record in data)
    while len(headers) > max(usual, 1) and not headers[-1].strip():
        headers.pop()
    named = [header for header in headers if header.strip()]
    if len(named) == len(headers) - 1 == usual and lengths[usual] == lengths.total() > 1:
        notices.add(
            Code.HEADER_ROW,
            "The header in {rows} has an empty cell that no row has, which was "
            "ignored. Check that each value is under the right name.",
            lines[0].number,
        )
        return named
    return headers
