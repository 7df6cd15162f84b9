"""The encodings that a text file may have, and the one call that tells which it is."""

import re
from collections.abc import Iterable
from contextlib import suppress

import chardet
import numpy as np

# Python's name for each Windows code page, and the name that a person would know it by.
CODE_PAGES = {
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Simplified Chinese (GBK)",
    "cp950": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
}
_UNICODE = (
    *("ascii", "utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
)
# The names that chardet gives to what is decoded under another.
_DECODED_AS = {"utf-8-sig": "utf-8", "big5hkscs": "cp950"}
# Old systems write these as separators and page breaks, for which chardet calls a file binary.
_CONTROLS_AS_SPACES = bytes.maketrans(b"\x01\x0c\x1a\x1c\x1d\x1e\x1f", b" " * 7)
_OPENING_BYTES = 128
# chardet never says UTF-8 of bytes with a stray one among them. A stray byte after a short sample
# fails the file, where one inside it would have all of the file's letters taken for a code page.
_SAMPLE_BYTES = 1024
_BLOCK_BYTES = 16  # A multiple of four, so that UTF-16 and UTF-32 stay in step.
_WORD = re.compile(rb"[^\0-\x22,;<>]+")  # None of these bytes is ever half a character.
_WORDS_SHOWN = 4
_LONGEST_WORD = 24


def detect(chunks: Iterable[bytes]) -> str | None:
    """Name the encoding of a file's bytes. Return None if they are not text."""
    text = sample(chunks)
    if b"\0" not in (unpadded := text.rstrip(b"\0")):
        text = unpadded.translate(_CONTROLS_AS_SPACES)
    found = chardet.detect(text, include_encodings=(*_UNICODE, *CODE_PAGES), compat_names=False)[
        "encoding"
    ]
    return found and _DECODED_AS.get(found, found)


def sample(chunks: Iterable[bytes]) -> bytes:
    """Gather the file's opening and its stretches that are not ASCII, however late they come.

    chardet reads only 200 KB, and a file's first accent may be in its last row. It also tells
    a few foreign names far better without pages of English around them.
    """
    kept, rest = bytearray(), b""
    for chunk in chunks:
        chunk = rest + chunk
        start = max(_OPENING_BYTES - len(kept), 0)
        end = len(chunk) - max(len(chunk) - start, 0) % _BLOCK_BYTES
        kept += chunk[:start]
        rest = chunk[end:]
        if start >= end or (chunk.isascii() and kept[-1] < 0x80):
            continue
        blocks = np.frombuffer(chunk, np.uint8)[start:end].reshape(-1, _BLOCK_BYTES)
        wanted = np.zeros(len(blocks), bool)
        wanted[np.flatnonzero(blocks >= 0x80) // _BLOCK_BYTES] = True
        # A last byte outside ASCII may be half a character, so the next block is kept too.
        wanted |= np.append(kept[-1], blocks[:-1, -1]) >= 0x80
        kept += blocks[wanted].tobytes()
        if len(kept) > _SAMPLE_BYTES:
            return bytes(kept[:_SAMPLE_BYTES])
    return bytes(kept + rest)


def specimens(chunks: Iterable[bytes]) -> dict[str, list[str]]:
    """Give a few words that are not ASCII, as each code page that can read them spells them."""
    chunk = next((each for each in chunks if not each.isascii()), b"")
    lines = chunk[: max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1]
    chunk = chunk if lines.isascii() else lines  # The chunk may end inside a character.
    # Words with the same special letters, such as £1 and £2, would show nothing new.
    words: dict[bytes, bytes] = {}
    for word in _WORD.findall(chunk):
        if not word.isascii() and len(words) < _WORDS_SHOWN:
            words.setdefault(word.translate(None, bytes(range(0x80))), word)
    found = {}
    for name in CODE_PAGES:
        with suppress(UnicodeDecodeError):
            chunk.decode(name)
            found[name] = [_shortened(word.decode(name)) for word in words.values()]
    return found


def _shortened(word: str) -> str:
    first = next((at for at, char in enumerate(word) if not char.isascii()), 0)
    start = max(first - _LONGEST_WORD // 2, word.rfind("|", 0, first) + 1)
    return word[start : start + _LONGEST_WORD].partition("|")[0]
