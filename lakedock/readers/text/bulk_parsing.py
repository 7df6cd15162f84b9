"""Parse text in bulk with Arrow, but only after proving that Arrow will read it exactly."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from lakedock.readers import limits
from lakedock.readers.text.dialect import Dialect
from lakedock.types.base import matches

_FEWEST_COLUMNS_TO_TELL = 3
_STAND_IN = "\x1f"  # Arrow takes only one ASCII character as its delimiter.


def parse_in_bulk(text: str, dialect: Dialect, width: int) -> list[pa.Array] | None:
    """Parse `text` into columns. Return None unless all is well-formed records of `width` cells."""
    if len(dialect.delimiter.encode()) > 1:
        return _with_stand_in(text, dialect, width)
    if not _suits_arrow(text, dialect):
        return None
    data = text.encode()
    if len(data) > limits.record_bytes():
        return None
    # Arrow lets a stray quote swallow the rows after it.
    if dialect.quote and dialect.quote in text and not _has_valid_quotes(data, dialect):
        return None
    names = [str(position) for position in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            # Use one block, since Arrow can lose the LF of a quoted CRLF between two blocks.
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:  # Some record has a different width.
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for column in table.columns
    ]
    return None if any(_may_hold_rows(each, dialect, width) for each in columns) else columns


def _with_stand_in(text: str, dialect: Dialect, width: int) -> list[pa.Array] | None:
    if _STAND_IN in text:
        return None
    marked = text.replace(dialect.delimiter, _STAND_IN)
    columns = parse_in_bulk(marked, replace(dialect, delimiter=_STAND_IN), width)
    return columns and [pc.replace_substring(c, _STAND_IN, dialect.delimiter) for c in columns]


def may_hold_rows(cell: str, dialect: Dialect, width: int) -> bool:
    """Whether a cell looks like whole rows that were swallowed between two stray quotes."""
    lines = cell.count("\n")
    return (
        width >= _FEWEST_COLUMNS_TO_TELL
        and lines > 0
        and cell.count(dialect.delimiter) == lines * (width - 1)
    )


def _may_hold_rows(column: pa.Array, dialect: Dialect, width: int) -> bool:
    data = column.buffers()[2]
    if data is None or b"\n" not in data.to_pybytes():
        return False
    cells = column.filter(pc.match_substring(column, "\n"))
    cells = cells.filter(pc.greater_equal(pc.count_substring(cells, dialect.delimiter), width - 1))
    return any(may_hold_rows(cell, dialect, width) for cell in cells.to_pylist())


def _suits_arrow(text: str, dialect: Dialect) -> bool:
    return (
        dialect.quote.isascii()
        and not dialect.spaced
        and not (dialect.backslash and "\\" in text)
        and not text.startswith("\ufeff")  # Arrow would drop it.
        and "\0" not in text
    )


def _has_valid_quotes(data: bytes, dialect: Dialect) -> bool:
    mark, quote = (f"\\x{ord(char):02x}" for char in (dialect.delimiter, dialect.quote))
    quoted = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}"
    # Inch marks are accepted. Any other quote inside an unquoted cell needs the slow path.
    letter = rf"[^{quote}{mark}\r\n]"
    unquoted = (
        f"{letter}(?:{letter}|{quote}+ )*{quote}*" if dialect.delimiter != " " else f"{letter}+"
    )
    cells = rf"(?:(?:{quoted}|{unquoted})?[{mark}\r\n])*"
    return bool(matches(pa.scalar(data, pa.binary()), cells).as_py())
