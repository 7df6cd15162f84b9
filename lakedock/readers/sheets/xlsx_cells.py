"""Parses the cells of an xlsx sheet, and the workbook's shared strings."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import cache

from lakedock.readers import limits
from lakedock.readers.grid.records import Record
from lakedock.readers.sheets.cells import CellConverter, put_cell
from lakedock.readers.sheets.number_formats import GENERAL, NumberFormat
from lakedock.readers.sheets.xml_parts import Attributes, feed, local

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_DIGITS = "0123456789"


class _TextReader:
    """Gathers the text of a cell or a shared string, without its phonetic guides."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._in_value = False
        self._in_phonetic = False

    def text(self, text: str) -> None:
        if self._in_value:
            self._parts.append(text)

    def _check_size(self) -> None:
        if sum(map(len, self._parts)) > limits.record_bytes():
            raise limits.record_too_long()

    def _take_text(self) -> str:
        text = "".join(self._parts)
        self._parts.clear()
        if "_x" in text:
            text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text


class SharedStrings(_TextReader):
    def __init__(self) -> None:
        super().__init__()
        self._strings: list[str] = []

    def read(self, archive: zipfile.ZipFile, name: str) -> list[str]:
        limits.check_workbook_part(archive.getinfo(name).file_size)
        for _ in feed(archive, name, self._start, self._end, self.text):
            self._check_size()
        return self._strings

    def _start(self, name: str, _: Attributes) -> None:
        name = local(name)
        self._in_value = name == "t" and not self._in_phonetic
        self._in_phonetic |= name == "rPh"

    def _end(self, name: str) -> None:
        name = local(name)
        self._in_value = False
        if name == "si":
            self._strings.append(self._take_text())
        elif name == "rPh":
            self._in_phonetic = False


class SheetCells(_TextReader):
    def __init__(
        self, strings: Sequence[str], formats: dict[str, NumberFormat], converter: CellConverter
    ) -> None:
        super().__init__()
        self._strings = strings
        self._formats = formats
        self._converter = converter
        self._records: list[Record] = []
        self._row = 0
        self._cells: list[str] = []
        self._column = -1
        self._cell: Attributes = {}
        self._has_formula = False

    def read(self, archive: zipfile.ZipFile, name: str) -> Iterator[Record]:
        for _ in feed(archive, name, self._start, self._end, self.text):
            self._check_size()
            if sum(map(len, self._cells)) > limits.record_bytes():
                raise limits.record_too_long(self._row)
            yield from self._records
            self._records.clear()

    def _start(self, name: str, attributes: Attributes) -> None:
        if name == "c":
            self._cell = attributes
        elif name == "v" or name == "t":
            self._in_value = not self._in_phonetic
        elif name == "row":
            self._row = int(attributes.get("r") or self._row + 1)
            self._column = -1
        elif name == "f":
            self._has_formula = True
        elif name == "rPh":
            self._in_phonetic = True
        elif name == "mergeCell":
            rows = [int(row) for row in re.findall("[0-9]+", attributes.get("ref", ""))] or [0]
            self._converter.merged(rows[0], rows[-1])
        elif ":" in name:
            self._start(local(name), attributes)

    def _end(self, name: str) -> None:
        if name == "v" or name == "t":
            self._in_value = False
        elif name == "c":
            self._end_cell()
        elif name == "row":
            if self._cells:
                self._records.append(Record(self._row, self._cells))
                self._cells = []
        elif name == "rPh":
            self._in_phonetic = False
        elif ":" in name:
            self._end(local(name))

    def _end_cell(self) -> None:
        reference = self._cell.get("r")
        column = _position(reference.rstrip(_DIGITS)) if reference else self._column + 1
        self._column = column
        if self._parts:
            put_cell(self._cells, column, self._value(self._take_text()), self._row)
        elif self._has_formula and self._cell.get("t", "n") == "n":
            self._converter.uncalculated(self._row)
        self._has_formula = False

    def _value(self, written: str) -> str:
        type = self._cell.get("t", "n")
        if type == "s":
            return self._strings[int(written)]
        format = self._formats.get(self._cell.get("s", "0"), GENERAL)
        if type == "n" and not written.isspace():
            try:
                return self._converter.number(written, format, self._row, self._column)
            except ValueError:  # Some writers put text in a cell without saying so.
                return written
        if type == "b":
            return "FALSE" if written in ("0", "false") else "TRUE"
        if type == "e":
            return self._converter.error(written, self._row)
        return self._converter.iso(written, format, self._column) if type == "d" else written


@cache
def _position(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError("not a cell reference")
    position = 0
    for letter in letters.upper():
        position = position * 26 + ord(letter) - ord("A") + 1
    return position - 1
