"""Opens a file of any format as a table, and sums up what went wrong in reading it."""

from collections.abc import Generator, Iterator, Sequence, Set
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import pyarrow as pa

from lakedock.errors import FileError
from lakedock.names import ERROR, ROW_ID
from lakedock.notices import Code, Notice, Notices, RowList
from lakedock.readers import erased_copy, limits
from lakedock.readers.columns import FileColumn, KnownColumns, name_columns
from lakedock.readers.parts.bundle import Entry
from lakedock.readers.parts.choice import Choice, OpenPart
from lakedock.readers.parts.container import Container, open_container
from lakedock.readers.parts.joining import joined
from lakedock.readers.prefetch import prefetch
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import NOT_DATA_PREFIX, Extract, Row, batch_schema, to_batches
from lakedock.types.parts import PART_ROWS
from lakedock.types.profile import Agreement, ControlTotal

# Raise this when some file's bronze would differ, so that `verify` can tell that from damage.
READER_VERSION = 3


class ReadSummary(NamedTuple):
    """What is known of a file once all of it has been read."""

    format: str
    notices: tuple[Notice, ...]
    failure: str | None  # Why the file fails although its records could be read.
    stored_values: set[str]  # The columns that the format stores as numbers or times, not as text.
    semicolons: bool
    not_data: int  # The number of rows that are totals, notes and the like.
    controls: tuple[ControlTotal, ...]


class Table:
    def __init__(
        self, format: str, extract: Extract, columns: Sequence[FileColumn], has_header: bool
    ) -> None:
        self.columns = columns
        self.schema = batch_schema([column.name for column in self.columns])
        self.has_header = has_header
        self.other_parts: Sequence[int] = ()  # The numbers of those that are not read.
        self._format = format
        self.extract = extract
        self._records = 0
        self._damaged = RowList()
        self._not_data = RowList()
        self._first_damage = ""
        self._batches = self._read()
        self._complete = False

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Return the batches, which can be read only once.

        Each has a string column for each header, then `_ROW_ID`, `_error` and `_source_input`.
        """
        return self._batches

    def close(self) -> None:
        self._batches.close()

    def _read(self) -> Generator[pa.RecordBatch, None, None]:
        with closing(prefetch(to_batches(self.extract.rows, self.schema))) as batches:
            for batch in batches:
                self._records += len(batch)
                if batch[ERROR].null_count < len(batch):
                    self._count_errors(batch.select([ROW_ID, ERROR]).drop_null())
                yield batch
        self._complete = True

    def _count_errors(self, errors: pa.RecordBatch) -> None:
        for row, error in zip(errors[ROW_ID].to_pylist(), errors[ERROR].to_pylist(), strict=True):
            if error.startswith(NOT_DATA_PREFIX):
                self._not_data.add(row)
            elif self.extract.errors_are_damage:
                self._damaged.add(row)
                self._first_damage = self._first_damage or error

    def report(self) -> ReadSummary:
        """Sum up the reading. Call this only after `batches` is exhausted."""
        if not self._complete:
            raise RuntimeError("A table that was not read to its end has no report")
        extract = self.extract
        stored = {c.name for at, c in enumerate(self.columns) if at in extract.stored_values}
        controls = tuple(self._controls())
        return ReadSummary(
            format=self._format,
            notices=(*extract.notices, *self._row_notices(), *_control_notices(controls)),
            failure=self._failure(self._records - self._not_data.count),
            stored_values=stored,
            semicolons=extract.semicolons,
            not_data=self._not_data.count,
            controls=controls,
        )

    def _controls(self) -> Iterator[ControlTotal]:
        for control in self.extract.outline.controls if self.extract.outline else ():
            name = None if control.column is None else self.columns[control.column].name
            yield ControlTotal.model_validate(control._asdict() | {"column": name})

    def _row_notices(self) -> Iterator[Notice]:
        if self._damaged.count:
            which = "The first: " if self._damaged.count > 1 else ""
            text = f"Rejected as damaged: {self._damaged}. {which}{self._first_damage}"
            yield Notice(Code.DAMAGED_ROWS, text, rows=self._damaged.first)
        if self._not_data.count:
            text = (
                f"Set aside as not data (such as totals, notes or a repeated header): "
                f"{self._not_data}."
            )
            yield Notice(Code.NOT_DATA, text, rows=self._not_data.first)
        if self._records == self._not_data.count:
            yield Notice(Code.NO_ROWS, "The file has a header and no rows.")

    def _failure(self, records: int) -> str | None:
        if self._damaged.count * 2 <= records:
            return None
        advice = "Correct the file and upload it again"
        if self._format == "delimited":
            advice += ", or set the reading settings delimiter, quote or header_row"
        return (
            f"Most records are damaged ({self._damaged.count:,} of {records:,}). "
            f"The first is row {self._damaged.first[0]}: {self._first_damage} {advice}."
        )


def _control_notices(controls: Sequence[ControlTotal]) -> Notices:
    notices = Notices()
    for control in controls:
        if control.agreement is Agreement.DIFFERS and control.column:
            text = (
                f"Column {control.column} does not add up to the total in {{rows}}. Check that no "
                "row is missing or changed."
            )
        elif control.agreement is Agreement.DIFFERS:
            text = "The number of rows that were read is not the one given in {rows}."
        elif control.agreement is Agreement.WITH_OTHER_LINES and len(controls) == 1:
            text = "The count in {rows} agrees only if it takes in the header and the trailer."
        else:
            continue
        notices.add(Code.CONTROL_TOTAL, text, control.row)
    return notices


@contextmanager
def open_table(
    path: Path, name: str, settings: ReadingSettings, known: KnownColumns | None = None
) -> Iterator[Table]:
    """Open the file at `path`, which was sent as `name` to a folder with the `known` columns.

    Opening and reading raise FileError for a fault in the file, and its subclass
    UnsupportedTypeError if no format knows it.
    """
    known = known or KnownColumns()
    with open_container(path, name, settings) as container, ExitStack() as opened:
        open_part = partial(_open_part, container, settings, known)
        choice = Choice(container, open_part, settings, known)
        first = choice.loaded[0]
        if len(choice.loaded) > 1:
            part = joined(choice.loaded, choice.shapes, open_part)
        else:
            part = opened.enter_context(open_part(first))
        extract = part.extract
        extract.notices.extend(choice.notices)
        extract.notices.extend(container.notices)
        # A copy without an erased person brings its own parts, whose doubts can still be answered.
        extract.parts = (
            choice.parts
            if not extract.parts
            else tuple(
                each.model_copy(update={"doubt": None})
                if each.number in settings.keep_parts
                else each
                for each in extract.parts
            )
        )
        table = Table(extract.format or first.format, extract, part.columns, part.has_header)
        loaded = set(choice.loaded)
        table.other_parts = [each.number for each in container.entries if each not in loaded]
        with closing(table):
            yield table


def only_part(number: int, settings: ReadingSettings) -> ReadingSettings:
    return settings.model_copy(update={"skip_parts": ["*"], "keep_parts": [number], "sheet": None})


@contextmanager
def _open_part(
    container: Container, settings: ReadingSettings, known: KnownColumns, entry: Entry
) -> Iterator[OpenPart]:
    with container.read(entry, _expecting(_for_part(settings, entry.number), known)) as extract:
        limits.check_columns(len(extract.headers))
        has_header = extract.outline.has_header if extract.outline else settings.header_row != 0
        yield OpenPart(extract, _columns_of(extract, settings, known, has_header), has_header)


def _for_part(settings: ReadingSettings, number: int) -> ReadingSettings:
    """A rule that gives a row's id holds for its part alone, and any other for every part."""

    def own(rules: Sequence[int | str]) -> list[int | str]:
        return [
            rule if isinstance(rule, str) else rule % PART_ROWS
            for rule in rules
            if isinstance(rule, str) or rule // PART_ROWS in (0, number)
        ]

    rules = {"skip_rows": own(settings.skip_rows), "keep_rows": own(settings.keep_rows)}
    return settings.model_copy(update=rules)


def _expecting(settings: ReadingSettings, known: KnownColumns) -> ReadingSettings:
    """Given names mean that there is no header. Otherwise the folder's names are expected."""
    if settings.column_names:
        return settings.model_copy(update={"header_row": settings.header_row or 0})
    names = [column.header or column.name for column in known.columns if known.are_settled]
    return settings.model_copy(update={"column_names": names})


def _columns_of(
    extract: Extract, settings: ReadingSettings, known: KnownColumns, has_header: bool
) -> Sequence[FileColumn]:
    given = name_columns(settings.column_names, settings.aliases)
    if has_header or any(extract.headers) or not (columns := given or known.columns):
        return name_columns(extract.headers, settings.aliases)
    if len(columns) == len(extract.headers):
        return columns
    if given:
        raise FileError(
            f"The file has {len(extract.headers):,} columns, but {len(given):,} are named. Correct "
            "the file, or the reading setting column_names.",
            code="header_row",
        )
    raise FileError(
        f"The file has no column names, so it must have the folder's "
        f"{len(columns):,} columns in their order, but it has {len(extract.headers):,}. "
        "Add a row of column names, and upload the file again.",
        code="other_columns",
    )


def write_copy(out: IO[bytes], table: Table, summary: ReadSummary, without: Set[int]) -> None:
    """Write a table that is yet to be read, but for some rows. `summary` is of an earlier pass."""
    description = erased_copy.Description(
        rows_erased=len(without),
        format=summary.format,
        headers=list(table.extract.headers),
        stored_values=[at for at, c in enumerate(table.columns) if c.name in summary.stored_values],
        semicolons=summary.semicolons,
        has_header=table.has_header,
        parts=[part for part in table.extract.parts if not part.left_out],
        wrong_counts=[
            (each.row, int(each.stated), int(each.read))
            for each in summary.controls
            if each.binds and each.agreement is Agreement.DIFFERS
        ],
    )
    records = (
        record
        for batch in table.batches()
        for record in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
    rows = (Row(number, cells, error, sent) for *cells, number, error, sent in records)
    erased_copy.write(out, description, (row for row in rows if row.number not in without))
