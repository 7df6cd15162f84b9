"""What a whole file says about the types of its columns. A profile holds no cell values."""

from typing import Literal

from pydantic import BaseModel

InferredType = Literal["bigint", "double", "date", "string"]
# "ymd" is any of 2024-01-31 and 2024/01/31; "d mon y" is 31 Jan 2024.
DateSpelling = Literal["ymd", "dmy", "mdy", "d mon y"]


class ColumnProfile(BaseModel, frozen=True):
    name: str
    header: str
    type: InferredType | None = None  # None when every value is blank.
    blanks: int = 0
    padded: bool = True  # False if no value has white space at either end.
    only_digits: bool = False  # True if no value has a sign, mark or letter. It may be unknown.
    fits_double: bool = True  # False if a whole number would change on becoming a double.

    # How this file spells the column's dates or numbers.
    date_spelling: DateSpelling = "ymd"
    decimal: Literal[".", ","] = "."
    grouped: bool = False  # Thousands are set apart by a space, or by the other mark.
    # The setting that would decide between two readings, which leave the column as text.
    unsettled: Literal["date_order", "decimal"] | None = None

    # For each of bigint, double and date: the first row whose value is not of that type.
    first_misfit: dict[str, int] = {}


class FileProfile(BaseModel, frozen=True):
    format: str
    columns: tuple[ColumnProfile, ...]
    records: int = 0  # All that reach bronze.
    set_aside: int = 0  # Those of them with an `_error`.
    warnings: tuple[str, ...] = ()
    # Why the file fails although its records could be read, as when most are damaged.
    failure: str | None = None
