"""The formats that can be read. To add one, write its module and give it a line in FORMATS."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from lakedock.errors import UnsupportedTypeError
from lakedock.readers.content import Content
from lakedock.readers.formats import (
    delimited,
    json_array,
    json_lines,
    ledger,
    ods,
    parquet,
    xls,
    xlsx,
)
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract


class Format(NamedTuple):
    name: str
    label: str
    matches: Callable[[Content], bool]
    read: Callable[[Content, ReadingSettings], AbstractContextManager[Extract]]


# The first format that matches reads the file, so the more specific ones come first.
FORMATS = (
    Format("xlsx", "xlsx", xlsx.matches, xlsx.read),
    Format("xls", "xls", xls.matches, xls.read),
    Format("ods", "ods", ods.matches, ods.read),
    Format("parquet", "Parquet", parquet.matches, parquet.read),
    Format("ledger", "a job's ledger (*.ledger.jsonl)", ledger.matches, ledger.read),
    Format("json", "a JSON array of objects", json_array.matches, json_array.read),
    Format("jsonl", "JSON Lines", json_lines.matches, json_lines.read),
    Format("delimited", "delimited text (CSV, TSV)", delimited.matches, delimited.read),
)


def format_of(content: Content) -> Format:
    for format in FORMATS:
        if format.matches(content):
            return format
    raise UnsupportedTypeError(
        "This type of file cannot be read yet. Send the table as one of these: "
        f"{', '.join(format.label for format in FORMATS)}; or one of them in a gzip file or alone "
        "in a zip file."
    )
