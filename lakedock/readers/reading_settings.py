"""A folder's `reading` settings, each of which overrides one piece of detection."""

import codecs
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from lakedock.json_members import is_text
from lakedock.readers.columns import snake_case
from lakedock.types import TYPES, TypeSettings, type_named

# No file can have these of its own.
FOLDER_ONLY = frozenset({"types", "repeats", "same_name", "as_of", "optional_columns"})
TOP_LEVEL = "."  # As `records`, it says that the records sit under no key.
LONGEST_DELIMITER = 8

_BY_POSITION = {"widths", "column_names"}  # Such a list replaces the one below it.
_DELIMITER_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
    "tab": "\t",
    "\\t": "\t",
}
# Python lists these among its codecs, but no file is saved in them.
_NOT_FOR_FILES = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7"}


def _is_mark(text: str) -> bool:
    return len(text) == 1 and not text.isalnum() and text not in "\r\n\0"


def _valid_delimiter(value: str) -> str:
    value = _DELIMITER_NAMES.get(value.lower(), value)
    is_clean = not any(char in "\r\n\0" for char in value) and is_text(value)
    if not (is_clean and any(map(_is_mark, value)) and len(value) <= LONGEST_DELIMITER):
        raise ValueError(
            f"give up to {LONGEST_DELIMITER} characters, not all letters or digits, or `tab`"
        )
    return value


def _valid_quote(value: str) -> str:
    if value and (not _is_mark(value) or value.isspace()):
        raise ValueError("give one punctuation mark, or nothing if cells are never quoted")
    return value


def _valid_encoding(value: str) -> str:
    with suppress(LookupError, ValueError):
        "a".encode(value)
        if codecs.lookup(value).name not in _NOT_FOR_FILES:
            return value
    raise ValueError("name a text encoding, such as utf-8, utf-16 or windows-1252")


def _valid_aliases(value: dict[str, str]) -> dict[str, str]:
    if not all(map(snake_case, value.values())):
        raise ValueError("each alias must lead to a column name with a letter or digit in it")
    return value


def _valid_column_names(value: list[str]) -> list[str]:
    if not all(map(snake_case, value)):
        raise ValueError("give each column a name with a letter or digit in it")
    return value


_RowRule = (
    Annotated[int, Field(ge=1, strict=True)]
    | Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
)


class ReadingSettings(TypeSettings, frozen=True, extra="forbid"):
    delimiter: Annotated[str, AfterValidator(_valid_delimiter)] | None = Field(
        default=None, description="The characters between cells, or `tab`."
    )
    quote: Annotated[str, AfterValidator(_valid_quote)] | None = Field(
        default=None, description="The character around cells; empty for none."
    )
    encoding: Annotated[str, AfterValidator(_valid_encoding)] | None = Field(
        default=None, description="Such as utf-8 or windows-1250."
    )
    widths: list[Annotated[int, Field(ge=1, le=100_000)]] | None = Field(
        default=None,
        max_length=10_000,
        description="In fixed-width text, the characters that each column takes.",
    )
    records: str | None = Field(
        default=None,
        min_length=1,
        max_length=1000,
        description="In JSON, the keys that lead to the records, such as `result.items`.",
    )
    header_row: int | None = Field(default=None, ge=0, description="The header's row; 0 for none.")
    column_names: Annotated[list[str], AfterValidator(_valid_column_names)] = Field(
        default=[],
        max_length=2000,
        description="Names for the columns of a file with no header, in their order.",
    )
    skip_rows: list[_RowRule] = Field(
        default=[],
        max_length=200,
        description="Rows that are not data: a row's number, or the words such rows start with.",
    )
    keep_rows: list[_RowRule] = Field(
        default=[],
        max_length=200,
        description="Rows that are data whatever they look like, given as for `skip_rows`.",
    )
    sheet: str | int | None = Field(
        default=None, description="A sheet's name, or its position from 1."
    )
    skip_parts: list[_RowRule] = Field(
        default=[],
        max_length=1000,
        description="Members and sheets to leave out: a part's number, or a pattern for its name.",
    )
    keep_parts: list[_RowRule] = Field(
        default=[],
        max_length=1000,
        description="Parts to load whatever they look like, given as for `skip_parts`.",
    )
    aliases: Annotated[dict[str, str], AfterValidator(_valid_aliases)] = Field(
        default={}, description="A vendor's header to the folder's column."
    )
    optional_columns: Annotated[list[str], AfterValidator(_valid_column_names)] = Field(
        default=[],
        max_length=2000,
        description="In a folder with no contract, the columns that a file may have or lack.",
    )
    repeats: Literal["drop", "keep"] = Field(
        default="drop", description="Whether a file's equal rows count once, or each time."
    )
    same_name: Literal["add", "replace"] = Field(
        default="add", description="Whether a file replaces the latest one of the same name."
    )
    as_of: Literal["upload", "name"] = Field(
        default="upload",
        description="Whether a file that is sent with no business date takes the one in its name.",
    )

    @field_validator("types", "column_null_values")
    @classmethod
    def _by_column_name(cls, value: dict[str, Any]) -> dict[str, Any]:
        if not all(map(snake_case, value)):
            raise ValueError("name each column, with a letter or digit in its name")
        return {snake_case(header): each for header, each in value.items()}

    @field_validator("types")
    @classmethod
    def _known_types(cls, value: dict[str, str]) -> dict[str, str]:
        if not all(map(type_named, value.values())):
            names = ", ".join(each.aliases[0] for each in TYPES)
            raise ValueError(f"give each column one of these types: {names}, decimal(12,2)")
        return value

    @model_validator(mode="after")
    def _distinct_marks(self) -> Self:
        quote = '"' if self.quote is None else self.quote
        if quote and quote in (self.delimiter or ""):
            raise ValueError("delimiter and quote must differ")
        return self


def merged(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Settings, with those of `own` on top. Lists and mappings add to those below them."""
    result = dict(base)
    for key, value in own.items():
        below = result.get(key)
        if isinstance(below, dict):
            value = merged(below, value)
        elif isinstance(below, list) and key not in _BY_POSITION:
            value = list(dict.fromkeys([*below, *value]))
        result[key] = value
    return result


def changed_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
