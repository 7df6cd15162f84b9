"""Finding a type by its name."""

import re
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from lakedock.types.base import STRING, DataType
from lakedock.types.boolean import BOOLEAN
from lakedock.types.date import DATE
from lakedock.types.decimal import MOST_DIGITS, DecimalType
from lakedock.types.double import DOUBLE
from lakedock.types.integer import BIGINT, INT
from lakedock.types.timestamp import TIMESTAMP

TYPES = (STRING, INT, BIGINT, DOUBLE, BOOLEAN, DATE, TIMESTAMP)  # All but the decimals.
_BY_NAME = {alias: each for each in TYPES for alias in each.aliases}
_DECIMAL = re.compile(r"(?:decimal|numeric)\(([0-9]{1,2})(?:,([0-9]{1,2}))?\)")


def type_named(text: str) -> DataType | None:
    name = text.lower().replace(" ", "")
    if match := _DECIMAL.fullmatch(name):
        precision, scale = int(match[1]), int(match[2] or 0)
        is_possible = 0 < precision <= MOST_DIGITS and scale <= precision
        return DecimalType.of(precision, scale) if is_possible else None
    return _BY_NAME.get(name)


# A type as a field of a model that the registry stores.
StoredType = Annotated[DataType, PlainValidator(type_named), PlainSerializer(str)]
