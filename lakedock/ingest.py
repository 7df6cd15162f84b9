"""One pass over a file, which reads it, profiles its columns and encrypts its personal fields."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa

from lakedock.contracts import Contract
from lakedock.contracts.protection import protection_of
from lakedock.crypto.batches import BatchEncryptor, check_personal_columns
from lakedock.crypto.parallel import encrypted
from lakedock.readers import ReadingSettings, Table, open_table
from lakedock.readers.formats.ledger import without_job_errors
from lakedock.readers.parts.date_orders import order_failures
from lakedock.readers.table import READER_VERSION
from lakedock.schema import History, declared_types
from lakedock.types import FileProfile, Profiler
from lakedock.types.blanks import WHITE_SPACE


class Ingestion:
    def __init__(
        self, table: Table, reading: ReadingSettings, contract: Contract | None, history: History
    ) -> None:
        protection = protection_of(contract)
        # Columns that were guessed by their place could put a personal value in an unmasked one.
        is_guessed = not table.has_header and reading.header_row != 0
        check_personal_columns(() if is_guessed else table.columns, protection)
        self.columns = table.columns
        self.schema = table.schema
        self.parts = tuple(table.extract.parts)
        self._table = table
        self._protection = protection
        self._is_loaded = bool(history.own)
        names = [column.name for column in self.columns]
        declared, precedents = declared_types(names, contract), history.precedents(names)
        self._profiler = Profiler(self.columns, reading, declared, precedents)
        self._precedents, self._has_date_order = precedents, reading.date_order is not None
        self._batches = self._profiled()
        if protection:
            clear = map(without_job_errors, self._batches)
            self._batches = encrypted(clear, BatchEncryptor(protection))

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The reader's batches, once, with personal fields and `_source_input` encrypted."""
        return self._batches

    def close(self) -> None:
        self._batches.close()

    def _profiled(self) -> Generator[pa.RecordBatch, None, None]:
        for batch in self._table.batches():
            self._profiler.add(batch)
            yield batch

    def profile(self) -> FileProfile:
        """What the whole file says. Reads whatever `batches` has not given out yet."""
        for _ in self._profiled():
            pass
        report = self._table.report()
        profile = self._profiler.profile(
            stored_values=report.stored_values, semicolons=report.semicolons
        )
        # A column with no name and no value is padding, unless columns are known by their place.
        named = tuple(c for c in profile.columns if c.type or c.header.strip(WHITE_SPACE))
        # A sum tells of a personal column's values. A loaded file is never failed for its count.
        controls = tuple(
            each.model_copy(update={"binds": each.binds and not self._is_loaded})
            for each in report.controls
            if not (each.column and self._protection and self._protection.field_for(each.column))
        )
        profile = profile.model_copy(
            update={
                "format": report.format,
                "reader_version": READER_VERSION,
                "columns": named if named and self._table.has_header else profile.columns,
                "notices": (*report.notices, *profile.notices),
                "failure": report.failure,
                "not_data": report.not_data,
                "has_header": self._table.has_header,
                "controls": controls,
                "parts": self.parts,
            }
        )
        of_parts = order_failures(profile, self._precedents, is_set=self._has_date_order)
        return profile.model_copy(update={"type_failures": (*of_parts, *profile.type_failures)})


@contextmanager
def ingest(
    path: Path,
    name: str,
    reading: ReadingSettings,
    contract: Contract | None = None,
    history: History | None = None,
) -> Iterator[Ingestion]:
    """Open the file at `path`, which was sent as `name`. A fault in it raises FileError."""
    history = history or History()
    with (
        open_table(path, name, reading, history.known_columns(contract)) as table,
        closing(Ingestion(table, reading, contract, history)) as read,
    ):
        yield read
