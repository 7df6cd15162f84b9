"""Appending new files' rows to a large gold table, instead of writing all of it again."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.contracts import Strategy
from lakedock.names import Layer
from lakedock.schema import FolderFile
from lakedock.settings import get_settings
from spark_jobs.lake.tables import Tables
from spark_jobs.steps.gold_inputs import silver_of
from spark_jobs.transforms import Plan, to_gold
from spark_jobs.transforms.naming import named

_HASH = "__hash"
_ROWS_PER_FILE = 5000  # Opening a data file costs about as much as reading so many rows.
_MOST_NEW_ROWS = 200_000  # The new rows are broadcast, so they must fit in memory.


def append_is_quicker(plan: Plan, new: Sequence[FolderFile]) -> bool:
    """Ask only for new files that left the other files' silver rows unchanged."""
    added, earlier = sum(file.profile.records for file in new), len(plan.files) - len(new)
    if plan.contract.strategy is not Strategy.APPEND or added > _MOST_NEW_ROWS or not earlier:
        return False
    if plan.masked_doubles:  # Equal rows can look different, so gold cannot say what it lacks.
        return False
    rows = sum(file.profile.records for file in plan.files) - added
    return rows + _ROWS_PER_FILE * earlier >= get_settings().large_folder_rows


def append_to_gold(tables: Tables, plan: Plan, new: Sequence[FolderFile]) -> None:
    """Append the files' rows that gold lacks, so that a repeat adds nothing."""
    silver = silver_of(tables, new)
    rows, sent = (
        to_gold(silver, plan, of_one_file=len(new) == 1),
        to_gold(silver, plan, of_one_file=True),
    )
    gold = tables.read(Layer.GOLD)
    # If gold has none of the rows' values in one column, its other columns need no scan.
    probe = [_most_varied(sent)]
    if not _maybe_in(gold.select(*map(named, probe)), sent, probe).isEmpty():
        held = _maybe_in(gold, sent, sent.columns)
        if plan.keyed_columns:  # Gold has no row keys, so count the look-alike rows in silver.
            rows = to_gold(_maybe_in(tables.read(Layer.SILVER), sent, sent.columns), plan)
        rows = rows.exceptAll(held)
    tables.append(Layer.GOLD, rows)


def _most_varied(rows: DataFrame) -> str:
    sample = rows.limit(1000).toArrow()

    def rank(name: str) -> tuple[int, bool]:
        values = sample.column(name)
        return len(values.unique()), values.type != "string"  # Numbers are the quickest to scan.

    return max(rows.columns, key=rank)


def _maybe_in(table: DataFrame, rows: DataFrame, names: list[str]) -> DataFrame:
    """The table's rows whose values in these columns `rows` has, and by chance a few more."""
    hashed = F.xxhash64(*map(named, names)).alias(_HASH)
    wanted = F.broadcast(rows.select(hashed))
    return table.select("*", hashed).join(wanted, on=_HASH, how="left_semi").drop(_HASH)
