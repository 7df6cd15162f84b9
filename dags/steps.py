"""What the DAGs share: one task for each step of a job."""

from datetime import timedelta
from typing import Any

from airflow.sdk import Param, chain, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

# The dispatcher limits how many runs there are, and tries again when a whole run has failed.
JOB_DAG: dict[str, Any] = {
    "schedule": None,
    "is_paused_upon_creation": False,
    "max_active_runs": 64,
    "tags": ["lakedock"],
    "default_args": {
        "retries": 2,  # Each step is safe to repeat.
        "retry_delay": timedelta(seconds=2),
        "execution_timeout": timedelta(hours=6),
    },
}
FILE_ID = {"file_id": Param(None, type=["string", "null"], description="As on the file's page")}


@task
def step(name: str | None, dag_run: Any = None) -> None:
    from spark_jobs import steps  # Here, so that parsing a DAG does not load Spark.

    run = steps.DagRun(
        dag_id=dag_run.dag_id,
        run_id=dag_run.run_id,
        clear_number=dag_run.clear_number or 0,
        file_id=(dag_run.conf or {}).get("file_id"),
        user=dag_run.triggering_user_name,
    )
    try:
        steps.run_step(run, name)
    except steps.NothingToDo as reason:
        raise AirflowSkipException(str(reason)) from None
    except steps.StepFailedForGood as reason:
        raise AirflowFailException(str(reason)) from None


def chain_steps(*names: str) -> None:
    chain(*(step.override(task_id=name)(name) for name in names))
