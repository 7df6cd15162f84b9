"""What the pipeline would make of a file."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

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
            _fill(result, to_bronze(with_lineage(staged, plan.files[0]), plan), plan, limit)
        except UnsupportedTypeError as error:
            return Preview(path.name, "quarantined", error.message)
        except FileError as error:
            return Preview(path.name, "failed", error.message)
    return result


def _fill(result: Preview, bronze: DataFrame, plan: Plan, limit: int | None) -> None:
    (file,) = plan.files
    with validate(bronze, plan, [file]) as validation:
        outcome = validation.outcomes[file.id]
        result.notices += outcome.notices
        if outcome.rejected:
            result.rejected = [
                Rejected(row, [error["message"] for error in errors])
                for row, errors in _in_order(validation.quarantine, [ROW_ID, ERRORS], limit)
            ]
        if outcome.failure:
            result.status, result.error = "failed", outcome.failure
            return
        records = bronze.where(F.col(ERROR).isNull())
        result.bronze = _in_order(records, [each.name for each in plan.schema.columns], limit)
        names = [each.name for each in plan.schema.silver_columns]
        result.silver = _in_order(validation.silver, names, limit)
        silver = validation.silver.count() if len(result.silver) == limit else len(result.silver)
    read = file.profile.records
    result.counts = {
        "read": read,
        "silver": silver,
        "duplicates": read - silver - outcome.rejected,
        "rejected": outcome.rejected,
    }


def _in_order(rows: DataFrame, names: list[str], limit: int | None) -> Rows:
    if limit is not None:
        rows = rows.orderBy(ROW_ID).limit(limit)
    values = (named(name).alias(f"c{at}") for at, name in enumerate(names))
    # Sorting in Spark would cost a small file two more jobs.
    table = rows.select(ROW_ID, *values).toArrow().sort_by(ROW_ID)
    columns = [column.to_pylist() for column in table.columns[1:]]
    return [list(row) for row in zip(*columns, strict=True)]
