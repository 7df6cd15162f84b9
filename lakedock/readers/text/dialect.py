"""One way of writing delimited text, and how to take its cells apart."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

# Lone surrogates, which no decoded text holds, carry what `csv` would misread safely past it.
_QUOTE, _NOTHING = "\ud800", "\ud801"

# Its default of 128 KB is far below our limit on a record, which the splitter enforces.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'  # Empty if cells are never quoted.
    spaced: bool = False  # One space after the delimiter belongs to it.
    # What a backslash escapes: nothing, a quote, or both a quote and another backslash.
    backslash: Literal["", "quote", "both"] = ""
    padded_quotes: bool = False  # Spaces stand outside the quotes of a cell.
    apostrophes: bool = False  # Cells are in single quotes, and those inside are not doubled.

    def split_plain(self, line: str) -> list[str]:
        """The cells of a line, with no regard to quotes."""
        cells = line.rstrip("\r\n").split(self.delimiter)
        if self.spaced:
            cells[1:] = [cell.removeprefix(" ") for cell in cells[1:]]
        return cells

    def is_plain(self, line: str) -> bool:
        if self.backslash == "both" and "\\" in line:
            return False
        return not self.quote or self.quote not in line

    def split(self, lines: Iterable[str]) -> list[str] | None:
        """The cells of the record that `lines` start with, or None if its quotes are wrong."""
        unusual = self.spaced or self.backslash or self.padded_quotes or self.apostrophes
        reader = csv.reader(
            map(self._disguise, lines) if unusual else lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            skipinitialspace=self.spaced,
            strict=True,
        )
        try:
            cells = next(reader)
        except csv.Error:
            return None
        if unusual:
            return [cell.replace(_QUOTE, self.quote).replace(_NOTHING, "") for cell in cells]
        return cells

    def alternatives(self, text: str) -> Iterator["Dialect"]:
        """Other readings to try on a record that this one does not fit."""
        if self.quote == "'":
            yield replace(self, apostrophes=True)
        if f"\\{self.quote}" in text:
            yield replace(self, backslash="" if self.backslash else "quote")
        if self.delimiter != " " and (f" {self.quote}" in text or f"{self.quote} " in text):
            yield replace(self, padded_quotes=True)

    def _disguise(self, line: str) -> str:
        if self.backslash == "both":
            line = line.replace("\\\\", "\\" + _NOTHING)
        if self.backslash:
            line = line.replace("\\" + self.quote, _QUOTE)
        if self.apostrophes:
            inside = f"[^{re.escape(self.delimiter)}\r\n]"
            line = re.sub(f"(?<={inside})'(?={inside})", _QUOTE, line)
        if self.padded_quotes:
            mark, quote = re.escape(self.delimiter), re.escape(self.quote)
            cell = f"{quote}(?:[^{quote}]|{quote}{quote})*+{quote}"
            line = re.sub(f"(^|{mark}) *+({cell}) *+(?={mark}|[\r\n]|$)", r"\1\2", line)
        if self.spaced:
            # `csv` would skip every space after the delimiter, and those that start the line.
            line = line.replace(f"{self.delimiter}  ", f"{self.delimiter} {_NOTHING} ")
            if line.startswith(" "):
                line = _NOTHING + line
        return line
