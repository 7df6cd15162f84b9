"""A batch job's ledger as Parquet files that any engine reads. Needs no service and no Java.

manifest = write_warehouse("run.ledger.jsonl", job="job.yaml", out="warehouse")
"""

from lakedock.warehouse.job import Job, load_job
from lakedock.warehouse.ledger import LedgerError
from lakedock.warehouse.writer import write_warehouse

__all__ = ["Job", "LedgerError", "load_job", "write_warehouse"]
