"""Decode a text file strictly, piece by piece."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers.content import Content
from lakedock.readers.text.encodings import CODE_PAGES

_BOM = "\ufeff"
_END_FILLERS = "\0\x1a"
_CONTROLS = re.compile("[\x00\x02-\x08\x0e-\x19]")
_MOST_CONTROLS = 0.02
_BINARY_HEADER = 512  # An archive such as tar may be all text except for a header of this size.


def head_text(content: Content) -> str | None:
    """Decode the file's start well enough to tell its format. Return None if it is not text."""
    text = content.head.removeprefix(codecs.BOM_UTF8).decode(content.encoding or "utf-8", "replace")
    text = text.rstrip("\0") or text  # Old systems pad a file's last block with NULs.
    for part in (text[:_BINARY_HEADER], text):
        if len(_CONTROLS.findall(part)) > max(len(part) * _MOST_CONTROLS, 1):
            return None
    return text.lstrip(_BOM)


class DecodedText:
    """A file's text. A `given` encoding takes the place of the code pages, and not of Unicode."""

    def __init__(self, content: Content, given: str | None, declared: str | None = None) -> None:
        self.notices = Notices()
        self._content = content
        found = content.encoding
        self._skipped = len(codecs.BOM_UTF8) if content.head.startswith(codecs.BOM_UTF8) else 0
        is_set = given is not None
        given = given or declared or ("utf-8" if self._skipped else None)
        self.encoding = found or given or "utf-8"
        # ISO 2022 is written in the bytes of ASCII, whereas UTF-16 and EBCDIC are not.
        extends_found = given and found == "ascii" and b"a".decode(given, "ignore") == "a"
        if given and (found in CODE_PAGES or extends_found):
            self.encoding = given
            if is_set and found in CODE_PAGES:
                name = CODE_PAGES.get(codecs.lookup(given).name, given)
                self.notices.add(
                    Code.ENCODING,
                    f"The file is not UTF-8, and was read as {name}, as encoding says.",
                )
        elif found in CODE_PAGES:
            self.notices.add(
                Code.ENCODING,
                f"The file is not UTF-8, and was read as {CODE_PAGES[self.encoding]}. If its "
                "letters look wrong, set the reading setting encoding.",
            )

    def pieces(self) -> Iterator[str]:
        """Yield the whole text from its start, in pieces that may end anywhere."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        piece, chunks_done = "", 0
        try:
            for chunk in self._content.chunks():
                if chunks_done:
                    yield piece
                    piece = decoder.decode(chunk)
                else:
                    piece = decoder.decode(chunk[self._skipped :]).lstrip(_BOM)
                chunks_done += 1
            yield (piece + decoder.decode(b"", final=True)).rstrip(_END_FILLERS)
        except UnicodeError as error:
            chunks = islice(self._content.chunks(), chunks_done)
            line = 1 + sum(chunk.count(b"\n") for chunk in chunks)
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise FileError(
                f"Line {line:,} is not valid {CODE_PAGES.get(self.encoding, self.encoding)} text, "
                "or the file was cut off there. Save it as UTF-8, or set the reading setting "
                "encoding to the one it is in.",
                code="encoding",
            ) from None
