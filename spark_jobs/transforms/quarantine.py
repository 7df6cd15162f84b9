"""Rejected rows: as bronze holds them, with everything that is wrong with each."""

import json
from collections.abc import Callable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakedock.names import ERROR, ERRORS, LINEAGE, SOURCE_INPUT
from lakedock.readers import NOT_DATA_PREFIX
from lakedock.schema import FolderColumn
from spark_jobs.transforms import violations
from spark_jobs.transforms.checks import Check
from spark_jobs.transforms.naming import commented, named
from spark_jobs.transforms.plan import Plan

ERROR_FIELDS = ("rule", "column", "category", "message")
_ERRORS_TYPE = f"array<struct<{', '.join(f'{name}: string' for name in ERROR_FIELDS)}>>"


def is_not_data() -> Column:
    return F.coalesce(F.col(ERROR).startswith(NOT_DATA_PREFIX), F.lit(False))


def to_quarantine(
    rejected: DataFrame, plan: Plan, checks: Sequence[Check], sent: Callable[[FolderColumn], str]
) -> DataFrame:
    """`rejected` has the violations of any checks, and bronze's values as `sent` names them."""
    category = F.when(is_not_data(), "not_data").otherwise("damaged")
    errors = F.array(F.struct(category, F.lit(None), category, F.col(ERROR))).cast(_ERRORS_TYPE)
    if checks:
        errors = F.when(F.col(ERROR).isNull(), _explained(checks)).otherwise(errors)
    return rejected.select(
        *(commented(named(sent(column)), column) for column in plan.schema.columns),
        *map(named, (*LINEAGE, *plan.lineage_names, ERROR, SOURCE_INPUT)),
        errors.alias(ERRORS),
    )


def _explained(checks: Sequence[Check]) -> Column:
    # In this order a negative code, which counts from the end, finds its entry too.
    entries = [_entry(check, check.message) for check in checks]
    entries += [_entry(check, _evaluation_failed(check)) for check in reversed(checks)]
    table = F.from_json(F.lit(json.dumps(entries)), _ERRORS_TYPE)
    return F.transform(violations.codes(), lambda code: F.element_at(table, code))


def _evaluation_failed(check: Check) -> str:
    return (
        f"The rule {check.rule} could not be worked out for this row. Look for a value that is "
        "far too large, or not of the kind that the rule expects."
    )


def _entry(check: Check, message: str) -> dict[str, str | None]:
    remark = "" if check.rejects else " This alone would not have rejected the row."
    return {
        "rule": check.rule,
        "column": check.column,
        "category": check.category,
        "message": message + remark,
    }
