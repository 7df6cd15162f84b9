"""Walks a JSON document of any size, and holds no more of it than one record."""

import json
import re
from collections.abc import Iterator

from lakedock.errors import FileError
from lakedock.readers import limits
from lakedock.readers.content import cut_off
from lakedock.readers.text.json_objects import DECODER
from lakedock.settings import get_settings

_SPACE = re.compile(r"[ \t\r\n]*")
# An error this close to the end of the buffer may only be a token that continues in the next piece.
_LONGEST_TOKEN = 32


class JsonScanner:
    """The caller consumes each value that `items` or `keys` stops at, before going on."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self.row = 0  # The number of records so far, which the caller counts.
        self._pieces = pieces
        self._text = ""
        self._at = 0
        self._depth = 0

    def items(self) -> Iterator[None]:
        """Stop before each element of the array that comes next."""
        return self._members("[", "]")

    def keys(self) -> Iterator[str]:
        """Stop before each value of the object that comes next, and yield its key."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                self._expect('"')
            key = json.loads(self.take_value())
            self._expect(":")
            yield key.encode(errors="replace").decode()

    def skip_value(self) -> None:
        """Pass over a value, which may be larger than a record if it is an array or an object."""
        if self.peek() == "{":
            for _ in self.keys():
                self.skip_value()
        elif self.peek() == "[":
            for _ in self.items():
                self.take_value()
        else:
            self.take_value()

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        self._depth += 1
        if self._depth > get_settings().max_json_depth:
            raise limits.json_too_deep(self.row + 1)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._expect(closing)
        self._depth -= 1

    def _read_more(self) -> bool:
        """At least double the buffer, so that a long element is parsed only a few times."""
        text = rest = self._text[self._at :]
        for piece in self._pieces:
            text += piece
            if len(text) > max(min(2 * len(rest), limits.record_bytes()), len(rest)):
                break
        self._text, self._at = text, 0
        return len(text) > len(rest)

    def peek(self) -> str:
        """Skip white space and return the next character, or "" at the end of the file."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _expect(self, character: str) -> None:
        if (found := self.peek()) != character:
            raise self._invalid() if found else self._cut_off()
        self._at += 1

    def take_value(self) -> str:
        self.peek()
        while True:
            try:
                _, end = DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise limits.json_too_deep(self.row or 1) from None
            except json.JSONDecodeError as error:
                unfinished = len(self._text) - error.pos < _LONGEST_TOKEN
                if not (unfinished or error.msg.startswith("Unterminated string")):
                    raise self._invalid() from None
                limits.check_record(self._text[self._at :], self.row or None)
                if not self._read_more():
                    whole = self._text.rstrip().endswith("]" if self._depth == 1 else ("]", "}"))
                    raise self._invalid() if whole else self._cut_off() from None
                continue
            # A number at the end of the buffer may go on in the next piece.
            value = self._text[self._at : end]
            limits.check_record(value, self.row or None)
            if value[0] in '{["' or end + 2 < len(self._text) or not self._read_more():
                self._at += len(value)
                return value

    def _invalid(self) -> FileError:
        return FileError(
            f"The file is not valid JSON at or just after row {self.row}. Correct it, or "
            "send JSON Lines, in which a damaged record costs only itself."
        )

    def _cut_off(self) -> FileError:
        return cut_off(f"its JSON stops at row {self.row} and never closes")
