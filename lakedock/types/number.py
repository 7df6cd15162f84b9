"""The spellings of numbers, which int, bigint, double and decimal share.

To add a spelling, add it to SPELLINGS here, and to the cases in tests/support/type_cases.py.
"""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import DataType, Match, Spelling, TypeSettings, matches

_SPACES = " \xa0\u2009\u202f"
# Its comma could be a decimal mark, or set thousands apart.
AMBIGUOUS_COMMA = "-?[1-9][0-9]{0,2},[0-9]{3}"


@dataclass(frozen=True)
class NumberSpelling(Spelling):
    decimal: Literal[".", ","]
    group_marks: str  # Any of these may set thousands apart.

    @property
    def pattern(self) -> str:
        fraction = f"[{self.decimal}][0-9]+"
        digits = f"(?:0|[1-9][0-9]*)(?:{fraction})?"
        if self.decimal == ".":
            digits += f"|{fraction}"
        ungrouped = f"(?:{digits})(?:[eE][-+]?[0-9]+)?"
        if not self.group_marks:
            return f"-?{ungrouped}"
        grouped = f"[1-9][0-9]{{0,2}}(?:[{self.group_marks}][0-9]{{3}})+(?:{fraction})?"
        return f"-?(?:{ungrouped}|{grouped})"

    @property
    def example(self) -> str:
        return f"1{self.group_marks[:1]}234{self.decimal}5"

    @property
    def description(self) -> str:
        return f"numbers written like {self.example}"

    @property
    def replacements(self) -> list[tuple[str, str]]:
        to_point = [] if self.decimal == "." else [(self.decimal, ".")]
        return [*((mark, "") for mark in self.group_marks), *to_point]

    def agrees_with(self, settings: TypeSettings) -> bool:
        # Programs write plain numbers wherever they run.
        return self == PLAIN or settings.decimal in (None, self.decimal)

    def simplified(self, data: bytes) -> Self:
        is_grouped = any(mark.encode() in data for mark in self.group_marks)
        has_marks = b"." in data or b"," in data
        return replace(
            self,
            decimal=self.decimal if has_marks else ".",
            group_marks=self.group_marks if is_grouped else "",
        )


PLAIN = NumberSpelling(".", "")
# The simplest first, since a column takes the first spelling that fits.
SPELLINGS = (
    PLAIN,
    NumberSpelling(",", ""),
    NumberSpelling(".", _SPACES),
    NumberSpelling(",", _SPACES),
    NumberSpelling(".", ","),
    NumberSpelling(",", "."),
)


class NumberType(DataType):
    spellings = SPELLINGS
    iso_spelling = PLAIN
    scale = 0  # Digits after the point.
    bounds: tuple[Decimal, Decimal] = (Decimal(-(2**63)), Decimal(2**63 - 1))
    # What the plain spelling of a value must also match. Exact types take no exponent, because
    # 1.23457E+15 is how a spreadsheet ruins a long number.
    digits: str | None = None

    def match(self, values: pa.Array, spelling: Spelling) -> Match:
        spelt = matches(values, spelling.pattern)
        if not spelt.true_count:
            return Match(spelt, spelt, spelt)
        plain = pc.if_else(spelt, values, "0") if spelt.false_count else values
        for old, new in spelling.replacements:
            plain = pc.replace_substring(plain, old, new)
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(plain, "-"))
        return Match(spelt, pc.and_(spelt, self._holds(plain, whole)), pc.and_(spelt, whole))

    def _holds(self, plain: pa.Array, whole: pa.Array) -> pa.Array:
        """Which plainly spelt numbers the type holds. `whole` marks those of digits alone."""
        raise NotImplementedError

    def convert(self, number: Decimal) -> int | float | Decimal | None:
        """The number as this type, or None if it has too many digits on either side."""
        low, high = self.bounds
        decimals = f"{number:f}".partition(".")[2].rstrip("0")
        return number if low <= number <= high and len(decimals) <= self.scale else None

    def _from_plain(self, plain: str) -> int | float | Decimal | None:
        return None if "e" in plain.lower() else self.convert(Decimal(plain))
