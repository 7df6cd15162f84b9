"""Silver to gold, by the contract's strategy."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakedock.contracts import Strategy
from lakedock.names import FILE_ID, LAST_ROW_ID, ROW_ID, ROW_KEY
from spark_jobs.transforms.naming import commented, named
from spark_jobs.transforms.per_file import SEQ, with_upload_order
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.row_keys import comparable_key

_RANK = "__rank"
_TIMES = "__times"


def to_gold(silver: DataFrame, plan: Plan, *, of_one_file: bool = False) -> DataFrame:
    """`of_one_file` says that all rows come from one file, so that they need no comparing."""
    if plan.contract.strategy is Strategy.OVERWRITE:
        silver = silver.where(F.col(FILE_ID).isin([file.id for file in plan.files[-1:]]))
    if plan.contract.strategy is Strategy.MERGE:
        rows = _last_of_each_key(silver, plan)
    else:
        rows = silver if of_one_file else _without_resent_rows(silver, plan)
    return rows.select(*(commented(named(c.name), c) for c in plan.schema.silver_columns))


def _without_resent_rows(silver: DataFrame, plan: Plan) -> DataFrame:
    names = [column.name for column in plan.schema.silver_columns]
    if plan.keyed_columns:
        silver = silver.withColumn(ROW_KEY, comparable_key(plan))
        # Equal rows show the masked spelling of the first that came.
        in_order = Window.partitionBy(ROW_KEY).orderBy(SEQ, ROW_ID)
        if first := {name: F.first(named(name)).over(in_order) for name in plan.masked_doubles}:
            silver = with_upload_order(silver, plan.files).withColumns(first)
        names.append(ROW_KEY)
    if plan.keeps_repeats:
        return _most_of_any_file(silver, [*map(named, names)])
    return silver.select(*map(named, names)).distinct()


def _most_of_any_file(silver: DataFrame, names: list[Column]) -> DataFrame:
    """Each row as many times as any one file has it, so that a file sent again adds nothing."""
    counts = silver.groupBy(FILE_ID, *names).agg(F.count("*").alias(_TIMES))
    most = counts.groupBy(*names).agg(F.max(_TIMES).cast("int").alias(_TIMES))
    return most.select(*names, F.explode(F.array_repeat(F.lit(0), F.col(_TIMES))).alias(_TIMES))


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
