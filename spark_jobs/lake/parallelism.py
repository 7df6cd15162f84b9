"""How many tasks some files' rows are worth."""

from collections.abc import Sequence
from math import ceil

from pyspark.sql import DataFrame

from lakedock.schema import FolderFile

_ROWS_PER_FILE = 1000  # What opening a data file costs.
_FEW_CELLS = 500_000
_CELLS_PER_TASK = 3_000_000  # Another folder's task waits for one to end.


def in_one_task_if_few(rows: DataFrame, files: Sequence[FolderFile]) -> DataFrame:
    """One task groups and sorts without a shuffle, and each shuffle is a Spark job of its own."""
    return rows.coalesce(1) if _cells(files) <= _FEW_CELLS else rows


def in_even_tasks(rows: DataFrame, files: Sequence[FolderFile]) -> DataFrame:
    """Join small splits into equal tasks, so that no core idles during the last."""
    if (cells := _cells(files)) <= _FEW_CELLS:
        return rows.coalesce(1)
    cores = int(rows.sparkSession.conf.get("spark.sql.shuffle.partitions") or 1)
    return rows.coalesce(cores * ceil(cells / _CELLS_PER_TASK / cores))


def _cells(files: Sequence[FolderFile]) -> int:
    return sum((f.profile.records + _ROWS_PER_FILE) * len(f.profile.columns) for f in files)
