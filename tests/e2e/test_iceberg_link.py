"""Spark Connect writes Iceberg tables in the JDBC catalog, and Spark and Trino read each result."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from pyspark.sql import functions as F

from lakedock.errors import LakedockError
from lakedock.sql import trino
from lakedock.storage.catalog import catalog
from spark_jobs.lake.erasure import drop_table
from tests.support.api import random_code

pytestmark = pytest.mark.xdist_group("sql")  # These run no job, so either worker may take them.

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)
SYSTEM = trino.Context(trino.SYSTEM_USER)


class Table:
    def __init__(self, spark):
        self.spark = spark
        self.identifier = ("bronze", random_code("link"))
        self.name = ".".join(("lake", *self.identifier))

    def frame(self, file_id, *amounts):
        rows = [
            (amount, file_id, f"{file_id}.csv", NOON, row) for row, amount in enumerate(amounts, 2)
        ]
        lineage = "_file_id string, _source_file string, _ingested_at timestamp, _ROW_ID bigint"
        return self.spark.createDataFrame(rows, f"amount bigint, {lineage}")

    def assert_holds(self, *expected):
        """Both engines see exactly these (file, row, amount), with the rest of the lineage."""
        columns = "_file_id, _ROW_ID, amount, _source_file"
        wanted = [[*row, f"{row[0]}.csv", NOON.timestamp()] for row in expected]
        in_spark = f"SELECT {columns}, unix_seconds(_ingested_at) FROM {self.name}"
        assert sorted(map(list, self.spark.sql(in_spark).collect())) == wanted
        in_trino = f"SELECT {columns.lower()}, to_unixtime(_ingested_at) FROM {self.name}"
        assert sorted(trino.run(in_trino, SYSTEM)) == wanted


@pytest.fixture
def table(stack, spark):
    table = Table(spark)
    writer = table.frame("a", 10, 20).writeTo(table.name).partitionedBy(F.col("_file_id"))
    writer.tableProperty("format-version", "2").create()
    yield table
    drop_table(*table.identifier)


def test_append_then_replace_one_files_rows(table):
    table.frame("b", 30).writeTo(table.name).append()
    table.assert_holds(("a", 2, 10), ("a", 3, 20), ("b", 2, 30))

    table.frame("a", 11).writeTo(table.name).overwrite(F.col("_file_id") == "a")
    table.assert_holds(("a", 2, 11), ("b", 2, 30))


def test_merge_changes_rows_in_place(table):
    table.spark.sql(
        f"MERGE INTO {table.name} old USING {{changes}} new "
        "ON old._file_id = new._file_id AND old._ROW_ID = new._ROW_ID "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        changes=table.frame("a", 10, 21, 31),
    )
    table.assert_holds(("a", 2, 10), ("a", 3, 21), ("a", 4, 31))


def test_replace_with_other_types_then_expire_the_old_files(table):
    location = Path(catalog().load_table(table.identifier).location().removeprefix("file://"))
    old_files = set(location.rglob("*.parquet"))
    table.spark.sql(
        f"CREATE OR REPLACE TABLE {table.name} PARTITIONED BY (_file_id) AS "
        "SELECT CAST(amount AS string) AS amount, _file_id, _source_file, _ingested_at, _ROW_ID "
        f"FROM {table.name}"
    )
    table.assert_holds(("a", 2, "10"), ("a", 3, "20"))

    table.spark.sql(
        f"CALL lake.system.expire_snapshots(table => '{table.name}', "
        "older_than => TIMESTAMP '2999-01-01 00:00:00', retain_last => 1)"
    ).collect()
    table.assert_holds(("a", 2, "10"), ("a", 3, "20"))
    assert old_files
    assert not old_files & set(location.rglob("*"))


def test_trino_shows_row_id_in_lower_case_and_cannot_write(table):
    described = [row[0] for row in trino.run(f"DESCRIBE {table.name}", SYSTEM)]
    assert described == ["amount", "_file_id", "_source_file", "_ingested_at", "_row_id"]
    with pytest.raises(LakedockError):
        trino.run(f"DELETE FROM {table.name}", SYSTEM)
    table.assert_holds(("a", 2, 10), ("a", 3, 20))
