"""The cells of an OpenDocument spreadsheet."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from lakedock.readers import limits
from lakedock.readers.grid.records import Record
from lakedock.readers.sheets.cells import CellConverter, iso_time_text
from lakedock.readers.sheets.number_formats import GENERAL
from lakedock.readers.sheets.xml_parts import Attributes, feed

_OFFICE, _TABLE, _TEXT, _STYLE = (
    f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0 "
    for name in ("office", "table", "text", "style")
)
_CALC_TYPE = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0 value-type"
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
_ROW, _SHEET, _PARAGRAPH = f"{_TABLE}table-row", f"{_TABLE}table", f"{_TEXT}p"
_MARKS = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)|Err:[0-9]+")
_PHONETIC = f"{_TEXT}ruby-text"
_SHOWN_DIGITS = re.compile(r"[^0-9]*([0-9](?:[-.,/() \xa0]*[0-9])*)")
# Plain digits, a fraction below one, or digits in the groups of thousands or of lakhs.
_AMOUNT = re.compile(
    r"[1-9][0-9]*|0([.,][0-9]+)?|[1-9][0-9]{0,2}([., \xa0])(?:[0-9]{3}\2)*[0-9]{3}"
    r"|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"
)


class RepeatedRow(NamedTuple):
    sheet: int
    record: Record
    repeats: int


class OdsCells:
    """Parses the rows of the sheet at position `wanted`, or of all sheets if that is None."""

    def __init__(self, converter: CellConverter, wanted: int | None) -> None:
        self.sheets: list[tuple[str, bool]] = []
        self._converter = converter
        self._wanted = wanted
        self._longest = limits.record_bytes()
        self._hidden_styles: set[str] = set()
        self._style = ""
        self._rows: list[RepeatedRow] = []
        self._row = self._row_repeats = self._column = self._size = 0
        self._cells: list[str] = []
        self._cell: Attributes | None = None
        self._parts: list[str] = []
        self._paragraphs = 0
        self._in_text = 0
        # The depth inside a comment, a drawing or a phonetic guide, which are no part of the cell.
        self._ignored_depth = 0

    def read(self, archive: zipfile.ZipFile) -> Iterator[RepeatedRow]:
        for _ in feed(archive, "content.xml", self._start, self._end, self._text, namespaces=True):
            yield from self._rows
            self._rows.clear()

    def _start(self, name: str, attributes: Attributes) -> None:
        if self._cell is not None:
            self._start_in_cell(name, attributes)
        elif name in _CELLS:
            if self._wanted in (None, len(self.sheets) - 1):
                self._cell, self._parts, self._paragraphs = attributes, [], 0
        elif name == _ROW:
            self._row += self._row_repeats
            self._row_repeats = max(int(attributes.get(f"{_TABLE}number-rows-repeated", 1)), 1)
            self._cells, self._column, self._size = [], 0, 0
        elif name == _SHEET:
            hidden = attributes.get(f"{_TABLE}style-name") in self._hidden_styles
            self.sheets.append((attributes.get(f"{_TABLE}name", ""), hidden))
            self._row, self._row_repeats = 0, 1
        elif name == f"{_STYLE}style":
            self._style = attributes.get(f"{_STYLE}name", "")
        elif attributes.get(f"{_TABLE}display") == "false" and name.endswith("table-properties"):
            self._hidden_styles.add(self._style)

    def _start_in_cell(self, name: str, attributes: Attributes) -> None:
        if self._ignored_depth or not name.startswith(_TEXT) or name == _PHONETIC:
            self._ignored_depth += 1
            return
        if name == _PARAGRAPH:
            self._parts.append("\n" if self._paragraphs else "")
            self._paragraphs += 1
        self._in_text += 1
        if name in _MARKS:
            count = int(attributes.get(f"{_TEXT}c", 1))
            self._text(_MARKS[name] * min(count, self._longest + 1))

    def _text(self, text: str) -> None:
        if self._in_text and not self._ignored_depth:
            self._parts.append(text)
            self._size += len(text)
            if self._size > self._longest:
                raise limits.record_too_long(self._row)

    def _end(self, name: str) -> None:
        if self._ignored_depth:
            self._ignored_depth -= 1
        elif self._in_text:
            self._in_text -= 1
        elif self._cell is not None:
            self._end_cell(self._cell)
            self._cell = None
        elif name == _ROW and self._cells:
            limits.check_sheet_cells((self._row + self._row_repeats - 1) * len(self._cells))
            record = Record(self._row, self._cells)
            self._rows.append(RepeatedRow(len(self.sheets) - 1, record, self._row_repeats))

    def _end_cell(self, cell: Attributes) -> None:
        repeats = max(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), 1)
        if text := self._value(cell, "".join(self._parts)):
            limits.check_columns(self._column + repeats)
            self._cells += [""] * (self._column - len(self._cells)) + [text] * repeats
            if self._column in self._converter.stored:
                self._converter.stored.update(range(self._column, self._column + repeats))
            rows = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
            self._converter.merged(self._row, self._row + rows - 1)
        self._column += repeats

    def _value(self, cell: Attributes, shown: str) -> str:
        type = cell.get(f"{_OFFICE}value-type")
        has_formula = f"{_TABLE}formula" in cell
        if cell.get(_CALC_TYPE) == "error" or (has_formula and _ERROR.fullmatch(shown)):
            return self._converter.error(shown, self._row)
        if type in ("float", "percentage", "currency") and (value := cell.get(f"{_OFFICE}value")):
            number = self._converter.number(value, GENERAL, self._row, self._column)
            return shown.strip() if _is_code(shown.strip(), number) else number
        if type == "date" and (value := cell.get(f"{_OFFICE}date-value")):
            try:
                moment = datetime.fromisoformat(value)
            except ValueError:  # The year is outside Python's range.
                return value
            return self._converter.moment(moment, self._column, shows_time=":" in shown)
        if type == "time" and (time := iso_time_text(cell.get(f"{_OFFICE}time-value", ""))):
            return time
        if type == "boolean":
            return "TRUE" if cell.get(f"{_OFFICE}boolean-value", "").lower() == "true" else "FALSE"
        if has_formula and type is None and not self._paragraphs:
            self._converter.uncalculated(self._row)
        return cell.get(f"{_OFFICE}string-value") or shown


def _is_code(shown: str, number: str) -> bool:
    """Whether a whole number is shown through a mask, as 06 12 34 56 78 is, and as no amount."""
    if shown == number or not number.isdigit() or not (found := _SHOWN_DIGITS.fullmatch(shown)):
        return False
    digits = re.sub("[^0-9]", "", found[1])
    return digits.lstrip("0") == number.lstrip("0") and not _AMOUNT.fullmatch(found[1])
