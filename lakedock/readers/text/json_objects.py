"""Turns JSON objects into rows. Keys become columns; numbers and nested values keep their text."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from lakedock.errors import FileError
from lakedock.json_members import Members, ObjectError, is_text, members_of
from lakedock.notices import Notices
from lakedock.readers import limits
from lakedock.readers.rows import Extract, Row
from lakedock.settings import get_settings
from lakedock.types.blanks import WHITE_SPACE

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_BRACKET = re.compile(r"[\[\]{}]")
_LITERALS = {None: "", True: "true", False: "false"}


class _Fraction(str):
    """A number with a point or an exponent, as written."""

    __slots__ = ()


class _Pairs(list[tuple[str, Any]]):
    """An object's members as a list, so that a repeated key can be detected."""

    __slots__ = ()


# Unlike a ledger, a record may hold NaN or Infinity, which is kept as text.
DECODER = json.JSONDecoder(
    object_pairs_hook=_Pairs, parse_int=str, parse_float=_Fraction, parse_constant=str
)


def extract_objects(texts: Callable[[], Iterable[tuple[int, str]]], notices: Notices) -> Extract:
    """Read the numbered JSON values twice, since any of them may add a column."""
    keys: dict[str, None] = {}
    for number, text in texts():
        check_depth(text, number)
        try:
            keys.update(dict.fromkeys(_values(text)))
        except ObjectError:
            continue
        limits.check_columns(len(keys))
    if not keys:
        raise FileError(
            "The file holds no JSON object with a key, so it has no columns. Write each record "
            'as an object, such as {"id": 1}.'
        )
    extract = Extract(list(keys), (), notices)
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
            values = _values(text)
        except ObjectError as error:
            yield Row(number, None, f"The record {error}.", text)
            continue
        cells = [values.get(key, "") for key in extract.headers]
        members: Members = {}
        for at, cell in enumerate(cells):
            if type(cell) is str:
                continue
            if type(cell) is _Fraction:
                extract.stored_values.add(at)
            elif isinstance(cell, list):
                members = members or members_of(text, DECODER)
                cells[at] = members[extract.headers[at]][1]
            else:
                cells[at] = _LITERALS[cell]
        if "".join(cells).strip(WHITE_SPACE):
            yield Row(number, cells)


def _values(text: str) -> dict[str, Any]:
    """Decode a record in one call, which is much faster than splitting it into members."""
    try:
        pairs = DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise ObjectError(f"is not valid JSON at character {error.pos + 1}") from None
    if not isinstance(pairs, _Pairs):
        raise ObjectError("is not a JSON object")
    values = dict(pairs)
    if len(values) < len(pairs):
        raise ObjectError("has the same key twice")
    if ("\\ud" in text or "\\uD" in text) and any(
        type(part) is str and not is_text(part) for pair in pairs for part in pair
    ):
        raise ObjectError("has an escape for half a character")
    return values
