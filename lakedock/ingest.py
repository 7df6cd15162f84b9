"""One pass over a file: batches that are safe to stage, and then the file's facts."""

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
from lakedock.schema.facts import FileFacts
from lakedock.schema.inspector import Inspector


class Ingestion:
    def __init__(self, table: Table, reading: ReadingSettings, contract: Contract | None) -> None:
        protection = protection_of(contract)
        check_personal_columns(table.columns, protection)
        self.columns = table.columns
        self.schema = table.schema
        self._table = table
        self._inspector = Inspector([column.name for column in self.columns], reading, contract)
        self._batches = self._inspected()
        if protection:
            clear = map(without_job_errors, self._batches)
            self._batches = encrypted(clear, BatchEncryptor(protection))

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The reader's batches, once, with personal fields and `_source_input` encrypted."""
        return self._batches

    def close(self) -> None:
        self._batches.close()

    def _inspected(self) -> Generator[pa.RecordBatch, None, None]:
        for batch in self._table.batches():
            self._inspector.add(batch)
            yield batch

    def facts(self) -> FileFacts:
        """Reads whatever `batches` has not given out yet."""
        for _ in self._inspected():
            pass
        return self._inspector.facts(self._table.profile())


@contextmanager
def ingest(
    path: Path, name: str, reading: ReadingSettings, contract: Contract | None
) -> Iterator[Ingestion]:
    """Open the file at `path`, which was sent as `name`. A fault in it raises FileError."""
    with (
        open_table(path, name, reading) as table,
        closing(Ingestion(table, reading, contract)) as read,
    ):
        yield read
