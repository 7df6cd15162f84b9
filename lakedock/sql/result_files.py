"""A query's result as a file, written while its rows arrive."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lakedock.errors import InvalidError
from lakedock.sql import xlsx
from lakedock.sql.safe_csv import csv_chunks
from lakedock.sql.values import Decoder, TrinoColumn, arrow_fields, decoder_of

Batches = Iterable[Sequence[Sequence[Any]]]

_CHUNK_BYTES = 1024 * 1024
_ROW_GROUP_BYTES = 16 * 1024 * 1024
_TYPED_IN_EXCEL = ("real", "double", "decimal", "date", "timestamp", "timestamp with time zone")


class FileFormat(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
    PARQUET = "parquet"


MEDIA_TYPES = {
    FileFormat.CSV: "text/csv",
    FileFormat.XLSX: xlsx.MEDIA_TYPE,
    FileFormat.PARQUET: "application/vnd.apache.parquet",
}


def file_chunks(
    format: FileFormat, columns: Sequence[TrinoColumn], batches: Batches, *, bom: bool = False
) -> Iterator[bytes]:
    """A workbook is complete before its first chunk, so one that is too large gives none."""
    if format is FileFormat.CSV:
        return csv_chunks([column["name"] for column in columns], batches, bom=bom)
    return (_xlsx_chunks if format is FileFormat.XLSX else _parquet_chunks)(columns, batches)


def _xlsx_chunks(columns: Sequence[TrinoColumn], batches: Batches) -> Iterator[bytes]:
    readers = [_cell_reader(column["typeSignature"]) for column in columns]
    rows = (
        [read(value) for read, value in zip(readers, row, strict=True)]
        for batch in batches
        for row in batch
    )
    with tempfile.TemporaryFile() as file:
        xlsx.write_workbook(file, [column["name"] for column in columns], rows)
        file.seek(0)
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _cell_reader(signature: dict[str, Any]) -> Callable[[Any], object]:
    if signature["rawType"] not in _TYPED_IN_EXCEL:
        return lambda value: value
    decode, has_zone = decoder_of(signature), signature["rawType"].endswith("zone")

    def read(value: Any) -> object:
        if has_zone and value and not value.endswith(" UTC"):
            return value  # Excel has no zones, and the query chose this one.
        try:
            return decode(value)
        except ValueError:
            return value

    return read


def _parquet_chunks(columns: Sequence[TrinoColumn], batches: Batches) -> Iterator[bytes]:
    decoders = [decoder_of(column["typeSignature"]) for column in columns]
    schema = pa.schema(arrow_fields((column["name"] for column in columns), decoders))
    sink, group = io.BytesIO(), []
    with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
        for batch in filter(None, batches):
            arrays = map(_array, schema.names, decoders, zip(*batch, strict=True))
            group.append(pa.record_batch(list(arrays), schema=schema))
            if sum(each.nbytes for each in group) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group.clear()
                yield sink.getvalue()
                sink.seek(0)
                sink.truncate()
        if group:
            writer.write_table(pa.Table.from_batches(group))
    yield sink.getvalue()


def _array(name: str, decode: Decoder, values: Iterable[Any]) -> pa.Array:
    try:
        return pa.array([decode(value) for value in values], decode.arrow_type)
    except ValueError:
        raise InvalidError(
            f"The column {name} has a value that cannot be written exactly, such as a year past "
            "9999 or a local time that came twice. Cast it to varchar, or give it AT TIME ZONE "
            "'UTC'."
        ) from None
