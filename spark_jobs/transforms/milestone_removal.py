"""Removing a file's milestones from later rows in a frozen folder, whose bronze is unreadable."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakedock.names import FILE_ID
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.plan import Plan


def without_milestones_of(
    silver: DataFrame, plan: Plan, file_id: str, later: list[str]
) -> DataFrame:
    """The rows of the `later` files, with null for each milestone that this file reached first."""
    key = list(plan.contract.primary_key)
    names = [name for name in plan.contract.milestones if name not in key]
    is_later, is_ours = F.col(FILE_ID).isin(later), F.col(FILE_ID) == file_id

    def came_from_it(name: str) -> Column:
        # Null if no row has the milestone, and false if an earlier file has it.
        return F.bool_and(F.when(named(name).isNotNull(), is_ours)).alias(f"__ours_{name}")

    origins = (
        silver.where(~is_later)
        .groupBy(*map(named, key))
        .agg(F.count("*"), *map(came_from_it, names))
    )

    def value(name: str) -> Column:
        if name not in names:
            return named(name)
        kept = F.when(~named(f"__ours_{name}").eqNullSafe(True), named(name))
        return kept.alias(name, metadata=silver.schema[name].metadata)

    return (
        silver.where(is_later).join(origins, on=key, how="left").select(*map(value, silver.columns))
    )
