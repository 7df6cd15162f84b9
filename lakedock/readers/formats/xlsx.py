"""Excel workbooks since 2007.

We parse their XML ourselves, because no library both streams in bounded memory and shows what
decides a cell's text: its number format, its formula error, and the digits as they were saved.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa

from lakedock.readers import limits
from lakedock.readers.compression import open_member, open_zip
from lakedock.readers.content import CHUNK_BYTES, Content
from lakedock.readers.grid.records import Record, RecordBlock
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.sheets import SAMPLE_ROWS, Sheet, Workbook
from lakedock.readers.sheets.cells import CellConverter
from lakedock.readers.sheets.number_formats import GENERAL, NumberFormat, number_format
from lakedock.readers.sheets.package import Package, workbook_part
from lakedock.readers.sheets.xlsx_cells import SharedStrings, SheetCells
from lakedock.readers.sheets.xlsx_values import CellValues
from lakedock.readers.sheets.xml_parts import as_workbook_error, elements, local
from lakedock.settings import get_settings

_SMALLEST_CELL = len("<c><v>1</v></c>")


def matches(content: Content) -> bool:
    return bool(workbook_part(content))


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
        self._strings = pa.array([], pa.large_string())
        if package.strings:
            self._strings = SharedStrings().read(archive, package.strings)
        self._formats: dict[str, NumberFormat] = {}
        if package.styles:
            self._read_formats(package.styles)
        self._from_1904 = False
        self.sheets: list[Sheet] = []
        for tag, values in elements(archive, package.workbook):
            if tag == "workbookPr":
                self._from_1904 |= values.get("date1904") in ("1", "true")
            elif tag == "sheet":
                id = next((value for name, value in values.items() if local(name) == "id"), "")
                if part := package.sheet(id):
                    hidden = values.get("state", "visible") != "visible"
                    self.sheets.append(Sheet(values["name"], hidden, partial(self._records, part)))
                    limits.check_sheets(len(self.sheets))

    def _read_formats(self, name: str) -> None:
        codes: dict[int, str] = {}
        section = ""
        styles = 0
        for tag, values in elements(self._archive, name):
            if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
                section = tag
            elif (section, tag) == ("numFmts", "numFmt"):
                codes[int(values["numFmtId"])] = values.get("formatCode", "")
            elif (section, tag) == ("cellXfs", "xf"):
                format_id = int(values.get("numFmtId", 0))
                if (format := number_format(format_id, codes.get(format_id))) != GENERAL:
                    self._formats[str(styles)] = format
                styles += 1

    def _records(self, name: str, converter: CellConverter) -> Iterator[Record | RecordBlock]:
        converter.from_1904 = self._from_1904
        cells = SheetCells(CellValues(self._strings, self._formats, converter))
        for count, record in enumerate(cells.read(self._archive, name)):
            if count == SAMPLE_ROWS:  # Only a chosen sheet is read beyond its sample.
                self._count_cells(name)
            yield record

    def _count_cells(self, name: str) -> None:
        """Refuse an oversized sheet by counting its tags, which takes seconds and not minutes."""
        most = get_settings().max_sheet_cells
        if self._archive.getinfo(name).file_size < most * _SMALLEST_CELL:
            return
        cells = 0
        with open_member(self._archive, name) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                cells += chunk.count(b"</c>")
                limits.check_sheet_cells(cells)
