"""What every type and spelling offers. Their patterns mean the same in RE2, Java and Python."""

import datetime
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

Scalar = str | bool | int | Decimal | float | datetime.date
Setting = Literal["date_order", "decimal"]


class TypeSettings(BaseModel, frozen=True, extra="forbid"):
    """The reading settings that decide how text becomes values."""

    date_order: Literal["dmy", "mdy"] | None = Field(
        default=None, description="How to read 01/02/2024."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    null_values: list[str] = Field(
        default=[], description="Values that count as blank, such as N/A."
    )
    iso_only: bool = Field(
        default=False, description="Read no other spellings of dates and numbers."
    )


@dataclass(frozen=True)
class Spelling:
    """One way to write a type's values. This base class serves types that have only one."""

    @property
    def pattern(self) -> str:
        return "(?s:.*)"

    @property
    def description(self) -> str:
        """Completes "The column was read as"."""
        return "written"

    @property
    def replacements(self) -> list[tuple[str, str]]:
        """The substrings to replace, in order, to turn a value into its plain spelling."""
        return []

    def to_plain(self, text: str) -> str:
        for old, new in self.replacements:
            text = text.replace(old, new)
        return text

    def agrees_with(self, settings: TypeSettings) -> bool:
        return True

    def simplified(self, data: bytes) -> Self | None:
        """A spelling that reads the values in `data` just as this one does. None if it reads none.

        The profiler tests each of these once for a batch, however many spellings lead to it.
        """
        return self


class Match(NamedTuple):
    """Three masks over some values, read as one type in one spelling."""

    spelt: pa.Array  # They look like values of the type.
    fits: pa.Array  # The type also holds them exactly.
    bare: pa.Array  # They are spelt so, with no fraction, exponent or time of day.


class DataType(str):
    """A column type. As a string it is the type's name in Spark SQL, such as `decimal(10,2)`."""

    aliases: tuple[str, ...] = ()  # Its names in a contract, the usual one first.
    description: str  # Completes "The column must be".
    spellings: tuple[Spelling, ...] = (Spelling(),)  # The plainest first.
    iso_spelling = Spelling()  # The only one under the setting `iso_only`.

    @property
    def overflow(self) -> "DataType":
        """The type that a declared column widens to when a value is too large for this one."""
        return self

    def includes(self, other: "DataType", *, fits_double: bool) -> bool:
        """Whether it holds a column of the other type. `fits_double` is as in its profile."""
        return other == self

    def spellings_under(self, settings: TypeSettings) -> tuple[Spelling, ...]:
        return (self.iso_spelling,) if settings.iso_only else self.spellings

    def pattern(self, spelling: Spelling) -> str:
        """What a trimmed value looks like. It may still be out of range, or not a real day."""
        return spelling.pattern

    def match(self, values: pa.Array, spelling: Spelling) -> Match:
        """Test trimmed values in Arrow. Those that fit are those that `parse` reads."""
        spelt = matches(values, self.pattern(spelling))
        return Match(spelt, spelt, spelt)

    def parse(self, text: str, spelling: Spelling | None = None) -> Scalar | None:
        """The value of trimmed text, or None if this type cannot hold it exactly."""
        spelling = spelling or self.spellings[0]
        if not re.fullmatch(self.pattern(spelling), text, re.ASCII):
            return None
        return self._from_plain(spelling.to_plain(text))

    def _from_plain(self, plain: str) -> Scalar | None:
        return plain


class StringType(DataType):
    aliases = ("string", "str", "text", "varchar", "uuid")


STRING = StringType("string")


def anchored(pattern: str) -> str:
    """Anchor a pattern for RE2 or Java, where `$` would let a final line end through."""
    return rf"\A(?:{pattern})\z"


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, anchored(pattern))


def longest(values: pa.Array) -> int:
    return pc.max(pc.binary_length(values)).as_py() or 0
