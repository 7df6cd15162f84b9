"""Ranks a workbook's sheets and reads the table in one. Each format supplies the cells."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.errors import FileError
from lakedock.notices import Notices
from lakedock.readers import limits
from lakedock.readers.grid import find_table
from lakedock.readers.grid.records import Record, RecordBlock, one_by_one
from lakedock.readers.grid.sheet_rank import SAMPLE_ROWS, Rank, rank_sheet
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Block, Extract, Row
from lakedock.readers.sheets.cells import CellConverter


class Sheet(NamedTuple):
    name: str
    hidden: bool
    # This yields the rows that have a value, without their trailing empty cells.
    records: Callable[[CellConverter], Iterator[Record | RecordBlock]]
    first_rows: Sequence[Record] | None = None  # A sample, if the format has already read one.


class Workbook(NamedTuple):
    sheets: Sequence[Sheet]
    notices: Sequence[Notices] = ()  # Those about the file as a whole.


def read_sheet(workbook: Workbook, sheet: Sheet, settings: ReadingSettings) -> Extract:
    notices = Notices()
    converter = CellConverter(notices)
    grid = find_table(within_limits(sheet.records(converter)), settings, notices, pad=True)
    if grid is None:
        raise FileError(
            f"The sheet {sheet.name} is empty. Upload a workbook with a table in it, or check the "
            "reading setting sheet.",
            code="empty_file",
        )

    for each in workbook.notices:
        notices.extend(each)

    def rows() -> Iterator[Row | Block]:
        yield from grid.rows
        # An xlsx sheet lists its merged ranges after its cells, so they are known only now.
        converter.warn_of_merges(grid.header_row)

    return Extract(
        grid.headers,
        rows(),
        notices,
        stored_values=converter.stored,
        outline=grid.outline,
        sheets=[each.name for each in workbook.sheets],
        sheet=sheet.name,
    )


def ranks_of(sheets: Sequence[Sheet]) -> list[Rank]:
    if not sheets:
        raise FileError("The workbook has no sheet of cells. Upload one with a table in it.")
    if len(sheets) == 1:
        return [Rank.TABLE]
    names = [sheet.name for sheet in sheets]
    return [_rank(sheet, names) for sheet in sheets]


def _rank(sheet: Sheet, names: Sequence[str]) -> Rank:
    try:
        return rank_sheet(sheet.name, _first_rows(sheet), names)
    except FileError:  # The settings may ask for another sheet. If not, reading this one fails.
        return Rank.TABLE


def _first_rows(sheet: Sheet) -> Sequence[Record]:
    if sheet.first_rows is not None:
        return sheet.first_rows
    return list(islice(one_by_one(sheet.records(CellConverter(Notices()))), SAMPLE_ROWS))


def within_limits(items: Iterable[Record | RecordBlock]) -> Iterator[Record | RecordBlock]:
    width = size = 0
    longest = limits.record_bytes()
    for item in items:
        if isinstance(item, Record):
            last, cells = item.number, len(item.cells)
        else:
            last, cells = item.first + len(item.columns[0]) - 1, len(item.columns)
        if cells > width:
            width = cells
            limits.check_columns(width)
        limits.check_sheet_cells(last * width)
        # Cells can refer to one shared string, so a small workbook can expand to any size.
        size += _checked_length(item, longest)
        limits.check_unpacked(size)
        yield item


def _checked_length(item: Record | RecordBlock, longest: int) -> int:
    """Count the characters, and refuse a record of more than `longest` bytes."""
    if isinstance(item, RecordBlock):
        length: int = pc.sum(pc.utf8_length(pa.chunked_array(item.columns))).as_py()
        if length * 4 <= longest:
            return length
        return sum(_checked_length(record, longest) for record in item.records())
    length = sum(map(len, item.cells))
    if length > longest:
        raise limits.record_too_long(item.number)
    if length * 4 > longest:
        limits.check_record("".join(item.cells), item.number)
    return length
