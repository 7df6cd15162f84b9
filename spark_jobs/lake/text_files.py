"""What the readers have read, as Parquet files that an Iceberg table can take as they are."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyiceberg.types import IcebergType, LongType, NestedField, StringType, TimestamptzType

from lakedock.names import (
    ERROR,
    FILE_ID,
    INGESTED_AT,
    ROW_ID,
    SOURCE_FILE,
    SOURCE_INPUT,
    column_keys,
)
from lakedock.readers.prefetch import prefetch
from lakedock.storage.catalog import catalog
from lakedock.types.parts import PART_ROWS, Part

_TEXT = (StringType(), pa.string())
OWN_COLUMNS: dict[str, tuple[IcebergType, pa.DataType]] = {
    FILE_ID: _TEXT,
    SOURCE_FILE: _TEXT,
    INGESTED_AT: (TimestamptzType(), pa.timestamp("us", "UTC")),
    ROW_ID: (LongType(), pa.int64()),
    ERROR: _TEXT,
    SOURCE_INPUT: _TEXT,
}
_PARQUET = {
    "write_statistics": False,
    "store_schema": False,
    "dictionary_pagesize_limit": 16 * 1024,
    "data_page_size": 256 * 1024,
}
# A Spark task holds each column's dictionary as objects, and Arrow cannot keep one small.
_MOST_DICTIONARIES = 100


def text_field(number: int, name: str, comment: str | None = None) -> NestedField:
    return NestedField(number, name, OWN_COLUMNS.get(name, _TEXT)[0], required=False, doc=comment)


def stored_name(number: int) -> str:
    """Readers match by id. A plain name keeps odd characters out of the Parquet schema."""
    return f"c{number}"


class TextFiles:
    """Writes one Parquet file for each upload. A subclass commits them."""

    _COMPRESSION: ClassVar[dict[str, Any]] = {"compression": "snappy"}

    def __init__(self, location: str, ids: Mapping[str, int] | None = None, last: int = 0) -> None:
        """`ids` has the field id of each key, and no id up to `last` is free."""
        self._location = location
        self._ids, self._last_id = dict(ids or {}), last
        self._paths: dict[str, str] = {}  # By the upload's id, from before the first byte.
        self._files: dict[str, DataFile] = {}
        # Iceberg numbers a new table's columns from 1 in order, as we do.
        for name in OWN_COLUMNS:
            self._id_of(name)

    def add(
        self,
        file_id: str,
        source: str,
        names: Sequence[str],
        batches: Iterable[pa.RecordBatch],
        parts: Sequence[Part] = (),
    ) -> None:
        keys = column_keys(names)
        schema = pa.schema(self._arrow_field(key) for key in (*OWN_COLUMNS, *keys.values()))
        constants = (file_id, source, datetime.now(UTC))

        path = self._paths[file_id] = f"{self._location}/data/{uuid.uuid4()}.parquet"
        output = catalog()._load_file_io(location=path).new_output(path)
        is_narrow = len(keys) <= _MOST_DICTIONARIES
        with_dictionary = schema.names if is_narrow else schema.names[: len(OWN_COLUMNS)]
        options = _PARQUET | self._COMPRESSION | {"use_dictionary": with_dictionary}
        records = 0
        with (
            output.create() as sink,
            pq.ParquetWriter(sink, schema, **options) as writer,
            closing(prefetch(batches)) as coming,
        ):
            for batch in coming:
                same = [
                    pa.repeat(pa.scalar(value, field.type), batch.num_rows)
                    for value, field in zip(constants, schema, strict=False)
                ]
                if loaded := [part for part in parts if not part.left_out]:
                    same[1] = _sources(batch[ROW_ID], source, loaded)
                read = [batch.column(name) for name in (ROW_ID, ERROR, SOURCE_INPUT, *keys)]
                if batch.num_rows:
                    writer.write_batch(pa.record_batch(same + read, schema=schema))
                records += batch.num_rows
        if records:
            self._files[file_id] = DataFile.from_args(
                content=DataFileContent.DATA,
                file_path=path,
                file_format=FileFormat.PARQUET,
                partition=self._partition(file_id),
                record_count=records,
                file_size_in_bytes=len(output),
            )

    def _partition(self, file_id: str) -> Record:
        return Record()

    def _id_of(self, key: str) -> int:
        if key not in self._ids:
            self._ids[key] = self._last_id = self._last_id + 1
        return self._ids[key]

    def _arrow_field(self, key: str) -> pa.Field:
        number, kind = self._id_of(key), OWN_COLUMNS.get(key, _TEXT)[1]
        return pa.field(stored_name(number), kind, metadata={"PARQUET:field_id": str(number)})


def _sources(row_ids: pa.Array, file_name: str, parts: Sequence[Part]) -> pa.Array:
    offsets = pc.multiply(pc.divide(row_ids, PART_ROWS), PART_ROWS)
    places = pc.index_in(offsets, pa.array([part.offset for part in parts], pa.int64()))
    return pa.array([part.source(file_name) for part in parts]).take(places.fill_null(0))
