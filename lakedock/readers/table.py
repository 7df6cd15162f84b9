"""The table in a file, whatever its format."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa

from lakedock.errors import FileError
from lakedock.names import ERROR, ROW_ID
from lakedock.readers import limits
from lakedock.readers.columns import name_columns
from lakedock.readers.content import Content
from lakedock.readers.formats import format_of
from lakedock.readers.notes import Notes, RowList
from lakedock.readers.packing import unpack
from lakedock.readers.prefetch import prefetch
from lakedock.readers.profile import FileProfile
from lakedock.readers.profiler import Profiler
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import NOT_DATA_PREFIX, Extract, batch_schema, to_batches
from lakedock.readers.spellings import WHITE_SPACE


class Table:
    def __init__(self, format: str, extract: Extract, settings: ReadingSettings) -> None:
        limits.check_columns(len(extract.headers))
        self.columns = name_columns(extract.headers, settings.aliases)
        self.schema = batch_schema([column.name for column in self.columns])
        self._format = format
        # With no header every column is unnamed, and known by its place alone.
        self._keeps_empty_columns = settings.header_row == 0
        self._extract = extract
        self._profiler = Profiler(self.columns, settings)
        self._damaged = RowList()
        self._not_data = RowList()
        self._first_damage = ""
        self._parsed = prefetch(to_batches(extract.rows, self.schema))
        self._batches = self._read()
        self._complete = False

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The records, once: a string column each, then `_ROW_ID`, `_error` and `_source_input`."""
        return self._batches

    def close(self) -> None:
        self._parsed.close()
        self._batches.close()

    def _read(self) -> Generator[pa.RecordBatch, None, None]:
        for batch in self._parsed:
            self._profiler.add(batch)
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

    def profile(self) -> FileProfile:
        """What the whole file says. Reads whatever `batches` has not given out yet."""
        for _ in self._batches:
            pass
        if not self._complete:
            raise RuntimeError("A table whose reading broke off has no profile")
        extract = self._extract
        profile = self._profiler.profile(
            self._format,
            stored_numbers={
                column.name
                for at, column in enumerate(self.columns)
                if at in extract.stored_numbers
            },
            semicolons=extract.semicolons,
        )
        columns = [each for each in profile.columns if each.type or each.header.strip(WHITE_SPACE)]
        warnings = (*extract.notes.warnings(), *self._row_warnings(profile), *profile.warnings)
        return profile.model_copy(
            update={
                "columns": profile.columns
                if self._keeps_empty_columns or not columns
                else tuple(columns),
                "warnings": warnings,
                "failure": self._failure(profile.records - self._not_data.count),
            }
        )

    def _row_warnings(self, profile: FileProfile) -> Iterator[str]:
        if self._damaged.count:
            which = "The first: " if self._damaged.count > 1 else ""
            yield f"Rejected as damaged: {self._damaged}. {which}{self._first_damage}"
        if self._not_data.count:
            yield (
                f"Set aside as not data (such as totals, notes or a repeated header): "
                f"{self._not_data}. The rejected rows give the reason for each."
            )
        if profile.records == self._not_data.count:
            yield "The file has a header and no rows."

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
def open_table(path: Path, name: str, settings: ReadingSettings) -> Iterator[Table]:
    """Open the file at `path`, which was sent as `name`.

    Opening and reading raise FileError for a fault in the file, and its subclass
    UnsupportedTypeError if no format knows it.
    """
    notes = Notes()
    content = unpack(Content(name, lambda: path.open("rb")), notes)
    if not content.head:
        raise FileError("The file is empty. Export it again and upload that.", code="empty_file")
    format = format_of(content)
    with format.read(content, settings) as extract:
        extract.notes.extend(notes)
        with closing(Table(format.name, extract, settings)) as table:
            yield table
