"""A view's result to its layers. Text is trimmed as a file's is, and every type is kept."""

from collections.abc import Sequence
from datetime import datetime

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType, TimestampType

from lakedock.names import MATERIALIZED_AT, RUN_ID
from spark_jobs.transforms import casting
from spark_jobs.transforms.naming import named


def run_to_bronze(result: DataFrame, run_id: str, at: datetime) -> DataFrame:
    texts = [_as_text(named(each.name), each.dataType).alias(each.name) for each in result.schema]
    return result.select(*texts, *_lineage(run_id, at))


def with_earlier_runs(run: DataFrame, earlier: DataFrame, columns: Sequence[str]) -> DataFrame:
    """A source can gain or lose columns under `SELECT *`. Each run is null in those it lacks."""

    def conformed(rows: DataFrame) -> DataFrame:
        present = set(rows.columns)
        texts = [named(n) if n in present else F.lit(None).cast("string").alias(n) for n in columns]
        return rows.select(*texts, RUN_ID, MATERIALIZED_AT)

    return conformed(run).union(conformed(earlier))


def run_to_silver(result: DataFrame, run_id: str, at: datetime, *, distinct: bool) -> DataFrame:
    def value(name: str, type_: DataType) -> Column:
        if not isinstance(type_, StringType):
            return named(name)
        return casting.Cleaning().apply(named(name), padded=True).alias(name)

    rows = result.select(*(value(each.name, each.dataType) for each in result.schema))
    return (rows.distinct() if distinct else rows).select("*", *_lineage(run_id, at))


def run_to_gold(silver: DataFrame) -> DataFrame:
    return silver.drop(RUN_ID, MATERIALIZED_AT)


def _as_text(value: Column, type_: DataType) -> Column:
    if isinstance(type_, TimestampType):
        return F.concat(casting.in_utc(value).cast("string"), F.lit(" UTC"))
    return value.cast("string")


def _lineage(run_id: str, at: datetime) -> list[Column]:
    # A cast that may fail makes the column nullable, like every other column of the lake.
    return [
        F.lit(run_id).try_cast("string").alias(RUN_ID),
        F.lit(at.isoformat()).try_cast("timestamp").alias(MATERIALIZED_AT),
    ]
