"""How numbers and dates are spelt. The patterns mean the same in RE2, Java and Python.

To read a value of a profiled column: trim WHITE_SPACE, then
- for a number, drop GROUP_MARKS[decimal] if it is `grouped`, and make its decimal mark a point;
- for a date, take the three groups of DATE_PATTERNS[date_spelling] in the spelling's order.
"""

import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Literal

from lakedock.readers.profile import DateSpelling

DecimalMark = Literal[".", ","]

# Unicode's White_Space property, which includes the no-break spaces.
WHITE_SPACE = (
    "\t\n\x0b\x0c\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000"
)

GROUP_SPACES = " \xa0\u2009\u202f"
GROUP_MARKS: dict[DecimalMark, str] = {".": "," + GROUP_SPACES, ",": "." + GROUP_SPACES}

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_YEAR_LAST = "([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})"
DATE_PATTERNS: dict[DateSpelling, str] = {
    "ymd": "([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})",
    "dmy": _YEAR_LAST,
    "mdy": _YEAR_LAST,
    # The first three letters of the month, in lower case, are one of MONTHS.
    "d mon y": f"([0-9]{{1,2}})[- ]({_MONTH_NAME})[- ]([0-9]{{4}})",
}
_DATES = {spelling: re.compile(pattern, re.ASCII) for spelling, pattern in DATE_PATTERNS.items()}


def whole(pattern: str) -> str:
    """Anchor a pattern for RE2 or Java, where `$` would let a final line end through."""
    return rf"\A(?:{pattern})\z"


def number_pattern(decimal: DecimalMark = ".", marks: str = "") -> str:
    """Numbers with this decimal mark, whose thousands may be set apart by any of `marks`."""
    fraction = f"[{decimal}][0-9]+"
    digits = f"(?:0|[1-9][0-9]*)(?:{fraction})?"
    if decimal == ".":
        digits += f"|{fraction}"
    plain = f"(?:{digits})(?:[eE][-+]?[0-9]+)?"
    if not marks:
        return f"-?{plain}"
    return f"-?(?:{plain}|[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+(?:{fraction})?)"


def null_words(null_values: Iterable[str]) -> frozenset[str]:
    """The trimmed values that count as blank."""
    return frozenset({"", *(value.strip(WHITE_SPACE) for value in null_values)})


def is_exact_double(number: str) -> bool:
    """Whether a plainly spelt number is equal in value to its double's shortest spelling."""
    try:
        return Decimal(number) == Decimal(repr(float(number)))
    except InvalidOperation:  # An exponent too long even for Decimal.
        return False


def read_date(text: str, spelling: DateSpelling) -> date | None:
    """The calendar day that trimmed `text` names in this spelling, if there is one."""
    if (match := _DATES[spelling].fullmatch(text)) is None:
        return None
    parts = dict(zip("dmy" if spelling == "d mon y" else spelling, match.groups(), strict=True))
    month = MONTHS.index(parts["m"][:3].lower()) + 1 if spelling == "d mon y" else int(parts["m"])
    try:
        return date(int(parts["y"]), month, int(parts["d"]))
    except ValueError:
        return None
