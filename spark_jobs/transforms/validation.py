"""Bronze to silver and quarantine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from types import MappingProxyType

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import ERROR, LINEAGE, SOURCE_INPUT
from lakedock.schema import FolderFile
from spark_jobs.transforms import findings
from spark_jobs.transforms.checks import Check, row_checks
from spark_jobs.transforms.dataset_rules import find_breaches
from spark_jobs.transforms.naming import REJECTED, named, sent_name
from spark_jobs.transforms.outcomes import count_by_file, tally
from spark_jobs.transforms.plan import Parent, PastReferences, Plan, Validation
from spark_jobs.transforms.quarantine import to_quarantine
from spark_jobs.transforms.references import with_references
from spark_jobs.transforms.rule_sql import check_rules
from spark_jobs.transforms.silver import comparable_value, first_of_equals, to_silver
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
) -> Iterator[Validation]:
    """Judge the bronze rows of `files`. Use the verdict's frames before leaving the block.

    Where rows can break anything, all checks run in one pass whose result is cached, so that
    the tallies, silver and quarantine agree. Otherwise no Spark action runs here.
    """
    typed = TypedRows(bronze, plan, files)
    rows, references = with_references(typed, plan, parents, past)
    checks = [*row_checks(typed, plan), *references]
    is_counted = bool(checks) or plan.terms.policy.fail_on_quarantine
    judged = _judged(rows, typed, plan, checks)
    distinct = first_of_equals(judged.where(~F.col(REJECTED)), plan)
    with ExitStack() as cache:
        try:
            if checks:
                cache.callback(judged.persist().unpersist)
            counts = count_by_file(judged) if is_counted else {}
            breaches = find_breaches(distinct, plan.terms.dataset_rules, files)
        except PySparkException:
            check_rules(bronze.sparkSession, plan.contract, plan.schema)  # Was a rule to blame?
            raise
        if checks:
            quarantine = to_quarantine(judged.where(REJECTED), plan, checks, sent_name)
        else:
            set_aside = bronze.where(F.col(ERROR).isNotNull())
            quarantine = to_quarantine(set_aside, plan, checks, lambda column: column.name)
        yield Validation(
            silver=to_silver(distinct, plan, files, earlier_silver),
            quarantine=quarantine,
            outcomes={
                file.id: tally(file, plan, checks, counts.get(file.id, {}), breaches[file.id])
                for file in files
            },
        )


def _judged(rows: DataFrame, typed: TypedRows, plan: Plan, checks: Sequence[Check]) -> DataFrame:
    """Silver's values, the findings of the checks, and bronze's values for rejected rows."""
    is_rejected = F.col(ERROR).isNotNull() | findings.rejects()
    sent = [sent_name(column) for column in plan.schema.columns] if checks else []
    return rows.select("*", *findings.columns_for(checks)).select(
        *(
            comparable_value(typed, each, plan).alias(each.name)
            for each in plan.schema.silver_columns
        ),
        *map(named, (*LINEAGE, *plan.lineage_names, ERROR, SOURCE_INPUT)),
        *findings.kept(),
        is_rejected.alias(REJECTED),
        *(F.when(is_rejected, named(name)).alias(name) for name in sent),
    )
