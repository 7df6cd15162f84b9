"""OpenDocument spreadsheets.

We parse their XML ourselves, since a few bytes can repeat a cell a billion times, and since only
the text shown for a number says whether it has leading zeros.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from lakedock.errors import FileError
from lakedock.notices import Notices
from lakedock.readers import limits
from lakedock.readers.compression import open_member, open_zip, zip_names
from lakedock.readers.content import Content
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.sheets import SAMPLE_ROWS, Sheet, Workbook
from lakedock.readers.sheets.cells import CellConverter
from lakedock.readers.sheets.ods_cells import OdsCells


def matches(content: Content) -> bool:
    if "mimetype" not in (zip_names(content) or ()):
        return False
    with open_zip(content) as archive, open_member(archive, "mimetype") as stream:
        return stream.read(100).startswith(b"application/vnd.oasis.opendocument.spreadsheet")


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Workbook]:
    with open_zip(content) as archive:
        _refuse_password(archive)
        # All sheets are in one part, so a first pass finds their names and first rows.
        first_pass = OdsCells(CellConverter(Notices()), wanted=None)
        samples: dict[int, list[Record]] = {}
        for row in first_pass.read(archive):
            first_rows = samples.setdefault(row.sheet, [])
            first_rows += [row.record] * min(row.repeats, SAMPLE_ROWS - len(first_rows))
        sheets = [
            Sheet(name, hidden, partial(_records, archive, at), samples.get(at, ()))
            for at, (name, hidden) in enumerate(first_pass.sheets)
        ]
        yield Workbook(sheets)


def _refuse_password(archive: zipfile.ZipFile) -> None:
    if "META-INF/manifest.xml" in archive.namelist():
        with open_member(archive, "META-INF/manifest.xml") as stream:
            if b"encryption-data" in stream.read(limits.MB):
                raise FileError("The workbook is protected by a password. Save it without one.")


def _records(archive: zipfile.ZipFile, sheet: int, converter: CellConverter) -> Iterator[Record]:
    for row in OdsCells(converter, wanted=sheet).read(archive):
        for copy in range(row.repeats):
            yield row.record._replace(number=row.record.number + copy)
