"""Headers that take more than one line."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from lakedock.readers.grid.cell_kinds import (
    EMPTY,
    TYPED,
    CellKind,
    count_kinds,
    is_label,
    is_period_series,
    kind_of,
    names_years,
    resembles_rows,
    typed_columns,
)
from lakedock.readers.grid.notes import PAGE_MARK, count_series_details
from lakedock.readers.grid.records import Record
from lakedock.types.blanks import WHITE_SPACE

_UNIT = re.compile(
    r"\(\D.*\)|\[\D.*\]|[$€£¥%°][A-Za-z]?|[kmc]?[gml]|lbs?|oz|t|s|h|min|hours|days|pcs|units|kWh"
    r"|USD|EUR|GBP|CHF|JPY"
)
_RULE = re.compile("-{2,}|={2,}")  # Database clients underline the names.
_ROWS_COMPARED = 50


def continues_header(lines: Sequence[Record], below: Sequence[Record]) -> bool:
    """Whether the first record `below` continues the header. If in doubt, it is kept as data."""
    if not below or below[0].number != lines[-1].number + 1 or below[0].quote_error:
        return False
    upper, lower = _trimmed(join_lines(lines)), _trimmed(below[0].cells)
    if lower == _trimmed(lines[-1].cells):
        return len(lower) > 1
    if len(lower) == len(upper) and all(map(_RULE.fullmatch, lower)):
        return True
    if count_series_details(below):
        return False
    filled = [cell for cell in lower if cell]
    if len(lower) > len(upper) and any(lower[len(upper) :]):
        return False
    rows = [each.cells for each in below[1:_ROWS_COMPARED]]
    if len(rows) > 1 and not lower[0] and all(is_label(cell) for cell in rows[0] if cell):
        del rows[0]  # This may be the last of three lines.
    counts = count_kinds(rows, len(lower))
    typed = [at for at in typed_columns(counts) if not counts[at][CellKind.TEXT]]
    labels = [lower[at] for at in typed if lower[at]]
    if not labels:
        return False
    # A name that spans columns leaves gaps beside it, or stands in each of them.
    completes = any(
        cell and (at > 0 or len(lines) > 1) and (not upper[at] or upper[at] == upper[at - 1])
        for at, cell in enumerate(lower)
    )
    if is_period_series(lower) or names_years(lower, rows, [at for at in typed if lower[at]]):
        return completes
    units = [cell for cell in lower[0 if upper[0] else 1 :] if cell not in ("", "-")]
    if all(map(_UNIT.fullmatch, units)) and (units or not lower[0]):
        return True
    if any(kind_of(cell) in TYPED for cell in filled) or not all(map(is_label, labels)):
        return False
    # Where the upper line leaves a column unnamed, a name is expected whatever it looks like.
    if resembles_rows([above and cell for above, cell in zip(upper, lower, strict=False)], rows):
        return False
    if completes:
        return True
    # Words above several numeric columns are names, unless all are one word for "no value".
    return len(set(labels)) > 1 and len(below) > 2


def may_continue_header(below: Sequence[Record]) -> bool:
    """Whether the first row that was taken for data has names where all the rest have numbers."""
    if len(below) < 3 or not all(map(is_label, below[0].cells)):
        return False
    counts = count_kinds((each.cells for each in below[1:_ROWS_COMPARED]), len(below[0].cells))
    return any(not counts[at][CellKind.TEXT] for at in typed_columns(counts))


def is_group_line(upper: Record, lines: Sequence[Record]) -> bool:
    """Whether a sparse line right above the header names groups of its columns, and is no title."""
    positions, header = upper.filled(), Record(lines[0].number, join_lines(lines))
    if upper.number + 1 != header.number or upper.quote_error or not positions:
        return False
    cells = [upper.cells[at].strip(WHITE_SPACE) for at in positions]
    if positions[-1] >= len(header.cells) or any(
        c.endswith(":") or PAGE_MARK.search(c) for c in cells
    ):
        return False
    names = _trimmed(header.cells)
    named = [name for name in names if name]
    start = (header.filled() or [0])[0]
    has_clashes = len(set(named)) < len(named)
    if len(positions) == 1:
        return has_clashes and positions[0] > start
    if positions == list(range(start, start + len(positions))):
        return False
    if has_clashes or len(lines) > 1:
        return has_clashes
    words = all(kind_of(cell) not in (*TYPED, *EMPTY) for cell in cells)
    groups_follow = positions[-1] < len(names) - 1
    return words and (groups_follow or any(not names[at] for at in positions))


def join_lines(lines: Sequence[Record]) -> Sequence[str]:
    if len(lines) == 1:
        return lines[0].cells
    rows = [_trimmed(line.cells) for line in lines]
    rows[1:] = [row for row in rows[1:] if not all(map(_RULE.fullmatch, row))]
    if all(row == rows[0] for row in rows):
        return lines[0].cells
    columns = [list(parts) for parts in zip_longest(*rows, fillvalue="")]
    # While the names repeat, each needs the name of the next group that it stands under.
    as_written = [parts.copy() for parts in columns]
    for level in reversed(range(len(rows) - 1)):
        names = [tuple(parts[level + 1 :]) for parts in columns if any(parts[level + 1 :])]
        if len(set(names)) == len(names):
            break
        for (before, parts), written in zip(pairwise(columns), as_written[1:], strict=True):
            # A group ends where one on its own line, or on a line above, begins.
            if (
                any(parts[level + 1 :])
                and any(before[level + 1 :])
                and not any(written[: level + 1])
            ):
                parts[level] = before[level]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in columns]


def _trimmed(cells: Sequence[str]) -> list[str]:
    return [cell.strip(WHITE_SPACE) for cell in cells]
