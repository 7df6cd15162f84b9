"""Everything that a contract asks of a single row, as one list."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from lakedock.contracts import Evolution, Rule, Severity, UnknownFields
from lakedock.schema import FolderColumn
from spark_jobs.transforms import rule_sql
from spark_jobs.transforms.naming import named, text_name
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.typed_rows import TypedRows


@dataclass(frozen=True, eq=False)
class Check:
    rule: str
    column: str | None
    category: str
    message: str
    broken: Column  # Null where it could not be worked out, which counts as broken.
    severity: Severity = Severity.ERROR
    by_contract: bool = True

    @property
    def rejects(self) -> bool:
        return self.severity is Severity.ERROR


def row_checks(typed: TypedRows, plan: Plan) -> list[Check]:
    columns = {column.name: column for column in plan.schema.columns}
    return [
        *_type_checks(typed, plan),
        *_unknown_field_checks(plan),
        *(_rule_check(rule, typed, plan, columns) for rule in plan.contract.rules),
    ]


def _type_checks(typed: TypedRows, plan: Plan) -> Iterator[Check]:
    # A text column can keep a misfit. Rules cannot check that value, so it gets a warning.
    severity = Severity.WARNING if plan.contract.policy.cast_to_string else Severity.ERROR
    declared = {field.name: field.type for field in plan.contract.fields}
    for column in plan.schema.silver_columns:
        if (misfits := typed.misfits(column)) is not None:
            name, type = column.name, declared.get(column.name)
            message = f"{name} must be {(type or column.rule_type).description}."
            yield Check(f"{name}_type", name, "schema", message, misfits, severity, bool(type))


def _unknown_field_checks(plan: Plan) -> Iterator[Check]:
    if plan.contract.policy.unknown_fields is not UnknownFields.QUARANTINE:
        return
    for column in plan.schema.columns:
        if not column.in_silver:
            message = f"The contract has no column {column.name}. Leave it empty, or remove it."
            is_filled = named(text_name(column)).isNotNull()
            yield Check("unknown_field", column.name, "schema", message, is_filled)


def _rule_check(
    rule: Rule, typed: TypedRows, plan: Plan, columns: dict[str, FolderColumn]
) -> Check:
    column = columns.get(rule.column or "")
    if rule.is_required and column and not typed.is_generated(column):
        # Look at the text, since a value that misfits its type is wrong but not missing.
        broken = named(text_name(column)).isNull()
        contract = plan.contract
        may_lack = contract.policy.evolution is Evolution.ALLOW
        is_absent = typed.is_absent(column)
        if may_lack and is_absent is not None and column.name not in contract.primary_key:
            broken &= ~is_absent
    else:
        broken = rule_sql.outcome(rule.sql) == F.lit(rule_sql.FALSE)
        if column and rule.columns == (column.name,):
            # A value that is not of the declared type is null here, though the cell is filled.
            broken &= named(column.name).isNotNull() | named(text_name(column)).isNull()
    return Check(rule.name, rule.column, rule.category, rule.message, broken, rule.severity)
