"""The steps of `up` that take a stack from answering to doing real work."""

import secrets
from contextlib import suppress
from datetime import datetime

import httpx
import pyarrow as pa

from lakedock import access
from lakedock.errors import LakedockError, NotSignedInError
from lakedock.names import Layer
from lakedock.registry import db
from lakedock.registry.jobs import DAGS
from lakedock.settings import get_settings
from lakedock.sql import trino
from lakedock.storage.catalog import catalog
from lakedock_cli.console import say
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.health import local_http
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.running import RunningStack
from lakedock_cli.stack.templates import uses_spark_cluster
from spark_jobs.lake.erasure import drop_table

FIRST_ADMIN = "admin@lakedock.example"


def ensure_admin(home: Home) -> None:
    """Make the first admin if there is none, and keep a working token for the client commands."""
    with db.transaction() as session:
        admin = access.first_admin(session)
        if admin is None:
            password = secrets.token_urlsafe(15)
            admin = access.create_user(session, email=FIRST_ADMIN, password=password, role="admin")
            home.update("sign-ins", {FIRST_ADMIN: password})
            say(f"Created {FIRST_ADMIN}. Its password is in {home.record_path('sign-ins')}")
        with suppress(NotSignedInError):
            access.authenticate_token(session, home.read("secrets").get("token", ""))
            return
        home.update("secrets", {"token": access.issue_token(session, admin, "local commands")})


def warm_up(stack: RunningStack, service: str) -> None:
    """Have a service that has just started do its first, slow piece of work."""
    if step := _WARM_UPS.get(service):
        step(stack)


def warn_of_silent_services(stack: RunningStack) -> None:
    """No failure, since a service that runs elsewhere may need this stack before it can start."""
    bundled_as = {"airflow": "airflow-api", "spark": "spark", "trino": "trino"}
    if elsewhere := [name for name, own in bundled_as.items() if own not in stack.services]:
        from webapp.health import check_health  # Here, because importing the site takes a second.

        for name, healthy in check_health(elsewhere).items():
            if not healthy:
                say(f"Warning: nothing healthy answers at LAKEDOCK_{name.upper()}_URL yet.")


def _run_spark_job(stack: RunningStack) -> None:
    from spark_jobs.steps import warm_up  # Here, because importing Spark takes seconds.

    if uses_spark_cluster(stack.environment):
        say("  spark is waiting for a worker that has LAKEDOCK_SPARK_MEMORY to spare")
    warm_up()


def _wait_for_dags(stack: RunningStack) -> None:
    settings = get_settings()
    password = settings.airflow_password.get_secret_value()

    def problem(airflow: httpx.Client) -> str | None:
        if "Authorization" not in airflow.headers:
            sign_in = {"username": settings.airflow_user, "password": password}
            token = airflow.post("/auth/token", json=sign_in).raise_for_status().json()
            airflow.headers["Authorization"] = f"Bearer {token['access_token']}"
        known = airflow.get("/api/v2/dags").raise_for_status().json()["dags"]
        if missing := set(DAGS.values()) - {dag["dag_id"] for dag in known}:
            broken = airflow.get("/api/v2/importErrors").raise_for_status().json()["import_errors"]
            started_at = stack.supervisor.run_of("dag-processor").started_at
            for error in broken:  # One from an earlier start may have been mended since.
                if datetime.fromisoformat(error["timestamp"]).timestamp() > started_at:
                    raise StackError(f"Airflow cannot load a DAG:\n{error['stack_trace']}")
            return f"Airflow does not know {', '.join(sorted(missing))}"
        return None

    with local_http(settings.airflow_url) as airflow:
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
