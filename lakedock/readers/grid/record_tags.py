"""The codes with which a record's first cell says that it is a header, a row or a trailer."""

import re
from collections import Counter

# Arrow searches blocks with these, so they use only what both Python and RE2 know.
TRAILER_TAG = (
    r"(?:(?:file|batch)[ _]?)?(?:trailer|footer|trl|tlr|trlr|trail|ftr|eof|end|ctl|control)"
)
HEADER_TAG = r"(?:(?:file|batch)[ _]?)?(?:header|hdr|head)"
TRAILER = re.compile(rf"\W*{TRAILER_TAG}\W*", re.IGNORECASE)
HEADER = re.compile(rf"\W*{HEADER_TAG}\W*", re.IGNORECASE)
# These mean something only where the first column gives each record's type.
SHORT_TRAILER = re.compile(r"[BF]?T|TR|[EFZ]|ZZ?Z|9+0*")
SHORT_HEADER = re.compile(r"[BF]?H|HD|0+1?")
_LONGEST_TYPE = 6
_TYPE_SHARE = 0.8


def is_tag(cell: str) -> bool:
    return TRAILER.fullmatch(cell) is not None or HEADER.fullmatch(cell) is not None


def is_header_tag(cell: str) -> bool:
    return HEADER.fullmatch(cell) is not None or SHORT_HEADER.fullmatch(cell) is not None


def is_any_tag(cell: str) -> bool:
    return is_tag(cell) or is_header_tag(cell) or SHORT_TRAILER.fullmatch(cell) is not None


def record_type(first_cells: Counter[str]) -> str | None:
    """Return the short code, such as D, that starts nearly all but headers and trailers."""
    rows = Counter({c: n for c, n in first_cells.items() if not is_any_tag(c)})
    code, count = rows.most_common(1)[0] if rows else ("", 0)
    is_usual = count > 1 and count >= rows.total() * _TYPE_SHARE
    return code if is_usual and 0 < len(code) <= _LONGEST_TYPE and code == code.upper() else None
