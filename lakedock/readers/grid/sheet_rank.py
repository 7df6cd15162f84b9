"""How much a sheet's first rows look like the workbook's data, and not a cover or an index."""

import re
from collections.abc import Collection, Sequence
from enum import IntEnum

from lakedock.readers.grid.cell_kinds import TYPED, CellKind, kind_of
from lakedock.readers.grid.records import Record

SAMPLE_ROWS = 50
_PROSE_WORDS = 4
_FRONT_MATTER = re.compile(
    r"cover.?(sheet|page)?|(table.of.)?contents?|toc|notes|read.?me|(list.of.)?tables|meta.?data"
    r"|inhalt\w*|sommaire|[ií]ndice|inhoud|innehåll|spis.treści|содержание|目次|目录",
    re.IGNORECASE,
)
_INDEX = re.compile(r"index|overview|übersicht|info(rmation)?|about", re.IGNORECASE)
_TABLE_NAME = re.compile(r"(tab(le|elle|leau|la|el)?|sheet|figure|cuadro)\W*[a-z]?[0-9]", re.I)


class Rank(IntEnum):
    NOTHING = 0
    SOMETHING = 1
    LIST = 2
    TABLE = 3


def rank_sheet(name: str, records: Sequence[Record], sheet_names: Collection[str]) -> Rank:
    """Rank the sheet `name` by its first SAMPLE_ROWS records. `sheet_names` has every sheet."""
    rows = [[each.cells[at].strip() for at in each.filled()] for each in records]
    rows = [row for row in rows if row]
    wide = [row for row in rows if len(row) > 1 and not row[0].endswith(":")]
    if len(wide) > 1 and _is_front_matter(name.strip(), wide, sheet_names):
        return Rank.LIST  # It is laid out as a table, but only describes the other sheets.
    if any(len(row) > 2 for row in wide):
        return Rank.TABLE
    if len(wide) > 1:
        # A cover has labels beside values of mixed kinds. A table's column has one kind.
        is_uniform = len({kind_of(row[1]) in TYPED for row in wide[1:]}) == 1
        is_uniform &= kind_of(wide[0][1]) not in TYPED or kind_of(wide[1][1]) in TYPED
        return Rank.TABLE if is_uniform or len(wide) * 2 > SAMPLE_ROWS else Rank.LIST
    if len(rows) > 2 and sum(kind_of(row[-1]) in TYPED for row in rows) >= len(rows) - 1:
        return Rank.TABLE
    words = sum(len(row[0].split()) for row in rows)
    if len(rows) > 2 and words < len(rows) * _PROSE_WORDS and all(len(row) == 1 for row in rows):
        return Rank.LIST
    return Rank.SOMETHING if rows else Rank.NOTHING


def _is_front_matter(name: str, rows: Sequence[Sequence[str]], sheets: Collection[str]) -> bool:
    """Whether the sheet is named as such, or its rows point to tables and hold no figures."""
    if _FRONT_MATTER.fullmatch(name):
        return True
    others = {_plain(each) for each in sheets} - {_plain(name), ""}

    def points_to_table(row: Sequence[str]) -> bool:
        # A row number can equal a sheet's name by chance, so a title must stand beside it.
        has_title = any(len(cell.split()) > 2 for cell in row)
        named = (cell for cell in row if _plain(cell) in others)
        return any(map(_TABLE_NAME.match, row)) or any(has_title or not c.isdigit() for c in named)

    # A summary by region names the regions' sheets too, but has figures. An index has at most a
    # number for each table, and its page.
    figures = sum(kind_of(cell) is CellKind.NUMBER for row in rows for cell in row[1:])
    if figures * 2 > len(rows) and not any(_TABLE_NAME.match(row[0]) for row in rows):
        return False
    pointing = [row for row in rows if points_to_table(row)]
    is_list_of_tables = len(pointing) * 2 >= len(rows)
    return (is_list_of_tables and len(rows) <= 2 * len(sheets) + 2) or bool(_INDEX.fullmatch(name))


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text[:100].casefold()))
