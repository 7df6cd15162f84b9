"""What the pipeline would make of a file."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from lakedock.contracts import Contract
from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.ingest import ingest
from lakedock.names import ERROR, ERRORS, ROW_ID
from lakedock.notices import Notice
from lakedock.readers import ReadingSettings
from lakedock.schema import FolderSchema
from spark_jobs.standalone.single_file import plan_single_file, stage, with_lineage
from spark_jobs.transforms import Plan, to_bronze, validate
from spark_jobs.transforms.naming import named

Rows = list[list[Any]]

# Fetching this many cells takes less time than the Spark jobs that sort and count them.
_FEW_CELLS = 200_000


@dataclass(frozen=True)
class Rejected:
    row: int
    errors: list[str]


@dataclass
class Preview:
    """Rows are in file order. Those of bronze leave out the records that were set aside."""

    file: str
    status: Literal["processed", "failed", "quarantined"] = "processed"
    error: str | None = None
    notices: list[Notice] = field(default_factory=list)
    schema: FolderSchema = field(default_factory=FolderSchema)
    counts: dict[str, int] = field(default_factory=dict)
    bronze: Rows = field(default_factory=list)
    silver: Rows = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)


def preview_file(
    spark: SparkSession,
    path: Path,
    contract: Contract | None = None,
    reading: ReadingSettings | None = None,
    *,
    limit: int | None = None,
    with_bronze: bool = True,
) -> Preview:
    """Spark must see this machine's temporary files. `limit` caps each list of rows."""
    reading = reading or ReadingSettings()
    with tempfile.TemporaryDirectory(prefix="lakedock-preview-") as scratch:
        try:
            with ingest(path, path.name, reading, contract) as read:
                staged = stage(spark, read, Path(scratch, "staged.parquet"))
                profile = read.profile()
            plan, notices = plan_single_file(spark, path.name, profile, contract, reading)
            result = Preview(path.name, notices=notices, schema=plan.schema)
            bronze = to_bronze(with_lineage(staged, plan.files[0]), plan)
            _fill(result, bronze, plan, limit, with_bronze=with_bronze)
        except UnsupportedTypeError as error:
            return Preview(path.name, "quarantined", error.message)
        except FileError as error:
            return Preview(path.name, "failed", error.message)
    return result


def _fill(
    result: Preview, bronze: DataFrame, plan: Plan, limit: int | None, *, with_bronze: bool
) -> None:
    (file,) = plan.files
    read = file.profile.records
    fetched = None if read * len(plan.schema.columns) <= _FEW_CELLS else limit
    with validate(bronze, plan, [file]) as validation:
        outcome = validation.outcomes[file.id]
        result.notices += outcome.notices
        if outcome.rejected:
            rejected = _in_order(validation.quarantine, [ROW_ID, ERRORS], fetched)
            result.rejected = [
                Rejected(row, [error["message"] for error in errors])
                for row, errors in _first(rejected, limit)
            ]
        if outcome.failure:
            result.status, result.error = "failed", outcome.failure
            return
        if with_bronze:
            records = bronze.where(F.col(ERROR).isNull())
            names = [each.name for each in plan.schema.columns]
            result.bronze = _first(_in_order(records, names, fetched), limit)
        names = [each.name for each in plan.schema.silver_columns]
        rows = _in_order(validation.silver, names, fetched)
        result.silver = _first(rows, limit)
        silver = validation.silver.count() if len(rows) == fetched else len(rows)
    result.counts = {
        "read": read,
        "silver": silver,
        "duplicates": read - silver - outcome.rejected,
        "rejected": outcome.rejected,
    }


def _in_order(rows: DataFrame, names: list[str], limit: int | None) -> pa.Table:
    """The row numbers, and then the named columns."""
    if limit is not None:
        rows = rows.orderBy(ROW_ID).limit(limit)
    values = (named(name).alias(f"c{at}") for at, name in enumerate(names))
    # Sorting in Spark would cost a small file two more jobs.
    return rows.select(ROW_ID, *values).toArrow().sort_by(ROW_ID)


def _first(table: pa.Table, limit: int | None) -> Rows:
    columns = [column.to_pylist() for column in table.slice(0, limit).columns[1:]]
    return [list(row) for row in zip(*columns, strict=True)]
