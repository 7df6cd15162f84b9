"""Find a text file's encoding, and decode it piece by piece."""

import codecs
import re
from collections.abc import Iterator

import charset_normalizer

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers.content import Content

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_WESTERN = "cp1252"
_AS_WESTERN = "lakedock.western"  # An error handler that reads stray bytes as Windows-1252.
_BOM = "\ufeff"
_END_FILLERS = "\0\x1a"
_CONTROLS = re.compile("[\x00\x02-\x08\x0e-\x19]")
_MOST_CONTROLS = 0.02
_BINARY_HEADER = 512  # An archive such as tar may be all text except for a header of this size.
_HIGH_RUN = re.compile(rb"[\x80-\xff]{4,}")


def _read_as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    # Windows-1252 leaves five bytes undefined, and Windows reads them as Latin-1.
    return byte.decode(_WESTERN, "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_AS_WESTERN, _read_as_western)


def head_text(content: Content) -> str | None:
    """Decode the file's start well enough to tell its format. Return None if it is not text."""
    text = content.head.decode(_wide_encoding(content.head) or "utf-8", "replace")
    text = text.rstrip("\0") or text  # Old systems pad a file's last block with NULs.
    for part in (text[:_BINARY_HEADER], text):
        if len(_CONTROLS.findall(part)) > max(len(part) * _MOST_CONTROLS, 1):
            return None
    return text.lstrip(_BOM)


class DecodedText:
    """A file's text. The constructor picks the encoding, and adds a notice if it is a guess."""

    def __init__(self, content: Content, encoding: str | None) -> None:
        self.notices = Notices()
        self._content = content
        self._errors = "strict"
        wide = _wide_encoding(content.head)
        if encoding is None:
            self._encoding = wide or self._narrow_encoding()
        elif wide and wide.startswith(codecs.lookup(encoding).name):
            self._encoding = wide  # The setting left the byte order open.
        elif content.head.startswith((codecs.BOM_UTF8, *(mark for mark, _ in _MARKS))):
            # A byte order mark overrides the setting, which may have been made for older files.
            self._encoding = wide or "utf-8"
        else:
            self._encoding = encoding

    def pieces(self) -> Iterator[str]:
        """Yield the whole text from its start, in pieces that may end anywhere."""
        decoder = codecs.getincrementaldecoder(self._encoding)(self._errors)
        skip = len(codecs.BOM_UTF8) if self._content.head.startswith(codecs.BOM_UTF8) else 0
        piece = None
        try:
            for chunk in self._content.chunks():
                if piece is None:
                    piece = decoder.decode(chunk[skip:]).lstrip(_BOM)
                else:
                    yield piece
                    piece = decoder.decode(chunk)
            yield ((piece or "") + decoder.decode(b"", final=True)).rstrip(_END_FILLERS)
        except UnicodeError:
            raise FileError(
                f"The file is not valid {self._encoding} text, or was cut off. Save it as UTF-8, "
                "or set the reading setting encoding to the one it is in.",
                code="encoding",
            ) from None

    def _narrow_encoding(self) -> str:
        stray = self._first_chunk_not_utf8()
        if stray is None:
            return "utf-8"
        self._errors = _AS_WESTERN
        if self._is_partly_utf8():
            self.notices.add(
                Code.ENCODING,
                "The file mixes UTF-8 with bytes that are not, which were read as Windows-1252. "
                "If its letters look wrong, set the reading setting encoding.",
            )
            return "utf-8"
        self.notices.add(
            Code.ENCODING,
            f"The file is not UTF-8, and was read as Windows-1252{_other_guess(stray)}. If its "
            "letters look wrong, set the reading setting encoding.",
        )
        return _WESTERN

    def _first_chunk_not_utf8(self) -> bytes | None:
        decoder = codecs.getincrementaldecoder("utf-8")()
        chunk = b""
        try:
            for chunk in self._content.chunks():
                decoder.decode(chunk)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return chunk
        return None

    def _is_partly_utf8(self) -> bool:
        """Whether much of the non-ASCII text is valid UTF-8, which is unlikely to be chance."""
        valid = stray = 0
        for chunk in self._content.chunks():
            text = chunk.decode("utf-8", "ignore")
            valid += len(text) - len(text.encode("ascii", "ignore"))
            stray += len(chunk) - len(text.encode())
        return valid * 2 >= stray


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # Without a byte order mark, UTF-16 shows as a zero byte in each ASCII character.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) < max(len(head) / 20, 2) or min(even, odd) * 4 >= max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _other_guess(chunk: bytes) -> str:
    """Suggest another encoding if whole words are non-ASCII, which is rare in Western text."""
    run = _HIGH_RUN.search(chunk)
    if run is None:
        return ""
    start = chunk.rfind(b"\n", 0, run.start()) + 1
    lines = chunk[start : start + 20_000].rsplit(b"\n", 1)[0]
    guess = charset_normalizer.from_bytes(lines).best()
    if guess is None or guess.encoding == _WESTERN:
        return ""
    return f", although it looks more like {guess.encoding}"
