"""JSON read so that nothing is respelt: each member keeps its text, and each number its digits."""

import json
import re
from typing import Any, NoReturn

_SPACE = r"[ \t\r\n]*"
_KEY = rf'{_SPACE}"([^"\\\x00-\x1f]*(?:\\.[^"\\\x00-\x1f]*)*)"{_SPACE}:{_SPACE}'
_FIRST_KEY = re.compile(rf"{_SPACE}\{{{_KEY}")
_NEXT_KEY = re.compile(rf"{_SPACE},{_KEY}")
_END = re.compile(rf"{_SPACE}\}}{_SPACE}\Z")

# Each key's value, and the text that spelt the value.
Members = dict[str, tuple[Any, str]]


class Number(str):
    """A JSON number, as written."""

    __slots__ = ()


class ObjectError(ValueError):
    """The text is not one JSON object. The message completes a sentence about that text."""


def _refuse_constant(_: str) -> NoReturn:
    raise ObjectError("is not valid JSON, which has no NaN or Infinity")


_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=_refuse_constant)


def members_of(text: str) -> Members:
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
            value, end = _DECODER.raw_decode(text, start)
            members[key] = value, text[start:end]
            found = _NEXT_KEY.match(text, end)
        if (members and _END.match(text, end)) or _DECODER.decode(text) == {}:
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


def as_text(value: object, spelt: str) -> str | None:
    """A string's content, None for null, and for all else the JSON as written."""
    if value is None:
        return None
    return str(value) if is_text(value) else spelt
