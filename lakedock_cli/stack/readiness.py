"""The last steps of `up`, which warm the services up and show that they can do real work."""

from contextlib import closing
from datetime import datetime

import pyarrow as pa

from lakedock.dispatcher.airflow import Airflow
from lakedock.errors import LakedockError
from lakedock.health import check_health
from lakedock.names import Layer
from lakedock.registry.jobs import DAGS
from lakedock.settings import get_settings
from lakedock.sql import trino
from lakedock.storage.catalog import catalog
from lakedock_cli.console import say
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.placement import uses_spark_cluster
from lakedock_cli.stack.running import RunningStack
from spark_jobs.lake.erasure import drop_table


def warm_up(stack: RunningStack, service: str) -> None:
    """Have a service that has just started do its first, slow piece of work."""
    if step := _WARM_UPS.get(service):
        step(stack)


def warn_of_unreachable_services(stack: RunningStack) -> None:
    """Only warn, since an external service may need this stack before it can start."""
    bundled_as = {"airflow": "airflow-api", "spark": "spark", "trino": "trino"}
    if elsewhere := [name for name, own in bundled_as.items() if own not in stack.services]:
        for name, healthy in check_health(elsewhere).items():
            if not healthy:
                say(f"Warning: nothing healthy answers at LAKEDOCK_{name.upper()}_URL yet.")


def _run_spark_job(stack: RunningStack) -> None:
    from spark_jobs.steps import warm_up  # Importing Spark takes seconds.

    if uses_spark_cluster(stack.environment):
        say("  spark is waiting for a worker that has LAKEDOCK_SPARK_MEMORY to spare")
    warm_up()


def _wait_for_dags(stack: RunningStack) -> None:
    def problem(airflow: Airflow) -> str | None:
        known = airflow.call("GET", "/api/v2/dags")["dags"]
        if missing := set(DAGS.values()) - {dag["dag_id"] for dag in known}:
            broken = airflow.call("GET", "/api/v2/importErrors")["import_errors"]
            started_at = stack.supervisor.latest_start("dag-processor").started_at
            for error in broken:  # An error from an earlier start may have been fixed since.
                if datetime.fromisoformat(error["timestamp"]).timestamp() > started_at:
                    raise StackError(f"Airflow cannot load a DAG:\n{error['stack_trace']}")
            return f"Airflow does not know {', '.join(sorted(missing))}"
        return None

    with closing(Airflow(get_settings())) as airflow:
        stack.wait("dag-processor", lambda pid: problem(airflow))


def _read_table(stack: RunningStack) -> None:
    """Trino answers for its catalog before it can scan a table, and its first scan is slow."""
    # Trino may not see staging. With no double underscore, this is no folder's or view's name.
    schema, name = str(Layer.QUARANTINE), "start_up_probe"
    rows = pa.table({"word": ["ready"]})

    def problem(pid: int | None) -> str | None:
        try:
            trino.run(
                f"SELECT DISTINCT word FROM {name}", trino.Context(trino.SYSTEM_USER, schema=schema)
            )
        except LakedockError as error:
            return error.message
        return None

    drop_table(schema, name)
    try:
        catalog().create_table((schema, name), rows.schema).append(rows)
        stack.wait("trino", problem)
    finally:
        drop_table(schema, name)


_WARM_UPS = {"spark": _run_spark_job, "trino": _read_table, "dag-processor": _wait_for_dags}
