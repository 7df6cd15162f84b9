"""Every hour, queue maintenance for each folder and view that has changed of late.

It also queues the deletion of the files whose retention period has ended. The work itself runs in
`maintain_tables` and `remove_file`. This DAG is safe to trigger at any time.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, task


@task(retries=2)
def queue_jobs() -> int:
    from spark_jobs.steps import queue_maintenance  # Here, so that parsing does not load Spark.

    return queue_maintenance()


with DAG(
    "maintain_lake",
    doc_md=__doc__,
    schedule="@hourly",
    start_date=datetime(2024, 1, 1, tzinfo=UTC),
    catchup=False,
    is_paused_upon_creation=False,
    max_active_runs=1,
    tags=["lakedock"],
):
    queue_jobs()
