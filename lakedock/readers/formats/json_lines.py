"""JSON Lines: an object on each line. A record's row number is its line number."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from lakedock.readers.content import Content, cut_off
from lakedock.readers.reading_settings import TOP_LEVEL, ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.readers.text.decoding import DecodedText, head_text
from lakedock.readers.text.json_objects import DECODER, extract_objects
from lakedock.readers.text.json_paths import records_at
from lakedock.readers.text.lines import numbered_lines, split_lines

EXTENSIONS = ("jsonl", "ndjson")

_OBJECT = re.compile(r'\s*\{\s*["}]')
_SAMPLE_LINES = 3


def matches(content: Content) -> bool:
    lines = [line for line in split_lines(head_text(content) or "") if not line.isspace()]
    lines = lines[:_SAMPLE_LINES]
    if not lines:
        return False
    if _OBJECT.match(lines[0]) and (len(lines) == 1 or lines[0].rstrip().endswith("}")):
        return True
    # The first line may be a damaged one, but it may also be the header of a column of JSON.
    may_be_json = lines[0].startswith("{") or content.extension in EXTENSIONS
    return may_be_json and any(line.startswith('{"') for line in lines[1:])


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    text = DecodedText(content, settings.encoding)
    if (path := settings.records or TOP_LEVEL) == TOP_LEVEL:
        yield extract_objects(lambda: whole_records(text), text.notices)
    else:
        yield extract_objects(lambda: records_at(text, path), text.notices)


def whole_records(text: DecodedText) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines, and raise FileError if the file was cut off inside a string."""
    last_piece = ""

    def pieces() -> Iterator[str]:
        nonlocal last_piece
        for piece in text.pieces():
            last_piece = piece
            yield piece

    number, line = 0, ""
    for number, line in numbered_lines(pieces()):
        yield number, line
    if not last_piece.endswith(("\n", "\r")) and _ends_inside_string(line):
        raise cut_off(f"it ends inside a quoted value in row {number}")


def _ends_inside_string(line: str) -> bool:
    try:
        DECODER.decode(line)
    except json.JSONDecodeError as error:
        return error.msg.startswith("Unterminated string")
    return False
