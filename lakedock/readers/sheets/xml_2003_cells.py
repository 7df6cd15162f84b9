"""The cells of an Excel 2003 XML spreadsheet."""

from collections.abc import Iterator
from xml.parsers import expat

from lakedock.readers import limits
from lakedock.readers.grid.records import Record
from lakedock.readers.sheets import SAMPLE_ROWS
from lakedock.readers.sheets.cells import CellConverter, put_cell
from lakedock.readers.sheets.number_formats import GENERAL, NumberFormat, number_format
from lakedock.readers.sheets.xml_parts import Attributes, local, parse
from lakedock.readers.text.decoding import DecodedText

_WITH_ATTRIBUTES = {"Cell", "Data", "Row", "Column", "Table", "Worksheet", "Style", "NumberFormat"}
_LAST_COLUMN = 16_384
_STYLE_BYTES = 200  # About what each style takes in memory.


class Xml2003Cells:
    """Parses the sheet at position `wanted`, or the first rows of each if that is None."""

    def __init__(self, converter: CellConverter, wanted: int | None) -> None:
        self.names: list[str] = []
        self.hidden: set[int] = set()
        self._converter = converter
        self._wanted = wanted
        self._longest = limits.record_bytes()
        self._formats: dict[str, NumberFormat] = {}
        self._found: list[tuple[int, Record]] = []
        # The style that is being defined, and those that a cell takes if it names none.
        self._style = self._table_style = self._row_style = ""
        self._column_styles: dict[int, str] = {}
        self._rows_left: float = 0
        self._row = self._next_row = self._column = self._next_column = self._size = 0
        self._held = 0
        self._cells: list[str] = []
        self._cell: Attributes = {}
        self._type = ""
        self._parts: list[str] | None = None  # The text so far, inside an element that has one.
        self._in_comment = False

    def read(self, text: DecodedText) -> Iterator[tuple[int, Record]]:
        """Yield each row with the position of its sheet."""
        # Scripts often print a blank line first, which XML does not allow.
        chunks = ((each if at else each.lstrip()).encode() for at, each in enumerate(text.pieces()))
        for _ in parse(expat.ParserCreate("utf-8"), chunks, self._start, self._end, self._text):
            yield from self._found
            self._found.clear()

    def _start(self, name: str, attributes: Attributes) -> None:
        name = local(name)
        if name in ("Row", "Cell", "Data") and not self._rows_left:
            return
        values = {local(k): v for k, v in attributes.items()} if name in _WITH_ATTRIBUTES else {}
        if name == "Cell":
            self._cell, self._type = values, ""
            self._column = self._place(values, "MergeAcross")
        elif name == "Data" and not self._in_comment:
            self._type, self._parts = values.get("Type", "String"), []
        elif name == "Row":
            self._row = int(values.get("Index", self._next_row))
            self._next_row = self._row + 1 + int(values.get("Span", 0))
            self._cells, self._next_column, self._size = [], 0, 0
            self._row_style = values.get("StyleID", "")
        elif name == "Column":
            columns = range(self._place(values, "Span"), min(self._next_column, _LAST_COLUMN))
            self._column_styles |= dict.fromkeys(columns, values.get("StyleID", ""))
            self._hold(8 * len(columns))
        elif name == "Table":
            self._table_style = values.get("StyleID", "Default")
        elif name == "Worksheet":
            self._start_sheet(values.get("Name", ""))
        elif name == "Style":
            self._style = values.get("ID", "")
            self._formats[self._style] = self._formats.get(values.get("Parent", ""), GENERAL)
            self._hold(_STYLE_BYTES + len(self._style))
        elif name == "NumberFormat":
            self._formats[self._style] = number_format(0, values.get("Format"))
        elif name == "Visible":
            self._parts = []
        elif name == "Comment":
            self._in_comment = True
        elif name == "Date1904":
            self._converter.from_1904 = True

    def _place(self, values: Attributes, span: str) -> int:
        """Return the position of a cell or a column, which follows the last unless it says so."""
        column = int(values.get("Index", self._next_column + 1)) - 1
        self._next_column = column + 1 + int(values.get(span, 0))
        if not 0 <= column < self._next_column:
            raise ValueError("not a column")
        return column

    def _start_sheet(self, name: str) -> None:
        is_wanted = self._wanted == len(self.names)
        self._rows_left = SAMPLE_ROWS if self._wanted is None else float("inf") if is_wanted else 0
        self._next_row, self._next_column, self._column_styles = 1, 0, {}
        self.names.append(name)
        limits.check_sheets(len(self.names))
        self._hold(len(name))

    def _hold(self, size: int) -> None:
        self._held += size
        limits.check_workbook_part(self._held)

    def _text(self, text: str) -> None:
        if self._parts is not None:
            self._parts.append(text)
            self._size += len(text)
            if self._size > self._longest:
                raise limits.record_too_long(self._row)

    def _end(self, name: str) -> None:
        name = local(name)
        if name == "Data" and self._parts is not None:
            put_cell(self._cells, self._column, self._value("".join(self._parts)), self._row)
            self._converter.merged(self._row, self._row + int(self._cell.get("MergeDown", 0)))
            self._parts = None
        elif name == "Cell" and "Formula" in self._cell and not self._type:
            self._converter.uncalculated(self._row)
        elif name == "Row" and self._cells:
            self._found.append((len(self.names) - 1, Record(self._row, self._cells)))
            if self._wanted is None:
                self._hold(self._size + 8 * len(self._cells))
            self._cells, self._rows_left = [], self._rows_left - 1
        elif name == "Visible":
            if "Hidden" in "".join(self._parts or ()):
                self.hidden.add(len(self.names) - 1)
            self._parts = None
        elif name == "Comment":
            self._in_comment = False

    def _value(self, written: str) -> str:
        if self._type == "String" or not written.strip():
            return written
        style = self._cell.get("StyleID") or self._row_style
        style = style or self._column_styles.get(self._column) or self._table_style
        format = self._formats.get(style, GENERAL)
        if self._type == "Number":
            try:
                return self._converter.number(written.strip(), format, self._row, self._column)
            except ValueError:  # Some writers call any cell a number.
                return written
        if self._type == "DateTime":
            return self._converter.iso(written.strip(), format, self._column)
        if self._type == "Boolean":
            return "FALSE" if written.strip().lower() in ("0", "false") else "TRUE"
        return self._converter.error(written, self._row) if self._type == "Error" else written
