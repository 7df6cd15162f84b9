from datetime import UTC, datetime

from spark_jobs.transforms.views import run_to_bronze, with_earlier_runs


def test_runs_with_other_columns_are_matched_by_name(spark):
    now = datetime.now(UTC)
    earlier = run_to_bronze(spark.sql("SELECT 1 AS gone, 2 AS `a.b`"), "first", now)
    latest = run_to_bronze(spark.sql("SELECT 2.5D AS `a.b`, 'x' AS added"), "second", now)
    rows = with_earlier_runs(latest, earlier, ["a.b", "added", "gone"]).drop("_materialized_at")
    assert set(map(tuple, rows.collect())) == {
        ("2", None, "1", "first"),
        ("2.5", "x", None, "second"),
    }
