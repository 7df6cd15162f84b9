"""The cells of a web page's tables, one table below the other, as Excel would show them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from lxml import etree

from lakedock.readers import limits
from lakedock.readers.content import damaged_workbook
from lakedock.readers.grid.records import Record
from lakedock.readers.sheets.cells import CellConverter, put_cell
from lakedock.readers.sheets.html_values import StoredValues
from lakedock.readers.text.decoding import DecodedText

# LibreOffice writes the note on a cell as a `comment`.
_NOT_SHOWN = {"comment", "script", "style", "title", "template", "rt", "rp", "select"}
_BLOCKS = {"p", "div", "li", "h1", "h2", "h3", "h4", "h5", "h6"}
_SPACES = re.compile(r"[ \t\r\n\f]{2,}|[\r\n\f]")
# These stand for a <br> and for the edge of a block. No decoded text holds a lone surrogate.
_BREAK, _EDGE = "\ud800", "\ud801"
_EDGES = re.compile(f" ?{_EDGE}[ {_EDGE}]*")
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_TABLE_PARTS = {"table", "thead", "tbody", "tfoot", "tr", "td", "th"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_PAGE_LINK = re.compile(r"[0-9]{1,3}|[.…<>«»‹›|]+|first|prev(ious)?|next|last|", re.IGNORECASE)
_FEED_CHARACTERS = 64 * 1024
_TAG_CHARACTERS = 4  # What a tag adds to the size of its record.
_DEEPEST_TABLE, _DEEPEST_TAG = 100, 1_000_000
_WIDEST_SPAN = 1000  # The HTML standard sets this.
_MOST_FOOTER_ROWS = 20


@dataclass
class _Table:
    is_listed: (
        bool  # Its rows are rows of the sheet. Otherwise they are text of the cell around it.
    )
    row: int = 0
    column: int = 0
    cells: list[str] = field(default_factory=list)
    cell: Mapping[str, str] | None = None  # The attributes of the cell that is open.
    parts: list[str] = field(default_factory=list)
    covered_until: dict[int, int] = field(default_factory=dict)  # The last row, by column.
    has_columns: bool = False  # Its latest row had several filled cells.
    in_footer: bool = False
    footer: list[list[str]] = field(default_factory=list)


def html_records(text: DecodedText, css: str, converter: CellConverter) -> Iterator[Record]:
    page = _Page(converter, StoredValues(converter, css))
    # The HTML parser knows no DTD, so it defines no entity and fetches nothing.
    parser = etree.HTMLParser(target=page, encoding="utf-8", no_network=True, huge_tree=True)
    for piece in text.pieces():
        for at in range(0, len(piece), _FEED_CHARACTERS):
            page.unparsed += _FEED_CHARACTERS
            parser.feed(piece[at : at + _FEED_CHARACTERS].replace("\0", "").encode())
            if page.unparsed > 2 * max(limits.record_bytes(), _FEED_CHARACTERS):
                raise limits.record_too_long()
            yield from page.records
            page.records.clear()
    parser.close()
    yield from page.records


class _Page:
    """The parser's target. Rows and cells end where the next begin, since end tags are optional."""

    def __init__(self, converter: CellConverter, values: StoredValues) -> None:
        self.records: list[Record] = []
        self.unparsed = 0  # The characters since the last tag.
        self._converter = converter
        self._values = values
        self._longest = limits.record_bytes()
        self._tables: list[_Table] = []
        self._row = self._size = self._depth = 0
        # The depths of the open elements that hide their text, or raise it. 0 means none.
        self._invisible_at = self._raised_at = 0
        self._is_by_excel = False
        self._hidden: list[str] | None = None  # The text so far of an element that is not shown.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.unparsed = 0
        self._depth += 1
        self._grow(_TAG_CHARACTERS)
        if self._depth > _DEEPEST_TAG or len(self._tables) > _DEEPEST_TABLE:
            raise damaged_workbook()
        self._note_style(tag, attributes)
        if tag in _NOT_SHOWN:
            self._hidden = []
        elif tag == "table":
            if self._tables and self._tables[-1].cell is None:
                self._end_table()  # The one before was never closed.
            self._tables.append(_Table(is_listed=not self._tables))
        elif self._tables:
            table = self._tables[-1]
            if tag in ("td", "th"):
                self._end_cell(table)
                table.cell, self._hidden = attributes, None
            elif tag in ("tr", "thead", "tbody", "tfoot"):
                self._end_row(table)
                table.in_footer = table.in_footer if tag == "tr" else tag == "tfoot"
            elif tag == "br" or tag in _BLOCKS:
                self.data(_BREAK if tag == "br" else _EDGE)

    def _note_style(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in _TABLE_PARTS:  # Hidden rows and columns are read, as a sheet's are.
            self._invisible_at = self._raised_at = 0
        elif tag == "meta":
            self._is_by_excel |= attributes.get("content", "").startswith("Microsoft Excel")
        elif "hidden" in attributes or _INVISIBLE.search(attributes.get("style", "")):
            if not self._is_by_excel:  # Excel hides the end of a text that overflows its cell.
                self._invisible_at = self._invisible_at or self._depth
        elif tag == "sup":
            self._raised_at = self._raised_at or self._depth

    def end(self, tag: str) -> None:
        self.unparsed = 0
        if self._invisible_at == self._depth:
            self._invisible_at = 0
        if self._raised_at == self._depth:
            self._raised_at = 0
        self._depth -= 1
        if tag in _NOT_SHOWN:
            if tag == "style":
                self._values.add_styles("".join(self._hidden or ()))
            self._hidden = None
        elif self._tables:
            if tag in ("td", "th"):
                self._end_cell(self._tables[-1])
            elif tag == "tr":
                self._end_row(self._tables[-1], has_ended=True)
            elif tag == "table":
                self._end_table()
            elif tag in _BLOCKS:
                self.data(_EDGE)

    def data(self, text: str) -> None:
        if self._hidden is not None:
            self._hidden.append(text)
        elif self._tables and self._tables[-1].cell is not None and not self._invisible_at:
            # The mark of a footnote must not become a digit of the number before it.
            self._tables[-1].parts.append(text.translate(_RAISED) if self._raised_at else text)
        else:
            return
        self._grow(len(text))

    def comment(self, text: str) -> None:
        self.unparsed = 0
        self._converter.from_1904 |= "<x:Date1904" in text

    def close(self) -> None:
        while self._tables:
            self._end_table()

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > self._longest:
            raise limits.record_too_long(self._row + 1)

    def _end_cell(self, table: _Table) -> None:
        if (cell := table.cell) is None:
            return
        while table.covered_until.get(table.column, -1) >= table.row:
            table.column += 1
        row, columns = self._row + 1, range(table.column, table.column + _span(cell, "colspan"))
        if table.covered_until:
            limits.check_sheet_cells(row * len(table.covered_until))
        if text := self._values.text(cell, _shown(table.parts), row, table.column):
            put_cell(table.cells, table.column, text, row)
        if (rows := _span(cell, "rowspan")) > 1:
            limits.check_columns(columns.stop)
            table.covered_until |= dict.fromkeys(columns, table.row + rows - 1)
            if text and table.is_listed:
                self._converter.merged(row, row + rows - 1)
        table.column, table.cell, table.parts = columns.stop, None, []

    def _end_row(self, table: _Table, has_ended: bool = False) -> None:
        self._end_cell(table)
        if not (table.column or has_ended):
            return
        cells, table.cells, table.column, table.row = table.cells, [], 0, table.row + 1
        table.has_columns = len(cells) - cells.count("") > 1
        if not table.is_listed:
            # A page may be laid out with tables, and a cell of data may be too.
            outer = self._tables[-2]
            is_spanning = outer.cell is not None and _span(outer.cell, "colspan") > 1
            if is_spanning and table.has_columns and all(map(_PAGE_LINK.fullmatch, cells)):
                return  # These are the links to the table's other pages.
            if not table.has_columns or (outer.has_columns and any(outer.cells)):
                outer.parts += [_EDGE, " ".join(filter(None, cells)), _EDGE]
                return
            table.is_listed = True
            for outer in self._tables[:-1]:
                if title := _shown(outer.parts):
                    self._add_row([title])
                outer.parts = []
        if table.in_footer and len(table.footer) < _MOST_FOOTER_ROWS:
            table.footer.append(cells)  # It is shown last, even if it is written first.
        else:
            self._add_row(cells)

    def _end_table(self) -> None:
        table = self._tables[-1]
        self._end_row(table)
        for cells in table.footer:
            self._add_row(cells)
        self._row += table.is_listed  # A blank row sets it apart from the next.
        self._tables.pop()

    def _add_row(self, cells: list[str]) -> None:
        self._row, self._size = self._row + 1, 0
        if cells:
            self.records.append(Record(self._row, cells))


def _span(cell: Mapping[str, str], name: str) -> int:
    if name not in cell or not (digits := re.match(r"\s*([0-9]{1,6})", cell[name])):
        return 1
    count = max(int(digits[1]), 1)
    return min(count, _WIDEST_SPAN) if name == "colspan" else count


def _shown(parts: list[str]) -> str:
    """Join a cell's text as a browser shows it. One of only no-break spaces is empty."""
    text = _SPACES.sub(" ", "".join(parts))
    if _BREAK in text or _EDGE in text:
        text = re.sub(f" ?{_BREAK} ?", "\n", _EDGES.sub("\n", text))
    text = text.strip(" \t\n")
    return "" if text.isspace() else text
