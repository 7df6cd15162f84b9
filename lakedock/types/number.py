"""The spellings of numbers, which int, bigint, double and decimal share.

To add a spelling, add it to SPELLINGS here, and to the cases in tests/support/type_cases.py.
A currency, a percent sign and other ways to write a sign go with any of those, so the profiler
adds them once it has seen them in a column.
"""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import DataType, Match, Spelling, matches
from lakedock.types.currency import unit_pattern
from lakedock.types.rewrites import Rewrite, by_pattern, rewrite_array
from lakedock.types.settings import TypeSettings

SPACES = " \xa0\u2009\u202f"
PERCENT = "%"

_GAP = f"[{SPACES}]*"
_DASH = "[-\u2013\u2014]+"
# Moving the point is exact, whereas dividing a double by 100 is not. A # marks the added zeros.
_TO_HUNDREDTHS = [
    by_pattern("^(-?)([0-9.]+)$", "$1#000$2"),
    by_pattern(r"^([-#0-9]*)([0-9]{2})(?:\.([0-9]*))?$", "$1.$2$3"),
    by_pattern(r"#0*([0-9]+\.)", "$1"),
]


@dataclass(frozen=True)
class NumberSpelling(Spelling):
    decimal: Literal[".", ","]
    group_marks: str  # Any of these may set thousands apart.
    indian: bool = False  # Above the thousands, digits are grouped in twos.
    signs: bool = False  # Negatives may be written (5), 5- or '-5, or with U+2212.
    plus: bool = False
    dash: bool = False  # A dash alone is zero. Beside a currency sign it always is.
    unit: str = ""  # A currency, which any value may show, or the % that every value shows.

    @property
    def pattern(self) -> str:
        fraction = f"[{self.decimal}][0-9]+"
        digits = f"(?:0|[1-9][0-9]*)(?:{fraction})?"
        if self.decimal == ".":
            digits += f"|{fraction}"
        ungrouped = f"(?:{digits})" + ("" if self.unit == PERCENT else "(?:[eE][-+]?[0-9]+)?")
        if not self.group_marks:
            return f"-?{ungrouped}"
        mark = f"[{self.group_marks}]"
        thousands = f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+"
        if self.indian:
            thousands = f"[1-9][0-9]?(?:{mark}[0-9]{{2}})*{mark}[0-9]{{3}}"
        return f"-?(?:{ungrouped}|{thousands}(?:{fraction})?)"

    @property
    def description(self) -> str:
        example = "1,23,456.5" if self.indian else f"1{self.group_marks[:1]}234{self.decimal}5"
        if self.unit == PERCENT:
            return f"percentages, so that 12{self.decimal}5% is 0.125"
        if self.unit:
            return f"amounts in {self.unit}, written like {example}"
        return f"numbers written like {example}" + (", with their signs" if self.signs else "")

    @property
    def unwrapping(self) -> list[Rewrite]:
        steps = super().unwrapping
        if self.signs:
            steps += [Rewrite("\u2212", "-"), by_pattern("^'([-+(])", "$1")]
        if self.unit:
            unit = unit_pattern(self.unit)
            if self.unit == PERCENT:
                steps.append(by_pattern("^[^%]+$", "no percentage"))
            else:
                steps.append(by_pattern(f"^(?:{unit}{_GAP}{_DASH}|{_DASH}{_GAP}{unit})$", "0"))
            around = f"^(?:([-+(]?){_GAP}{unit}{_GAP}(.*)|(.*?){_GAP}{unit}([-)]?))$"
            steps.append(by_pattern(around, "$1$2$3$4"))
        if self.dash:
            steps.append(by_pattern(f"^{_DASH}$", "0"))
        if self.signs:
            steps.append(by_pattern(rf"^(?:\({_GAP}(.*?){_GAP}\)|(.*[0-9]){_GAP}-)$", "-$1$2"))
        if self.plus:
            steps.append(by_pattern(r"^\+([0-9.])", "$1"))
        return steps

    @property
    def simplifying(self) -> list[Rewrite]:
        steps = [Rewrite(mark, "") for mark in self.group_marks]
        steps += [] if self.decimal == "." else [Rewrite(self.decimal, ".")]
        return steps + (_TO_HUNDREDTHS if self.unit == PERCENT else [])

    @property
    def groups_by_dot_or_comma(self) -> bool:
        return self.group_marks.startswith((".", ","))

    def simplified(self, data: bytes) -> Self:
        if self.full_width:
            return self
        is_grouped = any(mark.encode() in data for mark in self.group_marks)
        has_marks = b"." in data or b"," in data
        return replace(
            self,
            decimal=self.decimal if has_marks else ".",
            group_marks=self.group_marks if is_grouped else "",
            indian=self.indian and is_grouped,
        )


PLAIN = NumberSpelling(".", "")
# The simplest first, since a column takes the first spelling that fits.
SPELLINGS = (
    PLAIN,
    NumberSpelling(",", ""),
    NumberSpelling(".", SPACES),
    NumberSpelling(",", SPACES),
    NumberSpelling(".", ","),
    NumberSpelling(",", "."),
    NumberSpelling(".", "'\u2019"),
    NumberSpelling(".", ",", indian=True),
)


class NumberType(DataType):
    plural = "numbers"
    scale = 0  # Digits after the point.
    bounds: tuple[Decimal, Decimal] = (Decimal(-(2**63)), Decimal(2**63 - 1))
    # What the plain spelling of a value must also match. Exact types take no exponent, because
    # 1.23457E+15 is how a spreadsheet ruins a long number.
    digits: str | None = None

    def spellings(self, settings: TypeSettings) -> tuple[NumberSpelling, ...]:
        return (PLAIN,) if settings.iso_only else SPELLINGS

    def match(self, values: pa.Array, spelling: Spelling) -> Match:
        values = rewrite_array(values, spelling.unwrapping)
        spelt = matches(values, spelling.pattern)
        if not spelt.true_count:
            return Match(spelt, spelt, spelt)
        plain = pc.if_else(spelt, values, "0") if spelt.false_count else values
        plain = rewrite_array(plain, spelling.simplifying)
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
