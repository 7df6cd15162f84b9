"""Find the table in rows of cells. Text files and sheets both come through here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers import limits
from lakedock.readers.grid.cell_kinds import TYPED, is_label, kind_of
from lakedock.readers.grid.classifier import RowClassifier
from lakedock.readers.grid.header import Header, find_header, no_header
from lakedock.readers.grid.judge import Judge
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.notes import count_series_details, may_be_footer
from lakedock.readers.grid.outline import Outline
from lakedock.readers.grid.records import Record, RecordBlock
from lakedock.readers.grid.repeats import without_repeats
from lakedock.readers.grid.sheet_rows import SheetRows, padded
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Block, Row
from lakedock.settings import get_settings
from lakedock.types.blanks import null_words

_FEWEST_RECORDS, _MOST_RECORDS = 20, 1000
_MOST_CELLS = 50_000
_MOST_CHARACTERS = 30_000_000


class Grid(NamedTuple):
    headers: Sequence[str]
    rows: Iterator[Row | Block]
    usual_length: int  # The number of cells in a typical record.
    header_row: int  # The number of the header's last row, or 0 if there is no header.
    outline: Outline


def find_table(
    source: Iterable[Record | RecordBlock],
    settings: ReadingSettings,
    notices: Notices,
    *,
    pad: bool = False,
    one_column: bool = False,
) -> Grid | None:
    """Find the table in `source`. Return None if all its rows are blank.

    Set `pad` for a sheet, where a short record only means that its last cells are empty.
    Set `one_column` if the table is known to have one column, so that longer records are damaged.
    """
    sheet = SheetRows(source) if pad else None
    items = iter(sheet or source)
    skipped: list[Record] = []
    if settings.header_row:
        items = _from_row(items, settings.header_row, skipped, notices)
    sample = _read_sample(items)
    if not sample and not settings.header_row:
        return None
    if sheet and sample:
        sheet.width = max(len(record.cells) for record in sample)
        sample = [padded(record, sheet.width) for record in sample]
    if settings.header_row is None:
        header = find_header(sample, settings, notices, one_column)
    else:
        header = _given_header(sample, settings.header_row)
    below = header.below
    for record in header.above:
        notices.add(
            Code.SKIPPED_ROWS,
            "Skipped above the header: {rows}. If the header is elsewhere, set the reading "
            "setting header_row.",
            record.number,
        )
    lines = sample[len(header.above) : len(sample) - len(below)]
    details = below[: count_series_details(below)]
    outline = Outline([*skipped, *header.above], lines, has_header=bool(lines))
    data = _typical_rows(without_repeats(below[len(details) :], outline))
    headers = _fit_to_rows(header.cells, lines, data, notices)
    limits.check_columns(len(headers))
    layout = Layout(headers, data, null_words(settings.null_values))
    if layout.usual_length > layout.width:
        notices.add(
            Code.UNEVEN_ROWS,
            "The rows end in more separators than the header has. The empty cells after the last "
            "column were ignored; check that the header names every column.",
        )
    if sheet:
        sheet.margin = layout.rows_held
    judge = Judge(layout, outline, settings, notices, details)
    rows = RowClassifier(layout, judge, notices).rows(chain(below, items))
    return Grid(headers, rows, layout.usual_length, lines[-1].number if lines else 0, outline)


def _from_row(
    items: Iterator[Record | RecordBlock], row: int, skipped: list[Record], notices: Notices
) -> Iterator[Record | RecordBlock]:
    """Return the items from `row` on, and put the first of those above it in `skipped`."""
    for item in items:
        if isinstance(item, RecordBlock) or item.number >= row:
            return chain([item], items)
        if not item.is_blank():
            skipped += [item] * (len(skipped) < _FEWEST_RECORDS)
            notices.add(
                Code.SKIPPED_ROWS,
                "Skipped above the header, as header_row says: {rows}.",
                item.number,
            )
    return items


def _read_sample(items: Iterator[Record | RecordBlock]) -> list[Record]:
    """Read enough records to learn the layout. Blank ones are left as gaps in the numbers."""
    records: list[Record] = []
    cells = characters = 0
    most_cells = get_settings().max_columns
    for record in items:
        assert isinstance(record, Record), "Blocks start once the table is found"
        if record.is_blank():
            continue
        if len(record.cells) > most_cells and not records:
            limits.check_columns((record.filled() or [0])[-1] + 1)
        records.append(record)
        cells += len(record.cells)
        characters += sum(map(len, record.cells)) + 8 * len(record.cells)
        enough = len(records) >= _FEWEST_RECORDS and cells > _MOST_CELLS
        if enough or len(records) == _MOST_RECORDS or characters > _MOST_CHARACTERS:
            break
    return records


def _given_header(sample: list[Record], row: int) -> Header:
    if row == 0:
        return no_header(sample)
    if not sample or sample[0].number != row:
        raise FileError(
            f"Row {row} is empty or missing, but the reading setting header_row "
            "says that it is the header. Correct the file or the setting.",
            code="header_row",
        )
    return Header(sample[0].cells, (), sample[1:])


def _typical_rows(below: Sequence[Record]) -> Sequence[Record]:
    """Return the records to learn the layout from, without a likely footer or second table."""
    for at in range(2, len(below)):
        record, before = below[at], below[at - 1]
        if record.number > before.number + 1 and len(filled := record.filled()) > 1:
            was_typed = any(kind_of(cell) in TYPED for cell in before.cells[: filled[-1] + 1])
            if was_typed and all(is_label(record.cells[each]) for each in filled):
                below = below[:at]
                break
    return list(dropwhile(may_be_footer, reversed(below)))[::-1] or below


def _fit_to_rows(
    cells: Sequence[str], lines: Sequence[Record], data: Sequence[Record], notices: Notices
) -> list[str]:
    """Drop the header's empty cells that the rows do not have."""
    headers = list(cells)
    if not lines:
        return headers
    lengths = Counter(len(record.cells) for record in data if not record.quote_error)
    usual = max(lengths, key=lambda n: (lengths[n], n), default=0)
    for line in lines:
        if line.quote_error and 0 < usual < len(headers):
            raise FileError(
                f"The header in row {line.number} has a quote that does not close. Correct it, or "
                "set the reading setting quote or header_row.",
                code="header_row",
            )
        if line.quote_error:
            notices.add(
                Code.QUOTES, "A stray quote in the header ({rows}) was ignored.", line.number
            )
    if usual > get_settings().max_columns:  # Spreadsheets can export thousands of empty columns.
        usual = max((record.filled() or [0])[-1] + 1 for record in data)
    while len(headers) > max(usual, 1) and not headers[-1].strip():
        headers.pop()
    named = [header for header in headers if header.strip()]
    if len(named) == len(headers) - 1 == usual and lengths[usual] == lengths.total() > 1:
        notices.add(
            Code.HEADER_ROW,
            "The header in {rows} has an empty cell that no row has, which was "
            "ignored. Check that each value is under the right name.",
            lines[0].number,
        )
        return named
    return headers
