"""Cuts delimited text into chunks that probably end where a record ends."""

from collections import deque
from collections.abc import Iterable, Iterator

from lakedock.readers.text.lines import split_lines

_SMALL = 64 * 1024
_LINES_TO_FIND_A_RECORD_END = 200


class Chunks:
    """Guesses record ends by counting quotes. A wrong guess only makes a chunk slower to read."""

    def __init__(self, whole_lines: Iterable[str], quote: str) -> None:
        self._quote = quote
        self._source = self._cut_at_records(whole_lines)
        self._ahead: deque[str] = deque()

    def take(self) -> str:
        """Return the next chunk, or "" at the end of the text."""
        return self._ahead.popleft() if self._ahead else next(self._source, "")

    def near_end(self) -> bool:
        """Whether so little text is left that the chunk just taken may hold part of a footer."""
        while sum(map(len, self._ahead)) < _SMALL // 4:
            if not (text := next(self._source, "")):
                return True
            self._ahead.append(text)
        return False

    def divide(self, text: str) -> bool:
        """Put a large chunk back in small pieces, so that only the flawed piece is read slowly.

        Return False if the chunk was not divided, and so was not put back.
        """
        if len(text) <= 2 * _SMALL:
            return False
        mark = "\n" if "\n" in text else "\r"
        pieces = []
        start = 0
        while start < len(text):
            end = text.find(mark, start + _SMALL) + 1 or len(text)
            pieces.append(text[start:end])
            start = end
        pieces = list(self._cut_at_records(pieces))
        if len(pieces) == 1:
            return False
        self._ahead.extendleft(reversed(pieces))
        return True

    def _cut_at_records(self, pieces: Iterable[str]) -> Iterator[str]:
        rest = ""
        for piece in filter(None, pieces):
            text = rest + piece
            end = self._last_record_end(text)
            yield text[:end]
            rest = text[end:]
        if rest:
            yield rest

    def _last_record_end(self, text: str) -> int:
        if not self._quote or text.count(self._quote) % 2 == 0:
            return len(text)
        end = len(text)
        odd = True
        for line in reversed(split_lines(text[-_SMALL:])[1:][-_LINES_TO_FIND_A_RECORD_END:]):
            end -= len(line)
            odd ^= line.count(self._quote) % 2 == 1
            if not odd:
                return end
        return len(text)
