"""Sorts a ledger's items by node in one pass, through one temporary file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import pyarrow as pa

from lakedock.warehouse.job import Job
from lakedock.warehouse.ledger import COMPLETED, Item
from lakedock.warehouse.output_columns import OutputColumns, column_fields

_ITEM_COLUMNS = (
    ("line", pa.int64()),
    ("node", pa.string()),
    ("item", pa.int64()),
    ("status", pa.string()),
    ("concluded_at", pa.string()),
    ("source_input", pa.string()),
    ("output_json", pa.string()),
    ("error", pa.string()),
)
_BUFFER_BYTES = 8 * 2**20  # This limit is for all nodes together.
_ROW_BYTES = 500  # Roughly what Python spends on a row and on a cell, besides their text.
_CELL_BYTES = 150


@dataclass
class SpooledNode:
    output: OutputColumns | None = None
    statuses: Counter[str] = field(default_factory=Counter)
    last_unfinished: Item | None = None
    buffer: list[tuple[Any, ...]] = field(default_factory=list)
    spans: list[tuple[int, int]] = field(default_factory=list)  # Offsets and sizes in the file.


class Spool:
    def __init__(self, job: Job, file: IO[bytes]) -> None:
        self._file = file
        self.nodes = {
            name: SpooledNode(
                OutputColumns(type_) if isinstance(type_, dict) and column_fields(type_) else None
            )
            for name, type_ in job.nodes.items()
        }

    def fill(self, items: Iterable[Item]) -> None:
        buffered = 0
        for item in items:
            node = self.nodes.get(item.node) or self.nodes.setdefault(item.node, SpooledNode())
            node.statuses[item.status] += 1
            cells = None
            if item.status != COMPLETED:
                node.last_unfinished = item
            elif node.output:
                cells = node.output.cells(item)
            node.buffer.append((*item, cells))
            buffered += _ROW_BYTES + _CELL_BYTES * len(cells or ())
            buffered += len(item.input or "") + 2 * len(item.output or "") + len(item.error or "")
            if buffered > _BUFFER_BYTES:
                self._flush()
                buffered = 0
        self._flush()

    def batches(self, node: SpooledNode) -> Iterator[pa.RecordBatch]:
        """The node's items in ledger order, each with its `cells`."""
        for start, size in node.spans:
            self._file.seek(start)
            yield from pa.ipc.open_stream(self._file.read(size))

    def _flush(self) -> None:
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        for node in self.nodes.values():
            if not node.buffer:
                continue
            cells_type = node.output.pending_type if node.output else pa.null()
            schema = pa.schema([*_ITEM_COLUMNS, ("cells", cells_type)])
            batch = pa.record_batch(list(zip(*node.buffer, strict=True)), schema=schema)
            start = self._file.tell()
            with pa.ipc.new_stream(self._file, schema, options=options) as stream:
                stream.write(batch)
            node.spans.append((start, self._file.tell() - start))
            node.buffer.clear()
