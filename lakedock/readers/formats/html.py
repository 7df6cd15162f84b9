"""The tables of a web page, which Excel opens as one sheet. Many programs name it .xls."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from lakedock.errors import UnsupportedTypeError
from lakedock.notices import Notices
from lakedock.readers import limits
from lakedock.readers.content import Content, cut_off
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.sheets import Sheet, Workbook
from lakedock.readers.sheets.cells import CellConverter
from lakedock.readers.sheets.html_cells import html_records
from lakedock.readers.text.decoding import DecodedText, head_text
from lakedock.readers.text.markup import markup_text

_PAGE = re.compile(
    r"(?:\s|<\?xml[^>]*>|<!--.*?-->)*+<(!doctype\s+html|html|head|body|meta|style|table|div)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# A script may print no more than a title and a table.
_FRAGMENT = re.compile(
    r"\s*<(h[1-6]|p|b|br|font|span|center|title|link|script|form|img|strong)[\s>/].*?<table[\s>]"
    r"|[^<,;|\t\"]{0,300}(<br\s*/?>[^<]*){0,20}<table[\s>]",
    re.IGNORECASE | re.DOTALL,
)


def matches(content: Content) -> bool:
    text = head_text(content) or ""
    is_fragment = content.extension not in ("csv", "tsv", "txt") and _FRAGMENT.match(text)
    return bool(_PAGE.match(text) or is_fragment)


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Workbook]:
    yield read_pages({"Page": markup_text(content, settings.encoding)})


def read_pages(pages: dict[str, DecodedText], css: str = "") -> Workbook:
    """Read a workbook that has these pages as its sheets, and `css` as their shared styles."""
    sheets = [
        Sheet(name, False, partial(html_records, text, css))
        for name, text in pages.items()
        if _has_cells(text) and any(html_records(text, css, CellConverter(Notices())))
    ]
    if not sheets:
        raise UnsupportedTypeError(
            "The file is a web page with no table in it, such as a sign-in page, or the frame "
            "around a workbook whose sheets were saved beside it. Export the table again, or "
            "save it as xlsx or CSV."
        )
    return Workbook(sheets, [text.notices for text in pages.values()])


def _has_cells(text: DecodedText) -> bool:
    """Also refuse a page that is cut off or too large, which takes seconds and not minutes."""
    cells, is_open, tail = 0, False, ""
    for piece in text.pieces():
        # A tag that the end of a piece cuts in two is left for the next.
        piece = tail + piece.lower()
        end = piece.find("<", -len("</table"))
        piece, tail = (piece, "") if end < 0 or piece.endswith(">") else (piece[:end], piece[end:])
        cells += piece.count("<td") + piece.count("<th") - piece.count("<thead")
        limits.check_sheet_cells(cells)
        opened = max(map(piece.rfind, ("<td", "<th")))
        closed = max(map(piece.rfind, ("</table", "</body", "</html")))
        is_open = is_open if opened == closed else opened > closed
    if is_open and not tail.startswith(("</table", "</body", "</html")):
        raise cut_off("it ends inside a table")
    return cells > 0
