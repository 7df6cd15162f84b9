"""Writes a ledger's bronze, silver and gold, and the manifest that accounts for every node."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from lakedock.errors import InvalidError
from lakedock.names import Layer
from lakedock.warehouse.directory import replacing
from lakedock.warehouse.files import file_stems, write_manifest, write_table, writer_version
from lakedock.warehouse.job import Job, load_job
from lakedock.warehouse.ledger import COMPLETED, read_ledger
from lakedock.warehouse.spool import Spool, SpooledNode

LAYERS = (Layer.BRONZE, Layer.SILVER, Layer.GOLD)
_JOB_COLUMNS = ("job_id", "spec_name", "spec_fingerprint", "model", "embedding_model")
_LINEAGE = (
    ("job_id", pa.string()),
    ("node", pa.string()),
    ("item", pa.int64()),
    ("status", pa.string()),
    ("concluded_at", pa.string()),
    ("source_input", pa.string()),
    ("spec_name", pa.string()),
    ("spec_fingerprint", pa.string()),
    ("model", pa.string()),
    ("embedding_model", pa.string()),
    ("writer_version", pa.string()),
)
_BRONZE = pa.schema([*_LINEAGE, ("output_json", pa.string()), ("error", pa.string())])


def write_warehouse(
    ledger: str | PathLike[str] | Iterable[bytes],
    job: Job | Mapping[str, Any] | str | PathLike[str],
    out: str | PathLike[str],
) -> dict[str, Any]:
    """Write the warehouse to the directory `out`, and return its manifest.

    `ledger` is a path, or lines of bytes such as an open file; `job` is what `load_job` takes.
    Any error is a LakedockError, and leaves the earlier warehouse as it was.
    """
    job = load_job(job)
    with (
        _lines(ledger) as lines,
        replacing(Path(out)) as root,
        # This is on the output's disk, since the system's temporary directory may be in RAM.
        tempfile.TemporaryFile(dir=root) as file,
    ):
        spool = Spool(job, file)
        spool.fill(read_ledger(lines))
        tables = _Tables(job, spool, root)
        layers = {layer.value: {n: tables.entry(layer, n) for n in spool.nodes} for layer in LAYERS}
        return write_manifest(root, asdict(job), layers)


def _lines(
    ledger: str | PathLike[str] | Iterable[bytes],
) -> AbstractContextManager[Iterable[bytes]]:
    if not isinstance(ledger, str | PathLike):
        return nullcontext(ledger)
    try:
        return open(ledger, "rb")
    except OSError as error:
        raise InvalidError(f"The ledger {ledger} cannot be read: {error.strerror}.") from None


class _Tables:
    def __init__(self, job: Job, spool: Spool, root: Path) -> None:
        self._job, self._spool, self._root = job, spool, root
        self._stems = file_stems(spool.nodes)
        self._constants = {name: getattr(job, name) for name in _JOB_COLUMNS}
        self._constants["writer_version"] = writer_version()

    def entry(self, layer: Layer, name: str) -> dict[str, Any]:
        """Write the node's table in this layer, if it has one, and say what was done."""
        node = self._spool.nodes[name]
        if reason := _skip_reason(self._job, layer, name, node):
            return {"skipped": reason}
        batches = self._spool.batches(node)
        if layer is Layer.BRONZE or node.output is None:
            return self._write(layer, name, _BRONZE, batches)
        schema = pa.schema([*_LINEAGE, *node.output.columns()])
        entry = self._write(layer, name, schema, map(node.output.finalize, batches))
        if unfinished := node.statuses.total() - node.statuses[COMPLETED]:
            entry["unfinished"] = unfinished
        return entry | node.output.report()

    def _write(
        self, layer: Layer, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
    ) -> dict[str, Any]:
        about = self._constants | {"layer": layer, "node": name, "type": self._job.nodes.get(name)}
        rows = (self._with_lineage(batch, schema) for batch in batches)
        return write_table(self._root, f"{layer}/{self._stems[name]}.parquet", schema, rows, about)

    def _with_lineage(self, batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
        for name, value in self._constants.items():
            batch = batch.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(batch)))
        return batch.select(schema.names)


def _skip_reason(job: Job, layer: Layer, name: str, node: SpooledNode) -> str | None:
    """The reason why this node has no table in this layer, if there is one."""
    if layer is Layer.GOLD and name != job.rollup:
        return f"Gold holds only the rollup, {job.rollup or 'and the job names none'}."
    if layer is not Layer.GOLD and name == job.rollup:
        return "This node is the rollup, whose output belongs in gold."
    if layer is Layer.GOLD and not node.statuses[COMPLETED]:
        return f"The rollup never finished: {_last_outcome(node)}"
    if layer is not Layer.BRONZE and node.output is None:
        return _why_no_columns(job, name)
    return None if node.statuses else "The ledger has no item of this node."


def _last_outcome(rollup: SpooledNode) -> str:
    # The rollup has no bronze, so this is the only place for its error.
    if (last := rollup.last_unfinished) is None:
        return "the ledger has no item of it."
    return f"item {last.item} is {last.status}" + (f" ({last.error})." if last.error else ".")


def _why_no_columns(job: Job, name: str) -> str:
    declared = job.nodes.get(name)
    if declared is None:
        return "The job declares no type for this node. Add one under nodes."
    if isinstance(declared, dict):
        return "Its record has no text, number, bool or json field to make a column of."
    kind = "a list" if isinstance(declared, list) else declared
    return f"Its type is {kind}, not a record, so it has no fields to make columns of."
