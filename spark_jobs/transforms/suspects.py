"""Dropping one file's duplicates without a shuffle, given the only rows that may be any."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import LAST_ROW_ID, ROW_ID
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.silver import drop_duplicates

Suspects = NDArray[np.int64]  # Row numbers.


def only(rows: DataFrame, suspects: Suspects) -> DataFrame:
    return _joined(rows, pa.table({ROW_ID: suspects}), "left_semi")


def drop_suspected(
    accepted: DataFrame, plan: Plan, suspects: Suspects, among: DataFrame
) -> DataFrame:
    """What `drop_duplicates` gives. `among` has the accepted rows that are suspects."""
    is_by_key = plan.contract.strategy.is_by_key
    numbers = [ROW_ID, LAST_ROW_ID] if is_by_key else [ROW_ID]
    kept = drop_duplicates(among, plan).select(*numbers).toArrow()
    if len(dropped := np.setdiff1d(suspects, kept[ROW_ID])):
        accepted = _joined(accepted, pa.table({ROW_ID: dropped}), "left_anti")
    if is_by_key and len(kept):
        last = F.coalesce(LAST_ROW_ID, ROW_ID)
        return _joined(accepted, kept, "left").withColumn(LAST_ROW_ID, last)
    return accepted.withColumn(LAST_ROW_ID, F.col(ROW_ID))


def _joined(rows: DataFrame, numbers: pa.Table, how: str) -> DataFrame:
    return rows.join(F.broadcast(rows.sparkSession.createDataFrame(numbers)), on=ROW_ID, how=how)
