"""The formats that can be read. To add one, write its module and give it a line in FORMATS."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from lakedock.errors import UnsupportedTypeError
from lakedock.readers.content import Content
from lakedock.readers.formats import (
    delimited,
    html,
    json_document,
    json_lines,
    ledger,
    mhtml,
    ods,
    parquet,
    xls,
    xlsb,
    xlsx,
    xml_2003,
)
from lakedock.readers.formats.unsupported import type_name
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.readers.sheets import Workbook


class Format(NamedTuple):
    name: str
    label: str
    matches: Callable[[Content], bool]
    read: Callable[[Content, ReadingSettings], AbstractContextManager[Extract | Workbook]]
    has_sheets: bool = False  # If so, `read` gives a Workbook.


# The first format that matches reads the file, so the more specific ones come first.
FORMATS = (
    Format("xlsb", "xlsb", xlsb.matches, xlsb.read, has_sheets=True),
    Format("xlsx", "xlsx", xlsx.matches, xlsx.read, has_sheets=True),
    Format("xls", "xls", xls.matches, xls.read, has_sheets=True),
    Format("ods", "ods", ods.matches, ods.read, has_sheets=True),
    Format("parquet", "Parquet", parquet.matches, parquet.read),
    Format("ledger", "a job's ledger (*.ledger.jsonl)", ledger.matches, ledger.read),
    Format("xml_2003", "Excel 2003 XML", xml_2003.matches, xml_2003.read, has_sheets=True),
    Format("mhtml", "MHTML", mhtml.matches, mhtml.read, has_sheets=True),
    Format("html", "an HTML table", html.matches, html.read, has_sheets=True),
    Format("json", "JSON with a list of objects", json_document.matches, json_document.read),
    Format("jsonl", "JSON Lines", json_lines.matches, json_lines.read),
    Format(
        "delimited", "delimited or fixed-width text (CSV, TSV)", delimited.matches, delimited.read
    ),
)


def format_of(content: Content) -> Format:
    for format in FORMATS:
        if format.matches(content):
            return format
    name = type_name(content)
    what = f"The file is {name}, which" if name else "This type of file"
    raise UnsupportedTypeError(
        f"{what} cannot be read yet. Send the table as one of these: "
        f"{', '.join(format.label for format in FORMATS)}; or these in a gzip or zip file."
    )
