"""The XML spreadsheet of Excel 2003, which report programs still write and name .xls."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from lakedock.notices import Notices
from lakedock.readers import limits
from lakedock.readers.content import Content
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.sheets import Sheet, Workbook
from lakedock.readers.sheets.cells import CellConverter
from lakedock.readers.sheets.xml_2003_cells import Xml2003Cells
from lakedock.readers.text.decoding import DecodedText, head_text
from lakedock.readers.text.markup import markup_text

_START = re.compile(
    r"(?:\s|<\?[^>]*>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\])?>)*+"
    r"<(\w+:)?Workbook\s[^>]*urn:schemas-microsoft-com:office:spreadsheet",
    re.DOTALL,
)


def matches(content: Content) -> bool:
    return _START.match(head_text(content) or "") is not None


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Workbook]:
    text = markup_text(content, settings.encoding)
    cells = 0
    for piece in text.pieces():  # Counting takes seconds, where parsing too many takes minutes.
        cells += piece.count("Data>")
        limits.check_sheet_cells(cells)
    # All sheets are in one document, so a first pass finds their names.
    first_pass = Xml2003Cells(CellConverter(Notices()), wanted=None)
    samples: dict[int, list[Record]] = {}
    for sheet, record in first_pass.read(text):
        samples.setdefault(sheet, []).append(record)
    sheets = [
        Sheet(name, at in first_pass.hidden, partial(_records, text, at), samples.get(at, ()))
        for at, name in enumerate(first_pass.names)
    ]
    yield Workbook(sheets, [text.notices])


def _records(text: DecodedText, sheet: int, converter: CellConverter) -> Iterator[Record]:
    return (record for _, record in Xml2003Cells(converter, wanted=sheet).read(text))
