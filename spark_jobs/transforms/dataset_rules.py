"""Rules on a file as a whole. They check its silver rows, before any is masked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakedock.contracts import DatasetRule
from lakedock.names import FILE_ID
from lakedock.notices import Code, Notice
from lakedock.schema import FolderFile
from lakedock.schema.wording import counted
from spark_jobs.transforms.naming import named

_ROWS = "rows"


@dataclass(frozen=True)
class DatasetViolation:
    notice: Notice
    fails_file: bool


def check_dataset_rules(
    distinct: DataFrame, rules: Sequence[DatasetRule], files: Sequence[FolderFile]
) -> dict[str, list[DatasetViolation]]:
    """The rules that each file breaks, by file id. It takes one Spark action."""
    dataset_violations: dict[str, list[DatasetViolation]] = defaultdict(list)
    if not rules:
        return dataset_violations
    measures = [_measure(rule).alias(f"rule_{number}") for number, rule in enumerate(rules)]
    measured = distinct.groupBy(FILE_ID).agg(F.count("*").alias(_ROWS), *measures)
    by_file = {row[FILE_ID]: row.asDict() for row in measured.collect()}
    for file in files:
        found = by_file.get(file.id, {})
        for number, rule in enumerate(rules):
            if finding := _finding(rule, found.get(f"rule_{number}", 0), found.get(_ROWS, 0)):
                message = f"The file breaks the rule {rule.name}: {finding}. {rule.message}"
                column = rule.columns[0] if len(rule.columns) == 1 else None
                dataset_violations[file.id].append(
                    DatasetViolation(Notice(Code.RULE_BROKEN, message, column), rule.fails_file)
                )
    return dataset_violations


def _measure(rule: DatasetRule) -> Column:
    values = [named(name) for name in rule.columns]
    match rule.kind:
        case "unique":
            is_filled = F.lit(True)
            for value in values:
                is_filled &= value.isNotNull()
            return F.count_if(is_filled) - F.count_distinct(*values)
        case "null_ratio":
            return F.count_if(values[0].isNull())
        case "row_count_between":
            return F.count("*")


def _finding(rule: DatasetRule, measure: int, rows: int) -> str | None:
    match rule.kind:
        case "unique" if measure:
            return f"an earlier value comes again in {counted(measure, 'row')}"
        case "null_ratio" if rows and not _within(measure / rows, rule):
            return f"{rule.columns[0]} is blank in {measure:,} of {counted(rows, 'row')}"
        case "row_count_between" if not _within(rows, rule):
            return f"it has {counted(rows, 'row')}, not counting duplicate and rejected ones"
        case _:
            return None


def _within(value: float, rule: DatasetRule) -> bool:
    return (rule.minimum is None or value >= rule.minimum) and (
        rule.maximum is None or value <= rule.maximum
    )
