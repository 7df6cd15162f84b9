"""What a whole file says about the types of its columns. A profile holds no cell values.

The registry stores each file's profile, so that a folder's schema is known without a scan.
"""

from enum import StrEnum, auto
from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, Field

from lakedock.names import column_keys
from lakedock.notices import Notice
from lakedock.types.base import Spelling
from lakedock.types.date import DateSpelling
from lakedock.types.lookup import StoredType
from lakedock.types.number import NumberSpelling
from lakedock.types.parts import Part
from lakedock.types.settings import Setting

StoredSpelling = Annotated[
    NumberSpelling | DateSpelling | Spelling, Field(union_mode="left_to_right")
]


class ColumnProfile(BaseModel, frozen=True):
    name: str
    header: str
    type: StoredType | None = None  # As inferred. None when every value is blank.
    spelling: StoredSpelling = Spelling()
    # The values that misfit a type which the column has because its folder does.
    strays: int = 0
    strays_are_numbers: bool = False  # Some look like numbers, but have too many digits.
    null_values: tuple[str, ...] = ()  # The settings' words for blank, as the file was read.
    blanks: int = 0
    has_formulas: bool = False  # Some values are written like ="007".
    padded: bool = True  # False if no value has white space at either end.
    only_digits: bool = False  # True if no value has a sign, mark or letter. It may be unknown.
    fits_double: bool = True  # False if a whole number would change on becoming a double.
    # The setting that must choose between two readings. Until it does, the column is text.
    needs_setting: Setting | None = None
    first_misfit: dict[str, int] = {}  # The first row that is no bigint, and that is no double.
    looks_like: StoredType | None = None  # A type that fits it, but that inference never gives.
    has_emails: bool = False


class DeclaredProfile(BaseModel, frozen=True):
    """How a column's values meet the type that the contract or the settings give it."""

    spelling: StoredSpelling = Spelling()
    by_contract: bool = True
    all_fit: bool = False  # If so, Spark need not check them.
    none_fit: bool = False
    outgrown_at: int | None = None  # The first row whose whole number is too large for an int.
    fits_double: bool = True  # False if a number in it would change on becoming a double.


class Agreement(StrEnum):
    EXACT = auto()
    ROUNDED = auto()  # The sum is off by no more than the rounding of its figures explains.
    WITH_OTHER_LINES = auto()  # The count takes in the header or the trailer.
    DIFFERS = auto()


class ControlTotal(BaseModel, frozen=True):
    """A count or a sum that a file states, beside what was read."""

    row: int
    column: str | None  # The column that is summed, or None for a count of rows.
    stated: str
    read: str
    agreement: Agreement
    binds: bool = False  # It is a trailer's count, so a file that differs is incomplete.


class FileProfile(BaseModel, frozen=True):
    format: str = "text"
    reader_version: int = 1
    columns: tuple[ColumnProfile, ...]
    declared: dict[str, DeclaredProfile] = {}  # By key, for the columns that have a value.
    records: int = 0  # All that reach bronze.
    set_aside: int = 0  # The records that have an `_error`.
    not_data: int = 0  # Those of them that are totals, notes and the like.
    has_header: bool = True
    controls: tuple[ControlTotal, ...] = ()
    parts: tuple[Part, ...] = ()  # Empty unless it has several, or was split from an upload.
    notices: tuple[Notice, ...] = ()
    # Why the file fails although its records could be read, as when most are damaged.
    failure: str | None = None
    # The columns that cannot be read as the type that they must have. Any of them fails the file.
    type_failures: tuple[Notice, ...] = ()

    @cached_property
    def by_key(self) -> dict[str, ColumnProfile]:
        """The columns, in the file's order, by the key that matches them across files."""
        keys = column_keys(column.name for column in self.columns)
        return {keys[column.name]: column for column in self.columns}
