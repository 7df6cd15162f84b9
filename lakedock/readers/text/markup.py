"""Decode HTML and XML, which may name their own encoding."""

import codecs
import re

from lakedock.readers.content import Content
from lakedock.readers.text.decoding import DecodedText

_DECLARATION = re.compile(
    rb"""<(?:meta\s[^<>]*charset|\?xml\s[^<>]*encoding)\s*=\s*["']?([-\w]+)""", re.IGNORECASE
)
# What programs mean by these names is the Windows code page that extends each.
_MEANT = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
}


def markup_text(content: Content, given: str | None, declared: str | None = None) -> DecodedText:
    """The setting outranks what the markup, or a MIME part around it, has `declared`."""
    if found := _DECLARATION.search(content.head):
        declared = found[1].decode()
    return DecodedText(content, given, _codec(declared or ""))


def _codec(label: str) -> str | None:
    try:
        name = codecs.lookup(label).name
        # The label was itself read as ASCII, so it cannot be right if it says UTF-16.
        is_possible = "<a>".encode(name) == b"<a>" and "escape" not in name
    except (LookupError, ValueError):
        return None
    return _MEANT.get(name, name) if is_possible else None
