"""Delimited text."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager

from lakedock.readers.content import Content
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract, Row


def matches(content: Content) -> bool:
    return b"\0" not in content.head


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    delimiter = settings.delimiter or ("\t" if b"\t" in content.head.split(b"\n")[0] else ",")
    with content.open() as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
        records = csv.reader(text, delimiter=delimiter, strict=True)
        headers = next(records)
        rows = (
            Row(number, cells)
            if len(cells) == len(headers)
            else Row(number, None, "The record does not fit the header.", delimiter.join(cells))
            for number, cells in enumerate(records, 2)
            if cells
        )
        yield Extract(headers, rows)
