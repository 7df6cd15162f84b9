"""Each file's outcome: its count of rejected rows, its notices, and whether it fails."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import ERROR, FILE_ID, ROW_ID
from lakedock.notices import Code, Notice, listed
from lakedock.schema import FolderFile
from lakedock.schema.wording import counted
from spark_jobs.transforms import violations
from spark_jobs.transforms.checks import Check
from spark_jobs.transforms.dataset_rules import DatasetViolation
from spark_jobs.transforms.naming import REJECTED
from spark_jobs.transforms.plan import FileOutcome, Plan
from spark_jobs.transforms.quarantine import is_not_data

# Counted beside the checks, whose codes start at 1.
_BY_CHECKS, _DAMAGED = 0, -1
_MOST_TOLD = 3


class RowCount(NamedTuple):
    number: int
    first: int

    def __str__(self) -> str:
        which = "row" if self.number == 1 else "the first is row"
        return f"{counted(self.number, 'row')} ({which} {self.first})"


def count_by_file(checked: DataFrame) -> dict[str, dict[int, RowCount]]:
    """For each file, the rows that have each code. One Spark action serves all the checks."""
    broken = F.transform(violations.codes(), lambda code: F.abs(code))
    codes = (
        F.when(F.col(ERROR).isNotNull(), F.array(F.lit(_DAMAGED)))
        .when(F.col(REJECTED), F.array_append(broken, _BY_CHECKS))
        .otherwise(broken)
    )
    found = (
        checked.where(F.col(REJECTED) | violations.has_other())
        .where(~is_not_data())
        .select(FILE_ID, ROW_ID, F.explode(codes).alias("code"))
        .groupBy(FILE_ID, "code")
        .agg(F.count("*"), F.min(ROW_ID))
    )
    counts: dict[str, dict[int, RowCount]] = defaultdict(dict)
    for file_id, code, number, first in found.collect():
        counts[file_id][code] = RowCount(number, first)
    return counts


def outcome_of(
    file: FolderFile,
    plan: Plan,
    checks: Sequence[Check],
    counts: Mapping[int, RowCount],
    dataset_violations: Sequence[DatasetViolation],
) -> FileOutcome:
    profile = file.profile
    broken = [(check, counts[at]) for at, check in enumerate(checks, 1) if at in counts]
    rejected, notices = profile.set_aside, []
    if by_checks := counts.get(_BY_CHECKS):
        rejected += by_checks.number
        rules = [f"{check.rule} ({rows.number:,})" for check, rows in broken if check.rejects]
        text = (
            f"The contract rejected {by_checks}, by {listed(rules)}. "
            "The rejected rows give the reasons for each."
        )
        if any(check.by_contract for check, _ in broken):  # The profile tells of the others.
            notices.append(Notice(Code.REJECTED_ROWS, text, rows=(by_checks.first,)))
    for check, rows in broken:
        if not check.rejects:
            text = f"The {check.severity} rule {check.rule} is broken by {rows}. {check.message}"
            notices.append(Notice(Code.RULE_BROKEN, text, check.column, (rows.first,)))
    notices += [violation.notice for violation in dataset_violations if not violation.fails_file]

    failures = [profile.failure] if profile.failure else []
    code = "rows_rejected" if rejected else "bad_file"
    if not (failures or plan.contract.policy.cast_to_string) and profile.type_failures:
        failures, code = (
            [each.text for each in profile.type_failures[:_MOST_TOLD]],
            Code.OTHER_TYPES,
        )
    faulty = [counts[each] for each in (_BY_CHECKS, _DAMAGED) if each in counts]
    if faulty and plan.contract.policy.fail_on_quarantine:
        rows = RowCount(sum(each.number for each in faulty), min(each.first for each in faulty))
        failures.append(
            f"The contract allows no rejected row, and this file has {rows}. "
            "Correct the rejected rows and upload the file again."
        )
    failures += [violation.notice.text for violation in dataset_violations if violation.fails_file]
    return FileOutcome(rejected, notices, " ".join(failures) or None, code)
