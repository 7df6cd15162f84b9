"""Delimited text, such as CSV."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from lakedock.errors import FileError
from lakedock.notices import Notices
from lakedock.readers.content import Content
from lakedock.readers.grid import find_table
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.readers.text.decoding import DecodedText, head_text
from lakedock.readers.text.lines import split_lines, whole_lines
from lakedock.readers.text.sniffing import sniff
from lakedock.readers.text.splitter import Splitter

_TABLE_EXTENSIONS = {"", "csv", "tsv", "tab", "psv", "txt", "text", "dat"}
_DOCUMENT = re.compile(
    r"\s*(%PDF-|%!PS|\{\\rtf|#!/|<\?xml|<!doctype|<!--|<(html|head|body|table|svg|div|meta)[\s>])",
    re.IGNORECASE,
)
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[\[{"]|\[[-0-9.,\s]*\]\s*$)')
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t|]*(?:\r\n|\r|\n|$)', re.IGNORECASE)
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 30
_REGULAR = 0.8


def matches(content: Content) -> bool:
    text = head_text(content)
    if text is None or _DOCUMENT.match(text) or _JSON.match(text):
        return False
    if content.extension in _TABLE_EXTENSIONS or _SEP_LINE.match(text):
        return True
    # With any other extension, the text may be prose or code, so it must look like a table.
    guess = sniff(text, ReadingSettings(), Notices(), text.__contains__)
    return guess.width > 1 and len(guess.fitting) >= max(len(guess.records) * _REGULAR, 2)


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    text = DecodedText(content, settings.encoding)
    notices = text.notices
    chunks = whole_lines(text.pieces())
    head = next(chunks, "")
    # Spreadsheet programs neither show a `sep=` line nor count it as a row.
    if declared := _SEP_LINE.match(head):
        head = head[declared.end() :] or next(chunks, "")
        if not settings.delimiter and declared[1] not in (settings.quote, "\0"):
            settings = settings.model_copy(update={"delimiter": declared[1]})
    if head.count("\n") < _SAMPLE_LINES:
        head += next(chunks, "")

    def occurs(part: str) -> bool:
        return any(part in chunk for chunk in whole_lines(text.pieces()))

    guess = sniff(_sample(head, settings.header_row), settings, notices, occurs)
    splitter = Splitter(chain([head], chunks), guess.dialect, guess.width, notices)
    grid = find_table(splitter, settings, notices, one_column=guess.width == 1)
    if grid is None:
        raise FileError(
            "The file is empty but for blank rows. Export it again and upload that.",
            code="empty_file",
        )
    splitter.width, splitter.bulk = grid.usual_length, True
    yield Extract(grid.headers, grid.rows, notices, semicolons=guess.dialect.delimiter == ";")


def _sample(head: str, header_row: int | None) -> str:
    """Return whole lines to detect the dialect on, from the header on if its row is known."""
    lines = split_lines(head)
    lines = lines[max((header_row or 1) - 1, 0) :] or lines
    sample = "".join(lines).lstrip("\r\n")
    end = sample.rfind("\n", 0, _SAMPLE_CHARACTERS) + 1
    return sample[: end if end and len(sample) > _SAMPLE_CHARACTERS else _SAMPLE_CHARACTERS]
