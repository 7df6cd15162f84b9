"""Excel's binary workbooks, which have the parts of xlsx with records in place of XML.

We read the records ourselves, because no library both streams them and gives a cell's format.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from lakedock.readers import limits
from lakedock.readers.compression import open_zip
from lakedock.readers.content import Content
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.sheets import Sheet, Workbook
from lakedock.readers.sheets.cells import CellConverter
from lakedock.readers.sheets.number_formats import NumberFormat, number_format
from lakedock.readers.sheets.package import Package, workbook_part
from lakedock.readers.sheets.xlsb_records import integer, records, sheet_records, string
from lakedock.readers.sheets.xml_parts import as_workbook_error

_SHARED_STRING, _FORMAT, _STYLE, _PROPERTIES, _SHEET = 19, 44, 47, 153, 156
_CELL_STYLES_BEGIN, _CELL_STYLES_END = 617, 618
_RECORD_BYTES = 16  # A record is far smaller than its XML, and than its value in memory.
_NO_STRING = 0xFFFFFFFF


def matches(content: Content) -> bool:
    return workbook_part(content).lower().endswith(".bin")


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Workbook]:
    with open_zip(content) as archive:
        with as_workbook_error():
            sheets = _Workbook(archive).sheets
        yield Workbook(sheets)


class _Workbook:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        package = Package(archive)
        self._strings = [
            string(body, 1) for type, body in self._held(package.strings) if type == _SHARED_STRING
        ]
        self._formats = list(self._cell_formats(package.styles))
        self._from_1904 = False
        self.sheets: list[Sheet] = []
        for type, body in self._held(package.workbook):
            if type == _PROPERTIES:
                self._from_1904 = bool(body[0] & 1)
            elif type == _SHEET and (length := integer(body, 8)) != _NO_STRING:
                name, hidden = string(body, 12 + 2 * length), bool(integer(body, 0))
                if part := package.sheet(string(body, 8)):
                    self.sheets.append(Sheet(name, hidden, partial(self._records, part)))
                    limits.check_sheets(len(self.sheets))

    def _held(self, name: str | None) -> Iterator[tuple[int, bytes]]:
        """Yield the records of a part whose content stays in memory."""
        if name:
            size = self._archive.getinfo(name).file_size
            limits.check_workbook_part(size)
            for count, record in enumerate(records(self._archive, name)):
                limits.check_workbook_part(size + count * _RECORD_BYTES)
                yield record

    def _cell_formats(self, name: str | None) -> Iterator[NumberFormat]:
        codes: dict[int, str] = {}
        of_cells = False
        for type, body in self._held(name):
            if type == _FORMAT:
                codes[integer(body, 0, 2)] = string(body, 2)
            elif type in (_CELL_STYLES_BEGIN, _CELL_STYLES_END):
                of_cells = type == _CELL_STYLES_BEGIN
            elif type == _STYLE and of_cells:
                format_id = integer(body, 2, 2)
                yield number_format(format_id, codes.get(format_id))

    def _records(self, name: str, converter: CellConverter) -> Iterator[Record]:
        converter.from_1904 = self._from_1904
        return sheet_records(self._archive, name, self._strings, self._formats, converter)
