"""How many tasks some files' rows are worth."""

from collections.abc import Sequence
from math import ceil

from pyspark.sql import DataFrame

from lakedock.names import Layer
from lakedock.schema import FolderFile
from spark_jobs.lake.tables import Tables, of_files

_ROWS_PER_FILE = 1000  # What opening a data file costs.
_FEW_CELLS = 500_000
_SMALLEST_SPLIT = 2**19
_CELLS_PER_TASK = 6_000_000  # Another folder's task waits for one to end.


def in_one_task_if_few(rows: DataFrame, files: Sequence[FolderFile]) -> DataFrame:
    """One task groups and sorts without a shuffle, and each shuffle is a Spark job of its own."""
    return rows.coalesce(1) if _cells(files) <= _FEW_CELLS else rows


def bronze_of(tables: Tables, files: Sequence[FolderFile]) -> DataFrame:
    """In equal tasks, so that no core idles during the last."""
    ids, cells = sorted(file.id for file in files), _cells(files)
    if cells <= _FEW_CELLS:
        return tables.read(Layer.BRONZE).where(of_files(ids)).coalesce(1)
    cores = int(tables.spark.conf.get("spark.sql.shuffle.partitions") or 1)
    tasks = cores * ceil(cells / _CELLS_PER_TASK / cores)
    size = sum(file.file_size_in_bytes for file in tables.data_files(Layer.BRONZE, ids))
    split = max(ceil(size / tasks), _SMALLEST_SPLIT)
    return tables.read(Layer.BRONZE, split_bytes=split).where(of_files(ids))


def _cells(files: Sequence[FolderFile]) -> int:
    return sum((f.profile.records + _ROWS_PER_FILE) * len(f.profile.columns) for f in files)
