"""One file, treated as the first that its folder ever got."""

import uuid
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import LongType, StringType, StructField, StructType

from lakedock.contracts import Contract
from lakedock.ingest import Ingestion
from lakedock.names import FILE_ID, INGESTED_AT, ROW_ID, SOURCE_FILE, column_keys
from lakedock.readers import ReadingSettings
from lakedock.schema import FileFacts, FolderFile, admit, plan_schema
from spark_jobs.transforms import Plan, check_rules
from spark_jobs.transforms.per_file import Fact, with_file_facts


def stage(spark: SparkSession, read: Ingestion, path: Path) -> DataFrame:
    """The survey's batches, with data columns named by key, by way of a scratch file."""
    keys = column_keys(column.name for column in read.columns)
    # Plain names keep odd characters out of the Parquet schema.
    schema = pa.schema(field.with_name(f"c{at}") for at, field in enumerate(read.schema))
    with pq.ParquetWriter(path, schema) as writer:
        for batch in read.batches():
            writer.write_batch(batch.rename_columns(schema.names))
    fields = [
        StructField(plain, LongType() if name == ROW_ID else StringType())
        for plain, name in zip(schema.names, read.schema.names, strict=True)
    ]
    rows = spark.read.schema(StructType(fields)).parquet(f"file:{path.resolve()}")
    return rows.toDF(*(keys.get(name, name) for name in read.schema.names))


def with_lineage(staged: DataFrame, file: FolderFile) -> DataFrame:
    lineage: dict[str, Fact] = {
        FILE_ID: [file.id],
        SOURCE_FILE: [file.name],
        INGESTED_AT: [file.uploaded_at],
    }
    return with_file_facts(staged, [file], lineage)


def plan_alone(
    spark: SparkSession,
    name: str,
    facts: FileFacts,
    contract: Contract | None,
    reading: ReadingSettings,
    parents: Collection[str] = (),
) -> tuple[Plan, list[str]]:
    """The plan whose one member is this file, and the file's warnings so far."""
    now, run_id = datetime.now(UTC), str(uuid.uuid4())
    file = FolderFile(str(uuid.uuid4()), 1, name, facts, "", now, now)
    warnings = [*facts.profile.warnings, *admit(file, [], contract, entering=True)]
    if contract:
        keys = contract.foreign_keys
        warnings += [
            f"The foreign key of {key.column} was not checked, since {key.contract} is not at hand."
            for key in keys
            if key.contract not in parents
        ]
        contract = replace(contract, foreign_keys=tuple(k for k in keys if k.contract in parents))
    schema = plan_schema([file], contract)
    check_rules(spark, contract, schema)
    return Plan(schema, (file,), contract, reading, run_id, run_id), warnings
