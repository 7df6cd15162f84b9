"""Calendar days, and their spellings. A day may be followed by the time of midnight."""

import datetime
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import DataType, Match, Spelling, TypeSettings, anchored, matches

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# The first three letters of each name, in lower case, are one of MONTHS.
_MONTH_NAME = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)


@dataclass(frozen=True)
class DateSpelling(Spelling):
    order: Literal["ymd", "dmy", "mdy"]
    separators: str  # Any of these may stand between the parts.
    month_names: bool = False
    zero_padded: bool = False

    @property
    def pattern(self) -> str:
        """It has a group for each part of the day, in the spelling's order."""
        zero = "0" if self.zero_padded else "0?"
        parts = {
            "y": "[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9]",
            "m": _MONTH_NAME if self.month_names else f"1[0-2]|{zero}[1-9]",
            "d": f"[12][0-9]|3[01]|{zero}[1-9]",
        }
        return f"[{self.separators}]".join(f"({parts[letter]})" for letter in self.order)

    @property
    def example(self) -> str:
        parts = {"y": "YYYY", "m": "Mon" if self.month_names else "MM", "d": "DD"}
        return self.separators[0].join(parts[letter] for letter in self.order)

    @property
    def description(self) -> str:
        return f"dates written {self.example}"

    @property
    def needs_order(self) -> bool:
        """Whether people write both day first and month first so. Dotted dates are day first."""
        return self.order != "ymd" and not self.month_names and self.separators != "."

    def to_plain(self, text: str) -> str:
        """The day as YYYY-MM-DD, followed by whatever followed it."""
        found = re.match(self.pattern, text, re.ASCII)
        assert found
        parts = dict(zip(self.order, found.groups(), strict=True))
        month = MONTHS.index(parts["m"][:3].lower()) + 1 if self.month_names else int(parts["m"])
        return f"{parts['y']}-{month:02}-{int(parts['d']):02}{text[found.end() :]}"

    def agrees_with(self, settings: TypeSettings) -> bool:
        return not self.needs_order or settings.date_order in (None, self.order)

    def simplified(self, data: bytes) -> Self | None:
        return self if any(mark.encode() in data for mark in self.separators) else None


ISO = DateSpelling("ymd", "-")
PADDED_ISO = DateSpelling("ymd", "-", zero_padded=True)
SPELLINGS = (
    ISO,
    DateSpelling("ymd", "/"),
    *(DateSpelling("dmy", mark) for mark in "/.-"),
    *(DateSpelling("mdy", mark) for mark in "/-"),
    *(DateSpelling("dmy", marks, month_names=True) for marks in (" ", "-", " -")),
)
# A declared column may mix separators, but an inferred one keeps to one.
INFERRED_SPELLINGS = tuple(each for each in SPELLINGS if len(each.separators) == 1)


class DateType(DataType):
    aliases: tuple[str, ...] = ("date",)
    description = "a real date, written as in the file's other rows, such as 2024-01-31"
    spellings = SPELLINGS
    iso_spelling = PADDED_ISO
    _time = r"[T ]0?0:00(?::00(?:\.0+)?)?"

    def pattern(self, spelling: Spelling) -> str:
        return f"{spelling.pattern}(?:{self._time})?"

    def match(self, values: pa.Array, spelling: Spelling) -> Match:
        spelt = matches(values, self.pattern(spelling))
        if not spelt.true_count:
            return Match(spelt, spelt, spelt)
        bare, days = matches(values, spelling.pattern), values
        if bare.true_count < spelt.true_count:
            days = pc.replace_substring_regex(values, anchored(f"({spelling.pattern}).*"), r"\1")
        # Arrow's parser rolls 30 February over into March. A column has few distinct days.
        unreal = [
            day for day in days.filter(spelt).unique().to_pylist() if not read_day(day, spelling)
        ]
        return Match(spelt, pc.and_not(spelt, pc.is_in(days, pa.array(unreal, days.type))), bare)

    def _from_plain(self, plain: str) -> datetime.date | None:
        try:
            return datetime.date.fromisoformat(plain[: len("YYYY-MM-DD")])
        except ValueError:
            return None


DATE = DateType("date")


@lru_cache(maxsize=50_000)
def read_day(text: str, spelling: Spelling) -> datetime.date | None:
    """The day, if the text is a real one with no time after it."""
    if not re.fullmatch(spelling.pattern, text, re.ASCII):
        return None
    return DATE._from_plain(spelling.to_plain(text))
