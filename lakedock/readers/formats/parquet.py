"""Parquet. Values become their canonical text, and rows count from 1."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lakedock.errors import FileError
from lakedock.readers import limits
from lakedock.readers.arrow_text import as_text
from lakedock.readers.content import CHUNK_BYTES, Content
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Block, Extract

_BATCH_CELLS = 250_000
_BATCH_BYTES = 32 * limits.MB


def matches(content: Content) -> bool:
    return content.head.startswith(b"PAR1\x15") or (
        content.head.startswith(b"PAR1") and b"\0" in content.head
    )


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    with content.seekable() as stream:
        with _as_file_error():
            metadata = pq.read_metadata(stream)
            schema = metadata.schema.to_arrow_schema()
            limits.check_columns(len(schema))
            groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
            # Repeated values take no room in Parquet, but each cell becomes at least a byte of
            # text.
            limits.check_unpacked(
                sum(max(each.total_byte_size, each.num_rows * len(schema)) for each in groups)
            )
            # Text is read dictionary-encoded, so that a long value that many rows share is not
            # copied before the batch has been cut into slices.
            file = pq.ParquetFile(
                stream,
                metadata=metadata,
                read_dictionary=[
                    at for at, leaf in enumerate(metadata.schema) if _is_top_text(leaf)
                ],
                buffer_size=CHUNK_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            row_bytes = max(
                (each.total_byte_size // max(each.num_rows, 1) for each in groups), default=1
            )
            headers = schema.names
        if not headers:
            raise FileError("The Parquet file has no columns. Export it again.")
        rows_at_once = max(min(_BATCH_CELLS // len(headers), _BATCH_BYTES // max(row_bytes, 1)), 1)
        extract = Extract(headers, ())
        extract.stored_values = {at for at, type in enumerate(schema.types) if _is_fraction(type)}
        extract.rows = _blocks(file, rows_at_once, extract)
        yield extract


def _is_top_text(leaf: pq.ColumnSchema) -> bool:
    return bool(leaf.path == leaf.name and leaf.logical_type.type == "STRING")


def _is_fraction(type: pa.DataType) -> bool:
    return bool(pa.types.is_floating(type) or pa.types.is_decimal(type))


def _blocks(file: pq.ParquetFile, rows_at_once: int, extract: Extract) -> Iterator[Block]:
    first = 1
    size = 0
    with _as_file_error():
        for batch in file.iter_batches(rows_at_once, use_threads=False):
            batch.validate(full=True)
            longest, total = _dictionary_sizes(batch)
            limits.check_unpacked(size + total)
            step = max(_BATCH_BYTES // max(longest, 1), 1)
            for start in range(0, len(batch), step):
                columns = [
                    as_text(each, extract.notices) for each in batch.slice(start, step).columns
                ]
                lengths = reduce(pc.add, map(_byte_lengths, columns))
                if (at := pc.index(pc.greater(lengths, limits.record_bytes()), True).as_py()) >= 0:
                    raise limits.record_too_long(first + at)
                size += pc.sum(lengths).as_py()
                limits.check_unpacked(size)
                yield Block(pa.arange(first, first + len(lengths)), columns).without_blank_rows()
                first += len(lengths)


def _dictionary_sizes(batch: pa.RecordBatch) -> tuple[int, int]:
    """Return the decoded size of the dictionary columns, for the largest row and in total."""
    lengths = [
        _byte_lengths(column.dictionary).take(column.indices).fill_null(0)
        for column in batch.columns
        if pa.types.is_dictionary(column.type) and pa.types.is_string(column.type.value_type)
    ]
    if not lengths or not len(batch):
        return 0, 0
    rows = reduce(pc.add, lengths)
    return pc.max(rows).as_py(), pc.sum(rows).as_py()


def _byte_lengths(texts: pa.Array) -> pa.Array:
    return pc.binary_length(texts).cast(pa.int64())


@contextmanager
def _as_file_error() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        raise FileError(
            "The Parquet file was cut off, is damaged, or holds a type that cannot be read. "
            "Export it again and upload the whole file."
        ) from None
