"""A zip of some of an upload's parts, which is the original of a file that has only those.

A member is copied as it is. A sheet is JSON Lines: `[row, cells]` for each row, then an object
with what its cells' formats said.
"""

import io
import json
import zipfile
from collections.abc import Iterator
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from lakedock.errors import FileError
from lakedock.notices import Notice, Notices
from lakedock.readers import limits
from lakedock.readers.compression import BUNDLE_MANIFEST, open_member
from lakedock.readers.grid.records import Record, one_by_one
from lakedock.readers.grid.sheet_rank import Rank
from lakedock.readers.sheets import Sheet, Workbook, within_limits
from lakedock.readers.sheets.cells import CellConverter

BUNDLE_SUFFIX = ".parts.zip"

_MOST_ESCAPING = 8  # JSON can take six bytes for one.
_LARGEST_MANIFEST = 4 * limits.MB


class Entry(BaseModel, frozen=True):
    """One part of an upload."""

    number: int = Field(ge=1, le=limits.MOST_SHEETS)  # Its place among the upload's parts.
    member: str | None = Field(default=None, pattern="^[^\0]*$")
    sheet: str | None = Field(default=None, pattern="^[^\0]*$")
    position: int = 0  # A sheet's place in its workbook.
    hidden: bool = False
    rank: Rank = Rank.TABLE
    format: str = Field(default="unknown", pattern="^[a-z0-9_]{1,30}$")

    @property
    def path(self) -> str:
        """Its name in a bundle."""
        name = "sheet.jsonl" if self.sheet is not None else (self.member or "").split("/")[-1]
        return f"{self.number}/{name}"


class Manifest(BaseModel):
    lakedock_parts: Literal[1] = 1
    names_parts: bool  # Whether `_source_file` names even a lone sheet.
    entries: list[Entry] = Field(min_length=1, max_length=limits.MOST_SHEETS)


class _SheetFacts(BaseModel):
    stored: set[int]
    merged_from: set[int]
    notices: list[Notice]


_LINE: TypeAdapter[tuple[int, list[str]] | _SheetFacts] = TypeAdapter(
    tuple[Annotated[int, Field(ge=1)], list[str]] | _SheetFacts
)


def read_manifest(archive: zipfile.ZipFile) -> Manifest:
    with open_member(archive, BUNDLE_MANIFEST) as stream:
        try:
            manifest = Manifest.model_validate_json(stream.read(_LARGEST_MANIFEST))
        except ValidationError:
            raise _altered() from None
    numbers = [entry.number for entry in manifest.entries]
    paths = {entry.path for entry in manifest.entries}
    if numbers != sorted(set(numbers)) or not paths <= {*archive.namelist()}:
        raise _altered()
    return manifest


def write_sheet(out: IO[bytes], workbook: Workbook, sheet: Sheet) -> None:
    converter = CellConverter(Notices())
    for record in one_by_one(within_limits(sheet.records(converter))):
        out.write(json.dumps([record.number, record.cells]).encode() + b"\n")
    notices = [notice for each in (converter.notices, *workbook.notices) for notice in each]
    facts = _SheetFacts(stored=converter.stored, merged_from=converter.merged_from, notices=notices)
    out.write(facts.model_dump_json().encode() + b"\n")


def sheet_records(
    archive: zipfile.ZipFile, entry: Entry, converter: CellConverter
) -> Iterator[Record]:
    last, longest = 0, limits.record_bytes() * _MOST_ESCAPING
    with open_member(archive, entry.path) as raw:
        stream = io.BufferedReader(raw)  # type: ignore[type-var]
        while line := stream.readline(longest):
            try:
                item = _LINE.validate_json(line)
            except ValidationError:
                break
            if isinstance(item, _SheetFacts):
                converter.stored |= item.stored
                converter.merged_from |= item.merged_from
                for notice in item.notices:
                    converter.notices.add(notice.code, notice.text)
                return
            if item[0] < last:
                break
            last = item[0]
            yield Record(*item)
    raise _altered()


def _altered() -> FileError:
    return FileError(
        "The file holds parts that Lakedock took from an upload, but it has been altered or cut "
        "off. Upload it as it was downloaded, or export the table again."
    )
