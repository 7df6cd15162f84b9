"""Health checks of the services that Lakedock depends on."""

import logging
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from sqlalchemy import select, text

from lakedock.dispatcher.airflow import Airflow
from lakedock.errors import UnavailableError
from lakedock.registry.db import lock_key, transaction
from lakedock.registry.jobs import DAGS
from lakedock.settings import get_settings
from lakedock.spark_check import check_spark
from lakedock.sql import trino
from lakedock.storage import raw_store, warehouse_store

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
# The leader uses the connection that holds its lock every few seconds. A frozen one only holds it.
_LEADER_IS_AWAKE = text(
    "SELECT true FROM pg_locks JOIN pg_stat_activity USING (pid) "
    "WHERE granted AND locktype = 'advisory' AND datname = current_database() "
    "AND (classid::bigint << 32 | objid::bigint) = :key AND state_change > now() - interval '30 s'"
)


class StoppedError(UnavailableError):
    """A failure whose message names no address, so that an admin's page can show it."""


def _registry() -> None:
    with transaction() as session:
        session.execute(select(1))


def _leader(service: str) -> None:
    with transaction() as session:
        if not session.scalar(_LEADER_IS_AWAKE, {"key": lock_key(service)}):
            raise StoppedError("Stopped")


def _airflow() -> None:
    with closing(Airflow(get_settings())) as airflow:
        parts = airflow.call("GET", "/api/v2/monitor/health")
    if any(parts[part]["status"] != "healthy" for part in ("metadatabase", "scheduler")):
        raise UnavailableError("Airflow reports that it is unhealthy.")


def _dags() -> None:
    with closing(Airflow(get_settings())) as airflow:
        dags = airflow.call("GET", "/api/v2/dags?tags=lakedock")["dags"]
    if paused := sorted(dag["dag_id"] for dag in dags if dag["is_paused"]):
        raise StoppedError(f"Paused: {', '.join(paused)}")
    if missing := sorted(set(DAGS.values()) - {dag["dag_id"] for dag in dags}):
        raise StoppedError(f"Missing: {', '.join(missing)}")


CHECKS: dict[str, Callable[[], None]] = {
    "registry": _registry,
    "raw": lambda: raw_store().check(),
    "warehouse": lambda: warehouse_store().check(),
    "dispatcher": lambda: _leader("dispatcher"),
    "alerts": lambda: _leader("alerts"),
    "airflow": _airflow,
    "dags": _dags,
    "spark": lambda: check_spark(get_settings().spark_url.get_secret_value()),
    "trino": trino.check,
}


def find_problems(names: Collection[str] = CHECKS.keys()) -> dict[str, str | None]:
    """Return a few words on what is wrong with each service, or None if it is healthy."""
    pool = ThreadPoolExecutor(len(names))
    running = {name: pool.submit(CHECKS[name]) for name in names}
    wait(running.values(), _TIMEOUT_SECONDS)
    pool.shutdown(wait=False)
    problems: dict[str, str | None] = dict.fromkeys(names)
    for name, run in running.items():
        if error := run.exception() if run.done() else TimeoutError():
            log.warning("Health check %s failed: %s", name, type(error).__name__)
            problems[name] = error.message if isinstance(error, StoppedError) else "No answer"
    return problems


def check_health(names: Collection[str] = CHECKS.keys()) -> dict[str, bool]:
    return {name: problem is None for name, problem in find_problems(names).items()}
