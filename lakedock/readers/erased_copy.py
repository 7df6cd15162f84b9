"""The copy that takes an original's place when a person's rows are erased from it.

It holds the table as it was read, so that every other row keeps its text, its number and its
reason for being set aside, whatever the original's format. It is JSON Lines: a description, then
`[row, cells, error, source input]` for each record.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from lakedock.errors import FileError
from lakedock.notices import Code
from lakedock.readers import limits
from lakedock.readers.content import Content
from lakedock.readers.grid.outline import Control, Outline
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract, Row
from lakedock.types.parts import Part
from lakedock.types.profile import Agreement

COPY_SUFFIX = ".erased.jsonl"

_OPENING = b'{"lakedock_copy":1,'
_MOST_ESCAPING = 12  # JSON can take six bytes for one, and a record's text can be there twice.
_RECORD = TypeAdapter(tuple[int, list[str | None], str | None, str | None])


class Description(BaseModel):
    lakedock_copy: Literal[1] = 1
    rows_erased: int
    format: str = Field(pattern="^[a-z0-9_]{1,30}$")  # The original's.
    headers: list[str]
    stored_values: list[int]
    semicolons: bool
    has_header: bool = True
    # The row, the stated count and the count that was read, for each trailer that failed the file.
    wrong_counts: list[tuple[int, int, int]] = []
    parts: list[Part] = []  # Those that were loaded.


def matches(content: Content) -> bool:
    return content.head.startswith(_OPENING)


def write(out: IO[bytes], description: Description, rows: Iterable[Row]) -> None:
    unused = set() if description.parts else {"parts"}
    out.write(description.model_dump_json(exclude=unused).encode() + b"\n")
    for row in rows:
        out.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    with content.open() as stream:
        lines = iter(lambda: stream.readline(limits.record_bytes() * _MOST_ESCAPING), b"")
        try:
            described = Description.model_validate_json(b"".join(islice(lines, 1)))
        except ValidationError:
            raise _altered() from None
        controls = [
            Control(row, None, str(stated), str(found), Agreement.DIFFERS, binds=True)
            for row, stated, found in described.wrong_counts
        ]
        extract = Extract(
            described.headers,
            _rows(lines, len(described.headers)),
            stored_values=set(described.stored_values),
            semicolons=described.semicolons,
            errors_are_damage=described.format != "ledger",
            format=described.format,
            parts=described.parts,
            outline=Outline(has_header=described.has_header, controls=controls),
        )
        count = f" Rows left out: {described.rows_erased:,}." if described.rows_erased else ""
        extract.notices.add(
            Code.ERASED_ROWS,
            f"An admin erased a person's data, so a copy without it replaced the original.{count}",
        )
        yield extract


def _rows(lines: Iterator[bytes], width: int) -> Iterator[Row]:
    last = 0
    for line in lines:
        try:
            number, cells, error, source_input = _RECORD.validate_json(line)
        except ValidationError:
            raise _altered() from None
        if len(cells) != width or not last < number < 2**63:
            raise _altered()
        last = number
        yield Row(number, cells, error, source_input)  # type: ignore[arg-type]


def _altered() -> FileError:
    return FileError(
        "The file is a copy that Lakedock made, but it has been altered or cut off. Upload the "
        "copy as it was downloaded, or export the table again."
    )
