"""Finds a header below lines of details that are as wide as it, or wider."""

import re
from collections.abc import Sequence

from lakedock.readers.grid.cell_kinds import (
    EMPTY,
    TYPED,
    CellKind,
    count_kinds,
    is_label,
    kind_of,
    typed_columns,
)
from lakedock.readers.grid.notes import count_series_details
from lakedock.readers.grid.records import Record

_MOST_DETAIL_LINES = 60
_ROWS_COMPARED = 100
_PERIOD = re.compile(
    r"(date|day|month|quarter|year|period|time|datum|jahr|monat|fecha|data|année|mois)\b.{0,20}",
    re.IGNORECASE,
)


def past_details(records: Sequence[Record], first: int) -> int:
    """Return where the header is, if the lines from `first` on are details, or else `first`.

    The evidence is a line of names right above even rows, with nothing like a table above it.
    """
    for at in range(first + 1, min(first + _MOST_DETAIL_LINES, len(records) - 2)):
        names, above = records[at], records[first:at]
        filled = names.filled()
        if len(filled) < 2 or not all(is_label(names.cells[n]) for n in filled):
            continue
        rows = _rows_under(records, at)
        typed = typed_columns(count_kinds((row.cells for row in rows), filled[-1] + 1))
        if len(rows) < 2 or not typed or not {*typed} <= {*filled}:
            continue
        if _is_set_apart(above, names, rows, typed) and not _is_table(above, len(rows)):
            return at
    return first


def _width(record: Record) -> int:
    return max(record.filled(), default=-1) + 1


def _rows_under(records: Sequence[Record], at: int) -> list[Record]:
    """Return the rows that follow without a gap, if they have figures and are no wider."""
    rows: list[Record] = []
    for row in records[at + 1 : at + _ROWS_COMPARED]:
        if row.number != records[at].number + len(rows) + 1 or _width(row) > _width(records[at]):
            break
        rows.append(row)
    first = rows[: 2 if rows and len(rows[0].filled()) == 1 else 1]  # A heading may come first.
    return rows if any(kind_of(cell) in TYPED for row in first for cell in row.cells) else []


def _is_set_apart(
    above: Sequence[Record], names: Record, rows: Sequence[Record], typed: dict[int, CellKind]
) -> bool:
    top = above[0]
    if _PERIOD.fullmatch(top.label()) and count_series_details([*above[1:], names, *rows]):
        return False
    has_gap = names.number > above[-1].number + 1
    if _width(top) != _width(names):
        is_plain_top = len(above) == 1 and all(kind_of(cell) not in TYPED for cell in top.cells)
        # A header and rows that leave their last cells blank are wider than such a row, too.
        is_narrower = all(_width(each) != _width(names) for each in above)
        return has_gap or (is_narrower and not is_plain_top and not _any_fits(above[1:], typed))
    if has_gap:
        is_ragged = any(_width(each) > _width(top) for each in above)
        return is_ragged or not all(_any_fits([each], typed) for each in above[1:])
    if 0 in top.filled() and all(_is_title(each, names) for each in above):
        return len(above) == 1 or not any(
            kind_of(c) in TYPED for e in above[1:] for c in e.cells[1:]
        )
    if len(above) > 1 and not count_series_details([*above[1:], names, *rows]):
        # A date above a column of numbers is no row of the table, and a number names no column.
        kinds = [
            (kind_of(e.cells[at]), k) for e in above for at, k in typed.items() if at < len(e.cells)
        ]
        if any(found in TYPED and found is not kind for found, kind in kinds):
            return not _any_fits(above[1:2], typed)
        if any(kind_of(cell) in TYPED for cell in top.cells):
            return not _any_fits(above[1:], typed)
    # Words between a header and its figures describe each series, so only a name tells them apart.
    is_named = [bool(_PERIOD.fullmatch(each.label())) for each in (top, names)]
    return is_named == [False, True] and typed.get(0) is not None


def _is_title(line: Record, names: Record) -> bool:
    """Whether a line fills fewer columns, as a title and a page's number at its two ends do."""
    return {*line.filled()} < {*names.filled()}


def _any_fits(records: Sequence[Record], typed: dict[int, CellKind]) -> bool:
    return any(
        all(at < len(cells) and kind_of(cells[at]) in (kind, *EMPTY) for at, kind in typed.items())
        for cells in (record.cells for record in records)
    )


def _is_table(lines: Sequence[Record], rows_below: int) -> bool:
    """Whether the lines are a table of their own, which a second one follows."""
    rows = [each.cells for each in lines[1:]]
    counts = count_kinds(rows, max(map(len, rows), default=0))
    is_even = any(column[kind] >= len(rows) * 0.8 for column in counts for kind in TYPED)
    if is_even:
        return len(rows) > 2 or len(rows) >= rows_below
    return len(rows) > 2 and len(rows) >= rows_below and _width(lines[0]) > 2
