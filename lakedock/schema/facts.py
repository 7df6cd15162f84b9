"""What the registry remembers of each file, so that a folder is planned without reading it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from lakedock.names import column_keys
from lakedock.readers.formats import ledger
from lakedock.readers.profile import ColumnProfile, DateSpelling, FileProfile
from lakedock.readers.spellings import GROUP_MARKS, DecimalMark


@dataclass(frozen=True)
class Spelling:
    """How one file writes one column's dates or numbers."""

    date: DateSpelling = "ymd"
    decimal: DecimalMark = "."
    marks: str = ""  # What may set a number's thousands, or a date's parts, apart.


class DeclaredFacts(BaseModel, frozen=True):
    """How a column's values meet the type that the contract declares for it."""

    spelling: Spelling = Spelling()
    # The setting that would decide between two readings of its values.
    unsettled: Literal["date_order", "decimal"] | None = None
    all_fit: bool = False  # So that Spark need not check them. False also when it is not known.
    retyped: bool = False  # It has values, and none of them fits.
    outgrown_at: int | None = None  # The first row whose whole number is too large for an int.
    fits_double: bool = True  # False if a number in it would change on becoming a double.


class FileFacts(BaseModel, frozen=True):
    """Holds no cell values."""

    profile: FileProfile
    declared: dict[str, DeclaredFacts] = {}  # By column key.

    @cached_property
    def columns(self) -> dict[str, ColumnProfile]:
        """The file's columns by key, in the file's order."""
        keys = column_keys(column.name for column in self.profile.columns)
        return {keys[column.name]: column for column in self.profile.columns}

    @property
    def own_keys(self) -> set[str]:
        """A ledger's columns about its items. A contract need declare only their output."""
        is_ledger = self.profile.format == "ledger"
        return set(column_keys(ledger.OWN_COLUMNS).values()) if is_ledger else set()

    def inferred_spelling(self, key: str) -> Spelling:
        column = self.columns[key]
        marks = GROUP_MARKS[column.decimal] if column.grouped else ""
        return Spelling(column.date_spelling, column.decimal, marks)


@dataclass(frozen=True)
class FolderFile:
    """One file of a folder."""

    id: str
    seq: int  # Upload order.
    name: str
    facts: FileFacts
    uploaded_by: str
    uploaded_at: datetime
    first_processed_at: datetime
