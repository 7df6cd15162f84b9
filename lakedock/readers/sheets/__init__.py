"""Chooses a workbook's sheet and reads the table in it. Each format supplies the cells."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers import limits
from lakedock.readers.grid import find_table
from lakedock.readers.grid.cell_kinds import TYPED, kind_of
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Block, Extract, Row
from lakedock.readers.sheets.cells import CellConverter

SAMPLE_ROWS = 50
_SHEETS_NAMED = 10
_PROSE_WORDS = 4
_NOTHING, _SOMETHING, _LIST, _TABLE = range(4)
_FRONT_MATTER = re.compile(r"cover.?(sheet|page)?|(table.of.)?contents|notes|read.?me", re.I)


class Sheet(NamedTuple):
    name: str
    hidden: bool
    # This yields the rows that have a value, without their trailing empty cells.
    records: Callable[[CellConverter], Iterator[Record]]
    first_rows: Sequence[Record] | None = None  # A sample, if the format has already read one.


def read_workbook(sheets: Sequence[Sheet], settings: ReadingSettings) -> Extract:
    notices = Notices()
    sheet = (
        _find_sheet(sheets, notices) if settings.sheet is None else _named(sheets, settings.sheet)
    )
    converter = CellConverter(notices)
    grid = find_table(_within_limits(sheet.records(converter)), settings, notices, pad=True)
    if grid is None:
        raise FileError(
            f"The sheet {sheet.name} is empty. Upload a workbook with a table in it, or check the "
            "reading setting sheet.",
            code="empty_file",
        )

    def rows() -> Iterator[Row | Block]:
        yield from grid.rows
        # An xlsx sheet lists its merged ranges after its cells, so they are known only now.
        converter.warn_of_merges(grid.header_row)

    return Extract(grid.headers, rows(), notices, stored_values=converter.stored)


def _named(sheets: Sequence[Sheet], wanted: str | int) -> Sheet:
    name = str(wanted).strip().casefold()
    by_name = [sheet for sheet in sheets if sheet.name.strip().casefold() == name]
    by_position = [sheet for at, sheet in enumerate(sheets, 1) if str(at) == name]
    found = by_position + by_name if isinstance(wanted, int) else by_name + by_position
    if not found:
        raise FileError(
            f"The workbook has no sheet {wanted}, which the reading setting sheet asks for. It "
            f"has: {_names(sheets)}.",
            code="sheet",
        )
    return found[0]


def _find_sheet(sheets: Sequence[Sheet], notices: Notices) -> Sheet:
    if not sheets:
        raise FileError("The workbook has no sheet of cells. Upload one with a table in it.")
    if len(sheets) == 1:
        return sheets[0]
    ranked = [(_rank(sheet), sheet) for sheet in sheets]
    # A visible sheet wins over a hidden one, which the sender seldom meant to send.
    _, chosen = max(ranked, key=lambda pair: (pair[0] >= _LIST and not pair[1].hidden, pair[0]))
    if others := [sheet for rank, sheet in ranked if rank >= _LIST and sheet is not chosen]:
        notices.add(
            Code.PARTLY_READ,
            f"Only the sheet {chosen.name} was read, although these hold a table too: "
            f"{_names(others)}. To read another, set the reading setting sheet.",
        )
    return chosen


def _rank(sheet: Sheet) -> int:
    """Rank how much the sheet's first rows look like a table, and not a cover or notes."""
    records = sheet.first_rows
    if records is None:
        records = list(islice(sheet.records(CellConverter(Notices())), SAMPLE_ROWS))
    rows = [[each.cells[at].strip() for at in each.filled()] for each in records]
    rows = [row for row in rows if row]
    wide = [row for row in rows if len(row) > 1 and not row[0].endswith(":")]
    typed = sum(kind_of(row[-1]) in TYPED for row in rows)
    if len(wide) > 1 and _FRONT_MATTER.fullmatch(sheet.name.strip()):
        return _LIST  # It is laid out as a table, but only describes the other sheets.
    if any(len(row) > 2 for row in wide):
        return _TABLE
    if len(wide) > 1:
        # A cover has labels beside values of mixed kinds. A table's column has one kind.
        is_uniform = len({kind_of(row[1]) in TYPED for row in wide[1:]}) == 1
        is_uniform &= kind_of(wide[0][1]) not in TYPED or kind_of(wide[1][1]) in TYPED
        return _TABLE if is_uniform or len(wide) * 2 > SAMPLE_ROWS else _LIST
    if len(rows) > 2 and typed >= len(rows) - 1:
        return _TABLE
    words = sum(len(row[0].split()) for row in rows)
    if len(rows) > 2 and words < len(rows) * _PROSE_WORDS and all(len(row) == 1 for row in rows):
        return _LIST
    return _SOMETHING if rows else _NOTHING


def _names(sheets: Sequence[Sheet]) -> str:
    names = ", ".join(sheet.name for sheet in sheets[:_SHEETS_NAMED])
    return names if len(sheets) <= _SHEETS_NAMED else f"{names} and more"


def _within_limits(records: Iterator[Record]) -> Iterator[Record]:
    width = size = 0
    longest = limits.record_bytes()
    for record in records:
        if len(record.cells) > width:
            width = len(record.cells)
            limits.check_columns(width)
        limits.check_sheet_cells(record.number * width)
        length = sum(map(len, record.cells))
        if length > longest:
            raise limits.record_too_long(record.number)
        if length * 4 > longest:
            limits.check_record("".join(record.cells), record.number)
        # Cells can refer to one shared string, so a small workbook can expand to any size.
        size += length
        limits.check_unpacked(size)
        yield record
