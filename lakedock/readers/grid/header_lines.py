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
    resembles_rows,
    typed_columns,
)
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
    filled = [cell for cell in lower if cell]
    if len(lower) > len(upper) and any(lower[len(upper) :]):
        return False
    rows = [each.cells for each in below[1:_ROWS_COMPARED]]
    if rows and not (upper[0] or lower[0]) and all(map(is_label, rows[0])):
        del rows[0]  # The first column is named only on the last of three lines.
    counts = count_kinds(rows, len(lower))
    typed = [at for at in typed_columns(counts) if not counts[at][CellKind.TEXT]]
    labels = [lower[at] for at in typed if lower[at]]
    if not labels:
        return False
    # A name that spans columns leaves gaps beside it, or stands in each of them.
    completes = any(
        cell and at > 0 and (not upper[at] or upper[at] == upper[at - 1])
        for at, cell in enumerate(lower)
    )
    if is_period_series(lower):
        return completes
    units = [cell for cell in filled if cell != "-"]
    if units and all(map(_UNIT.fullmatch, units)):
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


def is_group_line(upper: Record, header: Record) -> bool:
    """Whether a sparse line right above the header names groups of its columns, and is no title."""
    positions = upper.filled()
    if upper.number + 1 != header.number or upper.quote_error or not positions:
        return False
    cells = [upper.cells[at].strip(WHITE_SPACE) for at in positions]
    if positions[-1] >= len(header.cells) or any(cell.endswith(":") for cell in cells):
        return False
    names = _trimmed(header.cells)
    named = [name for name in names if name]
    start = (header.filled() or [0])[0]
    has_clashes = len(set(named)) < len(named)
    if len(positions) == 1:
        return has_clashes and positions[0] > start
    if positions == list(range(start, start + len(positions))):
        return False
    if has_clashes:
        return True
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
    names = [parts[-1] for parts in columns if parts[-1]]
    if len(set(names)) < len(names):
        # The lower names repeat, so each needs the name of the group that it stands under.
        for before, parts in pairwise(columns):
            if parts[-1] and before[-1] and not parts[0]:
                parts[0] = before[0]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in columns]


def _trimmed(cells: Sequence[str]) -> list[str]:
    return [cell.strip(WHITE_SPACE) for cell in cells]
