"""Gives rows what is known of their file, at a cost that does not grow with the folder."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import LongType, StringType, StructField, StructType, TimestampType

from lakedock.names import FILE_ID
from lakedock.schema import FolderFile

PLACE = "__place"

Fact = Sequence[int] | Sequence[str] | Sequence[datetime]
_TYPES = {int: LongType(), str: StringType(), datetime: TimestampType()}


def with_file_facts(
    rows: DataFrame, files: Sequence[FolderFile], facts: Mapping[str, Fact]
) -> DataFrame:
    """Add a column for each of `facts`, whose values are in the order of `files`."""
    varying = {name: values for name, values in facts.items() if len(set(values)) > 1}
    constants = [
        _literal(values[0] if values else None).alias(name)
        for name, values in facts.items()
        if name not in varying
    ]
    if constants:
        rows = rows.select("*", *constants)
    if not varying:
        return rows
    table = file_facts(rows.sparkSession, files, varying)
    return rows.join(F.broadcast(table), on=FILE_ID, how="left")


def file_facts(
    spark: SparkSession, files: Sequence[FolderFile], facts: Mapping[str, Fact]
) -> DataFrame:
    fields = [StructField(name, _TYPES[type(values[0])]) for name, values in facts.items()]
    return spark.createDataFrame(
        list(zip((file.id for file in files), *facts.values(), strict=True)),
        StructType([StructField(FILE_ID, StringType()), *fields]),
    )


def _literal(value: int | str | datetime | None) -> Column:
    if isinstance(value, datetime):
        # `lit` would ask the server which kind of timestamp it prefers.
        return F.lit(value.astimezone(UTC).isoformat()).cast("timestamp")
    return F.lit(value)


def with_place(rows: DataFrame, files: Sequence[FolderFile]) -> DataFrame:
    """Add PLACE, which is the position of the row's file in `files`, from 0."""
    return with_file_facts(rows, files, {PLACE: list(range(len(files)))})
