"""Rough kinds of cells, which tell headers and notes from data. They never decide a type."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from functools import lru_cache
from itertools import groupby, pairwise, zip_longest

from lakedock.types import DateSpelling, date, number
from lakedock.types.blanks import WHITE_SPACE


class CellKind(IntEnum):
    BLANK = auto()
    MISSING = auto()  # A placeholder such as N/A, which fits any column.
    NUMBER = auto()
    DATE = auto()
    NUMBER_LIKE = auto()  # Other digits and signs, such as a time, a price or a phone number.
    TEXT = auto()


TYPED = (CellKind.NUMBER, CellKind.DATE, CellKind.NUMBER_LIKE)
EMPTY = (CellKind.BLANK, CellKind.MISSING)

_LONGEST_TYPED = 64
_DATES = tuple(each for each in date.SPELLINGS if each != date.COMPACT)
_NUMBER = re.compile("|".join([r"[-+]?[0-9]+", *(each.pattern for each in number.SPELLINGS)]))
_FIGURE = re.compile(r"[-+($€£¥ ]*[0-9][-+0-9.,:/ ()TZ]*(?:[%€]|[AaPp][Mm])?")
_MISSING = re.compile(
    r"[-–—.?*]+|n[./]?[ad]\.?|nan|-?inf|null|none|nil|tb[acd]|unknown|missing|pending|\\n"
    r"|not (available|applicable|known)|#(n/a|name\?|[a-z/0]+!)"
    r"|:|\[[a-z]\]|\(([a-z]|na)\)",  # Statistics offices mark withheld figures so.
    re.IGNORECASE,
)
_CODE = re.compile(r"[-+<>~$€£]*[0-9]|[A-Z]+-?[0-9]{2}")
_TYPED_SHARE = 0.6
_YEARS = range(1800, 2200)


def kind_of(cell: str) -> CellKind:
    text = cell.strip(WHITE_SPACE)
    return _kind_of_short(text) if len(text) <= _LONGEST_TYPED else CellKind.TEXT


@lru_cache(maxsize=10_000)
def _kind_of_short(text: str) -> CellKind:
    if not text:
        return CellKind.BLANK
    if _NUMBER.fullmatch(text):
        return CellKind.NUMBER
    if text[0].isdigit() and any(date.read_day(text, each) for each in _DATES):
        return CellKind.DATE
    if _FIGURE.fullmatch(text):
        return CellKind.NUMBER_LIKE
    return CellKind.MISSING if _MISSING.fullmatch(text) else CellKind.TEXT


def is_label(cell: str) -> bool:
    """Whether a cell could name a column, unlike `12D`, `N/A` or a number."""
    text = cell.strip(WHITE_SPACE)
    return kind_of(text) is CellKind.TEXT and not _CODE.match(text)


def resembles_rows(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether some text in `cells` is so like the cells below that it is a value, not a name."""
    for at, cell in enumerate(cells):
        text = cell.strip(WHITE_SPACE)
        if kind_of(text) is not CellKind.TEXT:
            continue
        below = [row[at].strip(WHITE_SPACE) for row in rows if at < len(row) and row[at]]
        if text in below or ("@" in text and any("@" in each for each in below)):
            return True
        outline = char_pattern(text)
        # A single word has the pattern of any column name, so the lengths must match too.
        telling = not outline.isalpha() or all(len(each) == len(text) for each in below)
        if telling and len(below) > 1 and all(char_pattern(each) == outline for each in below):
            return True
    return False


def char_pattern(text: str) -> str:
    """Reduce `SKU-001` to `A-9`, and `Ada Lee` to `Aa Aa`."""
    marks = (
        "9" if char.isdigit() else "A" if char.isupper() else "a" if char.isalpha() else char
        for char in text[:_LONGEST_TYPED]
    )
    return "".join(mark for mark, _ in groupby(marks))


def count_kinds(rows: Iterable[Sequence[str]], width: int) -> list[Counter[CellKind]]:
    counts: list[Counter[CellKind]] = [Counter() for _ in range(width)]
    for kinds, column in zip(counts, zip_longest(*rows), strict=False):
        for cell, times in Counter(column).items():
            if cell is not None:
                kinds[kind_of(cell)] += times
    return counts


def typed_columns(counts: Sequence[Counter[CellKind]]) -> dict[int, CellKind]:
    """Return the kind of each column that is mostly numbers, dates or number-like text."""
    typed = {}
    for at, column in enumerate(counts):
        values = column.total() - sum(column[each] for each in EMPTY)
        kind = max(TYPED, key=column.__getitem__)
        if column[kind] > values * _TYPED_SHARE:
            typed[at] = kind
    return typed


def is_period_series(cells: Iterable[str]) -> bool:
    """Whether the numbers or dates among `cells` are years or months in order."""
    kinds = (CellKind.NUMBER, CellKind.DATE)
    texts = [cell.strip(WHITE_SPACE) for cell in cells if kind_of(cell) in kinds]
    distinct = list(dict.fromkeys(texts))
    if len(distinct) > 1 and texts == distinct * (len(texts) // len(distinct)):
        texts = distinct  # Each group of columns has the same periods.
    if len(texts) < 2:
        return False
    if all(text.isdigit() for text in texts):
        numbers = [int(text) for text in texts]
        if all(number in _YEARS for number in numbers):
            return _steps_evenly(numbers, (1, 2, 4, 5, 10)) or _is_long_and_sorted(numbers)
        if all(number // 100 in _YEARS and 1 <= number % 100 <= 12 for number in numbers):
            return _steps_evenly([n // 100 * 12 + n % 100 for n in numbers], (1, 3))
        return numbers == list(range(1, 13))
    for spelling in (*_DATES, DateSpelling("mdy", ".")):
        days = [day for text in texts if (day := date.read_day(text, spelling))]
        months = [day.year * 12 + day.month for day in days]
        at_an_edge = all(day.day == 1 for day in days) or all(day.day >= 28 for day in days)
        if len(days) == len(texts) > 2 and at_an_edge and _steps_evenly(months, (1, 3, 12)):
            return True
    return False


def names_years(cells: Sequence[str], rows: Sequence[Sequence[str]], columns: list[int]) -> bool:
    """Whether years at uneven steps, or again under each group, name columns of other numbers."""
    years = [cells[at].strip() for at in columns]
    in_order = len(years) > 1 and sorted(set(years)) in (years, years[::-1])
    like_it = sum(_are_years(row[at] for at in columns if at < len(row)) for row in rows)
    return (
        (in_order or 1 < len(set(years)) < len(years))
        and _are_years(years)
        and like_it * 2 < len(rows)
    )


def _are_years(cells: Iterable[str]) -> bool:
    return all(re.fullmatch("[0-9]{4}", cell.strip()) and int(cell) in _YEARS for cell in cells)


def _steps_evenly(numbers: list[int], steps: tuple[int, ...]) -> bool:
    found = {second - first for first, second in pairwise(numbers)}
    return len(found) == 1 and abs(found.pop()) in steps


def _is_long_and_sorted(numbers: list[int]) -> bool:
    return len(numbers) > 3 and sorted(set(numbers)) in (numbers, numbers[::-1])
