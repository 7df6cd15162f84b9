"""DataFrame to DataFrame: bronze, silver, quarantine and gold. Nothing here touches a table."""

from spark_jobs.transforms.bronze import to_bronze
from spark_jobs.transforms.gold import to_gold
from spark_jobs.transforms.plan import FileOutcome, Parent, PastReferences, Plan, Validation
from spark_jobs.transforms.rule_sql import check_rules
from spark_jobs.transforms.validation import validate
