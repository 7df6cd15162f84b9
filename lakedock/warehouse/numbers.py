"""Converts a JSON number to both int64 and float64, and says what each would lose."""

import math
from decimal import Context, Decimal, InvalidOperation
from typing import NamedTuple

_INT64 = range(-(2**63), 2**63)
_EXACT_DIGITS = 15  # A double holds every decimal of this many digits.


class ParsedNumber(NamedTuple):
    whole: int | None  # This is None if int64 cannot hold the number.
    real: float | None  # This is None if float64 cannot hold it.
    needs_float: bool = False
    rounded: bool = False  # `real` is only the nearest double.


def read_number(text: str) -> ParsedNumber:
    """Read both ways at once, since a column's type is known only at the ledger's end."""
    plain = text.lstrip("-").isdigit()
    if plain and len(text) <= _EXACT_DIGITS:
        return ParsedNumber(int(text), float(text))
    real = float(text)
    try:
        exact = Decimal(text)
    except InvalidOperation:  # Its exponent is beyond even Decimal.
        return ParsedNumber(None, None)
    if math.isinf(real) or (real == 0 and exact != 0):
        return ParsedNumber(None, None)
    if exact != exact.to_integral_value():
        return ParsedNumber(None, real, needs_float=True, rounded=not _keeps_digits(exact, real))

    # A whole number may be an id, so it is never rounded.
    number = int(exact)
    fits = number == real or (not plain and exact == Decimal(repr(real)))
    whole = number if number in _INT64 else None
    # A number such as 6.02e23 was written as a float, although it has no fraction.
    needs_float = whole is None and fits and not plain
    return ParsedNumber(whole, real if fits else None, needs_float)


def _keeps_digits(exact: Decimal, real: float) -> bool:
    """Whether the double prints as `exact`, at its shortest or to as many digits (`%.17g`)."""
    if exact == Decimal(repr(real)):
        return True
    return exact == Context(prec=len(exact.as_tuple().digits)).create_decimal_from_float(real)
