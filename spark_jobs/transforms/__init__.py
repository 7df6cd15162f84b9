"""DataFrame to DataFrame: bronze, silver, quarantine and gold. Nothing here touches a table."""

from spark_jobs.transforms.bronze import to_bronze
from spark_jobs.transforms.gold import shrink_failure, to_gold
from spark_jobs.transforms.plan import Parent, Plan, Standing, Tally, Verdict
from spark_jobs.transforms.rules import check_rules
from spark_jobs.transforms.verdicts import judge

__all__ = [
    "Parent",
    "Plan",
    "Standing",
    "Tally",
    "Verdict",
    "check_rules",
    "judge",
    "shrink_failure",
    "to_bronze",
    "to_gold",
]
