"""Foreign keys: whether a value is in a column of another folder's gold."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from lakedock.contracts import ForeignKey
from lakedock.contracts.protection import protection_of
from lakedock.errors import FileError
from lakedock.names import FILE_ID, ROW_ID, column_keys
from lakedock.schema import FolderColumn
from lakedock.types import NumberType
from spark_jobs.transforms import masks
from spark_jobs.transforms.checks import Check
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.plan import Parent, PastReferences, Plan
from spark_jobs.transforms.typed_rows import TypedRows

_BROKEN_BEFORE = "__broken_before"


def with_references(
    typed: TypedRows, plan: Plan, parents: Mapping[str, Parent], past: PastReferences | None
) -> tuple[DataFrame, list[Check]]:
    """The rows joined to each parent's keys, and a check for each. An absent parent has no keys."""
    columns = {column.name: column for column in plan.schema.columns}
    rows, checks = typed.rows, []
    if past:
        earlier = past.broken.withColumnRenamed("rules", _BROKEN_BEFORE)
        rows = rows.join(earlier, on=[FILE_ID, ROW_ID], how="left")
    for number, key in enumerate(plan.contract.foreign_keys):
        column = columns[key.column]
        broken = typed.as_text(column).isNotNull()
        if (misfits := typed.misfits(column)) is not None:
            broken &= ~misfits
        if parent := parents.get(key.contract):
            ours, theirs = _comparable(typed, column, key, parent)
            wanted, found = f"__wanted_{number}", f"__found_{number}"
            keys = parent.gold.select(theirs.alias(found)).distinct()
            rows = rows.select("*", ours.alias(wanted))
            rows = rows.join(keys, F.col(wanted) == F.col(found), how="left")
            broken &= F.col(found).isNull()
        if past:
            before = F.array_contains(_BROKEN_BEFORE, key.name).eqNullSafe(True)
            broken = F.when(F.col(FILE_ID).isin(past.file_ids), before).otherwise(broken)
        checks.append(Check(key.name, key.column, key.category, key.message, broken, key.severity))
    return rows, checks


def _comparable(
    typed: TypedRows, column: FolderColumn, key: ForeignKey, parent: Parent
) -> tuple[Column, Column]:
    """Our value and the parent's, in a type that holds both exactly."""
    schema = parent.gold.schema
    names = {found: name for name, found in column_keys(schema.names).items()}
    name = names.get(key.parent_column.replace("_", ""))
    if name is None:
        raise _unusable(key, "that folder has no such column")

    protection = protection_of(parent.contract)
    if protection.field_for(name):
        masked = masks.in_parents_form(typed.as_text(column), name, protection)
        if masked is None:
            raise _unusable(key, "its values there are masked beyond comparison")
        return masked, named(name)

    their_type = schema[name].dataType
    is_typed = column.type == column.rule_type
    is_number = isinstance(column.rule_type, NumberType) and isinstance(their_type, NumericType)
    if is_typed and (is_number or their_type.simpleString() == column.rule_type):
        return named(column.name), named(name)
    return typed.as_text(column), named(name).cast("string")


def _unusable(key: ForeignKey, reason: str) -> FileError:
    return FileError(
        f"Column {key.column} refers to {key.parent_column} of {key.contract}, but {reason}. "
        "An admin must correct the contract.",
        code="bad_rule",
    )
