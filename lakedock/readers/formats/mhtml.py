"""Web pages in a MIME envelope, as SAP, Oracle and Excel's "single file web page" save them."""

import email
import re
from collections.abc import Iterator
from contextlib import contextmanager
from html import unescape
from pathlib import PurePosixPath

from lakedock.readers import limits
from lakedock.readers.content import Content, damaged_workbook
from lakedock.readers.formats.html import read_pages
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.sheets import Workbook
from lakedock.readers.text.decoding import DecodedText
from lakedock.readers.text.markup import markup_text

_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?\s*((?:[-\w]+:.*\n(?:[ \t].*\n)*)+)")
_TYPE = re.compile(rb"^content-type:\s*(multipart/related|text/html)", re.IGNORECASE | re.MULTILINE)
_SHEET_NAME = re.compile(r'<x:Name>([^<]*)</x:Name>\s*<x:WorksheetSource\s+HRef="([^"]*)"', re.I)
_TABS = "tabstrip.htm"  # Excel draws its tabs as a table of the sheets' names.
_SHARE = 1 / 2
_LINE_BYTES = 40  # The parser holds each line apart, so a line counts as at least this long.


def matches(content: Content) -> bool:
    headers = _HEADERS.match(content.head)
    return headers is not None and _TYPE.search(headers[1]) is not None


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Workbook]:
    pages: dict[str, DecodedText] = {}
    names: dict[str, str] = {}
    css = ""
    for type, name, charset, body in _parts(content):
        if type == "text/css":
            css += body.decode("latin-1")
        elif type == "text/html" and name != _TABS:
            text = markup_text(Content.of(name, body), settings.encoding, charset)
            if not pages:  # The first page of a workbook lists the others.
                listed = _SHEET_NAME.findall(next(text.pieces()))
                names = {PurePosixPath(path).name: unescape(each) for each, path in listed}
            name = names.get(name, "")
            pages[name if name and name not in pages else f"Page {len(pages) + 1}"] = text
            limits.check_sheets(len(pages))
    yield read_pages(pages, css)


def _parts(content: Content) -> list[tuple[str, str, str | None, bytes]]:
    """Return each part's type, file name, declared encoding and bytes."""
    data = content.whole(_SHARE).removeprefix(b"\xef\xbb\xbf").lstrip()
    limits.check_held(max(data.count(b"\n"), data.count(b"\r")) * _LINE_BYTES, _SHARE)
    limits.check_sheets(data.count(b"\n--") // 2)  # Each part begins with such a line.
    try:
        parts = list(email.message_from_bytes(data).walk())
    except RecursionError:
        raise damaged_workbook() from None
    return [
        (
            part.get_content_type(),
            PurePosixPath(str(part.get("Content-Location", "")).strip()).name,
            part.get_content_charset(),
            body,
        )
        for part in parts
        if isinstance(body := part.get_payload(decode=True), bytes)
    ]
