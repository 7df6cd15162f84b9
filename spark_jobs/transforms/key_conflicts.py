"""Rows of one file that share a key and differ."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import FILE_ID, ROW_ID
from lakedock.notices import Code, Notice
from lakedock.schema.wording import counted
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.plan import Plan


def conflict_notices(accepted: DataFrame, plan: Plan) -> dict[str, Notice]:
    """By file id. `accepted` has the rows before they are masked."""
    contract = plan.contract
    if not contract.primary_key:
        return {}
    key = list(contract.primary_key)
    if contract.history and contract.history.timestamp_field:
        key.append(contract.history.timestamp_field)  # Rows of different times do not conflict.
    values = F.xxhash64(F.to_json(F.struct(*(named(c.name) for c in plan.schema.silver_columns))))
    conflicts = (
        accepted.groupBy(FILE_ID, *map(named, key))
        .agg(
            (F.min(values) != F.max(values)).alias("__differs"),
            F.count("*").alias("__rows"),
            F.min(ROW_ID).alias(ROW_ID),
        )
        .where("__differs")
        .groupBy(FILE_ID)
        .agg(F.count("*"), F.sum("__rows"), F.min(ROW_ID))
    )
    outcome = "The last of each counts." if contract.strategy.is_by_key else "All of them are kept."
    return {
        file_id: Notice(
            Code.CONFLICTING_KEYS,
            f"{counted(rows, 'row')} differ although they have the same {' and '.join(key)}, in "
            f"{counted(keys, 'group')} (the first begins in row {first}). {outcome}",
            rows=(first,),
        )
        for file_id, keys, rows, first in conflicts.collect()
    }
