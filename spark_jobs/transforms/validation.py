"""Bronze to silver and quarantine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from types import MappingProxyType

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import ERROR, LAST_ROW_ID, LINEAGE, RETRACTS, ROW_ID, SOURCE_INPUT
from lakedock.schema import FolderFile
from spark_jobs.transforms import violations
from spark_jobs.transforms.checks import Check, row_checks
from spark_jobs.transforms.dataset_rules import DatasetViolation, check_dataset_rules
from spark_jobs.transforms.key_conflicts import conflict_notices
from spark_jobs.transforms.naming import REJECTED, named, sent_name
from spark_jobs.transforms.outcomes import count_by_file, outcome_of
from spark_jobs.transforms.plan import Parent, PastReferences, Plan, Validation
from spark_jobs.transforms.quarantine import to_quarantine
from spark_jobs.transforms.references import with_references
from spark_jobs.transforms.rule_sql import check_rules, holds
from spark_jobs.transforms.silver import comparable_value, drop_duplicates, spellings, to_silver
from spark_jobs.transforms.suspects import Suspects, drop_suspected, only
from spark_jobs.transforms.typed_rows import TypedRows


@contextmanager
def validate(
    bronze: DataFrame,
    plan: Plan,
    files: Sequence[FolderFile],
    *,
    parents: Mapping[str, Parent] = MappingProxyType({}),
    past: PastReferences | None = None,
    earlier_silver: DataFrame | None = None,
    suspects: Suspects | None = None,
) -> Iterator[Validation]:
    """Type and check the bronze rows of `files`. Use the result's frames before leaving the block.

    If there are checks, they all run in one pass whose result is cached, so that
    the outcomes, silver and quarantine agree. One file may come with `suspects`, the only rows
    that can be duplicates.
    """
    typed = TypedRows(bronze, plan, files)
    rows, references = with_references(typed, plan, parents, past)
    checks = [*row_checks(typed, plan), *references]
    is_counted = bool(checks) or plan.contract.policy.fail_on_quarantine
    checked = _with_violations(rows, typed, plan, checks)
    with ExitStack() as cache:
        try:
            if checks:
                cache.callback(checked.persist().unpersist)
            counts = count_by_file(checked) if is_counted else {}
            distinct = _distinct(bronze, checked, plan, files, suspects, is_cached=bool(checks))
            dataset_violations = check_dataset_rules(distinct, plan.contract.dataset_rules, files)
            for file_id, notice in conflict_notices(distinct, plan).items():
                dataset_violations[file_id].append(DatasetViolation(notice, fails_file=False))
        except PySparkException:
            check_rules(
                bronze.sparkSession, plan.contract, plan.schema
            )  # Name the rule, if one was the cause.
            raise
        if checks:
            quarantine = to_quarantine(checked.where(REJECTED), plan, checks, sent_name)
        else:
            set_aside = bronze.where(F.col(ERROR).isNotNull())
            quarantine = to_quarantine(set_aside, plan, checks, lambda column: column.name)
        yield Validation(
            silver=to_silver(distinct, plan, files, earlier_silver),
            quarantine=quarantine,
            outcomes={
                file.id: outcome_of(
                    file, plan, checks, counts.get(file.id, {}), dataset_violations[file.id]
                )
                for file in files
            },
        )


def _distinct(
    bronze: DataFrame,
    checked: DataFrame,
    plan: Plan,
    files: Sequence[FolderFile],
    suspects: Suspects | None,
    *,
    is_cached: bool,
) -> DataFrame:
    accepted = checked.where(~F.col(REJECTED))
    if suspects is None:
        return drop_duplicates(accepted, plan)
    if not len(suspects):
        return accepted.withColumn(LAST_ROW_ID, F.col(ROW_ID))
    if is_cached:
        among = only(checked, suspects)
    else:  # Pick them first, or Spark would type every row twice.
        typed = TypedRows(only(bronze, suspects), plan, files)
        among = _with_violations(typed.rows, typed, plan, [])
    return drop_suspected(accepted, plan, suspects, among.where(~F.col(REJECTED)))


def _with_violations(
    rows: DataFrame, typed: TypedRows, plan: Plan, checks: Sequence[Check]
) -> DataFrame:
    """Silver's values, the checks that each row breaks, and bronze's values for rejected rows."""
    is_rejected = F.col(ERROR).isNotNull() | violations.rejects()
    delete_when = plan.contract.delete_when
    sent = [sent_name(column) for column in plan.schema.columns] if checks else []
    return rows.select("*", *violations.columns_for(checks)).select(
        *(
            comparable_value(typed, each, plan).alias(each.name)
            for each in plan.schema.silver_columns
        ),
        *map(named, (*LINEAGE, *plan.lineage_names, *spellings(plan), ERROR, SOURCE_INPUT)),
        *([holds(delete_when).alias(RETRACTS)] if delete_when else []),
        *violations.kept(),
        is_rejected.alias(REJECTED),
        *(F.when(is_rejected, named(name)).alias(name) for name in sent),
    )
