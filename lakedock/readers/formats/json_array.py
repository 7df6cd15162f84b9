"""A JSON array of objects. A record's row number is its place in the array, from 1."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from lakedock.errors import FileError
from lakedock.readers import limits
from lakedock.readers.content import Content, cut_off
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.readers.text.decoding import DecodedText, head_text
from lakedock.readers.text.json_objects import DECODER, extract_objects

_START = re.compile(r"\s*\[\s*(\{|\]\s*$|null\s*,)")
_SPACE = re.compile(r"[ \t\r\n]*")
# An error this close to the end of the buffer may only be a token that continues in the next piece.
_LONGEST_TOKEN = 32


def matches(content: Content) -> bool:
    return _START.match(head_text(content) or "") is not None


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    text = DecodedText(content, settings.encoding)
    yield extract_objects(lambda: _Elements(text.pieces()), text.notices)


class _Elements:
    """Yields the text of each element of the array, without reading the whole file into memory."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._text = ""
        self._at = 0
        self._row = 0

    def __iter__(self) -> Iterator[tuple[int, str]]:
        self._expect("[")
        while self._peek() != "]":
            self._row += 1
            yield self._row, self._take_value()
            if self._peek() != "]":
                self._expect(",")
        self._expect("]")
        if self._peek():
            raise FileError("Text follows the end of the JSON array. Send one array in each file.")

    def _read_more(self) -> bool:
        """At least double the buffer, so that a long element is parsed only a few times."""
        text = rest = self._text[self._at :]
        for piece in self._pieces:
            text += piece
            if len(text) > max(min(2 * len(rest), limits.record_bytes()), len(rest)):
                break
        self._text, self._at = text, 0
        return len(text) > len(rest)

    def _peek(self) -> str:
        """Skip white space and return the next character, or "" at the end of the file."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _expect(self, character: str) -> None:
        if (found := self._peek()) != character:
            raise self._invalid() if found else self._cut_off()
        self._at += 1

    def _take_value(self) -> str:
        while True:
            try:
                _, end = DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise limits.json_too_deep(self._row) from None
            except json.JSONDecodeError as error:
                unfinished = len(self._text) - error.pos < _LONGEST_TOKEN
                if not (unfinished or error.msg.startswith("Unterminated string")):
                    raise self._invalid() from None
                limits.check_record(self._text[self._at :], self._row)
                if not self._read_more():
                    whole = self._text.rstrip().endswith("]")
                    raise self._invalid() if whole else self._cut_off() from None
                continue
            # A number at the end of the buffer may go on in the next piece.
            value = self._text[self._at : end]
            limits.check_record(value, self._row)
            if value[0] in '{["' or end + 2 < len(self._text) or not self._read_more():
                self._at += len(value)
                return value

    def _invalid(self) -> FileError:
        return FileError(
            f"The file is not valid JSON at or just after row {self._row} of its array. Correct "
            "it, or send JSON Lines, in which a damaged record costs only itself."
        )

    def _cut_off(self) -> FileError:
        return cut_off(f"its JSON array stops at row {self._row} and never closes")
