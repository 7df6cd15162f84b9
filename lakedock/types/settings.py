"""The reading settings that decide how text becomes values."""

from collections.abc import Mapping
from typing import Literal, TypeVar

from pydantic import BaseModel, Field

T = TypeVar("T")
Setting = Literal["date_order", "decimal", "first_year"]


class TypeSettings(BaseModel, frozen=True, extra="forbid"):
    date_order: Literal["dmy", "mdy"] | None = Field(
        default=None, description="How to read 01/02/2024."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    first_year: int | None = Field(
        default=None, ge=1000, le=9900, description="The earliest year that two digits can mean."
    )
    null_values: list[str] = Field(
        default=[], description="Values that count as blank, such as N/A."
    )
    column_null_values: dict[str, list[str]] = Field(
        default={}, description="By column, more values that count as blank there."
    )
    types: dict[str, str] = Field(default={}, description="By column, a type such as timestamp.")
    iso_only: bool = Field(
        default=False, description="Read no other spellings of dates and numbers."
    )

    def null_values_of(self, column: str) -> list[str]:
        return [*self.null_values, *(_of_column(self.column_null_values, column) or ())]

    def type_of(self, column: str) -> str | None:
        return _of_column(self.types, column)


def _of_column(by_name: Mapping[str, T], column: str) -> T | None:
    """Underscores make no difference to a column's name, unless they tell two columns apart."""
    if column in by_name:
        return by_name[column]
    bare = column.replace("_", "")
    return next((each for name, each in by_name.items() if name.replace("_", "") == bare), None)
