"""Accepted rows to silver: drop duplicates, mask personal fields, then carry milestones forward."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakedock.contracts.protection import protection_of
from lakedock.names import LAST_ROW_ID, LINEAGE, RETRACTS, ROW_ID, SOURCE_FILE
from lakedock.schema import FolderColumn, FolderFile
from spark_jobs.transforms import masks, row_keys
from spark_jobs.transforms.naming import (
    clear_name,
    commented,
    named,
    sent_name,
    text_name,
)
from spark_jobs.transforms.per_file import PLACE, with_place
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.typed_rows import TypedRows


def comparable_value(typed: TypedRows, column: FolderColumn, plan: Plan) -> Column:
    """The value for finding duplicates: silver's, before any mask that could merge two values."""
    if (masked := typed.already_masked(column)) is not None:
        return masked
    if column.name in plan.masked_doubles:
        number = named(column.name) + 0.0  # This makes -0.0 into 0.0.
        return F.coalesce(number.cast("string"), named(text_name(column)))
    value = _unmasked(typed, column, plan)
    personal = plan.contract.personal_fields.get(column.name)
    if personal is None or not personal.masking.is_one_to_one:
        return value
    sent = named(clear_name(column)), named(sent_name(column))
    protection = protection_of(plan.contract)
    return masks.mask(value, column.name, protection, None if typed.is_generated(column) else sent)


def _unmasked(typed: TypedRows, column: FolderColumn, plan: Plan) -> Column:
    if column.type == column.rule_type:
        return named(column.name)
    is_canonical = typed.is_personal(column) and not plan.contract.policy.cast_to_string
    if is_canonical or typed.is_generated(column):
        return typed.as_text(column)
    return named(text_name(column))


def spellings(plan: Plan) -> list[str]:
    """The working columns that hold each personal double as it was spelt, until it is masked."""
    return [text_name(c) for c in plan.schema.silver_columns if c.name in plan.masked_doubles]


def drop_duplicates(accepted: DataFrame, plan: Plan) -> DataFrame:
    """Keep the first of a file's equal rows, with its row number and upstream lineage.

    Under `repeats: keep`, every row stays.
    """
    if plan.keeps_repeats:
        return accepted.withColumn(LAST_ROW_ID, F.col(ROW_ID))
    upstream = [name for _, name in plan.contract.lineage.upstream]
    if any(file.profile.parts for file in plan.files):  # These then differ within one file.
        upstream += [
            SOURCE_FILE,
            *(n for f, n in plan.contract.lineage.columns if f == "source_path"),
        ]
    of_the_row = [F.min(ROW_ID).alias(ROW_ID)]
    of_the_row += [
        F.min_by(named(name), F.col(ROW_ID)).alias(name) for name in (*upstream, *spellings(plan))
    ]
    if plan.contract.strategy.is_by_key:
        of_the_row.append(F.max(ROW_ID).alias(LAST_ROW_ID))
    shared = [name for name in (*LINEAGE, *plan.lineage_names) if name not in (ROW_ID, *upstream)]
    data = [column.name for column in plan.schema.silver_columns]
    data += [RETRACTS] if plan.contract.delete_when else []
    return accepted.groupBy(*map(named, (*shared, *data))).agg(*of_the_row)


def to_silver(
    distinct: DataFrame,
    plan: Plan,
    files: Sequence[FolderFile],
    earlier: DataFrame | None,
) -> DataFrame:
    columns = plan.schema.silver_columns
    protection = protection_of(plan.contract)
    personal = plan.contract.personal_fields

    def masked(column: FolderColumn) -> Column:
        value = named(column.name)
        if column.name in plan.masked_doubles:
            value = named(text_name(column))
        elif column.name not in personal or personal[column.name].masking.is_one_to_one:
            return value
        return masks.mask(value, column.name, protection)

    rest = [named(name) for name in (*LINEAGE, *plan.lineage_names)]
    if plan.contract.strategy.is_by_key:
        rest.append(F.col(LAST_ROW_ID))
    if plan.contract.delete_when:
        rest.append(F.col(RETRACTS))
    if plan.keyed_columns:
        rest.append(row_keys.stored_key(plan))
    silver = distinct.select(*(commented(masked(column), column) for column in columns), *rest)
    if not plan.has_milestones:
        return silver
    rows, milestones = _with_milestones(silver, plan, files, earlier)
    values = [commented(milestones.get(each.name, named(each.name)), each) for each in columns]
    return rows.select(*values, *map(named, silver.columns[len(columns) :]))


def _with_milestones(
    silver: DataFrame, plan: Plan, files: Sequence[FolderFile], earlier: DataFrame | None
) -> tuple[DataFrame, dict[str, Column]]:
    """The rows, and for each milestone an expression for its first value up to each row."""
    key = [named(name) for name in plan.contract.primary_key]
    names = [name for name in plan.contract.milestones if name not in plan.contract.primary_key]
    so_far = (
        Window.partitionBy(*key)
        .orderBy(PLACE, ROW_ID)
        .rowsBetween(Window.unboundedPreceding, Window.currentRow)
    )
    values = {name: F.first(named(name), ignorenulls=True).over(so_far) for name in names}
    ids = {file.id for file in files}
    rows = with_place(silver, [file for file in plan.files if file.id in ids])
    if earlier is None or not names:
        return rows, values

    # Earlier rows already carry their milestones, so each key has at most one non-null value.
    reached = earlier.groupBy(*key).agg(
        *(F.max(named(name)).alias(f"__reached_{name}") for name in names)
    )
    rows = rows.join(reached, on=list(plan.contract.primary_key), how="left")
    return rows, {name: F.coalesce(named(f"__reached_{name}"), values[name]) for name in names}
