"""Opens a file of any format as a table, and sums up what went wrong in reading it."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from lakedock.errors import FileError
from lakedock.names import ERROR, ROW_ID
from lakedock.notices import Code, Notice, Notices, RowList
from lakedock.readers import limits
from lakedock.readers.columns import FileColumn, name_columns
from lakedock.readers.compression import unpack
from lakedock.readers.content import Content
from lakedock.readers.formats import format_of
from lakedock.readers.prefetch import prefetch
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import NOT_DATA_PREFIX, Extract, batch_schema, to_batches

# Raise this when some file's bronze would differ, so that `verify` can tell that from damage.
READER_VERSION = 2


class ReadSummary(NamedTuple):
    """What is known of a file once all of it has been read."""

    format: str
    notices: tuple[Notice, ...]
    failure: str | None  # Why the file fails although its records could be read.
    stored_values: set[str]  # The columns that the format stores as numbers or times, not as text.
    semicolons: bool


class Table:
    def __init__(self, format: str, extract: Extract, columns: Sequence[FileColumn]) -> None:
        self.columns = columns
        self.schema = batch_schema([column.name for column in self.columns])
        self._format = format
        self._extract = extract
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
        with closing(prefetch(to_batches(self._extract.rows, self.schema))) as batches:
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
            elif self._extract.errors_are_damage:
                self._damaged.add(row)
                self._first_damage = self._first_damage or error

    def report(self) -> ReadSummary:
        """Sum up the reading. Call this only after `batches` is exhausted."""
        if not self._complete:
            raise RuntimeError("A table that was not read to its end has no report")
        extract = self._extract
        stored = {c.name for at, c in enumerate(self.columns) if at in extract.stored_values}
        return ReadSummary(
            format=self._format,
            notices=(*extract.notices, *self._row_notices()),
            failure=self._failure(self._records - self._not_data.count),
            stored_values=stored,
            semicolons=extract.semicolons,
        )

    def _row_notices(self) -> Iterator[Notice]:
        if self._damaged.count:
            which = "The first: " if self._damaged.count > 1 else ""
            text = f"Rejected as damaged: {self._damaged}. {which}{self._first_damage}"
            yield Notice(Code.DAMAGED_ROWS, text, rows=self._damaged.first)
        if self._not_data.count:
            text = (
                f"Set aside as not data (such as totals, notes or a repeated header): "
                f"{self._not_data}. The rejected rows give the reason for each."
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


@contextmanager
def open_table(
    path: Path, name: str, settings: ReadingSettings, by_position: Sequence[FileColumn] = ()
) -> Iterator[Table]:
    """Open the file at `path`, which was sent as `name`.

    If it has no header, its columns are those of `by_position`, or else numbered.
    Opening and reading raise FileError for a fault in the file, and its subclass
    UnsupportedTypeError if no format knows it.
    """
    notices = Notices()
    content = unpack(Content(name, lambda: path.open("rb")), notices)
    if not content.head:
        raise FileError("The file is empty. Export it again and upload that.", code="empty_file")
    format = format_of(content)
    with format.read(content, settings) as extract:
        extract.notices.extend(notices)
        limits.check_columns(len(extract.headers))
        columns: Sequence[FileColumn] = name_columns(extract.headers, settings.aliases)
        if settings.header_row == 0 and by_position and not any(extract.headers):
            if len(by_position) != len(columns):
                raise FileError(
                    f"The file has no column names, so it must have the folder's "
                    f"{len(by_position):,} columns in their order, but it has {len(columns):,}. "
                    "Add a row of column names, and upload the file again.",
                    code="other_columns",
                )
            columns = by_position
        with closing(Table(format.name, extract, columns)) as table:
            yield table
