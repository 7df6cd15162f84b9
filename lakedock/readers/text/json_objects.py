"""JSON objects as rows: keys are columns, numbers keep their digits, nested values their text."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from lakedock.errors import FileError
from lakedock.readers import limits
from lakedock.readers.notes import Notes
from lakedock.readers.rows import Extract, Row
from lakedock.readers.spellings import WHITE_SPACE
from lakedock.settings import get_settings

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_BRACKET = re.compile(r"[\[\]{}]")
_BEFORE_KEY = re.compile(r"[ \t\r\n]*[{,][ \t\r\n]*")
_BEFORE_VALUE = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WORDS = {None: "", True: "true", False: "false"}


class _Fraction(str):
    """A number with a point or an exponent, as written."""

    __slots__ = ()


class _Pairs(list[tuple[str, Any]]):
    """An object's members, in which a repeated key still shows."""

    __slots__ = ()


class _DamageError(Exception):
    """Why a record is no usable object."""


DECODER = json.JSONDecoder(
    object_pairs_hook=_Pairs, parse_int=str, parse_float=_Fraction, parse_constant=str
)


def extract_objects(texts: Callable[[], Iterable[tuple[int, str]]], notes: Notes) -> Extract:
    """Read `texts`, which are numbered JSON values, twice: any of them may bring a new key."""
    keys: dict[str, None] = {}
    for number, text in texts():
        check_depth(text, number)
        try:
            keys.update(dict.fromkeys(_members(text)))
        except _DamageError:
            continue
        limits.check_columns(len(keys))
    if not keys:
        raise FileError(
            "The file holds no JSON object with a key, so it has no columns. Write each record "
            'as an object, such as {"id": 1}.'
        )
    extract = Extract(list(keys), (), notes)
    extract.rows = _rows(texts(), extract)
    return extract


def check_depth(text: str, row: int) -> None:
    limit = get_settings().max_json_depth
    if text.count("[") + text.count("{") <= limit:
        return
    depth = 0
    for bracket in _BRACKET.finditer(_STRING.sub("", text)):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > limit:
            raise limits.json_too_deep(row)


def _rows(texts: Iterable[tuple[int, str]], extract: Extract) -> Iterator[Row]:
    for number, text in texts:
        try:
            members = _members(text)
        except _DamageError as damage:
            yield Row(number, None, str(damage), text)
            continue
        cells = [members.get(key, "") for key in extract.headers]
        written: dict[str, str] = {}
        for at, cell in enumerate(cells):
            if type(cell) is str:
                continue
            if type(cell) is _Fraction:
                extract.stored_numbers.add(at)
            elif isinstance(cell, list):
                written = written or _as_written(text)
                cells[at] = written[extract.headers[at]]
            else:
                cells[at] = _WORDS[cell]
        if "".join(cells).strip(WHITE_SPACE):
            yield Row(number, cells)


def _members(text: str) -> dict[str, Any]:
    try:
        pairs = DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise _DamageError(f"The record is not valid JSON at character {error.pos + 1}.") from None
    if not isinstance(pairs, _Pairs):
        raise _DamageError("The record is not a JSON object.")
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _DamageError("The record has the same key twice.")
    if ("\\ud" in text or "\\uD" in text) and any(
        isinstance(part, str) and _SURROGATE.search(part) for pair in pairs for part in pair
    ):
        raise _DamageError("The record has an escape for half a character.")
    return members


def _as_written(text: str) -> dict[str, str]:
    """The text of each value of an object that is known to be valid."""
    written = {}
    end = 0
    while before_key := _BEFORE_KEY.match(text, end):
        key, end = DECODER.raw_decode(text, before_key.end())
        before_value = _BEFORE_VALUE.match(text, end)
        assert before_value
        _, end = DECODER.raw_decode(text, before_value.end())
        written[key] = text[before_value.end() : end]
    return written
