"""Chooses a workbook's sheet and reads the table in it. Each format supplies the cells."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers import limits
from lakedock.readers.grid import find_table
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.sheet_rank import SAMPLE_ROWS, Rank, rank_sheet
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Block, Extract, Row
from lakedock.readers.sheets.cells import CellConverter

_SHEETS_NAMED = 10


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

    return Extract(
        grid.headers,
        rows(),
        notices,
        stored_values=converter.stored,
        outline=grid.outline,
        sheets=[each.name for each in sheets],
        sheet=sheet.name,
    )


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
    names = [sheet.name for sheet in sheets]
    ranked = [(rank_sheet(sheet.name, _first_rows(sheet), names), sheet) for sheet in sheets]
    # A visible sheet wins over a hidden one, which the sender seldom meant to send.
    _, chosen = max(ranked, key=lambda pair: (pair[0] >= Rank.LIST and not pair[1].hidden, pair[0]))
    if others := [sheet for rank, sheet in ranked if rank >= Rank.LIST and sheet is not chosen]:
        notices.add(
            Code.PARTLY_READ,
            f"Only the sheet {chosen.name} was read, although these hold a table too: "
            f"{_names(others)}. To read another, set the reading setting sheet.",
        )
    return chosen


def _first_rows(sheet: Sheet) -> Sequence[Record]:
    if sheet.first_rows is not None:
        return sheet.first_rows
    return list(islice(sheet.records(CellConverter(Notices())), SAMPLE_ROWS))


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
