"""Parses the cells of an xlsx sheet, and the workbook's shared strings.

Markup in the usual form goes to `xlsx_bulk`. The handlers here read any other, tag by tag.
"""

import re
import zipfile
from collections.abc import Iterator
from functools import cache

import pyarrow as pa

from lakedock.readers import limits
from lakedock.readers.grid.records import Record, RecordBlock
from lakedock.readers.grid.sheet_rank import SAMPLE_ROWS
from lakedock.readers.sheets import xlsx_bulk
from lakedock.readers.sheets.cells import put_cell
from lakedock.readers.sheets.xlsx_values import CellValues, without_escapes
from lakedock.readers.sheets.xml_parts import Attributes, Bulk, feed, local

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
        return without_escapes(text) if "_x" in text else text

    def _is_idle(self) -> bool:
        return not (self._parts or self._in_value or self._in_phonetic)


class SharedStrings(_TextReader):
    def __init__(self) -> None:
        super().__init__()
        self._strings: list[str] = []
        self._arrays: list[pa.Array] = []

    def read(self, archive: zipfile.ZipFile, name: str) -> pa.Array:
        limits.check_workbook_part(archive.getinfo(name).file_size)
        bulk = Bulk(b"</si>", self._take_strings)
        for _ in feed(archive, name, self._start, self._end, self.text, bulk=bulk):
            self._check_size()
            self._arrays.append(pa.array(self._strings, pa.large_string()))
            self._strings.clear()
        return pa.concat_arrays(self._arrays)

    def _take_strings(self, markup: bytes) -> bool:
        if not self._is_idle() or (strings := xlsx_bulk.strings_of(markup)) is None:
            return False
        self._arrays.append(strings.cast(pa.large_string()))
        return True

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
    def __init__(self, values: CellValues) -> None:
        super().__init__()
        self._values = values
        self._records: list[Record | RecordBlock] = []
        self._count = 0
        self._row = 0
        self._cells: list[str] = []
        self._column = -1
        self._cell: Attributes = {}
        self._has_formula = False

    def read(self, archive: zipfile.ZipFile, name: str) -> Iterator[Record | RecordBlock]:
        bulk = Bulk(b"</row>", self._take_rows)
        for _ in feed(archive, name, self._start, self._end, self.text, bulk=bulk):
            self._check_size()
            if sum(map(len, self._cells)) > limits.record_bytes():
                raise limits.record_too_long(self._row)
            yield from self._records
            self._count += len(self._records)
            self._records.clear()

    def _take_rows(self, markup: bytes) -> bool:
        # Most sheets are read only for their sample, which must be records.
        if self._count <= SAMPLE_ROWS or self._has_formula or not self._is_idle():
            return False
        if (rows := xlsx_bulk.rows_of(markup, self._values)) is None:
            return False
        self._records += rows.blocks
        self._row = rows.last
        return True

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
            self._values.converter.merged(rows[0], rows[-1])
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
        if self._parts or self._has_formula:
            text = self._values.text(self._take_text(), self._cell, self._row, column)
            put_cell(self._cells, column, text, self._row)
        self._has_formula = False


@cache
def _position(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError("not a cell reference")
    position = 0
    for letter in letters.upper():
        position = position * 26 + ord(letter) - ord("A") + 1
    return position - 1
