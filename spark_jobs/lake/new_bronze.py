"""Making the readers' Parquet files bronze's own, so that a new file's text is written once."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import Table, Transaction
from pyiceberg.table.update import AddSchemaUpdate, SetCurrentSchemaUpdate
from pyiceberg.transforms import IdentityTransform
from pyiceberg.typedef import Record
from pyiceberg.types import ListType, NestedField, StructType

from lakedock.names import ERRORS, FILE_ID, Layer
from lakedock.schema import FolderSchema
from lakedock.storage import warehouse_store
from lakedock.storage.catalog import catalog, find_table, location_of
from spark_jobs.lake.buffers import buffer_properties
from spark_jobs.lake.tables import PROPERTIES, Tables, keys_of
from spark_jobs.lake.text_files import OWN_COLUMNS, TextFiles, stored_name, text_field
from spark_jobs.transforms.quarantine import ERROR_FIELDS


class NewBronze(TextFiles):
    """Nobody sees a file before `commit`. A killed task's files are removed by its retry."""

    _COMPRESSION: ClassVar[dict[str, Any]] = {"compression": "zstd", "compression_level": 1}

    def __init__(self, tables: Tables) -> None:
        table = find_table(Layer.BRONZE, tables.name)
        ids, last = (_ids_by_key(table), table.metadata.last_column_id) if table else ({}, 0)
        super().__init__(location_of(Layer.BRONZE, tables.name), ids, last)
        self._tables = tables

    def commit(self, schema: FolderSchema, keep: Collection[str] = ()) -> None:
        """Add the files, and make these the table's columns. Those with a key in `keep` stay."""
        name = self._tables.name
        if self._tables.data_files(Layer.BRONZE, self._paths):  # From an earlier attempt.
            self._tables.remove_files(Layer.BRONZE, list(self._paths))
        table = find_table(Layer.BRONZE, name)
        fields = [text_field(self._id_of(c.key), c.name, c.comment) for c in schema.columns]
        kept = {self._id_of(key) for key in keep} - {field.field_id for field in fields}
        fields += [f for f in table.schema().fields if f.field_id in kept] if table else []
        own = [text_field(self._ids[own], own) for own in OWN_COLUMNS]

        change = table.transaction() if table else _creation(Layer.BRONZE, name, own)
        _set_columns(change, [*fields, *own], self._last_id)
        wanted = buffer_properties(len(fields) + len(own))
        if not wanted.items() <= change.table_metadata.properties.items():
            change.set_properties(wanted)
        with change.update_snapshot().fast_append() as append:
            for file in self._files.values():
                append.append_data_file(file)
        self._tables.fence()
        for file_id in self._files:  # If the commit's answer is lost, they may be in use.
            del self._paths[file_id]
        change.commit_transaction()

    def discard(self, file_id: str | None = None) -> None:
        """Erase what was written for this upload, or for all, and has not been committed."""
        for each in [each for each in self._paths if file_id in (None, each)]:
            self._files.pop(each, None)
            own_name = self._paths.pop(each).rpartition("/")[2]
            key = f"{Layer.BRONZE}/{self._tables.name}/data/{own_name}"
            warehouse_store().delete(key)
            warehouse_store().purge(key)

    def _partition(self, file_id: str) -> Record:
        return Record(file_id)


def create_quarantine(tables: Tables) -> None:
    """An empty one with bronze's columns, which Spark would take ten times as long to make."""
    bronze = catalog().load_table((str(Layer.BRONZE), tables.name)).schema()
    first = bronze.highest_field_id + 1
    error = StructType(*(text_field(n, name) for n, name in enumerate(ERROR_FIELDS, first + 2)))
    errors = ListType(first + 1, error, element_required=False)
    fields = [*bronze.fields, NestedField(first, ERRORS, errors, required=False)]
    creation = _creation(Layer.QUARANTINE, tables.name, fields)
    creation.update_snapshot().fast_append().commit()  # Some reads name a snapshot.
    tables.fence()
    creation.commit_transaction()


class BronzeText:
    """One upload's columns, straight from the Parquet file that its reader wrote."""

    def __init__(self, file: pq.ParquetFile, ids: dict[str, int]) -> None:
        self._file, self._ids = file, ids

    def column(self, key: str) -> pa.ChunkedArray:
        return self._file.read([stored_name(self._ids[key])]).column(0)

    def size(self, key: str) -> int:
        """The column's bytes. A value that repeats may be counted only once."""
        metadata = self._file.metadata
        place = self._file.schema.names.index(stored_name(self._ids[key]))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return sum(group.column(place).total_uncompressed_size for group in groups)

    def sample(self, keys: Sequence[str]) -> list[pa.ChunkedArray]:
        names = [stored_name(self._ids[key]) for key in keys]
        return list(self._file.read_row_group(0, names).columns)


@contextmanager
def bronze_text(tables: Tables, file_id: str) -> Iterator[BronzeText | None]:
    """None if Spark wrote the upload's rows."""
    table = catalog().load_table((str(Layer.BRONZE), tables.name))
    paths = [file.file_path for file in tables.data_files(Layer.BRONZE, [file_id])]
    if len(paths) != 1:
        yield None
        return
    with table.io.new_input(paths[0]).open() as stream, pq.ParquetFile(stream) as file:
        yield None if FILE_ID in file.schema.names else BronzeText(file, _ids_by_key(table))


def _ids_by_key(table: Table) -> dict[str, int]:
    fields = table.schema().fields
    keys = keys_of([field.name for field in fields])
    return {keys[field.name]: field.field_id for field in fields}


def _creation(layer: Layer, name: str, fields: Sequence[NestedField]) -> Transaction:
    schema = Schema(*fields)
    by_file = PartitionField(
        schema.find_field(FILE_ID).field_id, 1000, IdentityTransform(), FILE_ID
    )
    return catalog().create_table_transaction(
        (str(layer), name),
        schema,
        location_of(layer, name),
        PartitionSpec(by_file),
        properties=PROPERTIES | buffer_properties(len(fields)),
    )


def _set_columns(change: Transaction, fields: Sequence[NestedField], last_id: int) -> None:
    """The files already have their field ids, and `update_schema` would choose its own."""
    metadata = change.table_metadata
    number = max(schema.schema_id for schema in metadata.schemas) + 1
    schemas = [Schema(*fields, schema_id=number + 1)]
    if last_id > max(metadata.last_column_id, schemas[0].highest_field_id):
        # A file has a column of padding. No later column may get its id, and so its cells.
        schemas.insert(0, Schema(text_field(last_id, "padding"), schema_id=number))
    elif _described(fields) == _described(metadata.schema().fields):
        return
    added = (AddSchemaUpdate(schema=schema) for schema in schemas)
    change._apply((*added, SetCurrentSchemaUpdate.model_validate({"schema-id": -1})))


def _described(fields: Sequence[NestedField]) -> list[tuple[int, str, str]]:
    return [(field.field_id, field.name, field.doc or "") for field in fields]
