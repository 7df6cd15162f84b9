"""Rows as aligned text."""

import json
import unicodedata
from collections.abc import Sequence
from typing import Any


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def printable(text: str) -> str:
    """Escape control characters, with which a vendor's cell could control the terminal."""
    return "".join(
        character if character.isprintable() else repr(character)[1:-1] for character in text
    )


def format_table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Lay out the rows with numbers aligned right. No value is truncated."""
    header = [printable(name) for name in names]
    cells = [["NULL" if v is None else printable(as_text(v)) for v in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(header, *cells, strict=True)]
    numeric = [any(type(row[i]) in (int, float) for row in rows) for i in range(len(names))]

    def line(texts: Sequence[str]) -> str:
        padded = []
        for text, width, to_right in zip(texts, widths, numeric, strict=True):
            gap = " " * (width - _width(text))
            padded.append(gap + text if to_right else text + gap)
        return " | ".join(padded).rstrip()

    rule = "-+-".join("-" * width for width in widths)
    return "\n".join([line(header), rule, *map(line, cells)])


def _width(text: str) -> int:
    """How many of a terminal's cells the text takes."""
    spacing = (each for each in text if unicodedata.category(each) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(each) in ("W", "F") else 1 for each in spacing)
