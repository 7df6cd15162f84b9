"""Everything that a contract asks of a single row, as one list."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from lakedock.contracts import DataType, Evolution, Rule, Severity, UnknownFields
from lakedock.schema import FolderColumn
from spark_jobs.transforms import rule_sql
from spark_jobs.transforms.naming import named, text_name
from spark_jobs.transforms.plan import Plan
from spark_jobs.transforms.typed_rows import TypedRows

_WANTED = {
    "int": "a whole number, with no leading zero or plus sign",
    "bigint": "a whole number of up to 18 digits, with no leading zero or plus sign",
    "double": "a number of up to 15 digits, with no leading zero or plus sign",
    "boolean": "true or false (or yes or no, 1 or 0)",
    "date": "a real date, written as in the file's other rows, such as 2024-01-31",
    "timestamp": "a real date and time, written as in the file's other rows, such as "
    "2024-01-31 14:30:00",
}


@dataclass(frozen=True, eq=False)
class Check:
    rule: str
    column: str | None
    category: str
    message: str
    broken: Column  # Null where it could not be worked out, which counts as broken.
    severity: Severity = Severity.ERROR

    @property
    def rejects(self) -> bool:
        return self.severity is Severity.ERROR


def row_checks(typed: TypedRows, plan: Plan) -> list[Check]:
    columns = {column.name: column for column in plan.schema.columns}
    return [
        *_type_checks(typed, plan, columns),
        *_unknown_field_checks(plan),
        *(_rule_check(rule, typed, plan, columns) for rule in plan.terms.rules),
    ]


def _type_checks(typed: TypedRows, plan: Plan, columns: dict[str, FolderColumn]) -> Iterator[Check]:
    # Text loses nothing by a misfit, but rules cannot judge it, and somebody should know.
    severity = Severity.WARNING if plan.terms.policy.cast_to_string else Severity.ERROR
    for field in plan.terms.fields:
        if field.type and (misfits := typed.misfits(columns[field.name])) is not None:
            message = f"{field.name} must be {_wanted(field.type)}."
            yield Check(f"{field.name}_type", field.name, "schema", message, misfits, severity)


def _wanted(declared: DataType) -> str:
    if declared.name != "decimal":
        return _WANTED[declared.name]
    return (
        f"a number with at most {declared.precision - declared.scale} digits before the decimal "
        f"mark and {declared.scale} after it"
    )


def _unknown_field_checks(plan: Plan) -> Iterator[Check]:
    if plan.terms.policy.unknown_fields is not UnknownFields.QUARANTINE:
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
        # By the text: a value that misfits its type is wrong, but it is not missing.
        broken = named(text_name(column)).isNull()
        contract = plan.terms
        may_lack = contract.policy.evolution is Evolution.ALLOW
        is_absent = typed.is_absent(column)
        if may_lack and is_absent is not None and column.name not in contract.primary_key:
            broken &= ~is_absent
    else:
        broken = rule_sql.outcome(rule.sql) == F.lit(rule_sql.FALSE)
        if column and rule.columns == (column.name,):
            # A value that is not of the declared type reaches the rule as a null, but is none.
            broken &= named(column.name).isNotNull() | named(text_name(column)).isNull()
    return Check(rule.name, rule.column, rule.category, rule.message, broken, rule.severity)
