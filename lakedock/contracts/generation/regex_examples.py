"""Make text that probably matches a regular expression. The caller checks that it does."""

import re
import string
from functools import lru_cache
from random import Random
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from lakedock.contracts.expressions.patterns import python_regex

_READABLE = string.ascii_lowercase + string.digits
_CHARACTERS = _READABLE + string.ascii_uppercase + " " + string.punctuation
_EXTRA_REPEATS = 6
_LONGEST = 1000


def example_of(pattern: str, random: Random) -> str:
    return _text(_parsed(pattern), random, {})


@lru_cache(maxsize=256)
def _parsed(pattern: str) -> Any:
    return _parser.parse(python_regex(pattern).pattern)


def _text(parts: Any, random: Random, groups: dict[int, str]) -> str:
    return "".join(_piece(kind.name, value, random, groups) for kind, value in parts)


def _piece(kind: str, value: Any, random: Random, groups: dict[int, str]) -> str:
    match kind:
        case "LITERAL":
            return chr(value)
        case "ANY" | "NOT_LITERAL":
            return random.choice(string.ascii_lowercase)
        case "IN":
            return random.choice(_members(tuple(value)))
        case "BRANCH":
            return _text(random.choice(value[1]), random, groups)
        case "SUBPATTERN":
            groups[value[0]] = _text(value[-1], random, groups)
            return groups[value[0]]
        case "ATOMIC_GROUP":
            return _text(value, random, groups)
        case "GROUPREF":
            return groups.get(value, "")
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, body = value
            text = ""
            for _ in range(min(random.randint(least, min(most, least + _EXTRA_REPEATS)), _LONGEST)):
                text += _text(body, random, groups) if len(text) < _LONGEST else ""
            return text
    return ""  # Anchors and look-arounds produce no text.


@lru_cache(maxsize=256)
def _members(items: tuple[Any, ...]) -> list[str]:
    """List a class's characters, with letters and digits repeated so that the text looks real."""
    one_class = _parser.SubPattern(_parser.State(), [(_parser.IN, list(items))])
    starts = [
        value if kind.name == "LITERAL" else value[0]
        for kind, value in items
        if kind.name in ("LITERAL", "RANGE")
    ]
    pool = _READABLE * 5 + _CHARACTERS + "".join(map(chr, starts))
    return _compiler.compile(one_class, re.ASCII).findall(pool) or [""]
