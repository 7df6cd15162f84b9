"""Splits a JSON object into its members, each with its value and its original text.

The `json` module gives only values, and writing them out again would change spaces, escapes and
digits. Ledgers, JSON Lines and JSON arrays must all keep them as they were sent.
"""

import json
import re
from typing import Any, NoReturn

_SPACE = r"[ \t\r\n]*"
_KEY = rf'{_SPACE}"([^"\\\x00-\x1f]*(?:\\.[^"\\\x00-\x1f]*)*)"{_SPACE}:{_SPACE}'
_FIRST_KEY = re.compile(rf"{_SPACE}\{{{_KEY}")
_NEXT_KEY = re.compile(rf"{_SPACE},{_KEY}")
_END = re.compile(rf"{_SPACE}\}}{_SPACE}\Z")

# For each key, the decoded value and the JSON text of that value.
Members = dict[str, tuple[Any, str]]


class Number(str):
    """A JSON number, kept as text so that it loses no digit."""

    __slots__ = ()


class ObjectError(ValueError):
    """The text is not one JSON object. The message is a phrase to follow "The line"."""


def _refuse_constant(_: str) -> NoReturn:
    raise ObjectError("is not valid JSON, which has no NaN or Infinity")


_STRICT = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=_refuse_constant)


def members_of(text: str, decoder: json.JSONDecoder = _STRICT) -> Members:
    """Split a JSON object into its members, or raise ObjectError."""
    members: Members = {}
    end = 0
    try:
        found = _FIRST_KEY.match(text)
        while found:
            key, start = found[1], found.end()
            if "\\" in key:
                key = json.loads(f'"{key}"')
            if key in members:
                raise ObjectError("has the same key twice")
            value, end = decoder.raw_decode(text, start)
            members[key] = value, text[start:end]
            found = _NEXT_KEY.match(text, end)
        if (members and _END.match(text, end)) or _STRICT.decode(text) == {}:
            return members
    except json.JSONDecodeError as error:
        raise ObjectError(f"is not valid JSON (at character {error.pos + 1})") from None
    except RecursionError:
        raise ObjectError("is nested too deeply") from None
    raise ObjectError("is not a JSON object")


def is_text(value: object) -> bool:
    """Whether this is a string that UTF-8 can hold. JSON can escape half a surrogate pair."""
    if type(value) is not str:
        return False
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return False
    return True


def as_text(value: object, raw: str) -> str | None:
    """Return a string's content, None for null, and the raw JSON of any other value."""
    if value is None:
        return None
    return str(value) if is_text(value) else raw
