"""Floating-point numbers. A value fits only if a double holds it to the last digit written."""

from decimal import Decimal, InvalidOperation

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import DataType
from lakedock.types.integer import IntegerType
from lakedock.types.number import NumberType

SAFE_DIGITS = 15  # A double holds any number of this many digits.


class DoubleType(NumberType):
    aliases = ("double", "float", "float32", "float64", "real")
    description = f"a number of up to {SAFE_DIGITS} digits, with no leading zero or plus sign"

    def _holds(self, plain: pa.Array, whole: pa.Array) -> pa.Array:
        is_doubtful = pc.greater(pc.binary_length(plain), SAFE_DIGITS)
        if b"e" in plain.buffers()[2].to_pybytes().lower():
            is_doubtful = pc.or_(is_doubtful, pc.match_substring(pc.ascii_lower(plain), "e"))
        if not is_doubtful.true_count:
            return pc.invert(is_doubtful)
        doubtful = plain.filter(is_doubtful)
        # Most long numbers were printed from doubles, and come back letter for letter.
        reprinted = doubtful.cast(pa.float64()).cast(pa.string())
        doubtful = doubtful.filter(pc.not_equal(doubtful, reprinted))
        inexact = [text for text in doubtful.to_pylist() if not is_exact_double(text)]
        return pc.invert(pc.is_in(plain, pa.array(inexact, plain.type)))

    def includes(self, other: DataType, *, fits_double: bool) -> bool:
        return other == self or (isinstance(other, IntegerType) and fits_double)

    def convert(self, number: Decimal) -> float:
        return float(number)

    def _from_plain(self, plain: str) -> float | None:
        return float(plain) if is_exact_double(plain) else None


DOUBLE = DoubleType("double")


def is_exact_double(plain: str) -> bool:
    """Whether a plainly spelt number is equal in value to its double's shortest spelling."""
    try:
        return Decimal(plain) == Decimal(repr(float(plain)))
    except InvalidOperation:  # An exponent too long even for Decimal.
        return False
