"""Cut text at line ends (LF, CRLF or CR) without ever holding more than a record's limit."""

import io
from collections.abc import Iterable, Iterator

from lakedock.readers import limits


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """Yield the same text in pieces that end at line ends."""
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
        limits.check_record(rest.rstrip("\r"))
    if rest:
        yield rest


def split_lines(text: str) -> list[str]:
    """Split into lines, keeping their ends. `str.splitlines` would also split at form feeds."""
    return io.StringIO(text, newline="").readlines()


def numbered_lines(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the number, from 1, and the text of each line that is not blank."""
    lines = (line for text in whole_lines(pieces) for line in split_lines(text))
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            line = line.rstrip("\r\n")
            limits.check_record(line, number)
            yield number, line
