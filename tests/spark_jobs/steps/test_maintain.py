import io
from datetime import UTC, datetime, timedelta

from sqlalchemy import update

from lakedock.registry.db import transaction
from lakedock.storage import warehouse_store
from lakedock.storage.catalog import find_table
from registry_schema import Job, JobKind
from spark_jobs.lake.erasure import expire
from spark_jobs.lake.session import join_session
from spark_jobs.lake.staging import Staging
from spark_jobs.steps import maintain, queue_maintenance
from tests.support.markers import in_objects
from tests.support.pipeline import values


def current(layer, folder):
    table = find_table(layer, folder.table)
    return table, table.current_snapshot()


def test_maintenance_tidies_and_changes_no_row(pipeline, monkeypatch):
    monkeypatch.setattr(maintain, "MANY_MANIFESTS", 2)
    folder, store = pipeline.make_folder(), warehouse_store()
    pipeline.upload(folder, "word\nkept\n")
    gone = pipeline.upload(folder, "word\narchivedword\n")
    pipeline.upload(folder, "word\nalso\n")
    pipeline.do("archive", gone)
    spark, gold = join_session(folder.table), f"lake.gold.{folder.table}"
    spark.range(6, numPartitions=6).selectExpr("string(id) AS word").writeTo(gold).append()
    before = values("gold", folder, "word")
    store.put(f"silver/{folder.table}/data/orphan.parquet", io.BytesIO(b"orphanword"))
    Staging(folder.table).commit()

    assert (queue_maintenance(), queue_maintenance()) == (1, 0)
    assert pipeline.run(pipeline.next_job(folder)).state == "done"

    assert values("gold", folder, "word") == before
    assert current("gold", folder)[1].summary["total-data-files"] == "1"
    silver, snapshot = current("silver", folder)
    assert len(snapshot.manifests(silver.io)) == 1
    assert in_objects(store, f"silver/{folder.table}", "orphanword") == []
    assert list(store.list(f"staging/{folder.table}")) == []
    assert in_objects(store, f"silver/{folder.table}", "archivedword")  # Its snapshot is young.

    expire(
        "silver", folder.table, lambda: None, replaced_before=datetime.now(UTC) + timedelta(hours=1)
    )
    assert len(find_table("silver", folder.table).snapshots()) == 1
    assert in_objects(store, f"silver/{folder.table}", "archivedword") == []
    assert values("silver", folder, "word") == [("also",), ("kept",)]

    with transaction() as session:
        long_ago = datetime.now(UTC) - timedelta(days=2)
        session.execute(
            update(Job).where(Job.kind != JobKind.MAINTAIN).values(finished_at=long_ago)
        )
    assert queue_maintenance() == 0
