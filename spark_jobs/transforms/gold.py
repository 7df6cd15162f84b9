"""Silver to gold, by the contract's strategy."""

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakedock.contracts import Strategy
from lakedock.names import FILE_ID, LAST_ROW_ID, ROW_ID
from spark_jobs.transforms.naming import commented, named
from spark_jobs.transforms.per_file import SEQ, with_upload_order
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.silver import may_repeat_rows

_RANK = "__rank"
_TIMES = "__times"


def to_gold(
    silver: DataFrame, plan: Plan, *, of_one_file: bool = False, is_large: bool = False
) -> DataFrame:
    """`of_one_file` says that all rows come from one file, so that silver has no duplicates.

    Masks can still make rows equal. If the file `is_large`, hashes of its rows are compared here,
    which is quicker than a shuffle.
    """
    columns = plan.schema.silver_columns
    names = [named(column.name) for column in columns]
    match plan.contract.strategy:
        case Strategy.APPEND if plan.keeps_repeats and not of_one_file:
            rows = _most_of_any_file(silver, names)
        case Strategy.APPEND:
            rows = silver.select(*names)
        case Strategy.OVERWRITE:
            latest = [file.id for file in plan.files[-1:]]
            rows = silver.where(F.col(FILE_ID).isin(latest)).select(*names)
        case Strategy.MERGE:
            rows = _last_of_each_key(silver, plan)
    is_final = (
        plan.keeps_repeats
        or plan.contract.strategy is Strategy.MERGE
        or (
            of_one_file
            and (not may_repeat_rows(plan) or (is_large and _differ_in_clear(rows, plan)))
        )
    )
    if not is_final:
        rows = rows.distinct()
    return rows.select(*(commented(named(column.name), column) for column in columns))


def _most_of_any_file(silver: DataFrame, names: list[Column]) -> DataFrame:
    """Each row as many times as any one file has it, so that a file sent again adds nothing."""
    counts = silver.groupBy(FILE_ID, *names).agg(F.count("*").alias(_TIMES))
    most = counts.groupBy(*names).agg(F.max(_TIMES).cast("int").alias(_TIMES))
    return most.select(*names, F.explode(F.array_repeat(F.lit(0), F.col(_TIMES))).alias(_TIMES))


def _differ_in_clear(rows: DataFrame, plan: Plan) -> bool:
    """Whether the rows differ even without their personal fields, which are slow to read.

    Rows with different hashes differ. A collision only costs the shortcut.
    """
    personal = plan.contract.personal_fields
    clear = [named(each.name) for each in plan.schema.silver_columns if each.name not in personal]
    if not clear:
        return False
    hashes = np.sort(rows.select(F.xxhash64(*clear)).toArrow().column(0).to_numpy())
    return bool((hashes[1:] != hashes[:-1]).all())


def shrink_failure(plan: Plan, before: int, after: int) -> str | None:
    """Why a file may not take gold from `before` rows to `after`, if it may not."""
    limit = plan.contract.max_delete_ratio
    if limit is None or before == 0 or (before - after) / before <= limit:
        return None
    return (
        f"The file would shrink the table from {before:,} to {after:,} rows, which is more than "
        f"the {limit * 100:g}% that the contract's max_delete_ratio allows. Each file replaces "
        "the whole list, so send all of it, or ask an admin to raise the limit."
    )


def _last_of_each_key(silver: DataFrame, plan: Plan) -> DataFrame:
    contract = plan.contract
    of_key = Window.partitionBy(*map(named, contract.primary_key))
    latest_first = of_key.orderBy(F.desc(SEQ), F.desc(LAST_ROW_ID))
    # The last row may be a dropped duplicate of a row from before the milestone, so look at all.
    all_in_order = of_key.orderBy(SEQ, ROW_ID).rowsBetween(
        Window.unboundedPreceding, Window.unboundedFollowing
    )
    values = [
        F.first(named(column.name), ignorenulls=True).over(all_in_order).alias(column.name)
        if column.name in contract.milestones
        else named(column.name)
        for column in plan.schema.silver_columns
    ]
    return (
        with_upload_order(silver, plan.files)
        .select(*values, F.row_number().over(latest_first).alias(_RANK))
        .where(F.col(_RANK) == 1)
    )
