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
from lakedock.notices import Code, Notice
from lakedock.readers import ReadingSettings
from lakedock.schema import FolderFile, admit, plan_schema
from lakedock.types import FileProfile
from spark_jobs.transforms import Plan, check_rules
from spark_jobs.transforms.per_file import Fact, with_file_facts


def stage(spark: SparkSession, read: Ingestion, path: Path) -> DataFrame:
    """The file's batches, with data columns named by key, by way of a scratch file."""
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


def plan_single_file(
    spark: SparkSession,
    name: str,
    profile: FileProfile,
    contract: Contract | None,
    reading: ReadingSettings,
    parents: Collection[str] = (),
) -> tuple[Plan, list[Notice]]:
    """The plan of a folder that has only this file, and the file's notices so far."""
    now, run_id = datetime.now(UTC), str(uuid.uuid4())
    file = FolderFile(str(uuid.uuid4()), 1, name, profile, "", now, now)
    notices = [*profile.notices, *admit(file, [], contract, reading, entering=True)]
    contract = contract or Contract()
    for key in contract.foreign_keys:
        if key.contract not in parents:
            text = (
                f"The foreign key of {key.column} was not checked, "
                f"since {key.contract} is not at hand."
            )
            notices.append(Notice(Code.FOREIGN_KEY_UNCHECKED, text, key.column))
    at_hand = tuple(key for key in contract.foreign_keys if key.contract in parents)
    contract = replace(contract, foreign_keys=at_hand)
    schema = plan_schema([file], contract, reading)
    check_rules(spark, contract, schema)
    return Plan(schema, (file,), contract, reading, run_id, run_id), notices
