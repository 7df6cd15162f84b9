"""Silver to gold, by the contract's strategy."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakedock.contracts import Strategy
from lakedock.names import FILE_ID, LAST_ROW_ID, RETRACTS, ROW_ID, ROW_KEY
from spark_jobs.transforms.history import to_history
from spark_jobs.transforms.naming import commented, named
from spark_jobs.transforms.per_file import PLACE, with_place
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.presence import still_listed
from spark_jobs.transforms.row_keys import comparable_key

_RANK = "__rank"
_TIMES = "__times"


def to_gold(
    silver: DataFrame, plan: Plan, rejected: DataFrame | None = None, *, of_one_file: bool = False
) -> DataFrame:
    """`rejected` has the keys of rejected rows, as `presence.rejected_keys` gives them.

    `of_one_file` says that all rows come from one file, so that they need no comparing.
    """
    if history := plan.contract.history:
        return to_history(silver, rejected, plan, history)
    if plan.contract.strategy is Strategy.MERGE:
        rows = last_of_each_key(silver, rejected, plan)
    elif plan.contract.strategy is Strategy.OVERWRITE:
        rows = _latest_list(silver, rejected, plan)
    else:
        rows = silver if of_one_file else _without_resent_rows(silver, plan)
    return rows.select(*(commented(named(c.name), c) for c in plan.schema.silver_columns))


def last_of_each_key(silver: DataFrame, rejected: DataFrame | None, plan: Plan) -> DataFrame:
    contract = plan.contract
    of_key = Window.partitionBy(*map(named, contract.primary_key))
    latest_first = of_key.orderBy(F.desc(PLACE), F.desc(LAST_ROW_ID))
    # The last row may be a dropped duplicate of a row from before the milestone, so look at all.
    all_in_order = of_key.orderBy(PLACE, ROW_ID).rowsBetween(
        Window.unboundedPreceding, Window.unboundedFollowing
    )
    values = [
        F.first(named(column.name), ignorenulls=True).over(all_in_order).alias(column.name)
        if column.name in contract.milestones
        else named(column.name)
        for column in plan.schema.silver_columns
    ]
    is_kept = F.row_number().over(latest_first) == 1
    if contract.delete_when:
        is_kept &= ~F.col(RETRACTS)
    rows = (
        still_listed(silver, rejected, plan)
        if contract.snapshot
        else with_place(silver, plan.files)
    )
    return rows.select(*values, is_kept.alias(_RANK)).where(_RANK)


def _latest_list(silver: DataFrame, rejected: DataFrame | None, plan: Plan) -> DataFrame:
    """The last file's rows and, for a key that it has only in rejected rows, its last good ones."""
    latest = silver.where(F.col(FILE_ID).isin([file.id for file in plan.files[-1:]]))
    if rejected is None:
        return latest
    of_key = Window.partitionBy(*map(named, plan.contract.primary_key))
    listed = still_listed(silver, rejected, plan).withColumn(_RANK, F.max(PLACE).over(of_key))
    kept = listed.where((F.col(PLACE) == F.col(_RANK)) & (F.col(PLACE) < len(plan.files) - 1))
    return latest.unionByName(kept.drop(PLACE, _RANK))


def _without_resent_rows(silver: DataFrame, plan: Plan) -> DataFrame:
    names = [column.name for column in plan.schema.silver_columns]
    if plan.keyed_columns:
        silver = silver.withColumn(ROW_KEY, comparable_key(plan))
        # Equal rows show the masked spelling of the first that came.
        in_order = Window.partitionBy(ROW_KEY).orderBy(PLACE, ROW_ID)
        if first := {name: F.first(named(name)).over(in_order) for name in plan.masked_doubles}:
            silver = with_place(silver, plan.files).withColumns(first)
        names.append(ROW_KEY)
    if plan.keeps_repeats:
        return _most_of_any_file(silver, [*map(named, names)])
    return silver.select(*map(named, names)).distinct()


def _most_of_any_file(silver: DataFrame, names: list[Column]) -> DataFrame:
    """Each row as many times as any one file has it, so that a file sent again adds nothing."""
    counts = silver.groupBy(FILE_ID, *names).agg(F.count("*").alias(_TIMES))
    most = counts.groupBy(*names).agg(F.max(_TIMES).cast("int").alias(_TIMES))
    return most.select(*names, F.explode(F.array_repeat(F.lit(0), F.col(_TIMES))).alias(_TIMES))
