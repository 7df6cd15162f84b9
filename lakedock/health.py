"""Whether each thing that Lakedock depends on answers."""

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

_SECONDS = 10
_SPARK_CONNECT_PORT = 15002


def _registry() -> None:
    with transaction() as session:
        session.execute(select(1))


def _airflow() -> None:
    url = f"{get_settings().airflow_url.rstrip('/')}/api/v2/monitor/health"
    parts = httpx.get(url, timeout=_SECONDS, trust_env=False).raise_for_status().json()
    if any(parts[part]["status"] != "healthy" for part in ("metadatabase", "scheduler")):
        raise UnavailableError("Airflow reports that it is unhealthy.")


def _spark() -> None:
    # The site has no Spark client, so an open port is all that it can tell.
    address = urlsplit(get_settings().spark_url.get_secret_value())
    if not address.hostname:
        raise UnavailableError("LAKEDOCK_SPARK_URL is not set.")
    port = address.port or _SPARK_CONNECT_PORT
    socket.create_connection((address.hostname, port), _SECONDS).close()


CHECKS: dict[str, Callable[[], None]] = {
    "registry": _registry,
    "raw": lambda: raw_store().check(),
    "warehouse": lambda: warehouse_store().check(),
    "airflow": _airflow,
    "spark": _spark,
    "trino": trino.check,
}


def check_health(names: Collection[str] = CHECKS.keys()) -> dict[str, bool]:
    """Causes go only to the log: they hold addresses, and anyone may ask."""
    pool = ThreadPoolExecutor(len(names))
    running = {name: pool.submit(CHECKS[name]) for name in names}
    wait(running.values(), _SECONDS)
    pool.shutdown(wait=False)
    faults = {
        name: run.exception() if run.done() else TimeoutError() for name, run in running.items()
    }
    for name, fault in faults.items():
        if fault is not None:
            log.warning("Health check %s failed: %s", name, type(fault).__name__)
    return {name: fault is None for name, fault in faults.items()}
