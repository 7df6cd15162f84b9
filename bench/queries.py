"""Timing an analyst's query through the proxy and straight to Trino, with one client for both."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx
import jwt

from bench.loads import VENDOR
from bench.report import BenchError
from lakedock.names import CATALOG
from lakedock_cli.stack.home import Home
from lakedock_client import Client

_ANALYST = "analyst@lakedock.example"


@contextmanager
def analyst_routes(home: Home, admin: Client) -> Iterator[dict[str, httpx.Client]]:
    user = admin.post("/api/users", {"email": _ANALYST, "role": "analyst"})
    admin.post("/api/grants", {"user": user["id"], "vendor": VENDOR})
    token = admin.post(f"/api/users/{user['id']}/tokens", {"name": "bench"})["token"]
    settings = home.read("environment")
    claims = {"sub": _ANALYST, "exp": int(time.time()) + 3600}
    signature = jwt.encode(claims, settings["LAKEDOCK_TRINO_SECRET"], "HS256")
    with (
        _connect(admin.url, token) as proxy,
        _connect(settings["LAKEDOCK_TRINO_URL"], signature) as trino,
    ):
        trino.headers["X-Forwarded-Proto"] = "https"
        yield {"proxy": proxy, "Trino": trino}


def time_queries(routes: dict[str, httpx.Client], texts: Sequence[str]) -> dict[str, list[float]]:
    """Time each query by each route. The order alternates, since Trino caches compiled code."""
    seconds: dict[str, list[float]] = {name: [] for name in routes}
    for turn, text in enumerate(texts):
        answers = []
        for name in reversed(routes) if turn % 2 else routes:
            started = time.perf_counter()
            answers.append(_run(routes[name], text))
            seconds[name].append(time.perf_counter() - started)
        if not answers[0] or answers[0] != answers[1]:
            raise BenchError(f"The proxy and Trino did not give the same rows for: {text}")
    return seconds


def _connect(url: str, token: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}", "X-Trino-Catalog": CATALOG}
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)


def _run(route: httpx.Client, text: str) -> list[Any]:
    rows: list[Any] = []
    response = route.post("/v1/statement", content=text)
    while True:
        page = response.raise_for_status().json()
        if failure := page.get("error"):
            raise BenchError(f"A query failed: {failure['message']}")
        rows += page.get("data") or []
        if not page.get("nextUri"):
            return rows
        response = route.get(urlsplit(page["nextUri"]).path)
