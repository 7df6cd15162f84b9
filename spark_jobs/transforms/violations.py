"""The checks that a row breaks, as short text such as `3,-7`.

A code is a check's place in the list, from 1, and negative if the check could not be worked out
for the row. All share one column, so that Spark's later plans do not grow with the contract.
"""

from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F

from spark_jobs.transforms.checks import Check

_REJECTING = "__rejecting"
_OTHER = "__other"


def columns_for(checks: Sequence[Check]) -> list[Column]:
    rejecting, other = [], []
    for code, check in enumerate(checks, 1):
        answer = F.coalesce(check.broken.cast("int") + 1, F.lit(3))
        found = F.elt(answer, F.lit(None).cast("string"), F.lit(str(code)), F.lit(str(-code)))
        if check.rejects:
            rejecting.append(found)
        else:
            other.append(found)
    return [F.concat_ws(",", *rejecting).alias(_REJECTING), F.concat_ws(",", *other).alias(_OTHER)]


def kept() -> list[Column]:
    return [F.col(_REJECTING), F.col(_OTHER)]


def rejects() -> Column:
    return F.col(_REJECTING) != ""


def has_other() -> Column:
    return F.col(_OTHER) != ""


def codes() -> Column:
    """An array of the row's codes, those that reject it first."""
    return F.array_remove(F.split(F.concat_ws(",", *kept()), ","), "").cast("array<int>")
