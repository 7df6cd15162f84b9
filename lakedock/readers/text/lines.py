"""Cut text at line ends (LF, CRLF or CR) without ever holding more than a record's limit."""

import io
from collections.abc import Iterable, Iterator

from lakedock.readers import limits


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """The same text, in pieces that end where a line does."""
    rest = ""
    for piece in pieces:
        # A final CR may be the first half of a CRLF.
        end = max(piece.rfind("\n"), piece.rfind("\r", 0, -1)) + 1
        if end:
            yield rest + piece[:end]
            rest = piece[end:]
        elif piece and rest.endswith("\r"):
            yield rest
            rest = piece
        else:
            rest += piece
        if limits.is_too_long(rest.rstrip("\r")):
            raise limits.record_too_long()
    if rest:
        yield rest


def split_lines(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` would also split at characters that are data."""
    return io.StringIO(text, newline="").readlines()


def numbered_lines(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, without its end, and its number from 1."""
    lines = (line for text in whole_lines(pieces) for line in split_lines(text))
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            line = line.rstrip("\r\n")
            if limits.is_too_long(line):
                raise limits.record_too_long(number)
            yield number, line
