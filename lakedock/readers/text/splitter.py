"""Splits delimited text into records, and keeps a damaged record from spoiling its neighbours."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers import limits
from lakedock.readers.content import cut_off
from lakedock.readers.grid.records import Record, RecordBlock
from lakedock.readers.text.bulk_parsing import may_hold_rows, parse_in_bulk
from lakedock.readers.text.chunks import Chunks
from lakedock.readers.text.dialect import Dialect
from lakedock.readers.text.lines import split_lines

_BAD_QUOTE = "A quote opens a cell and does not close it properly."
_QUOTES_ACROSS_CELLS = (
    "Quotes open in the middle of a cell in {rows} and close in a later one. They were read as "
    "text; check that no separator is missing before them."
)
_ROWS_IN_A_CELL = (
    "A quoted cell in {rows} runs over several lines that look like rows of their own. If they "
    "are, remove the stray quotes around them."
)
_OTHER_BACKSLASH = (
    "A backslash before a quote was read otherwise in {rows} than in the rest of the file, because "
    "only that reading fits."
)
# Recovery may read this much text twice, and four times the text accepted so far. Without such a
# budget, a file full of stray quotes would take quadratic time.
_FREE_REREADS = 64 * limits.MB


class _Split(NamedTuple):
    cells: list[str] | None
    lines: int  # The number of lines that were consumed, or read before the failure.
    unclosed: bool  # The text, or the limit on a record, ended inside a quoted cell.


class Splitter:
    """Yields each Record or, once `bulk` is set, one RecordBlock for a well-formed chunk.

    `chunks` end at line ends. `width` is the usual number of cells, which guides recovery,
    or 0 if that is not known yet.
    """

    def __init__(
        self,
        chunks: Iterable[str],
        dialect: Dialect,
        width: int,
        notices: Notices,
        first_row: int = 1,
    ) -> None:
        self.width = width
        self.bulk = False
        self._dialect = dialect
        self._notices = notices
        self._row = first_row
        self._chunks = Chunks(chunks, dialect.quote)
        self._lines: list[str] = []
        self._at = 0
        self._limit = limits.record_bytes()
        self._rereads_left = _FREE_REREADS

    def __iter__(self) -> Iterator[Record | RecordBlock]:
        while text := self._chunks.take():
            # Footers are detected record by record, so the file's end is never parsed in bulk.
            if self.bulk and not self._chunks.near_end() and (block := self._as_block(text)):
                yield block
                continue
            if self._chunks.divide(text):
                continue
            self._lines, self._at = split_lines(text), 0
            while self._at < len(self._lines):
                yield self._next_record()

    def _as_block(self, text: str) -> RecordBlock | None:
        columns = parse_in_bulk(text, self._dialect, self.width)
        if columns is None:
            return None
        again = partial(Splitter, [text], self._dialect, self.width, self._notices, self._row)
        block = RecordBlock(self._row, columns, again)
        self._row += len(columns[0])
        return block

    def _next_record(self) -> Record:
        line = self._lines[self._at]
        if self._dialect.is_plain(line):
            return self._take(1, self._dialect.split_plain(line))
        split = self._split(self._dialect)
        if not self._fits(split.cells):
            split = self._other_reading(split) or self._unwrapped(split) or split
        cells, fits = split.cells, self._fits(split.cells)
        if cells is None or (split.lines > 1 and not fits):
            return self._recover(split)
        if split.lines == 1:
            if fits and self._splits_a_quotation(cells, line):
                self._notices.add(Code.QUOTES, _QUOTES_ACROSS_CELLS, self._row)
        elif any(may_hold_rows(cell, self._dialect, self.width) for cell in cells):
            self._notices.add(Code.QUOTES, _ROWS_IN_A_CELL, self._row)
        return self._take(split.lines, cells)

    def _fits(self, cells: list[str] | None) -> bool:
        return cells is not None and len(cells) == self.width

    def _splits_a_quotation(self, cells: list[str], line: str) -> bool:
        """Whether a quote opens in the middle of one cell and closes at the end of a later one."""
        quote = self._dialect.quote
        opened = None
        for at, cell in enumerate(cells):
            if quote not in cell:
                continue
            if opened is not None and cell.endswith(quote):
                return self._dialect.delimiter.join(cells[opened : at + 1]) in line
            if cell.count(quote) % 2 and cell.partition(quote)[2][:1].strip():
                opened = at
        return False

    def _other_reading(self, failed: _Split) -> _Split | None:
        for dialect in self._dialect.alternatives(self._text(failed.lines)):
            split = self._split(dialect)
            if self._fits(split.cells):
                if dialect.backslash != self._dialect.backslash:
                    self._notices.add(Code.QUOTES, _OTHER_BACKSLASH, self._row)
                return split
        return None

    def _unwrapped(self, split: _Split) -> _Split | None:
        """A spreadsheet that took each line for one cell saves those with quotes in more quotes."""
        if not split.cells or len(split.cells) > 1:
            return None
        # A quoted title may well have as many commas as a row.
        if self._dialect.quote in split.cells[0] or self._dialect.delimiter != ",":
            cells = self._dialect.split(split.cells)
            if self._fits(cells):
                return split._replace(cells=cells)
        return None

    def _recover(self, split: _Split) -> Record:
        """Reject as few lines as possible, so that a stray quote does not swallow later rows."""
        separators = self._lines[self._at].count(self._dialect.delimiter)
        # If the quote were stray, the first line alone would have a whole record's separators.
        if split.cells is not None and (not self.width or separators < self.width - 1):
            return self._take(split.lines, split.cells)
        following = self._lines[self._at + 1 : self._at + split.lines]
        lines = next((n for n, line in enumerate(following, 1) if self._starts_record(line)), None)
        if lines is None:
            lines = split.lines
            if split.cells is not None:
                return self._take(lines, split.cells)
            if split.unclosed:
                self._check_not_cut_off(self._text(lines))
        self._rereads_left -= sum(map(len, following[lines - 1 :]))
        if self._rereads_left < 0:
            raise FileError(
                f"Too many quotes open a cell and never close it, the latest in row {self._row}. "
                "If this file does not quote its cells, set the reading setting quote to nothing."
            )
        rough = self._dialect.split_plain(self._lines[self._at])
        return self._take(lines, [cell.strip(self._dialect.quote) for cell in rough], _BAD_QUOTE)

    def _starts_record(self, line: str) -> bool:
        """Whether a line after a broken quote starts a new record, or continues the broken one."""
        dialect = self._dialect
        if not dialect.is_plain(line):
            if len(dialect.split([line]) or ()) == self.width:
                return True
            before_quote = line.partition(dialect.quote)[0].rstrip(" ")
            if before_quote and not before_quote.endswith(dialect.delimiter):
                return False
        return line.count(dialect.delimiter) * 2 >= self.width - 1 and not line.isspace()

    def _check_not_cut_off(self, text: str) -> None:
        limits.check_record(text, self._row)
        # A complete last line with a stray quote is only a damaged record, and no sign of a cut.
        line = text.rstrip("\r\n")
        opened = line.rpartition(self._dialect.quote)[2]
        is_whole = (
            line != text
            and len(split_lines(line)) == 1
            and line.count(self._dialect.delimiter) >= self.width - 1
            and (not opened or self._dialect.delimiter in opened)
            and len(self._dialect.split([line[: -len(opened) - 1] + opened]) or ()) == self.width
        )
        if not is_whole:
            raise cut_off(f"it ends inside a quoted cell that opens in row {self._row}")

    def _split(self, dialect: Dialect) -> _Split:
        count = 0
        unclosed = False

        def feed() -> Iterator[str]:
            nonlocal count, unclosed
            size = 0
            while size <= self._limit and self._has_line(count):
                line = self._lines[self._at + count]
                count += 1
                size += len(line)
                yield line
            unclosed = True

        cells = dialect.split(feed())
        return _Split(cells, count, unclosed)

    def _has_line(self, ahead: int) -> bool:
        if self._at + ahead == len(self._lines):
            text = self._chunks.take()
            if self._chunks.divide(text):
                text = self._chunks.take()
            del self._lines[: self._at]
            self._lines += split_lines(text)
            self._at = 0
        return self._at + ahead < len(self._lines)

    def _text(self, lines: int) -> str:
        return "".join(self._lines[self._at : self._at + lines])

    def _take(self, lines: int, cells: list[str], quote_error: str | None = None) -> Record:
        text = (self._lines[self._at] if lines == 1 else self._text(lines)).rstrip("\r\n")
        if len(text) * 4 > self._limit:
            limits.check_record(text, self._row)
        self._at += lines
        self._row += 1
        self._rereads_left += 4 * len(text)
        return Record(self._row - 1, cells, text, quote_error)
