"""Exact numbers with a fixed count of digits on each side of the point."""

from decimal import Decimal
from typing import Self

import pyarrow as pa

from lakedock.types.base import matches
from lakedock.types.number import NumberType

MOST_DIGITS = 38


class DecimalType(NumberType):
    digits: str

    @classmethod
    def of(cls, precision: int, scale: int) -> Self:
        made, before = cls(f"decimal({precision},{scale})"), precision - scale
        largest = Decimal((0, (9,) * precision, -scale))
        made.scale, made.bounds = scale, (largest.copy_negate(), largest)
        made.digits = rf"-?(?:0|[0-9]{{0,{before}}})(?:\.[0-9]{{0,{scale}}}0*)?"
        made.description = (
            f"a number with at most {before} digits before the decimal mark and {scale} after it"
        )
        return made

    def _holds(self, plain: pa.Array, whole: pa.Array) -> pa.Array:
        return matches(plain, self.digits)
