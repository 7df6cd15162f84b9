"""The signs and codes of currencies. A currency is known by its commonest sign, or by its code."""

import re

from babel.numbers import list_currencies

_SIGNS = {
    "$": ("US$", "USD", "$"),
    "€": ("EUR", "€"),
    "£": ("GBP", "£"),
    "¥": ("JPY", "¥", "円"),
    "₹": ("INR", "Rs.", "Rs", "₹"),
    "CHF": ("CHF", "Fr."),
    "kr": ("kr.", "kr"),
    **{sign: (sign,) for sign in "₩₽₺₪₫฿₴₦₱"},
    **{sign: (sign,) for sign in ("A$", "AU$", "C$", "CA$", "HK$", "MX$", "NZ$", "R$", "S$")},
    **{sign: (sign,) for sign in ("zł", "Kč", "Ft", "lei")},
}
_BY_SIGN = {sign: currency for currency, signs in _SIGNS.items() for sign in signs}
# Those who write these use a decimal point, so a comma before three digits sets thousands apart.
WITH_DECIMAL_POINT = frozenset("$£¥₹")


def currency_of(text: str) -> str | None:
    is_code = len(text) == 3 and text.isupper() and text in list_currencies() - {"XXX"}
    return _BY_SIGN.get(text) or (text if is_code else None)


def could_be_a_word(currency: str) -> bool:
    """Such as ALL, TOP and Ft, which mark money only where the numbers look like amounts."""
    return currency.isalpha() and currency != "CHF"


def unit_pattern(unit: str) -> str:
    return f"(?:{'|'.join(map(re.escape, _SIGNS.get(unit, (unit,))))})"
