"""Whether each service answers. A probe returns quietly or raises."""

import logging
import socket
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg

from lakedock.errors import LakedockError
from lakedock.spark_check import check_spark
from lakedock.sql import trino
from lakedock_cli.stack.environment import sftp_url, site_url
from lakedock_cli.stack.errors import StackError

Environment = Mapping[str, str]

_PROBE_ERRORS = (OSError, LakedockError, httpx.HTTPError, psutil.Error, psycopg.Error)

# A probe reports its own failure, and many are expected while a service starts.
logging.getLogger(trino.__name__).setLevel(logging.ERROR)


def problem_of(service: str, pid: int | None, environment: Environment) -> str | None:
    """Why the service cannot work now, or None if it can."""
    if pid is None:
        return "it is not running"
    try:
        _PROBES[service](psutil.Process(pid), environment)
    except _PROBE_ERRORS as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return None


def local_http(url: str) -> httpx.Client:
    # Loading certificates takes longer than the request, and these addresses are plain HTTP.
    return httpx.Client(base_url=url, timeout=15, trust_env=False, verify=url.startswith("https"))


def _get(url: str, path: str) -> httpx.Response:
    with local_http(url) as http:
        return http.get(path).raise_for_status()


def _postgres(process: psutil.Process, environment: Environment) -> None:
    port = environment["LAKEDOCK_POSTGRES_PORT"]
    connection = psycopg.pq.PGconn.ping(f"host=127.0.0.1 port={port} connect_timeout=5".encode())
    if connection != psycopg.pq.Ping.OK:
        raise StackError("it does not accept connections")


def _spark(process: psutil.Process, environment: Environment) -> None:
    # The setting's host may be another machine's name for this server.
    token = environment["LAKEDOCK_SPARK_URL"].partition(";token=")[2].partition(";")[0]
    check_spark(f"sc://127.0.0.1:{environment['LAKEDOCK_SPARK_PORT']}/;token={token};use_ssl=false")


def _trino_rules(process: psutil.Process, environment: Environment) -> None:
    _get(f"http://{urlsplit(environment['LAKEDOCK_TRINO_RULES_URL']).netloc}", "/healthz")


def _trino(process: psutil.Process, environment: Environment) -> None:
    trino.check()


def _airflow_api(process: psutil.Process, environment: Environment) -> None:
    _get(environment["LAKEDOCK_AIRFLOW_URL"], "/api/v2/version")


def _heartbeat(part: str, process: psutil.Process, environment: Environment) -> None:
    health = _get(environment["LAKEDOCK_AIRFLOW_URL"], "/api/v2/monitor/health").json()[part]
    latest = health[f"latest_{part}_heartbeat"]
    # The last heartbeat of a killed earlier process stays "healthy" for half a minute. One second
    # is added because the system rounds start times.
    fresh = latest and datetime.fromisoformat(latest).timestamp() > process.create_time() + 1
    if health["status"] != "healthy" or not fresh:
        raise StackError("it sends no heartbeat")


def _scheduler(process: psutil.Process, environment: Environment) -> None:
    _heartbeat("scheduler", process, environment)
    if not process.children():
        raise StackError("it has not started its workers")


def _registry_listener(process: psutil.Process, environment: Environment) -> None:
    if not any(link.status == psutil.CONN_ESTABLISHED for link in process.net_connections()):
        raise StackError("it is not listening to the registry")


def _sftp(process: psutil.Process, environment: Environment) -> None:
    address = urlsplit(sftp_url(environment))
    with socket.create_connection((address.hostname, address.port or 0), 15) as connection:
        if not connection.recv(255).startswith(b"SSH-"):
            raise StackError("it does not greet a client")


def _web(process: psutil.Process, environment: Environment) -> None:
    # Plain /healthz would also fail when another service is down.
    _get(site_url(environment), "/healthz?only=registry")


_PROBES: dict[str, Callable[[psutil.Process, Environment], None]] = {
    "postgres": _postgres,
    "spark": _spark,
    "trino-rules": _trino_rules,
    "trino": _trino,
    "airflow-api": _airflow_api,
    "dag-processor": partial(_heartbeat, "dag_processor"),
    "scheduler": _scheduler,
    "dispatcher": _registry_listener,
    "alerts": _registry_listener,
    "sftp": _sftp,
    "web": _web,
}
