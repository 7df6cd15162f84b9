"""What a JSON number would be in an int64 column, and in a float64 one."""

import math
from decimal import Context, Decimal, InvalidOperation
from typing import NamedTuple

_INT64 = range(-(2**63), 2**63)
_EXACT_DIGITS = 15  # A double holds every decimal of this many digits.


class Reading(NamedTuple):
    whole: int | None  # None where int64 cannot hold it.
    real: float | None  # None where float64 cannot.
    needs_float: bool = False
    rounded: bool = False  # `real` is only the nearest double.


def read_number(spelt: str) -> Reading:
    """Read both ways at once, since a column's type is known only at the ledger's end."""
    plain = spelt.lstrip("-").isdigit()
    if plain and len(spelt) <= _EXACT_DIGITS:
        return Reading(int(spelt), float(spelt))
    real = float(spelt)
    try:
        exact = Decimal(spelt)
    except InvalidOperation:  # Its exponent is beyond even Decimal.
        return Reading(None, None)
    if math.isinf(real) or (real == 0 and exact != 0):
        return Reading(None, None)
    if exact != exact.to_integral_value():
        return Reading(None, real, needs_float=True, rounded=not _keeps_digits(exact, real))

    # A whole number may be an id, so it is never rounded.
    number = int(exact)
    fits = number == real or (not plain and exact == Decimal(repr(real)))
    whole = number if number in _INT64 else None
    # 6.02e23 was a float to its writer, although it has no fraction.
    return Reading(whole, real if fits else None, needs_float=whole is None and fits and not plain)


def _keeps_digits(exact: Decimal, real: float) -> bool:
    """Whether the double prints as `exact`, at its shortest or to as many digits (`%.17g`)."""
    if exact == Decimal(repr(real)):
        return True
    return exact == Context(prec=len(exact.as_tuple().digits)).create_decimal_from_float(real)
