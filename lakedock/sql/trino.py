"""A small client of Trino's protocol, which signs each query for one user.

It checks nothing. A user's own text goes through `lakedock.sql.queries`.
"""

import logging
import os
import re
import time
from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from enum import StrEnum
from functools import cache
from typing import Any, Self
from urllib.parse import quote_plus, urlsplit

import jwt
import orjson
import urllib3

from lakedock.errors import LakedockError
from lakedock.names import CATALOG
from lakedock.settings import get_settings
from lakedock.sql.errors import (
    CancelledError,
    CatalogDownError,
    DeniedError,
    LostError,
    PageGoneError,
    QueryError,
    TrinoDownError,
)

log = logging.getLogger(__name__)

# This user reads the whole lake, for health checks. No person can have the name, since it has no @.
SYSTEM_USER = "lakedock:system"
# This catalog has the same tables as `lake`, but is writable. Only view builds may use it.
PIPELINE_CATALOG = "pipeline"

Row = list[Any]

_JWT_SECONDS = 300
_TRANSIENT_ERRORS = {"SERVER_STARTING_UP", "NO_NODES_AVAILABLE"}
_ENDED = ("FINISHED", "FAILED")
_TIME_LIMIT = "query_max_execution_time"
_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}

# Trino has no error name for failing to reach its rules or its catalog, so we look for these
# classes in its stack trace.
_OUTAGES = {
    "HttpBasedAccessControlRulesProvider": TrinoDownError,
    "org.postgresql.util.PSQLException": CatalogDownError,
}


class Lane(StrEnum):
    """The source that Trino is told of, by which conf/trino/resource-groups.json picks a queue."""

    QUERIES = "lakedock"
    SMALL = "lakedock-small"
    CHECKS = "lakedock-checks"
    BUILDS = "lakedock-builds"


@dataclass(frozen=True)
class Context:
    """The user and the session settings, which together decide what a statement's text means."""

    user: str
    catalog: str = CATALOG
    schema: str | None = None
    prepared: Mapping[str, str] = field(default_factory=dict)
    properties: Mapping[str, str] = field(default_factory=dict)
    # The client's own session properties. Those in `properties` are ours, and override them.
    session: Mapping[str, str] = field(default_factory=dict)
    time_zone: str = "UTC"
    # Without this capability, Trino rounds times to milliseconds.
    capabilities: str = "PARAMETRIC_DATETIME"
    lane: Lane = Lane.QUERIES
    label: str = ""  # Finds the query in Trino's list.

    def limited_to(self, seconds: float) -> Self:
        """Limit the time that a query runs, which excludes its wait. A lower limit stays."""
        given = (limits.get(_TIME_LIMIT, "") for limits in (self.session, self.properties))
        least = min([seconds, *filter(None, map(_seconds, given))])
        return replace(self, properties={**self.properties, _TIME_LIMIT: f"{least:.3f}s"})


@dataclass
class TrinoPage:
    """One response from Trino. Values are as in its JSON, where decimals and NaN are text."""

    body: dict[str, Any]
    headers: dict[str, str]
    # Anyone with this path can read further pages without credentials, so it never leaves the
    # server unencrypted.
    next_path: str | None
    size: int  # In bytes.

    @property
    def columns(self) -> list[dict[str, Any]]:
        return self.body.get("columns") or []

    @property
    def rows(self) -> list[Row]:
        return self.body.get("data") or []

    @property
    def is_queued(self) -> bool:
        """Every query starts out as queued, so this means one that has had to wait."""
        return "/queued/" in (self.next_path or "") and self.body["stats"]["queuedTimeMillis"] > 500

    def followed_by(self, page: "TrinoPage") -> "TrinoPage":
        """Both pages as one."""
        body = dict(page.body)
        if self.rows:
            body["data"] = self.rows + page.rows
        if "columns" in self.body:
            body.setdefault("columns", self.columns)
        return TrinoPage(body, self.headers | page.headers, page.next_path, self.size + page.size)


def blank_stats(state: str) -> dict[str, Any]:
    counters = (
        "nodes totalSplits queuedSplits runningSplits completedSplits cpuTimeMillis wallTimeMillis "
        "queuedTimeMillis elapsedTimeMillis processedRows processedBytes peakMemoryBytes "
        "spilledBytes"
    )
    flags = {"state": state, "queued": state == "QUEUED", "scheduled": False}
    return flags | dict.fromkeys(counters.split(), 0)


def waiting_page(first_path: str, path: str | None) -> TrinoPage:
    """What a client is told while Trino restarts."""
    body = {"id": first_path.split("/")[-3], "stats": blank_stats("QUEUED"), "warnings": []}
    return TrinoPage(body, {}, path, 0)


def submit(sql: str, context: Context) -> TrinoPage:
    headers = {
        **_auth_header(context.user),
        "X-Trino-Source": context.lane.value,
        "X-Trino-Client-Info": context.label,
        "X-Trino-Catalog": context.catalog,
        "X-Trino-Schema": context.schema,
        "X-Trino-Time-Zone": context.time_zone,
        "X-Trino-Client-Capabilities": context.capabilities,
        "X-Trino-Prepared-Statement": _pairs(context.prepared),
        "X-Trino-Session": _pairs({**context.session, **context.properties}),
    }
    sent = {name: value for name, value in headers.items() if value}
    return _page(_request("POST", "/v1/statement", sent, sql.encode()))


def fetch(path: str, *, wait: bool = True) -> TrinoPage:
    """The page at a `next_path`. Trino answers within about a second, with or without rows."""
    try:
        response = _request("GET", path if wait else f"{path}?maxWait=1ms")
    except TrinoDownError:
        raise LostError from None
    if response.status >= 500:
        raise LostError
    return _page(response)


def keep_alive(first_path: str) -> None:
    """Tell Trino that a query's client is still there, and move it past no page.

    Trino 434 has no request for that, but takes any request for the query's first path as one.
    """
    _request("GET", first_path)


def server_info() -> dict[str, Any]:
    response = _request("GET", "/v1/info")
    if response.status != 200:
        raise TrinoDownError
    return dict(orjson.loads(response.data))


def uptime() -> timedelta | None:
    """None while Trino is down or starting."""
    with suppress(TrinoDownError):
        if not (info := server_info())["starting"]:
            return timedelta(seconds=_seconds(info["uptime"]))
    return None


def cancel(path: str) -> None:
    with suppress(TrinoDownError):  # If Trino is down, the query is gone anyway.
        _request("DELETE", path)


def cancel_by_id(query_id: str, user: str) -> None:
    _request("DELETE", f"/v1/query/{query_id}", _auth_header(user))


def slots_of(user: str) -> dict[str, str]:
    """By label, the ids of the user's queries that hold a slot for which others may wait."""
    return {
        query["session"].get("clientInfo"): query["queryId"]
        for query in queries_of(user)
        if query["session"].get("source") == Lane.QUERIES
        and query["state"] not in ("QUEUED", *_ENDED)
    }


def cancel_all(user: str) -> None:
    """Cancel every query of this user, and wait until they have stopped."""
    while running := [
        query["queryId"]
        for query in queries_of(user)
        if query["session"]["user"] == user and query["state"] not in _ENDED
    ]:
        for query_id in running:
            cancel_by_id(query_id, user)
        time.sleep(1)  # Its writers close their files a moment after its state changes.


def pages(sql: str, context: Context) -> Generator[TrinoPage, None, None]:
    """Every page of a statement. Closing the iterator early cancels the query."""
    page = submit(sql, context)
    try:
        yield page
        while page.next_path:
            page = fetch(page.next_path)
            yield page
    finally:
        if page.next_path:
            cancel(page.next_path)


def run(sql: str, context: Context) -> list[Row]:
    return [row for page in pages(sql, context) for row in page.rows]


def check() -> None:
    """Raise unless Trino, its rules and both its catalogs answer."""
    lists = (f"TABLE {name}.information_schema.schemata" for name in (CATALOG, PIPELINE_CATALOG))
    run(" UNION ALL ".join(lists), Context(SYSTEM_USER))


def _auth_header(user: str) -> dict[str, str]:
    claims = {"sub": user, "exp": int(time.time()) + _JWT_SECONDS}
    token = jwt.encode(claims, get_settings().trino_secret.get_secret_value(), "HS256")
    return {"Authorization": f"Bearer {token}"}


def queries_of(user: str) -> list[dict[str, Any]]:
    response = _request("GET", "/v1/query", _auth_header(user))
    if response.status != 200:
        raise TrinoDownError
    return list(orjson.loads(response.data))


def _seconds(duration: str) -> float:
    """Read a duration as Trino writes it, such as `1.50m`. Anything else is 0."""
    found = re.fullmatch(r"\s*([0-9]{1,18}(?:\.[0-9]+)?)\s*([a-z]+)\s*", duration)
    return float(found[1]) * _SECONDS_IN.get(found[2], 0) if found else 0


def _pairs(values: Mapping[str, str]) -> str:
    return ",".join(f"{quote_plus(name)}={quote_plus(value)}" for name, value in values.items())


@cache
def _pool(pid: int) -> urllib3.PoolManager:
    # Keyed by process, because a forked child must not share its parent's sockets.
    timeout = urllib3.Timeout(connect=3, read=60)
    return urllib3.PoolManager(maxsize=32, retries=False, timeout=timeout)


def _request(
    method: str, path: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
) -> urllib3.BaseHTTPResponse:
    url = get_settings().trino_url.rstrip("/") + path
    # Trino accepts a JWT only on a connection that it believes to use TLS.
    sent = {"X-Forwarded-Proto": "https", **(headers or {})}
    try:
        return _pool(os.getpid()).request(method, url, headers=sent, body=body)
    except urllib3.exceptions.HTTPError as error:
        log.warning("Trino did not answer: %s", type(error).__name__)
        raise TrinoDownError from None


def _page(response: urllib3.BaseHTTPResponse) -> TrinoPage:
    if response.status in (404, 410):
        raise PageGoneError
    if response.status == 400:
        raise QueryError(
            "Trino could not read the request. Check the syntax of its prepared statement, and "
            "the client's time zone.",
            "GENERIC_USER_ERROR",
        )
    if response.status != 200:
        log.warning("Trino answered with HTTP status %s", response.status)
        raise TrinoDownError
    body = orjson.loads(response.data)
    if failure := body.get("error"):
        raise _error(failure, body["id"])
    next_uri = body.pop("nextUri", None)
    body.pop("infoUri", None)
    body.pop("partialCancelUri", None)
    headers = {name.lower(): value for name, value in response.headers.items()}
    return TrinoPage(
        body, headers, urlsplit(next_uri).path if next_uri else None, len(response.data)
    )


def _error(failure: dict[str, Any], query_id: str) -> LakedockError:
    name = failure["errorName"]
    if name == "PERMISSION_DENIED":
        return DeniedError()
    if name == "USER_CANCELED":
        return CancelledError()
    if name == "SERVER_SHUTTING_DOWN":
        return LostError()
    if name in _TRANSIENT_ERRORS:
        return TrinoDownError()
    shown = {key: failure.get(key) for key in ("errorCode", "errorType", "errorLocation")}
    if failure["errorType"] in ("USER_ERROR", "INSUFFICIENT_RESOURCES"):
        return QueryError(failure.get("message") or name, name, shown)
    # Other errors' messages hold the servers' addresses and paths, so they are not passed on.
    log.warning("Query %s failed inside Trino: %s%s", query_id, name, _causes(failure))
    for java_class, outage in _OUTAGES.items():
        if java_class in str(failure.get("failureInfo")):
            return outage()
    message = f"Trino could not finish the query ({name}). Try again, or give an admin its id"
    return QueryError(f"{message}: {query_id}.", name, shown)


def _causes(failure: dict[str, Any]) -> str:
    """The exception classes and top stack frames of a Trino failure, without the messages."""
    lines = []
    cause = failure.get("failureInfo")
    while cause:
        lines += [f"\n  {cause['type']}", *(f"\n    at {f}" for f in cause.get("stack", [])[:3])]
        cause = cause.get("cause")
    return "".join(lines)
