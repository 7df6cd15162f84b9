"""Any DataFrame as the text that a file would hold, and back."""

from itertools import accumulate

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from lakedock.names import ROW_ID
from spark_jobs.transforms.casting import in_utc

_NESTED = (T.ArrayType, T.MapType, T.StructType)
_PARTITION_SHIFT = 33  # Where monotonically_increasing_id keeps the partition's number.


def as_text(value: Column, source: T.DataType, *, is_exact: bool) -> Column:
    """`is_exact` says that the value will be read as a type that takes no exponent."""
    if isinstance(source, _NESTED):
        return F.to_json(value)
    if isinstance(source, T.BinaryType):
        return F.hex(value)
    if isinstance(source, T.TimestampType):
        return F.concat(in_utc(value).cast("string"), F.lit("Z"))
    text = value.cast("string")
    if is_exact and isinstance(source, T.DoubleType | T.FloatType):
        # Spark prints ten million as 1.0E7.
        plain = text.try_cast("decimal(38,18)")
        is_same = text.contains("E") & (plain.cast(source) == value)
        return F.when(is_same, plain.cast("string")).otherwise(text)
    return text


def restored(value: Column, source: T.DataType) -> Column:
    """The frame's own type again, for a column that the contract leaves to inference."""
    if isinstance(source, _NESTED):
        return F.from_json(value, F.lit(source.json()))
    if isinstance(source, T.BinaryType):
        return F.unhex(value)
    return value.cast(source)


def numbered(rows: DataFrame) -> DataFrame:
    """Add row numbers from 1. The rows are checkpointed, so every later pass sees the same."""
    rows = rows.select("*", F.monotonically_increasing_id().alias(ROW_ID)).localCheckpoint()
    partition = F.shiftright(ROW_ID, _PARTITION_SHIFT).cast("int")
    sizes = {row[0]: row[1] for row in rows.groupBy(partition).count().collect()}
    starts = accumulate((sizes.get(at, 0) for at in range(max(sizes, default=0))), initial=1)
    start = F.get(F.array(*(F.lit(each).cast("bigint") for each in starts)), partition)
    return rows.withColumn(ROW_ID, start + F.col(ROW_ID) % (1 << _PARTITION_SHIFT))
