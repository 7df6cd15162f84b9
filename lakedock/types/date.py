"""Calendar days, and their spellings. A day may be followed by the time of midnight."""

import datetime
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import DataType, Match, Spelling, anchored, matches
from lakedock.types.months import month_numbers
from lakedock.types.rewrites import rewrite_array
from lakedock.types.settings import TypeSettings

_YEAR = "[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9]"
_WORD = "[A-Za-z\u00c0-\u017e]{3,12}"
_ORDINAL = "(?:st|nd|rd|th|er)?"
_BETWEEN = r"(?:\.?,?(?: de |[-/ ])|\.)"


@dataclass(frozen=True)
class DateSpelling(Spelling):
    order: Literal["ymd", "dmy", "mdy"]
    separators: str  # Any of these may stand between the parts, unless the month is named.
    month_names: bool = False
    zero_padded: bool = False
    first_year: int | None = None  # If set, a year of two digits is in the century from this on.

    @property
    def pattern(self) -> str:
        """It has a group for each part of the day, in the spelling's order."""
        zero = "0" if self.zero_padded else "0?"
        year = f"({_YEAR}|[0-9]{{2}})" if self.first_year else f"({_YEAR})"
        month, day = f"(1[0-2]|{zero}[1-9])", f"([12][0-9]|3[01]|{zero}[1-9])"
        if not self.month_names:
            parts = {"y": year, "m": month, "d": day}
            between = f"[{self.separators}]" if self.separators else ""
            return between.join(parts[letter] for letter in self.order)
        month = f"({_WORD})"
        if self.order == "dmy":
            return f"{day}{_ORDINAL}{_BETWEEN}{month}{_BETWEEN}{year}"
        return f"{month}\\.?[-/ ]{day}{_ORDINAL}(?:, ?|[-/ ]){year}"

    @property
    def example(self) -> str:
        parts = {"y": "YYYY", "m": "Mon" if self.month_names else "MM", "d": "DD"}
        return self.separators[:1].join(parts[letter] for letter in self.order)

    @property
    def description(self) -> str:
        return f"dates written {self.example}"

    @property
    def needs_order(self) -> bool:
        """Whether people write both day first and month first so. Dotted dates are day first."""
        return self.order != "ymd" and not self.month_names and self.separators != "."

    def to_plain(self, text: str) -> str:
        """The day as YYYY-MM-DD, followed by whatever followed it. An unknown month is 00."""
        found = re.match(self.pattern, text)
        assert found
        parts = dict(zip(self.order, found.groups(), strict=True))
        month = month_numbers().get(parts["m"].lower(), 0) if self.month_names else int(parts["m"])
        year = int(parts["y"])
        if self.first_year and len(parts["y"]) == 2:
            year = self.first_year + (year - self.first_year) % 100
        return f"{year:04}-{month:02}-{int(parts['d']):02}{text[found.end() :]}"

    def simplified(self, data: bytes) -> Self | None:
        if self.month_names:
            return None if data.lower() == data.upper() else self
        has_separator = any(mark.encode() in data for mark in self.separators)
        return self if has_separator or self.full_width or not self.separators else None


ISO = DateSpelling("ymd", "-")
PADDED_ISO = DateSpelling("ymd", "-", zero_padded=True)
COMPACT = DateSpelling("ymd", "", zero_padded=True)  # Never inferred, since it is a number too.
SPELLINGS = (
    ISO,
    DateSpelling("ymd", "/"),
    *(DateSpelling("dmy", mark) for mark in "/.-"),
    *(DateSpelling("mdy", mark) for mark in "/-"),
    DateSpelling("dmy", " ", month_names=True),
    DateSpelling("mdy", " ", month_names=True),
    COMPACT,
)


class DateType(DataType):
    aliases: tuple[str, ...] = ("date",)
    description = "a real date, written as in the file's other rows, such as 2024-01-31"
    plural = "dates"
    _time = r"[T ]0?0:00(?::00(?:\.0+)?)?"

    def spellings(self, settings: TypeSettings) -> tuple[DateSpelling, ...]:
        def with_short_years(spelling: DateSpelling) -> DateSpelling:
            # 24-01-23 is often written year first, so only the setting can say that it is not.
            is_open = spelling.separators == "-" and not settings.date_order
            if spelling.order == "ymd" or is_open:
                return spelling
            return replace(spelling, first_year=settings.first_year)

        return (PADDED_ISO,) if settings.iso_only else tuple(map(with_short_years, SPELLINGS))

    def pattern(self, spelling: Spelling) -> str:
        return f"{spelling.pattern}(?:{self._time})?"

    def match(self, values: pa.Array, spelling: Spelling) -> Match:
        values = rewrite_array(values, spelling.unwrapping)
        spelt = matches(values, self.pattern(spelling))
        if not spelt.true_count:
            return Match(spelt, spelt, spelt)
        bare, days = matches(values, spelling.pattern), values
        if bare.true_count < spelt.true_count:
            days = pc.replace_substring_regex(values, anchored(f"({spelling.pattern}).*"), r"\1")
        # Arrow's parser rolls 30 February over into March. A column has few distinct days.
        doubtful = days.filter(spelt).unique()
        if isinstance(spelling, DateSpelling) and not spelling.month_names:
            # Every month has 28 days.
            doubtful = doubtful.filter(pc.match_substring_regex(doubtful, "29|3[01]"))
        unreal = pa.array([d for d in doubtful.to_pylist() if not read_day(d, spelling)], days.type)
        return Match(spelt, pc.and_not(spelt, pc.is_in(days, unreal)), bare)

    def _from_plain(self, plain: str) -> datetime.date | None:
        try:
            return datetime.date.fromisoformat(plain[: len("YYYY-MM-DD")])
        except ValueError:
            return None


DATE = DateType("date")


@lru_cache(maxsize=50_000)
def read_day(text: str, spelling: Spelling) -> datetime.date | None:
    """The day, if the text is a real one with no time after it."""
    if not re.fullmatch(spelling.pattern, text):
        return None
    return DATE._from_plain(spelling.to_plain(text))
