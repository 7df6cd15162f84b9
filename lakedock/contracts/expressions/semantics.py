"""Python versions of Spark's operators and functions, where Python's own would differ."""

import calendar
import math
import operator
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, TypeVar

from lakedock.contracts.expressions.patterns import like_as_regex, python_regex
from lakedock.contracts.expressions.terms import CannotEvaluateError, Interval, Kind, Value
from lakedock.contracts.literals import kind_of, read_value, write_value
from lakedock.types import DATE, STRING, DataType, IntegerType

Number = int | Decimal | float
_Day = TypeVar("_Day", bound=date)


def promoted(action: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `action` so that, as in Spark, one double argument makes all of them doubles."""

    def run(*values: Any) -> Any:
        if any(isinstance(value, float) for value in values):
            values = tuple(None if value is None else float(value) for value in values)
        return action(*values)

    return run


def arithmetic(action: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def run(left: Number, right: Number) -> Any:
        if right == 0 and action in (operator.truediv, remainder):
            return None
        result = action(left, right)
        if abs(result) >= 2**63:  # Spark's result depends on the operands' types here.
            raise CannotEvaluateError
        return result

    return promoted(run)


def remainder(left: Any, right: Any) -> Any:
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


def absolute(number: Number) -> Number | None:
    # Spark would overflow.
    return None if number == -(2**63) else -number if number < 0 else number


def rounded(number: Number, places: int = 0) -> Number:
    return type(number)(Decimal(str(number)).quantize(Decimal(10) ** -places, ROUND_HALF_UP))


def all_of(*values: bool | None) -> bool | None:
    return False if False in values else None if None in values else True


def any_of(*values: bool | None) -> bool | None:
    return True if True in values else None if None in values else False


@promoted
def is_in(value: Value, *choices: Value) -> bool | None:
    if value is None:
        return None
    return any_of(*(None if choice is None else value == choice for choice in choices))


def case(*parts: Value) -> Value:
    branches = zip(parts[::2], parts[1::2], strict=False)
    return next((result for condition, result in branches if condition), parts[-1])


def skip_nulls(choose: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    def run(*values: Value) -> Any:
        filled = [value for value in values if value is not None]
        return choose(filled) if filled else None

    return promoted(run)


def matches(text: str, pattern: str) -> bool:
    return python_regex(pattern).search(text) is not None


def like(text: str, pattern: str) -> bool:
    return matches(text, like_as_regex(pattern))


def extract(text: str, pattern: str, group: int = 1) -> str:
    found = python_regex(pattern).search(text)
    return (found and found.group(group)) or ""


def regexp_replace(text: str, pattern: str, replacement: str) -> str:
    return python_regex(pattern).sub(replacement, text)


def trimming(strip: Callable[[str, str], str]) -> Callable[..., str]:
    """Wrap `strip` as a Spark trim, which takes any characters to remove before the text."""
    return lambda *texts: strip(texts[-1], texts[0] if len(texts) > 1 else " ")


def substring(text: str, position: int, length: int = 2**31) -> str:
    start = position - 1 if position > 0 else len(text) + position if position else 0
    return text[max(start, 0) : max(start + length, 0)]


def split(text: str, pattern: str) -> list[str]:
    regex = python_regex(pattern)
    if regex.groups or regex.match(""):
        raise CannotEvaluateError
    return regex.split(text)


def split_part(text: str, separator: str, position: int) -> str | None:
    parts = text.split(separator) if separator else [text]
    if position in (0, -(2**31)):  # Spark would throw.
        return None
    return parts[position - (position > 0)] if abs(position) <= len(parts) else ""


def add_months(day: _Day, months: int) -> _Day:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return day.replace(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def add_interval(moment: datetime, interval: Interval) -> datetime:
    if interval.unit in ("year", "month"):
        return add_months(moment, interval.amount * (12 if interval.unit == "year" else 1))
    return moment + timedelta(**{f"{interval.unit}s": interval.amount})


def cast(value: Any, target: DataType) -> Value:
    if isinstance(value, str) and target != STRING and (value := _read(value, target)) is None:
        return None
    if isinstance(target, IntegerType):
        return target.convert(Decimal(math.trunc(value)))
    match target:
        case "string" if not isinstance(value, float | Decimal):
            return write_value(value)
        case "double":
            return float(value)
        case "boolean":
            return bool(value)
        case "date":
            return date(value.year, value.month, value.day)
        case "timestamp":
            return value if isinstance(value, datetime) else datetime.combine(value, time())
    raise CannotEvaluateError


def _read(text: str, target: DataType) -> Value:
    value = read_value(text, Kind.TIMESTAMP if target == DATE else kind_of(target))
    if value is not None and (isinstance(value, int) or not isinstance(target, IntegerType)):
        return value
    # Spark parses many loose spellings, but none that starts with two letters and is this long.
    if text[:2].isalpha() and (len(text) > len("yesterday") or " " in text.strip()):
        return None
    raise CannotEvaluateError
