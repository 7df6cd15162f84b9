"""Changes to text that Arrow, Python and Spark can all make, and that give the same result."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

_GROUP = r"\$([1-9])"


class Rewrite(NamedTuple):
    old: str
    new: str  # After a pattern, $1 stands for its first group.
    is_pattern: bool = False


def by_pattern(old: str, new: str) -> Rewrite:
    return Rewrite(old, new, is_pattern=True)


def rewrite_text(text: str, rewrites: Iterable[Rewrite]) -> str:
    for old, new, is_pattern in rewrites:
        if is_pattern:
            text = re.sub(old, re.sub(_GROUP, r"\\g<\1>", new), text)
        else:
            text = text.replace(old, new)
    return text


def rewrite_array(values: pa.Array, rewrites: Iterable[Rewrite]) -> pa.Array:
    for old, new, is_pattern in rewrites:
        if is_pattern:
            values = pc.replace_substring_regex(values, old, re.sub(_GROUP, r"\\\1", new))
        else:
            values = pc.replace_substring(values, old, new)
    return values


# The forms of digits and signs that East Asian keyboards give.
FROM_FULL_WIDTH = [
    *(Rewrite(chr(ord(char) + 0xFEE0), char) for char in "0123456789.,-+/:()%$"),
    Rewrite("\uffe5", "¥"),
]
