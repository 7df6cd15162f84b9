"""Values of a declared type, read from and written as their plain spelling."""

import math
import re
from datetime import UTC, date, datetime
from decimal import Decimal

from lakedock.contracts.expressions.terms import Kind, Value
from lakedock.contracts.model import DataType, TypeName

KINDS: dict[TypeName, Kind] = {
    "string": Kind.TEXT,
    "int": Kind.NUMBER,
    "bigint": Kind.NUMBER,
    "double": Kind.NUMBER,
    "decimal": Kind.NUMBER,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp": Kind.TIMESTAMP,
}
MOST_DIGITS = 38

_NUMBER = re.compile(r"[-+]?([0-9]{1,60}(\.[0-9]{0,60})?|\.[0-9]{1,60})([eE][-+]?[0-9]{1,3})?")
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TIMESTAMP = re.compile(
    _DATE.pattern + r"([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?(Z|[-+][0-9:]{2,5})?)?"
)


def read_number(text: str) -> int | Decimal | None:
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        return None
    return int(text) if text.lstrip("+-").isdigit() else Decimal(text)


def read_value(text: str, kind: Kind) -> Value:
    """None if `text` is not of that kind. A timestamp is naive, in UTC."""
    try:
        match kind:
            case Kind.TEXT:
                return text
            case Kind.NUMBER:
                return read_number(text)
            case Kind.BOOLEAN:
                return _BOOLEANS.get(text.lower())
            case Kind.DATE if _DATE.fullmatch(text):
                return date.fromisoformat(text)
            case Kind.TIMESTAMP if _TIMESTAMP.fullmatch(text):
                moment = datetime.fromisoformat(text)
                return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        pass
    return None


def read_typed(text: str, data_type: DataType) -> Value:
    """None if the type cannot hold `text` exactly."""
    value = read_value(text, KINDS[data_type.name])
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        return value
    if data_type.name == "double":
        return float(value)
    low, high = number_range(data_type)
    fraction = f"{Decimal(value):f}".partition(".")[2].rstrip("0")
    if not low <= value <= high or len(fraction) > data_type.scale:
        return None
    return Decimal(value) if data_type.name == "decimal" else int(value)


def number_range(data_type: DataType) -> tuple[Decimal, Decimal]:
    if data_type.name == "decimal":
        largest = Decimal((0, (9,) * data_type.precision, -data_type.scale))
        return largest.copy_negate(), largest
    bits = 31 if data_type.name == "int" else 63
    return Decimal(-(2**bits)), Decimal(2**bits - 1)


def write_value(value: Value) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case Decimal():
            return f"{value:f}"
    return str(value)
