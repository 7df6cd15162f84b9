"""From a view's staging table to its three layers, one commit each."""

from datetime import UTC, datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import ROW_ID, RUN_ID, STAGING, Layer
from lakedock.views.runs import ViewRun
from spark_jobs.lake.tables import Tables
from spark_jobs.transforms import views as transforms


def write_layers(
    tables: Tables, run: ViewRun, earlier: list[ViewRun], *, distinct: bool
) -> list[dict[str, str]]:
    """Make the staged result the view's latest run, and return gold's names and types."""
    names, at = list(map(_stored, run["columns"])), datetime.now(UTC)
    result = tables.read(STAGING).toDF(*names)

    _write_bronze(tables, transforms.run_to_bronze(result, run["id"], at), run, earlier)
    tables.replace_all(
        Layer.SILVER, transforms.run_to_silver(result, run["id"], at, distinct=distinct)
    )
    gold = transforms.run_to_gold(tables.read(Layer.SILVER))
    tables.replace_all(Layer.GOLD, gold)
    return [{"name": name.lower(), "type": type_} for name, type_ in gold.dtypes]


def _write_bronze(tables: Tables, rows: DataFrame, run: ViewRun, earlier: list[ViewRun]) -> None:
    if not earlier:
        tables.replace_all(Layer.BRONZE, rows, RUN_ID)
        return
    present = tables.read(Layer.BRONZE)
    is_kept = F.col(RUN_ID).isin([old["id"] for old in earlier])
    columns = dict.fromkeys(_stored(name) for each in (run, *earlier) for name in each["columns"])
    if present.columns == rows.columns and len(columns) == len(run["columns"]):
        tables.replace_where(Layer.BRONZE, rows, ~is_kept)
    else:
        all_runs = transforms.with_earlier_runs(rows, present.where(is_kept), list(columns))
        tables.replace_all(Layer.BRONZE, all_runs, RUN_ID, spread=True)


def _stored(name: str) -> str:
    return ROW_ID if name == ROW_ID.lower() else name
