"""Values as a contract's author writes them, in YAML or in a rule's SQL.

They follow Spark SQL, so `+5` and `007` are numbers here. `lakedock.types` reads a file's cells.
"""

import math
import re
from decimal import Decimal

from lakedock.contracts.expressions.terms import Kind, Value
from lakedock.types import BOOLEAN, DATE, DOUBLE, STRING, TIMESTAMP, DataType, NumberType

TYPE_OF_KIND = {
    Kind.TEXT: STRING,
    Kind.NUMBER: DOUBLE,
    Kind.BOOLEAN: BOOLEAN,
    Kind.DATE: DATE,
    Kind.TIMESTAMP: TIMESTAMP,
}

_NUMBER = re.compile(r"[-+]?([0-9]{1,60}(\.[0-9]{0,60})?|\.[0-9]{1,60})([eE][-+]?[0-9]{1,3})?")
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
# The spellings of the types that Spark's own cast reads too.
_IN_SQL = {
    Kind.DATE: _DAY,
    Kind.TIMESTAMP: _DAY + r"([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?(Z|[-+][0-9:]+)?)?",
}


def kind_of(data_type: DataType) -> Kind:
    return next((kind for kind, each in TYPE_OF_KIND.items() if each == data_type), Kind.NUMBER)


def read_number(text: str) -> int | Decimal | None:
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        return None
    return int(text) if text.lstrip("+-").isdigit() else Decimal(text)


def read_value(text: str, kind: Kind) -> Value:
    """None if `text` is not of that kind. A timestamp is naive, in UTC."""
    if kind is Kind.NUMBER:
        return read_number(text)
    if kind not in TYPE_OF_KIND or (kind in _IN_SQL and not re.fullmatch(_IN_SQL[kind], text)):
        return None
    return TYPE_OF_KIND[kind].parse(text)


def read_as(text: str, data_type: DataType) -> Value:
    """None if a column of this type cannot hold the value."""
    if not isinstance(data_type, NumberType):
        return read_value(text, kind_of(data_type))
    return None if (number := read_number(text)) is None else data_type.convert(Decimal(number))


def write_value(value: Value) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case Decimal():
            return f"{value:f}"
    return str(value)
