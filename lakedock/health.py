"""Health checks of the services that Lakedock depends on."""

import logging
import socket
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from urllib.parse import urlsplit

import httpx
from sqlalchemy import select

from lakedock.errors import UnavailableError
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from lakedock.sql import trino
from lakedock.storage import raw_store, warehouse_store

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_SPARK_CONNECT_PORT = 15002


def _registry() -> None:
    with transaction() as session:
        session.execute(select(1))


def _airflow() -> None:
    url = f"{get_settings().airflow_url.rstrip('/')}/api/v2/monitor/health"
    parts = httpx.get(url, timeout=_TIMEOUT_SECONDS, trust_env=False).raise_for_status().json()
    if any(parts[part]["status"] != "healthy" for part in ("metadatabase", "scheduler")):
        raise UnavailableError("Airflow reports that it is unhealthy.")


def _spark() -> None:
    # The web app has no Spark client, so it can only check that the port is open.
    address = urlsplit(get_settings().spark_url.get_secret_value())
    if not address.hostname:
        raise UnavailableError("LAKEDOCK_SPARK_URL is not set.")
    port = address.port or _SPARK_CONNECT_PORT
    socket.create_connection((address.hostname, port), _TIMEOUT_SECONDS).close()


CHECKS: dict[str, Callable[[], None]] = {
    "registry": _registry,
    "raw": lambda: raw_store().check(),
    "warehouse": lambda: warehouse_store().check(),
    "airflow": _airflow,
    "spark": _spark,
    "trino": trino.check,
}


def check_health(names: Collection[str] = CHECKS.keys()) -> dict[str, bool]:
    """Return whether each service is healthy.

    The cause of a failure goes only to the log, because it can hold an address and the health route
    is public.
    """
    pool = ThreadPoolExecutor(len(names))
    running = {name: pool.submit(CHECKS[name]) for name in names}
    wait(running.values(), _TIMEOUT_SECONDS)
    pool.shutdown(wait=False)
    errors = {
        name: run.exception() if run.done() else TimeoutError() for name, run in running.items()
    }
    for name, error in errors.items():
        if error is not None:
            log.warning("Health check %s failed: %s", name, type(error).__name__)
    return {name: error is None for name, error in errors.items()}
