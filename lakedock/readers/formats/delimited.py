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
from lakedock.readers.text.decoding import Text, opening_text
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
    text = opening_text(content)
    if text is None or _DOCUMENT.match(text) or _JSON.match(text):
        return False
    if content.extension in _TABLE_EXTENSIONS or _SEP_LINE.match(text):
        return True
    # Under any other name, text must prove that it is a table and not prose or a program.
    trial = sniff(text, ReadingSettings(), Notices(), text.__contains__)
    return trial.width > 1 and len(trial.fitting) >= max(len(trial.records) * _REGULAR, 2)


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    notices = Notices()
    text = Text(content, settings.encoding, notices)
    chunks = whole_lines(text.pieces())
    opening = next(chunks, "")
    # A spreadsheet neither shows this line nor counts it as a row.
    if declared := _SEP_LINE.match(opening):
        opening = opening[declared.end() :] or next(chunks, "")
        if not settings.delimiter and declared[1] not in (settings.quote, "\0"):
            settings = settings.model_copy(update={"delimiter": declared[1]})
    if opening.count("\n") < _SAMPLE_LINES:
        opening += next(chunks, "")

    def occurs(part: str) -> bool:
        return any(part in chunk for chunk in whole_lines(text.pieces()))

    trial = sniff(_sample(opening, settings.header_row), settings, notices, occurs)
    splitter = Splitter(chain([opening], chunks), trial.dialect, trial.width, notices)
    grid = find_table(splitter, settings, notices, one_column=trial.width == 1)
    if grid is None:
        raise FileError(
            "The file is empty but for blank rows. Export it again and upload that.",
            code="empty_file",
        )
    splitter.width, splitter.bulk = grid.usual_length, True
    yield Extract(grid.headers, grid.rows, notices, semicolons=trial.dialect.delimiter == ";")


def _sample(opening: str, header_row: int | None) -> str:
    """Whole lines from the header on, where its row is known."""
    lines = split_lines(opening)
    lines = lines[max((header_row or 1) - 1, 0) :] or lines
    sample = "".join(lines).lstrip("\r\n")
    end = sample.rfind("\n", 0, _SAMPLE_CHARACTERS) + 1
    return sample[: end if end and len(sample) > _SAMPLE_CHARACTERS else _SAMPLE_CHARACTERS]
