"""Appending a new file's rows to a large gold table, instead of writing all of it again."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.contracts import Strategy
from lakedock.names import Layer
from lakedock.settings import get_settings
from registry_schema import File
from spark_jobs.lake.tables import Tables, of_files
from spark_jobs.transforms import Plan, to_gold
from spark_jobs.transforms.naming import named

_VALUES = "__values"
_ROWS_PER_FILE = 5000  # Opening a data file costs about as much as reading so many rows.
_MOST_NEW_ROWS = 200_000  # The new rows are broadcast, so they must fit in memory.


def append_is_quicker(tables: Tables, plan: Plan, file: File) -> bool:
    """Ask only for a new file that left the other files' silver rows unchanged."""
    if plan.contract.strategy is not Strategy.APPEND or file.rows_silver > _MOST_NEW_ROWS:
        return False
    if plan.masked_doubles:  # Equal rows can look different, so gold cannot say what it lacks.
        return False
    rows = tables.last_commit(Layer.SILVER, "total-records") - file.rows_silver
    return rows + _ROWS_PER_FILE * (len(plan.files) - 1) >= get_settings().large_folder_rows


def append_to_gold(tables: Tables, plan: Plan, file: File) -> None:
    """Append the file's rows that gold lacks, so that a repeat adds nothing."""
    silver = tables.read(Layer.SILVER).where(of_files([str(file.id)]))
    rows = to_gold(silver, plan, of_one_file=True)
    gold = tables.read(Layer.GOLD)
    # If gold has none of the rows' values in one column, its other columns need no scan.
    probe = [_most_varied(rows)]
    if not _also_in(gold.select(*map(named, probe)), rows, probe).isEmpty():
        held = _also_in(gold, rows, rows.columns)
        if plan.keyed_columns:  # Gold has no row keys, so count the look-alike rows in silver.
            rows = to_gold(_also_in(tables.read(Layer.SILVER), rows, rows.columns), plan)
        rows = rows.exceptAll(held)
    tables.append(Layer.GOLD, rows)


def _most_varied(rows: DataFrame) -> str:
    sample = rows.limit(1000).toArrow()

    def rank(name: str) -> tuple[int, bool]:
        values = sample.column(name)
        return len(values.unique()), values.type != "string"  # Numbers are the quickest to scan.

    return max(rows.columns, key=rank)


def _also_in(table: DataFrame, rows: DataFrame, names: list[str]) -> DataFrame:
    """The table's rows whose values in these columns `rows` has. A struct takes nulls as equal."""
    values = F.struct(*map(named, names)).alias(_VALUES)
    wanted = F.broadcast(rows.select(values))
    return table.select("*", values).join(wanted, on=_VALUES, how="left_semi").drop(_VALUES)
