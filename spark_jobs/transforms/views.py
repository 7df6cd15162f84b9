"""A view's result to its layers. Text is cleaned and typed just as a file's is."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, TimestampType

from lakedock.names import MATERIALIZED_AT, RUN_ID
from lakedock.types import STRING, ColumnProfile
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


def run_to_silver(
    result: DataFrame, texts: Mapping[str, ColumnProfile], run_id: str, at: datetime
) -> DataFrame:
    """`texts` has the profile of each text column. The others keep the query's type."""

    def value(name: str) -> Column:
        if (profile := texts.get(name)) is None:
            return named(name)
        text = casting.Cleaning().apply(named(name), padded=profile.padded)
        return casting.cast(text, profile.type or STRING, profile.spelling).alias(name)

    return result.select(*map(value, result.columns)).distinct().select("*", *_lineage(run_id, at))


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
