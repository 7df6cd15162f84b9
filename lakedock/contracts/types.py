"""The names of types."""

import re

from lakedock.contracts.model import DataType, TypeName
from lakedock.contracts.values import MOST_DIGITS

SPELLINGS: dict[TypeName, tuple[str, ...]] = {
    "string": ("string", "str", "text", "varchar", "uuid"),
    "int": ("int", "integer", "int32", "smallint", "tinyint"),
    "bigint": ("long", "bigint", "int64"),
    "double": ("double", "float", "float32", "float64", "real"),
    "boolean": ("boolean", "bool"),
    "date": ("date",),
    "timestamp": ("timestamp", "datetime", "timestamp_ntz"),
}
_NAMES = {spelling: name for name, spellings in SPELLINGS.items() for spelling in spellings}
_DECIMAL = re.compile(r"(?:decimal|numeric)\(([0-9]{1,2})(?:,([0-9]{1,2}))?\)")


def read_type(text: str) -> DataType | None:
    spelling = text.lower().replace(" ", "")
    if match := _DECIMAL.fullmatch(spelling):
        precision, scale = int(match[1]), int(match[2] or 0)
        is_possible = 0 < precision <= MOST_DIGITS and scale <= precision
        return DataType("decimal", precision, scale) if is_possible else None
    return DataType(_NAMES[spelling]) if spelling in _NAMES else None
