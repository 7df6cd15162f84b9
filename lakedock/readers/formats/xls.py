"""Excel workbooks from before 2007."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import xlrd
from xlrd.compdoc import SIGNATURE, CompDoc
from xlrd.sheet import Cell

from lakedock.errors import FileError
from lakedock.readers import limits
from lakedock.readers.content import Content
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.readers.sheets import Sheet, read_workbook
from lakedock.readers.sheets.cells import GENERAL, CellConverter, NumberFormat, number_format
from lakedock.readers.sheets.xml_parts import damaged_workbook

_STREAMS = ("Workbook", "Book")
_ENCRYPTED_XLSX = "EncryptedPackage"


def matches(content: Content) -> bool:
    """Word and Outlook use the same container, so look for a workbook's name in it."""
    if not content.head.startswith(SIGNATURE):
        return False
    names = [f"{name}\0".encode("utf-16-le") for name in (*_STREAMS, _ENCRYPTED_XLSX)]
    return content.extension == "xls" or any(
        name in chunk for chunk in content.chunks() for name in names
    )


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    # This format cannot be streamed, so the whole file counts as text that is held in memory.
    limits.check_workbook_part(sum(map(len, content.chunks())))
    data = b"".join(content.chunks())
    with _as_workbook_error():
        _check_container(data)
        book = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),  # The log of xlrd can quote cells, so it is discarded.
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
        formats = [_format_of(book, style.format_key) for style in book.xf_list]
        hidden = book._sheet_visibility  # type: ignore[attr-defined]
        sheets = [
            Sheet(name, bool(hidden[at]), partial(_records, book, at, formats))
            for at, name in enumerate(book.sheet_names())
        ]
    with book:
        yield read_workbook(sheets, settings)


def _check_container(data: bytes) -> None:
    container = CompDoc(data, logfile=io.StringIO())
    shortest_plain = container.min_size_std_stream  # type: ignore[attr-defined]
    # xlrd would follow a loop in the chain of short sectors for ever.
    starts = [
        each.first_SID
        for each in container.dirlist
        if each.name.title() in _STREAMS and each.tot_size < shortest_plain
    ]
    for sector in starts:
        seen = set()
        while sector >= 0:
            if sector in seen:
                raise damaged_workbook()
            seen.add(sector)
            sector = container.SSAT[sector]
    if any(each.name == _ENCRYPTED_XLSX for each in container.dirlist):
        raise _protected()


def _format_of(book: xlrd.Book, key: int) -> NumberFormat:
    format = book.format_map.get(key)
    return number_format(key, format.format_str if format else None)


def _records(
    book: xlrd.Book, position: int, formats: list[NumberFormat], converter: CellConverter
) -> Iterator[Record]:
    converter.from_1904 = book.datemode == 1
    with _as_workbook_error():
        sheet = book.sheet_by_index(position)
        book.unload_sheet(position)  # Only the sheet in use stays in memory.
        for row in range(sheet.nrows):
            cells = [
                _text(cell, formats, converter, row + 1, column)
                for column, cell in enumerate(sheet.row(row))
            ]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Record(row + 1, cells)
        for first, end, _, _ in sheet.merged_cells:
            converter.merged(first + 1, end)


def _text(
    cell: Cell, formats: list[NumberFormat], converter: CellConverter, row: int, column: int
) -> str:
    if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        style = cell.xf_index or 0
        format = formats[style] if style < len(formats) else GENERAL
        return converter.number(repr(cell.value), format, row, column)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if cell.value else "FALSE"
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return converter.error(xlrd.error_text_from_code.get(int(cell.value), "#N/A"), row)
    return str(cell.value)


def _protected() -> FileError:
    return FileError(
        "The workbook is protected by a password. Save it without one and upload that."
    )


@contextmanager
def _as_workbook_error() -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except Exception as error:  # xlrd raises all sorts of errors on a damaged file.
        raise _protected() if "encrypted" in str(error) else damaged_workbook() from None
