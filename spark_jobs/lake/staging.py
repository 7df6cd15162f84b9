"""Handing what Python has read to Spark, as an Iceberg table that only the pipeline sees."""

import uuid
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record
from pyiceberg.types import IcebergType, LongType, NestedField, StringType, TimestamptzType

from lakedock.names import (
    ERROR,
    FILE_ID,
    INGESTED_AT,
    ROW_ID,
    SOURCE_FILE,
    SOURCE_INPUT,
    STAGING,
    column_keys,
)
from lakedock.readers.prefetch import prefetch
from lakedock.settings import get_settings
from lakedock.storage.catalog import catalog
from lakedock.types.parts import PART_ROWS, Part
from spark_jobs.lake.buffers import buffer_properties
from spark_jobs.lake.erasure import drop_table

_TEXT = (StringType(), pa.string())
_OWN_COLUMNS: dict[str, tuple[IcebergType, pa.DataType]] = {
    FILE_ID: _TEXT,
    SOURCE_FILE: _TEXT,
    INGESTED_AT: (TimestamptzType(), pa.timestamp("us", "UTC")),
    ROW_ID: (LongType(), pa.int64()),
    ERROR: _TEXT,
    SOURCE_INPUT: _TEXT,
}
# Small enough that Spark gives one large file to several cores.
_PROPERTIES = {"read.split.target-size": str(16 * 1024 * 1024)}
_PARQUET = {
    "compression": "snappy",
    "write_statistics": False,
    "dictionary_pagesize_limit": 16 * 1024,
    "data_page_size": 256 * 1024,
}
# A Spark task holds each column's dictionary as objects, and Arrow cannot keep one small.
_MOST_DICTIONARIES = 100


class Staging:
    """Collects files as Parquet, with data columns named by key, then commits them at once."""

    def __init__(self, name: str) -> None:
        drop_table(STAGING, name)
        self._name = name
        self._location = f"{get_settings().warehouse_url.rstrip('/')}/{STAGING}/{name}"
        # Iceberg numbers a new table's columns from 1 in order, as we do.
        self._ids = {own: number for number, own in enumerate(_OWN_COLUMNS, 1)}
        self._files: list[DataFile] = []

    def add(
        self,
        file_id: str,
        source: str,
        names: Sequence[str],
        batches: Iterable[pa.RecordBatch],
        parts: Sequence[Part] = (),
    ) -> None:
        keys = column_keys(names)
        for key in keys.values():
            self._ids.setdefault(key, len(self._ids) + 1)
        schema = pa.schema(self._arrow_field(name) for name in (*_OWN_COLUMNS, *keys.values()))
        constants = (file_id, source, datetime.now(UTC))

        path = f"{self._location}/data/{uuid.uuid4()}.parquet"
        output = catalog()._load_file_io(location=path).new_output(path)
        is_narrow = len(keys) <= _MOST_DICTIONARIES
        with_dictionary = schema.names if is_narrow else schema.names[: len(_OWN_COLUMNS)]
        records = 0
        with (
            output.create() as sink,
            pq.ParquetWriter(sink, schema, use_dictionary=with_dictionary, **_PARQUET) as writer,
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
                writer.write_batch(pa.record_batch(same + read, schema=schema))
                records += batch.num_rows
        if records:
            self._files.append(
                DataFile.from_args(
                    content=DataFileContent.DATA,
                    file_path=path,
                    file_format=FileFormat.PARQUET,
                    partition=Record(),
                    record_count=records,
                    file_size_in_bytes=len(output),
                )
            )

    def commit(self) -> None:
        fields = (
            NestedField(number, name, _OWN_COLUMNS.get(name, _TEXT)[0], required=False)
            for name, number in self._ids.items()
        )
        properties = _PROPERTIES | buffer_properties(len(self._ids))
        with catalog().create_table_transaction(
            (STAGING, self._name), Schema(*fields), self._location, properties=properties
        ) as creation:
            if self._files:
                with creation.update_snapshot().fast_append() as append:
                    for file in self._files:
                        append.append_data_file(file)

    def _arrow_field(self, name: str) -> pa.Field:
        # Readers match by id. A plain name keeps odd characters out of the Parquet schema.
        number = self._ids[name]
        kind = _OWN_COLUMNS.get(name, _TEXT)[1]
        return pa.field(f"c{number}", kind, metadata={"PARQUET:field_id": str(number)})


def _sources(row_ids: pa.Array, file_name: str, parts: Sequence[Part]) -> pa.Array:
    offsets = pc.multiply(pc.divide(row_ids, PART_ROWS), PART_ROWS)
    places = pc.index_in(offsets, pa.array([part.offset for part in parts], pa.int64()))
    return pa.array([part.source(file_name) for part in parts]).take(places.fill_null(0))
