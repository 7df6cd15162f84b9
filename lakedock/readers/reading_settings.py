"""A folder's `reading` settings, each of which overrides one piece of detection."""

import codecs
from typing import Self

from pydantic import Field, field_validator, model_validator

from lakedock.readers.columns import snake_case
from lakedock.types import TypeSettings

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


class ReadingSettings(TypeSettings, frozen=True, extra="forbid"):
    delimiter: str | None = Field(
        default=None, description="The character between cells, or `tab`."
    )
    quote: str | None = Field(
        default=None, description="The character around cells; empty for none."
    )
    encoding: str | None = Field(default=None, description="Such as utf-8 or windows-1250.")
    header_row: int | None = Field(default=None, ge=0, description="The header's row; 0 for none.")
    sheet: str | int | None = Field(
        default=None, description="A sheet's name, or its position from 1."
    )
    aliases: dict[str, str] = Field(
        default={}, description="A vendor's header to the folder's column."
    )

    @field_validator("delimiter")
    @classmethod
    def _one_delimiter(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = _DELIMITER_NAMES.get(value.lower(), value)
        if not _is_mark(value):
            raise ValueError("give one character that is no letter, digit or line end, or `tab`")
        return value

    @field_validator("quote")
    @classmethod
    def _one_quote(cls, value: str | None) -> str | None:
        if value and (not _is_mark(value) or value.isspace()):
            raise ValueError("give one punctuation mark, or nothing if cells are never quoted")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        if value is None:
            return None
        try:
            "a".encode(value)
            known = codecs.lookup(value).name not in _NOT_FOR_FILES
        except (LookupError, ValueError):
            known = False
        if not known:
            raise ValueError("name a text encoding, such as utf-8, utf-16 or windows-1252")
        return value

    @field_validator("aliases")
    @classmethod
    def _named_targets(cls, value: dict[str, str]) -> dict[str, str]:
        if not all(map(snake_case, value.values())):
            raise ValueError("each alias must lead to a column name with a letter or digit in it")
        return value

    @model_validator(mode="after")
    def _distinct_marks(self) -> Self:
        if self.delimiter == ('"' if self.quote is None else self.quote):
            raise ValueError("delimiter and quote must differ")
        return self


def _is_mark(text: str) -> bool:
    return len(text) == 1 and not text.isalnum() and text not in "\r\n\0"
