"""What a file's sender is told besides its outcome. A notice never quotes a cell."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

ROWS_SHOWN = 20
_MOST_ALIKE = 2
_COLUMNS_SHOWN = 30


class Code(StrEnum):
    """Programs match on these, so the wording is free to improve. docs/notices.md lists them."""

    ENCODING = auto()
    DELIMITER = auto()
    QUOTES = auto()
    PARTLY_READ = auto()
    OVERLAPPING_PARTS = auto()
    BINARY_VALUES = auto()
    HEADER_ROW = auto()
    SKIPPED_ROWS = auto()
    UNEVEN_ROWS = auto()
    POSSIBLE_TOTAL = auto()
    NOT_DATA = auto()
    CONTROL_TOTAL = auto()
    DAMAGED_ROWS = auto()
    INCOMPLETE_ITEMS = auto()
    NO_ROWS = auto()
    ERASED_ROWS = auto()
    INVALID_DATE_CELLS = auto()
    LOST_DIGITS = auto()
    FORMULAS = auto()
    MERGED_CELLS = auto()
    SPELLING = auto()
    DATE_ORDER = auto()
    DECIMAL = auto()
    FIRST_YEAR = auto()
    CURRENCIES = auto()
    CODES = auto()
    SUGGESTED_TYPE = auto()
    STRAY_VALUES = auto()
    OTHER_TYPES = auto()
    TYPE_WIDENED = auto()
    MISSING_COLUMNS = auto()
    DROPPED_COLUMNS = auto()
    REJECTED_ROWS = auto()
    RULE_BROKEN = auto()
    FOREIGN_KEY_UNCHECKED = auto()
    CONFLICTING_KEYS = auto()
    EARLIER_FILE = auto()
    FAR_SMALLER = auto()
    BLANK_COLUMN = auto()
    NOT_REPROCESSED = auto()
    OTHER = auto()  # Stored before notices had codes.


@dataclass(frozen=True)
class Notice:
    code: Code
    text: str
    column: str | None = None
    rows: tuple[int, ...] = ()  # The row numbers that the text gives.


def merge_alike(notices: Iterable[Notice]) -> Iterator[Notice]:
    """Make one notice of many that say how their columns were read, and differ in nothing else."""
    alike: dict[tuple[Code, str], list[Notice]] = defaultdict(list)
    for notice in notices:
        opening = f"Column {notice.column} was " if notice.code is Code.SPELLING else ""
        alike[notice.code, notice.text.removeprefix(opening)].append(notice)
    for (code, rest), group in alike.items():
        if len(group) <= _MOST_ALIKE:
            yield from group
        else:
            yield Notice(code, f"Columns {listed([str(n.column) for n in group])} were {rest}")


def listed(names: Sequence[str]) -> str:
    shown, rest = ", ".join(names[:_COLUMNS_SHOWN]), len(names) - _COLUMNS_SHOWN
    return f"{shown} and {rest} more" if rest > 0 else shown


@dataclass
class RowList:
    """A count of rows, and the numbers of the first few."""

    count: int = 0
    first: tuple[int, ...] = ()
    _latest: int | None = None

    def add(self, row: int) -> None:
        if row == self._latest:  # Several cells of one row can give the same cause.
            return
        self._latest = row
        self.count += 1
        if len(self.first) < ROWS_SHOWN:
            self.first += (row,)

    def __str__(self) -> str:
        """Such as `row 4`, `rows 4 and 9` or `rows 4, 9 and 120 more`."""
        parts = [str(row) for row in self.first]
        if self.count > len(parts):
            parts.append(f"{self.count - len(parts):,} more")
        if len(parts) == 1:
            return f"row {parts[0]}"
        return f"rows {', '.join(parts[:-1])} and {parts[-1]}"


@dataclass
class Notices:
    """Gathers notices while a file is read, and merges those that differ only in their row."""

    _found: dict[tuple[Code, str], RowList] = field(default_factory=dict)

    def add(self, code: Code, text: str, row: int | None = None) -> None:
        """With a `row`, any `{rows}` in the text stands for all the rows added under that text."""
        rows = self._found.setdefault((code, text), RowList())
        if row is not None:
            rows.add(row)

    def extend(self, other: "Notices") -> None:
        self._found.update(other._found)

    def __iter__(self) -> Iterator[Notice]:
        for (code, text), rows in self._found.items():
            filled = text.replace("{rows}", str(rows)) if rows.count else text
            yield Notice(code, filled, rows=rows.first)
