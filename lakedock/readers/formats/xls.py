"""Excel workbooks from before 2007, in their container or as bare BIFF records."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import xlrd
from xlrd.biffh import XLRDError
from xlrd.compdoc import SIGNATURE
from xlrd.sheet import Cell

from lakedock.errors import FileError
from lakedock.notices import Notices
from lakedock.readers.compound_files import checked_streams, decrypted, has_stream
from lakedock.readers.content import Content, damaged_workbook
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.sheets import Sheet, Workbook
from lakedock.readers.sheets.cells import CellConverter
from lakedock.readers.sheets.number_formats import GENERAL, NumberFormat, number_format
from lakedock.readers.text.decoding import DecodedText

# The record that opens each version of BIFF, and its length.
_BARE = re.compile(rb"\x09[\x00\x02\x04\x08][\x04\x06\x08\x10]\x00..[\x05\x10\x00][\x00\x01]", re.S)
_UNICODE_SINCE = 80
_ENCRYPTED_SHARE = 1 / 10  # Decrypting takes twenty times the file's size in memory.


def matches(content: Content) -> bool:
    """Word and Outlook use the same container, so look for a workbook's name in it."""
    return (
        _BARE.match(content.head) is not None
        or (content.head.startswith(SIGNATURE) and content.extension == "xls")
        or has_stream(content, ("Workbook", "Book"))
    )


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Workbook]:
    notices = Notices()
    with _as_workbook_error():
        book = _open(content, settings.encoding, notices)
        formats = [_format_of(book, style.format_key) for style in book.xf_list]
        hidden = book._sheet_visibility  # type: ignore[attr-defined]
        sheets = [
            Sheet(name, any(hidden[at : at + 1]), partial(_records, book, at, formats))
            for at, name in enumerate(book.sheet_names())
        ]
    with book:
        yield Workbook(sheets, [notices])


def _open(content: Content, encoding: str | None, notices: Notices) -> xlrd.Book:
    data = content.whole()
    if data.startswith(SIGNATURE):
        checked_streams(data)
    try:
        book = _book(data)
    except XLRDError as error:
        if "encrypted" not in str(error):
            raise
        return _book(decrypted(content.whole(_ENCRYPTED_SHARE)))
    if book.biff_version >= _UNICODE_SINCE or book.codepage:
        return book
    # The file does not name its code page, so xlrd took each byte for a character of Latin-1.
    values = (
        value for sheet in book for row in range(sheet.nrows) for value in sheet.row_values(row)
    )
    written = "\n".join(value for value in values if isinstance(value, str))
    if written.isascii():
        return book
    text = DecodedText(Content.of(content.name, written.encode("latin-1")), encoding)
    notices.extend(text.notices)
    for _ in text.pieces():  # This fails with a message that names the setting.
        pass
    return _book(data, text.encoding)


def _book(data: bytes, encoding: str | None = None) -> xlrd.Book:
    return xlrd.open_workbook(
        file_contents=data,
        logfile=io.StringIO(),  # The log of xlrd can quote cells, so it is discarded.
        encoding_override=encoding,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
    )


def _format_of(book: xlrd.Book, key: int) -> NumberFormat:
    format = book.format_map.get(key)
    return number_format(key, format.format_str if format else None)


def _records(
    book: xlrd.Book, position: int, formats: list[NumberFormat], converter: CellConverter
) -> Iterator[Record]:
    converter.from_1904 = book.datemode == 1
    with _as_workbook_error():
        sheet = book.sheet_by_index(position)
        if book.on_demand:  # The oldest versions are read whole, and only once.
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


@contextmanager
def _as_workbook_error() -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except Exception:  # xlrd raises all sorts of errors on a damaged file.
        raise damaged_workbook() from None
