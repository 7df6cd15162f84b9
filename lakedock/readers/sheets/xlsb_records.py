"""Streams the records of an xlsb workbook's parts, and reads the cells among them."""

import struct
import zipfile
from collections.abc import Iterator, Sequence

from xlrd import error_text_from_code

from lakedock.readers import limits
from lakedock.readers.compression import open_member
from lakedock.readers.content import CHUNK_BYTES, damaged_workbook
from lakedock.readers.grid.records import Record
from lakedock.readers.sheets.cells import CellConverter, put_cell
from lakedock.readers.sheets.number_formats import GENERAL, NumberFormat
from lakedock.readers.sheets.xml_parts import as_workbook_error
from lakedock.settings import get_settings

# The types of record, as the specification MS-XLSB numbers them.
_ROW, _BLANK, _COMPACT, _ERROR, _BOOLEAN, _NUMBER, _TEXT, _SHARED_TEXT = range(8)
_RICH_TEXT, _END_OF_CELLS, _DIMENSIONS, _MERGE = 62, 146, 148, 176
_FORMULAS = {8: _TEXT, 9: _NUMBER, 10: _BOOLEAN, 11: _ERROR}
_SHORT_CELLS = range(12, 19)  # These are the types 1 to 7, for the cell after the last.
_LONGEST_HEADER = 6
_MOST_IN_A_ROW = 100_000  # A row has 16,384 cells at most, each with a few records.
_SMALLEST_CELL = 10


def records(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[int, bytes]]:
    """Yield each record's type and body. Both type and size are written in groups of 7 bits."""
    data, at, count = b"", 0, 0
    with open_member(archive, name) as stream:
        while True:
            if len(data) - at < _LONGEST_HEADER:
                data, at = data[at:] + stream.read(CHUNK_BYTES), 0
                if not data:
                    return
                limits.check_sheet_cells(count // 2)  # Each cell may have a row's record too.
            type, at = _varint(data, at)
            size, at = _varint(data, at)
            if at + size > len(data):
                if size > 2 * limits.record_bytes():
                    raise limits.record_too_long()
                data, at = data[at:] + stream.read(size + CHUNK_BYTES), 0
                if size > len(data):
                    raise damaged_workbook()
                limits.check_sheet_cells(count // 2)
            yield type, data[at : at + size]
            at += size
            count += 1


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in (0, 7, 14, 21):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            break
    return value, at


def integer(body: bytes, at: int, size: int = 4) -> int:
    if len(body) < at + size:
        raise damaged_workbook()
    return int.from_bytes(body[at : at + size], "little")


def string(body: bytes, at: int) -> str:
    end = at + 4 + 2 * integer(body, at)
    if len(body) < end:
        raise damaged_workbook()
    return body[at + 4 : end].decode("utf-16-le", "replace")


def sheet_records(
    archive: zipfile.ZipFile,
    name: str,
    strings: Sequence[str],
    formats: Sequence[NumberFormat],
    converter: CellConverter,
) -> Iterator[Record]:
    row, column, is_whole = 0, -1, False
    in_row = 0
    cells: list[str] = []

    def text_of(type: int, body: bytes) -> str:
        """`body` is the cell's style, and then its value."""
        if type in (_NUMBER, _COMPACT):
            number = _compact_number(body) if type == _COMPACT else _double(body[4:12])
            style = integer(body, 0, 3)
            format = formats[style] if style < len(formats) else GENERAL
            return converter.number(repr(number), format, row, column)
        if type == _SHARED_TEXT:
            return strings[integer(body, 4)]
        if type == _BOOLEAN:
            return "TRUE" if body[4] else "FALSE"
        if type == _ERROR:
            return converter.error(error_text_from_code.get(body[4], "#N/A"), row)
        return "" if type == _BLANK else string(body, 4 if type == _TEXT else 5)

    with as_workbook_error():
        for type, body in records(archive, name):
            in_row += not is_whole
            if in_row > _MOST_IN_A_ROW:
                raise damaged_workbook()
            if type in (_ROW, _END_OF_CELLS):
                in_row = 0
                if cells:
                    yield Record(row, cells)
                is_whole = type == _END_OF_CELLS
                row, column, cells = row if is_whole else integer(body, 0) + 1, -1, []
            elif type in _SHORT_CELLS:
                column += 1
                put_cell(cells, column, text_of(type - _SHORT_CELLS.start + 1, body), row)
            elif type < _SHORT_CELLS.start or type == _RICH_TEXT:
                column = integer(body, 0)
                put_cell(cells, column, text_of(_FORMULAS.get(type, type), body[4:]), row)
            elif type == _MERGE:
                converter.merged(integer(body, 0) + 1, integer(body, 4) + 1)
            elif type == _DIMENSIONS:
                # These count empty cells too, so only a part that is large enough is refused.
                most = get_settings().max_sheet_cells
                if archive.getinfo(name).file_size > most * _SMALLEST_CELL:
                    limits.check_sheet_cells((integer(body, 4) + 1) * (integer(body, 12) + 1))
    if not is_whole:
        raise damaged_workbook()


def _double(data: bytes) -> float:
    return float(struct.unpack("<d", data)[0])


def _compact_number(body: bytes) -> float:
    """Thirty bits hold an integer or the top of a double, and two say which and if in cents."""
    (bits,) = struct.unpack_from("<i", body, 4)
    value = bits >> 2 if bits & 2 else _double(struct.pack("<4xi", bits & ~3))
    return float(value / 100 if bits & 1 else value)
