"""Converts typed Arrow values to their canonical text. A null becomes an empty cell."""

import base64
import json
from collections.abc import Callable
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.notices import Code, Notices

_FLOAT_WORDS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_DIGITS_IN_UNIT = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def as_text(values: pa.Array, notices: Notices) -> pa.Array:
    return _convert(values, notices).fill_null("")


def _convert(values: pa.Array, notices: Notices) -> pa.Array:
    type, types = values.type, pa.types
    if types.is_dictionary(type):
        return _convert(values.dictionary_decode(), notices)
    if isinstance(type, pa.UuidType):
        return _map(values.storage, lambda value: str(UUID(bytes=value)))
    if isinstance(type, pa.BaseExtensionType):
        return _convert(values.storage, notices)
    if types.is_nested(type):
        return _as_json(values, notices)
    if types.is_floating(type):
        return _floats(values.cast(pa.float32()) if types.is_float16(type) else values)
    if types.is_decimal(type):
        return _map_matching(values.cast(pa.string()), "E", lambda text: format(Decimal(text), "f"))
    if types.is_timestamp(type):
        naive = _short_fraction(values.cast(pa.timestamp(type.unit)).cast(pa.string()))
        text = pc.replace_substring(naive, " ", "T")
        return pc.binary_join_element_wise(text, "Z", "") if type.tz else text
    if types.is_time(type):
        return _short_fraction(values.cast(pa.string()))
    if types.is_duration(type):
        digits = _DIGITS_IN_UNIT[type.unit]
        return _map(
            values.cast(pa.int64()), lambda n: f"PT{Decimal(n).scaleb(-digits).normalize():f}S"
        )
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:  # Only bytes can fail to be text.
        notices.add(
            Code.BINARY_VALUES, "Binary values that are not UTF-8 text were written in Base64."
        )
        return _map(values, _bytes_as_text)


def _bytes_as_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return base64.b64encode(value).decode()


def _floats(values: pa.Array) -> pa.Array:
    """Write floats as Python does, so that `2.0` keeps its point and is inferred as a double."""
    text = pc.replace_substring_regex(values.cast(pa.string()), r"^(-?[0-9]+)$", r"\1.0")
    return _map_matching(text, "[a-z]", lambda each: _FLOAT_WORDS.get(each) or repr(float(each)))


def _short_fraction(times: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(times, r"\.0+$|(\.[0-9]*[1-9])0+$", r"\1")


def _map(values: pa.Array, convert: Callable[..., str]) -> pa.Array:
    texts = [None if value is None else convert(value) for value in values.to_pylist()]
    return pa.array(texts, pa.string())


def _map_matching(texts: pa.Array, pattern: str, convert: Callable[[str], str]) -> pa.Array:
    chosen = pc.match_substring_regex(texts, pattern).fill_null(False)
    if not chosen.true_count:
        return texts
    return pc.replace_with_mask(texts, chosen, _map(texts.filter(chosen), convert))


def _as_json(values: pa.Array, notices: Notices) -> pa.Array:
    """Write values as JSON, recursively, so that nested values are spelt like top-level ones."""
    type, types = values.type, pa.types
    if types.is_struct(type):
        members = [
            _join(_quoted(field.name), ": ", _as_json(child, notices).fill_null("null"))
            for field, child in zip(type, values.flatten(), strict=True)
        ]
        text = _join("{", pc.binary_join_element_wise(*members, ", "), "}")
        return pc.if_else(values.is_valid(), text, None)
    if types.is_map(type):
        entries = pa.ListArray.from_arrays(values.offsets, values.values).flatten()
        keys, items = entries.flatten()
        quoted = _map(as_text(keys, notices), _quoted)
        members = _join(quoted, ": ", _as_json(items, notices).fill_null("null"))
        return _join_lists(values, pc.pairwise_diff(values.offsets)[1:], members, "{}")
    if types.is_nested(type):
        items = _as_json(values.flatten(), notices).fill_null("null")
        return _join_lists(values, pc.list_value_length(values).fill_null(0), items, "[]")
    text = _convert(values, notices)
    if types.is_floating(type):
        return _map_matching(text, "[NI]", _quoted)
    if types.is_integer(type) or types.is_decimal(type) or types.is_boolean(type):
        return text
    return _map(text, _quoted)


def _join_lists(lists: pa.Array, lengths: pa.Array, items: pa.Array, brackets: str) -> pa.Array:
    ends = pc.cumulative_sum(lengths.cast(pa.int32()))
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    text = pc.binary_join(pa.ListArray.from_arrays(offsets, items), ", ")
    return pc.if_else(lists.is_valid(), _join(brackets[0], text, brackets[1]), None)


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
