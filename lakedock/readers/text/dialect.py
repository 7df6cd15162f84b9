"""A dialect of delimited text, and how to split a record of that dialect into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

# These placeholders hide from `csv` what it would misread. They are lone surrogates, which no
# decoded text holds.
_QUOTE, _NOTHING, _DELIMITER = "\ud800", "\ud801", "\ud802"

# The default of 128 KB is far below our limit on a record, which the splitter enforces.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'  # It is empty if cells are never quoted.
    spaced: bool = False  # One space after the delimiter belongs to it.
    # What a backslash escapes: nothing, a quote, or both a quote and another backslash.
    backslash: Literal["", "quote", "both"] = ""
    padded_quotes: bool = False  # Spaces stand outside the quotes of a cell.
    apostrophes: bool = False  # Cells are in single quotes, and those inside are not doubled.

    def split_plain(self, line: str) -> list[str]:
        """Split a line into cells, ignoring quotes."""
        cells = line.rstrip("\r\n").split(self.delimiter)
        if self.spaced:
            cells[1:] = [cell.removeprefix(" ") for cell in cells[1:]]
        return cells

    def is_plain(self, line: str) -> bool:
        if self.backslash == "both" and "\\" in line:
            return False
        return not self.quote or self.quote not in line

    def split(self, lines: Iterable[str]) -> list[str] | None:
        """Split the first record in `lines` into cells. Return None if its quotes are invalid."""
        if len(self.delimiter) > 1:  # `csv` takes only one character.
            marked = (line.replace(self.delimiter, _DELIMITER) for line in lines)
            found = replace(self, delimiter=_DELIMITER).split(marked)
            return found and [cell.replace(_DELIMITER, self.delimiter) for cell in found]
        unusual = self.spaced or self.backslash or self.padded_quotes or self.apostrophes
        reader = csv.reader(
            map(self._escape, lines) if unusual else lines,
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
        """Yield other dialects to try on a record that this one does not fit."""
        if self.quote == "'":
            yield replace(self, apostrophes=True)
        if f"\\{self.quote}" in text:
            yield replace(self, backslash="" if self.backslash else "quote")
        if self.delimiter != " " and (f" {self.quote}" in text or f"{self.quote} " in text):
            yield replace(self, padded_quotes=True)

    def _escape(self, line: str) -> str:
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
