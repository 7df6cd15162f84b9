"""What every type and spelling offers. Their patterns mean the same in RE2, Java and Python."""

import datetime
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.rewrites import FROM_FULL_WIDTH, Rewrite, rewrite_array, rewrite_text
from lakedock.types.settings import TypeSettings

Scalar = str | bool | int | Decimal | float | datetime.date
_DEFAULTS = TypeSettings()


@dataclass(frozen=True)
class Spelling:
    """One way to write a type's values. This base class serves types that have only one."""

    full_width: bool = field(default=False, kw_only=True)

    @property
    def unwrapping(self) -> list[Rewrite]:
        """What takes the decoration off a value, such as a currency sign, before it is checked."""
        return [*FROM_FULL_WIDTH] if self.full_width else []

    @property
    def pattern(self) -> str:
        """What an unwrapped value looks like."""
        return "(?s:.*)"

    @property
    def description(self) -> str:
        """Completes "The column was read as"."""
        return "written"

    @property
    def simplifying(self) -> list[Rewrite]:
        """What turns a value that has the pattern into its plain spelling."""
        return []

    def to_plain(self, text: str) -> str:
        return rewrite_text(text, self.simplifying)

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
    plural = "text"  # Completes "The column holds".

    @property
    def overflow(self) -> "DataType":
        """The type that a declared column widens to when a value is too large for this one."""
        return self

    def includes(self, other: "DataType", *, fits_double: bool) -> bool:
        """Whether it holds a column of the other type. `fits_double` is as in a profile."""
        return other == self

    def spellings(self, settings: TypeSettings) -> tuple[Spelling, ...]:
        """The plainest first."""
        return (Spelling(),)

    def pattern(self, spelling: Spelling) -> str:
        """What an unwrapped value looks like. It may still be out of range, or no real day."""
        return spelling.pattern

    def match(self, values: pa.Array, spelling: Spelling) -> Match:
        """Test trimmed values in Arrow. Those that fit are those that `parse` reads."""
        spelt = matches(rewrite_array(values, spelling.unwrapping), self.pattern(spelling))
        return Match(spelt, spelt, spelt)

    def parse(self, text: str, spelling: Spelling | None = None) -> Scalar | None:
        """The value of trimmed text, or None if this type cannot hold it exactly."""
        spelling = spelling or self.spellings(_DEFAULTS)[0]
        text = rewrite_text(text, spelling.unwrapping)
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
