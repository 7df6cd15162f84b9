"""Whole numbers of 32 and 64 bits. `5.00` is one."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import DataType, longest, matches
from lakedock.types.number import NumberType


class IntegerType(NumberType):
    plural = "whole numbers"
    digits: str = r"-?[0-9]+(?:\.0+)?"

    def _holds(self, plain: pa.Array, whole: pa.Array) -> pa.Array:
        if whole.false_count:
            whole = matches(plain, self.digits)
            plain = pc.list_element(pc.split_pattern(plain, ".", max_splits=1), 0)
        low, high = map(str, self.bounds)
        if longest(plain) < len(high):
            return whole
        # Among numbers of one sign and length, the order of the text is the order of the sizes.
        edge = pc.if_else(pc.starts_with(plain, "-"), low, high)
        length, most = pc.binary_length(plain), pc.binary_length(edge)
        up_to_edge = pc.and_(pc.equal(length, most), pc.less_equal(plain, edge))
        return pc.and_(whole, pc.or_(pc.less(length, most), up_to_edge))

    def convert(self, number: Decimal) -> int | None:
        return None if super().convert(number) is None else int(number)


class BigIntType(IntegerType):
    aliases = ("long", "bigint", "int64")
    description = "a whole number of up to 18 digits, with no leading zero or plus sign"


class IntType(IntegerType):
    aliases = ("int", "integer", "int32", "smallint", "tinyint")
    description = "a whole number, with no leading zero or plus sign"
    bounds = (Decimal(-(2**31)), Decimal(2**31 - 1))

    @property
    def overflow(self) -> DataType:
        return BIGINT


BIGINT = BigIntType("bigint")
INT = IntType("int")
