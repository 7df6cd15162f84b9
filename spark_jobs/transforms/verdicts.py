"""Bronze to silver and quarantine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from types import MappingProxyType

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakedock.layout import Member
from lakedock.names import ERROR, LINEAGE, SOURCE_INPUT
from spark_jobs.transforms.checks import Check, row_checks
from spark_jobs.transforms.dataset_rules import find_breaches
from spark_jobs.transforms.naming import REJECTED, flag_name, named, sent_name
from spark_jobs.transforms.plan import Parent, Plan, Verdict
from spark_jobs.transforms.quarantine import to_quarantine
from spark_jobs.transforms.references import with_references
from spark_jobs.transforms.rules import check_rules
from spark_jobs.transforms.silver import comparable_value, first_of_equals, to_silver
from spark_jobs.transforms.tallies import count_by_file, tally
from spark_jobs.transforms.typed_rows import TypedRows


@contextmanager
def judge(
    bronze: DataFrame,
    plan: Plan,
    files: Sequence[Member],
    *,
    parents: Mapping[str, Parent] = MappingProxyType({}),
    earlier_silver: DataFrame | None = None,
) -> Iterator[Verdict]:
    """Judge the bronze rows of `files`. Use the verdict's frames before leaving the block.

    Where rows can break anything, all checks run in one pass whose result is cached, so that
    the tallies, silver and quarantine agree. Otherwise no Spark action runs here.
    """
    typed = TypedRows(bronze, plan, files)
    rows, references = with_references(typed, plan, parents)
    checks = [*row_checks(typed, plan), *references]
    is_counted = bool(checks) or plan.terms.policy.fail_on_quarantine
    judged = _judged(rows, typed, plan, checks)
    distinct = first_of_equals(judged.where(~F.col(REJECTED)), plan)
    with ExitStack() as cache:
        try:
            if checks:
                cache.callback(judged.persist().unpersist)
            counts = count_by_file(judged, checks) if is_counted else {}
            breaches = find_breaches(distinct, plan.terms.dataset_rules, files)
        except PySparkException:
            check_rules(bronze.sparkSession, plan.contract, plan.layout)  # Was a rule to blame?
            raise
        if checks:
            quarantine = to_quarantine(judged.where(REJECTED), plan, checks, sent_name)
        else:
            set_aside = bronze.where(F.col(ERROR).isNotNull())
            quarantine = to_quarantine(set_aside, plan, checks, lambda column: column.name)
        yield Verdict(
            silver=to_silver(distinct, plan, files, earlier_silver),
            quarantine=quarantine,
            tallies={
                file.id: tally(file, plan, checks, counts.get(file.id), breaches[file.id])
                for file in files
            },
        )


def _judged(rows: DataFrame, typed: TypedRows, plan: Plan, checks: Sequence[Check]) -> DataFrame:
    """Silver's values, a flag for each check, and bronze's for rejected rows."""
    is_record = F.col(ERROR).isNull()
    flags = [flag_name(number) for number in range(len(checks))]
    is_rejected = [~is_record]
    is_rejected += [
        ~F.col(flag).eqNullSafe(False)
        for flag, check in zip(flags, checks, strict=True)
        if check.rejects
    ]
    kept = [named(name) for name in (*LINEAGE, *plan.lineage_names, ERROR, SOURCE_INPUT)]
    values = [comparable_value(typed, c, plan).alias(c.name) for c in plan.layout.silver_columns]
    if not checks:
        return rows.select(*values, *kept, is_rejected[0].alias(REJECTED))

    broken = [(is_record & c.broken).alias(flag) for flag, c in zip(flags, checks, strict=True)]
    sent = [sent_name(column) for column in plan.layout.columns]
    return (
        rows.select("*", *broken)
        .select("*", _any(is_rejected).alias(REJECTED))
        .select(
            *values,
            *kept,
            *flags,
            REJECTED,
            *(F.when(F.col(REJECTED), named(name)).alias(name) for name in sent),
        )
    )


def _any(conditions: list[Column]) -> Column:
    # A chain of hundreds of ORs would nest deeper than Spark Connect's messages may.
    return F.greatest(F.lit(False), *conditions)
