"""Reads a filter's value as a file's cell would be read, and writes it as a literal of SQL."""

import math
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date, time
from decimal import Decimal, InvalidOperation

from lakedock.errors import InvalidError
from lakedock.sql.lexer import quote_text
from lakedock.types import BOOLEAN, DATE, DOUBLE, TIMESTAMP, NumberSpelling, TypeSettings
from lakedock.types.blanks import WHITE_SPACE
from lakedock.types.currency import currency_of
from lakedock.types.date import DateType
from lakedock.types.decimal import MOST_DIGITS
from lakedock.types.number import PERCENT, SPACES
from lakedock.types.rewrites import rewrite_text

_PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_NOT_UNIT = re.compile(rf"[-+\u2212()'\u2019,{SPACES}]|[.\d]*\d")
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_NO_NUMBER = "Enter a number, such as 1234.5."


def literal(text: str, kind: str, settings: TypeSettings) -> str:
    """For a column of this Trino type. No message quotes the value, which may be personal."""
    text = text.strip(WHITE_SPACE)
    if kind in ("bigint", "decimal"):
        return _exact_literal(_number(text, settings, is_whole=kind == "bigint"))
    if kind in ("double", "real"):
        if text not in _NOT_FINITE and math.isinf(float(text := str(_number(text, settings)))):
            raise InvalidError("Enter a smaller number.")
        return f"{kind.upper()} '{text}'"
    if kind == "boolean":
        if (truth := BOOLEAN.parse(text)) is None:
            raise InvalidError("Enter yes or no.")
        return str(truth).lower()
    if kind == "date":
        return f"DATE '{_moment(text, DATE, settings, 'a real date, such as 2025-01-31')}'"
    if kind.startswith("timestamp"):
        wanted = "a real date, such as 2025-01-31, or one with a time, such as 2025-01-31 14:30"
        zone = " UTC" if kind.endswith("zone") else ""
        return f"TIMESTAMP '{_moment(text, TIMESTAMP, settings, wanted)}{zone}'"
    if kind == "time":
        return f"TIME '{_checked(_local_time, text, 'a time, such as 14:30')}'"
    if kind == "uuid":
        return f"UUID '{_checked(uuid.UUID, text, 'a UUID')}'"
    return quote_text(text)


def is_day(text: str, settings: TypeSettings) -> bool:
    """Whether it is a date with no time, not even midnight."""
    text = text.strip(WHITE_SPACE)
    return ":" not in text and any(DATE.parse(text, each) for each in DATE.spellings(settings))


def _number(text: str, settings: TypeSettings, *, is_whole: bool = False) -> Decimal:
    rest = _NOT_UNIT.sub("", text)
    unit = rest if rest == PERCENT else currency_of(rest) or ""
    by_mark: dict[str, str] = {}
    for simple in DOUBLE.spellings(settings):
        spelling = replace(simple, signs=True, plus=True, unit=unit, full_width=True)
        if plain := _spelt_plainly(text, spelling):
            by_mark.setdefault(spelling.decimal, plain)
    plain = by_mark.get(settings.decimal or ".") or next(iter(by_mark.values()), "")
    # Pages and programs write 1.500 for one and a half, whatever the folder's files mean by it.
    if _PLAIN_NUMBER.fullmatch(text) and not (is_whole and plain):
        plain = text
    with suppress(InvalidOperation):
        return Decimal(plain)
    raise InvalidError(_NO_NUMBER)


def _spelt_plainly(text: str, spelling: NumberSpelling) -> str | None:
    text = rewrite_text(text, spelling.unwrapping)
    return spelling.to_plain(text) if re.fullmatch(spelling.pattern, text, re.ASCII) else None


def _exact_literal(number: Decimal) -> str:
    # The column's own type would round the value before it is compared.
    exponent = int(number.as_tuple().exponent)
    if max(number.adjusted() + 1, 1) + max(-exponent, 0) > MOST_DIGITS:
        raise InvalidError(f"Enter a number of at most {MOST_DIGITS} digits.")
    return f"{number:f}" if exponent >= 0 and abs(number) < 2**63 else f"DECIMAL '{number:f}'"


def _moment(text: str, type: DateType, settings: TypeSettings, wanted: str) -> date:
    read = {each: type.parse(text, each) for each in type.spellings(settings)}
    found = {each: value for each, value in read.items() if isinstance(value, date)}
    chosen = [value for each, value in found.items() if each.order == settings.date_order]
    if not (values := set(chosen or found.values())):
        raise InvalidError(f"Enter {wanted}.")
    if len(values) > 1:
        raise InvalidError(
            "The day could come first in this date, or the month. Write the year first, as in "
            "2025-01-31."
        )
    return values.pop()


def _local_time(text: str) -> time:
    if (parsed := time.fromisoformat(text)).tzinfo:
        raise ValueError
    return parsed


def _checked(parse: Callable[[str], object], text: str, wanted: str) -> object:
    try:
        return parse(text)
    except ValueError:
        raise InvalidError(f"Enter {wanted}.") from None
