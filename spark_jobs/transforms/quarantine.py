"""Rejected rows: as bronze holds them, with everything that is wrong with each."""

from collections.abc import Callable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakedock.layout import Column as LayoutColumn
from lakedock.names import ERROR, ERRORS, LINEAGE, SOURCE_INPUT
from lakedock.readers import NOT_DATA_PREFIX
from spark_jobs.transforms.checks import Check
from spark_jobs.transforms.naming import commented, flag_name, named
from spark_jobs.transforms.plan import Plan


def is_not_data() -> Column:
    return F.coalesce(F.col(ERROR).startswith(NOT_DATA_PREFIX), F.lit(False))


def to_quarantine(
    rejected: DataFrame, plan: Plan, checks: Sequence[Check], sent: Callable[[LayoutColumn], str]
) -> DataFrame:
    """`rejected` has a flag for each check, and bronze's values under the names `sent` gives."""
    category = F.when(is_not_data(), "not_data").otherwise("damaged")
    set_aside = F.when(F.col(ERROR).isNotNull(), _entry(category, None, category, F.col(ERROR)))
    broken = [_broken(check, F.col(flag_name(number))) for number, check in enumerate(checks)]
    return rejected.select(
        *(commented(named(sent(column)), column) for column in plan.layout.columns),
        *map(named, (*LINEAGE, *plan.lineage_names, ERROR, SOURCE_INPUT)),
        F.filter(F.array(set_aside, *broken), lambda entry: entry.isNotNull()).alias(ERRORS),
    )


def _broken(check: Check, flag: Column) -> Column:
    aside = "" if check.rejects else " This alone would not have rejected the row."
    unworkable = (
        f"The rule {check.rule} could not be worked out for this row. Look for a value that is "
        "far too large, or not of the kind that the rule expects."
    )
    message = F.when(flag, check.message + aside).otherwise(unworkable + aside)
    entry = _entry(F.lit(check.rule), check.column, F.lit(check.category), message)
    return F.when(~flag.eqNullSafe(False), entry)


def _entry(rule: Column, column: str | None, category: Column, message: Column) -> Column:
    return F.struct(
        rule.alias("rule"),
        F.lit(column).cast("string").alias("column"),
        category.alias("category"),
        message.alias("message"),
    )
