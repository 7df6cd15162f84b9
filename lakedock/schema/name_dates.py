"""The date that a file's name bears, such as that of roster_2025-03-01.csv or Claims March 2025."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date

from lakedock.types.months import month_numbers

_YEAR = r"(?P<year>(?:19|20)[0-9]{2})"
_GAP = r"[-_., ]"
_NAME = r"(?<![^\W\d_])(?P<name>[^\W\d_]{3,12})"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_TIME = r"(?:[0-9]{4}|[0-9]{6})?"
# A month, week or quarter stands for its first day.
_FORMS = [
    re.compile(rf"(?<![0-9]){form}(?![0-9])")
    for form in (
        rf"{_YEAR}(?P<gap>{_GAP})(?P<month>[0-9]{{1,2}})(?P=gap){_DAY}",
        rf"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}}){_TIME}",
        rf"(?P<first>[0-9]{{1,2}})(?P<gap>{_GAP})(?P<second>[0-9]{{1,2}})(?P=gap){_YEAR}",
        rf"(?P<first>[0-9]{{2}})(?P<second>[0-9]{{2}}){_YEAR}",
        rf"(?<!v){_DAY}{_GAP}*{_NAME}{_GAP}*{_YEAR}",
        rf"{_NAME}{_GAP}*{_DAY}{_GAP}+{_YEAR}",
        rf"{_YEAR}{_GAP}*{_NAME}{_GAP}*{_DAY}",
        rf"{_YEAR}{_GAP}?(?:w|wk|week){_GAP}?(?P<week>[0-9]{{1,2}})",
        rf"{_YEAR}{_GAP}?(?P<month>[0-9]{{2}})",
        rf"(?P<month>[0-9]{{2}}){_GAP}{_YEAR}",
        rf"{_NAME}{_GAP}*{_YEAR}",
        rf"{_YEAR}{_GAP}*{_NAME}",
        rf"{_YEAR}{_GAP}?q(?P<quarter>[1-4])",
        rf"(?<![a-z])q(?P<quarter>[1-4]){_GAP}{_YEAR}",
    )
]
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def dates_in_name(name: str, date_order: str | None = None) -> frozenset[date]:
    """No date, one, or the two that 01-02-2025 can mean. Of several dates, the first counts."""
    text = _UUID.sub("", re.split(r"[/\\]", name)[-1].lower())
    matches = [m for form in _FORMS for m in form.finditer(text) if any(_readings(m.groupdict()))]
    days = [match for match in matches if match.groupdict().keys() & {"day", "first"}]
    # A month that overlaps a whole date is only a part of it.
    periods = [
        m for m in matches if all(m.end() <= d.start() or d.end() <= m.start() for d in days)
    ]
    first = min([*days, *periods], key=lambda match: (match.start(), -match.end()), default=None)
    if first is None:
        return frozenset()
    parts = first.groupdict()
    return frozenset(_readings(parts, date_order)) or frozenset(_readings(parts))


def order_in_names(names: Iterable[str]) -> str | None:
    """The order of day and month that these names show, if they show just one."""
    shown = set()
    for name in names:
        for day in found if len(found := dates_in_name(name)) == 1 else ():
            plain = re.sub("[^0-9]", "", name)
            orders = {"dmy": f"{day:%d%m%Y}", "mdy": f"{day:%m%d%Y}"}
            shown |= {order for order, digits in orders.items() if day.day > 12 and digits in plain}
    return shown.pop() if len(shown) == 1 else None


def _readings(parts: dict[str, str], date_order: str | None = None) -> Iterator[date]:
    year = int(parts["year"])
    if "week" in parts:
        with suppress(ValueError):
            yield date.fromisocalendar(year, int(parts["week"]), 1)
        return
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        orders = {"dmy": (second, first), "mdy": (first, second)}
        pairs = [pair for order, pair in orders.items() if date_order in (None, order)]
    elif "quarter" in parts:
        pairs = [(int(parts["quarter"]) * 3 - 2, 1)]
    else:
        month = month_numbers().get(parts["name"], 0) if "name" in parts else int(parts["month"])
        pairs = [(month, int(parts.get("day", 1)))]
    for month, day in pairs:
        with suppress(ValueError):
            yield date(year, month, day)
