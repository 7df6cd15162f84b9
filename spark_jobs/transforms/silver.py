"""Accepted rows to silver: duplicates go, then personal fields are masked, then milestones stay."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakedock.contracts import Strategy
from lakedock.contracts.protection import protection_of
from lakedock.crypto import Masking
from lakedock.names import LAST_ROW_ID, LINEAGE, ROW_ID
from lakedock.schema import FolderColumn, FolderFile
from spark_jobs.transforms import masks
from spark_jobs.transforms.naming import (
    clear_name,
    commented,
    named,
    sent_name,
    text_name,
)
from spark_jobs.transforms.per_file import SEQ, with_upload_order
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.typed_rows import TypedRows

# Equal values, and only those, stay equal under these.
_KEEPING_APART = (Masking.HASH, Masking.ENCRYPT)


def comparable_value(typed: TypedRows, column: FolderColumn, plan: Plan) -> Column:
    """What silver will hold, short of any mask that could make different values equal."""
    if (masked := typed.already_masked(column)) is not None:
        return masked
    value = _unmasked(typed, column, plan)
    personal = plan.terms.personal_fields.get(column.name)
    if personal is None or personal.masking not in _KEEPING_APART:
        return value
    sent = named(clear_name(column)), named(sent_name(column))
    protection = protection_of(plan.contract)
    return masks.mask(value, column.name, protection, None if typed.is_generated(column) else sent)


def _unmasked(typed: TypedRows, column: FolderColumn, plan: Plan) -> Column:
    if column.type == column.rule_type:
        return named(column.name)
    is_canonical = typed.is_personal(column) and not plan.terms.policy.cast_to_string
    if is_canonical or typed.is_generated(column):
        return typed.as_text(column)
    return named(text_name(column))


def first_of_equals(accepted: DataFrame, plan: Plan) -> DataFrame:
    """Of a file's equal rows, the first. Its lineage is the same for all, but for these."""
    upstream = [name for _, name in plan.terms.lineage.upstream]
    of_the_row = [F.min(ROW_ID).alias(ROW_ID)]
    of_the_row += [F.min_by(named(name), F.col(ROW_ID)).alias(name) for name in upstream]
    if plan.terms.strategy is Strategy.MERGE:
        of_the_row.append(F.max(ROW_ID).alias(LAST_ROW_ID))
    shared = [name for name in (*LINEAGE, *plan.lineage_names) if name not in (ROW_ID, *upstream)]
    data = [column.name for column in plan.schema.silver_columns]
    return accepted.groupBy(*map(named, (*shared, *data))).agg(*of_the_row)


def may_repeat_rows(plan: Plan) -> bool:
    """Whether a mask or a milestone can make rows of one file equal after its duplicates went."""
    masks_used = {field.masking for field in plan.terms.personal_fields.values()}
    return plan.carries_values or not masks_used.issubset(_KEEPING_APART)


def to_silver(
    distinct: DataFrame,
    plan: Plan,
    files: Sequence[FolderFile],
    earlier: DataFrame | None,
) -> DataFrame:
    columns = plan.schema.silver_columns
    protection = protection_of(plan.contract)
    personal = plan.terms.personal_fields

    def masked(column: FolderColumn) -> Column:
        value = named(column.name)
        if column.name not in personal or personal[column.name].masking in _KEEPING_APART:
            return value
        return masks.mask(value, column.name, protection)

    rest = [named(name) for name in (*LINEAGE, *plan.lineage_names)]
    if plan.terms.strategy is Strategy.MERGE:
        rest.append(F.col(LAST_ROW_ID))
    silver = distinct.select(*(commented(masked(column), column) for column in columns), *rest)
    if not plan.carries_values:
        return silver
    rows, milestones = _with_milestones(silver, plan, files, earlier)
    values = [commented(milestones.get(each.name, named(each.name)), each) for each in columns]
    return rows.select(*values, *rest)


def _with_milestones(
    silver: DataFrame, plan: Plan, files: Sequence[FolderFile], earlier: DataFrame | None
) -> tuple[DataFrame, dict[str, Column]]:
    """The rows, and over them each milestone's first value up to the row in hand."""
    key = [named(name) for name in plan.terms.primary_key]
    names = [name for name in plan.terms.milestones if name not in plan.terms.primary_key]
    so_far = (
        Window.partitionBy(*key)
        .orderBy(SEQ, ROW_ID)
        .rowsBetween(Window.unboundedPreceding, Window.currentRow)
    )
    values = {name: F.first(named(name), ignorenulls=True).over(so_far) for name in names}
    rows = with_upload_order(silver, files)
    if earlier is None or not names:
        return rows, values

    # Earlier rows have had their values carried, so a key has only one besides null.
    reached = earlier.groupBy(*key).agg(
        *(F.max(named(name)).alias(f"__reached_{name}") for name in names)
    )
    rows = rows.join(reached, on=list(plan.terms.primary_key), how="left")
    return rows, {name: F.coalesce(named(f"__reached_{name}"), values[name]) for name in names}
