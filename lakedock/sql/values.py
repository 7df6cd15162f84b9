"""Turns the values in Trino's JSON into Python's, and names the Arrow type that holds them."""

import base64
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa

# A column as Trino describes it, with its `name` and `typeSignature`.
TrinoColumn = Mapping[str, Any]

_MICROSECOND_DIGITS = 6


class Decoder(NamedTuple):
    """Decoding raises ValueError for a date or time that Python cannot hold exactly."""

    arrow_type: pa.DataType
    parse: Callable[[Any], object]

    def __call__(self, value: Any) -> object:
        return None if value is None else self.parse(value)


def _instant(text: str) -> datetime:
    local, _, zone = text.rpartition(" ")
    if zone[0] in "+-":
        return datetime.fromisoformat(local + zone)
    instant = datetime.fromisoformat(local).replace(tzinfo=UTC if zone == "UTC" else ZoneInfo(zone))
    if instant.utcoffset() != instant.replace(fold=1).utcoffset():
        raise ValueError("The clocks went back, so this time came twice.")
    return instant


_TEXT = Decoder(pa.string(), str)
# The keys of a map come as text, whatever their type.
_SIMPLE = {
    "boolean": Decoder(pa.bool_(), lambda value: value in (True, "true")),
    "tinyint": Decoder(pa.int8(), int),
    "smallint": Decoder(pa.int16(), int),
    "integer": Decoder(pa.int32(), int),
    "bigint": Decoder(pa.int64(), int),
    "real": Decoder(pa.float32(), float),
    "double": Decoder(pa.float64(), float),
    "date": Decoder(pa.date32(), date.fromisoformat),
    "varbinary": Decoder(pa.binary(), base64.b64decode),
}
_TIMES = {
    "time": Decoder(pa.time64("us"), time.fromisoformat),
    "timestamp": Decoder(pa.timestamp("us"), datetime.fromisoformat),
    "timestamp with time zone": Decoder(pa.timestamp("us", "UTC"), _instant),
}


def simple_column(name: str, kind: str) -> TrinoColumn:
    return {"name": name, "typeSignature": {"rawType": kind, "arguments": []}}


def decoder_of(signature: Mapping[str, Any]) -> Decoder:
    """A type that Arrow lacks, or a time finer than microseconds, stays Trino's text."""
    match signature["rawType"], [argument["value"] for argument in signature["arguments"]]:
        case "decimal", [precision, scale]:
            return Decoder(pa.decimal128(precision, scale), Decimal)
        case kind, [digits] if kind in _TIMES and digits <= _MICROSECOND_DIGITS:
            return _TIMES[kind]
        case "array", [of_items]:
            item = decoder_of(of_items)
            return Decoder(pa.list_(item.arrow_type), lambda items: [item(x) for x in items])
        case "map", [of_keys, of_values]:
            key, value = decoder_of(of_keys), decoder_of(of_values)
            return Decoder(
                pa.map_(key.arrow_type, value.arrow_type),
                lambda pairs: [(key(k), value(v)) for k, v in pairs.items()],
            )
        case "row", fields:
            names = ((field.get("fieldName") or {}).get("name", "field") for field in fields)
            parts = [decoder_of(field["typeSignature"]) for field in fields]
            return Decoder(
                pa.struct(arrow_fields(names, parts)),
                lambda values: tuple(part(v) for part, v in zip(parts, values, strict=True)),
            )
    return _SIMPLE.get(signature["rawType"], _TEXT)


def arrow_fields(names: Iterable[str], decoders: Iterable[Decoder]) -> list[pa.Field]:
    """A repeated name gets a number, since readers of Parquet find a column by its name."""
    names = list(names)
    taken = {name.lower() for name in names}
    fields: dict[str, pa.Field] = {}
    for name, decoder in zip(names, decoders, strict=True):
        if name.lower() in fields:
            numbered = (f"{name}_{number}" for number in range(2, len(names) + 2))
            name = next(each for each in numbered if each.lower() not in taken)
            taken.add(name.lower())
        fields[name.lower()] = pa.field(name, decoder.arrow_type)
    return list(fields.values())
