"""One pass over a file: batches that are safe to stage, and then the file's facts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from lakedock.contracts import Contract
from lakedock.contracts.protection import protection_of
from lakedock.crypto.batches import BatchEncryptor, check_personal_columns
from lakedock.layout.facts import FileFacts
from lakedock.layout.inspector import Inspector
from lakedock.readers import ReadingSettings, Table, open_table
from lakedock.readers.formats.ledger import without_job_errors


class Survey:
    def __init__(self, table: Table, reading: ReadingSettings, contract: Contract | None) -> None:
        protection = protection_of(contract)
        check_personal_columns(table.columns, protection)
        self.columns = table.columns
        self.schema = table.schema
        self._table = table
        self._is_personal = bool(protection)
        self._encrypt = BatchEncryptor(protection)
        self._inspector = Inspector([column.name for column in self.columns], reading, contract)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The reader's batches, once, with personal fields and `_source_input` encrypted."""
        for batch in self._table.batches():
            self._inspector.add(batch)
            yield self._encrypt(without_job_errors(batch) if self._is_personal else batch)

    def facts(self) -> FileFacts:
        """Reads whatever `batches` has not given out yet."""
        for batch in self._table.batches():
            self._inspector.add(batch)
        return self._inspector.facts(self._table.profile())


@contextmanager
def survey(
    path: Path, name: str, reading: ReadingSettings, contract: Contract | None
) -> Iterator[Survey]:
    """Open the file at `path`, which was sent as `name`. A fault in it raises FileError."""
    with open_table(path, name, reading) as table:
        yield Survey(table, reading, contract)
