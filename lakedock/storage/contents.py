"""Reads one snapshot of a table straight from its Parquet files, with their exact types."""

from collections.abc import Collection, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.table import FileScanTask, Table

from lakedock.errors import ConflictError
from lakedock.names import FILE_ID

_BATCH_CELLS = 200_000


class Contents:
    """The rows of the snapshot that was current when the table was loaded."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def describe(self, file_id: str | None = None) -> dict[str, Any]:
        """Return an entry for a manifest. With `file_id`, `rows` counts only that partition."""
        snapshot = self._table.metadata.current_snapshot_id
        return {
            "table": self._table.name()[-1],
            "snapshot": snapshot,
            # JavaScript would round the number.
            "snapshotId": None if snapshot is None else str(snapshot),
            "rows": sum(task.file.record_count for task in self._tasks(file_id)),
            "columns": [field.name.lower() for field in self._table.schema().fields],
        }

    @property
    def schema(self) -> pa.Schema:
        """The Arrow schema, with names in lower case as Trino shows them."""
        fields = schema_to_pyarrow(self._table.schema(), include_field_ids=False)
        return pa.schema(field.with_name(field.name.lower()) for field in fields)

    def batches(self, names: Collection[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Yield every row in bounded memory. PyIceberg's own scan would load whole files."""
        ids = [field.field_id for field in self._table.schema().fields]
        wanted = {
            id_: field
            for id_, field in zip(ids, self.schema, strict=True)
            if names is None or field.name in names
        }
        schema = pa.schema(wanted.values())
        for task in self._tasks():
            with self._table.io.new_input(task.file.file_path).open() as stream:
                file = pq.ParquetFile(stream)
                # Writers escape unusual column names in a file, so columns are found by id.
                inside = {int(f.metadata[b"PARQUET:field_id"]): f.name for f in file.schema_arrow}
                columns = [inside[id_] for id_ in wanted]
                size = max(_BATCH_CELLS // len(columns), 1)
                for batch in file.iter_batches(size, columns=columns):
                    yield batch.select(columns).rename_columns(schema.names).cast(schema)

    def _tasks(self, file_id: str | None = None) -> list[FileScanTask]:
        rows = f"\"{FILE_ID}\" = '{file_id}'" if file_id else AlwaysTrue()
        tasks = list(self._table.scan(rows).plan_files())
        if any(task.delete_files for task in tasks):
            raise ConflictError(
                "The table was changed from outside Lakedock. Ask an admin to run lakedock verify."
            )
        return tasks
