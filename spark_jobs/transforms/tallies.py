"""What each file is told: its rejected rows, its warnings, and whether it fails."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakedock.layout import Member
from lakedock.layout.wording import counted
from lakedock.names import ERROR, FILE_ID, ROW_ID
from spark_jobs.transforms.checks import Check
from spark_jobs.transforms.dataset_rules import Breach
from spark_jobs.transforms.naming import REJECTED, flag_name
from spark_jobs.transforms.plan import Plan, Tally
from spark_jobs.transforms.quarantine import is_not_data

Counts = Mapping[str, Any]


def count_by_file(judged: DataFrame, checks: Sequence[Check]) -> dict[str, Counts]:
    """One action for all the checks."""
    conditions = {
        "rejected": F.col(REJECTED),
        "faulty": F.col(REJECTED) & ~is_not_data(),
        "broken": F.col(REJECTED) & F.col(ERROR).isNull(),
    }
    for number in range(len(checks)):
        conditions[flag_name(number)] = ~F.col(flag_name(number)).eqNullSafe(False)
    counts = [each for name, holds in conditions.items() for each in _count(name, holds)]
    return {row[FILE_ID]: row.asDict() for row in judged.groupBy(FILE_ID).agg(*counts).collect()}


def _count(name: str, condition: Column) -> tuple[Column, Column]:
    first = F.min(F.when(condition, F.col(ROW_ID)))
    return F.count_if(condition).alias(name), first.alias(f"{name}_first")


def tally(
    file: Member,
    plan: Plan,
    checks: Sequence[Check],
    counts: Counts | None,
    breaches: Sequence[Breach],
) -> Tally:
    """Without `counts`, only the rows that the reader set aside are rejected."""
    profile = file.facts.profile
    counts = counts or {"rejected": profile.set_aside}
    broken = [
        (check, flag_name(number))
        for number, check in enumerate(checks)
        if counts.get(flag_name(number))
    ]

    warnings = []
    if counts.get("broken"):
        rules = [f"{check.rule} ({counts[flag]:,})" for check, flag in broken if check.rejects]
        warnings.append(
            f"The contract rejected {_rows(counts, 'broken')}, by {', '.join(rules)}. "
            "The rejected rows give the reasons for each."
        )
    warnings += [
        f"The {check.severity} rule {check.rule} is broken by {_rows(counts, flag)}. "
        f"{check.message}"
        for check, flag in broken
        if not check.rejects
    ]
    warnings += [breach.message for breach in breaches if not breach.fails_file]

    failures = [profile.failure] if profile.failure else []
    if plan.terms.policy.fail_on_quarantine and counts.get("faulty"):
        failures.append(
            f"The contract allows no rejected row, and this file has {_rows(counts, 'faulty')}. "
            "Correct the rejected rows and upload the file again."
        )
    failures += [breach.message for breach in breaches if breach.fails_file]
    return Tally(counts["rejected"], warnings, " ".join(failures) or None)


def _rows(counts: Counts, name: str) -> str:
    which = "row" if counts[name] == 1 else "the first is row"
    return f"{counted(counts[name], 'row')} ({which} {counts[f'{name}_first']})"
