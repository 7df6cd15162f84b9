"""The commands' client for the HTTP API of a remote Lakedock, or else of the local stack."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

import httpx

from lakedock.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    LakedockError,
    NotFoundError,
    NotSignedInError,
    TooLargeError,
    UnavailableError,
)
from lakedock_cli.stack.environment import running_environment, site_url
from lakedock_cli.stack.home import Home

Json = dict[str, Any]

_ERRORS = {
    401: NotSignedInError,
    403: ForbiddenError,
    404: NotFoundError,
    409: ConflictError,
    413: TooLargeError,
    422: InvalidError,
}


@dataclass(frozen=True)
class ResultPage:
    columns: list[Json]
    rows: list[list[Any]]


class Client:
    """Each call raises the LakedockError that the server answered with.

    with Client.connect() as client:
        client.get("/api/me")["email"]
    """

    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=httpx.Timeout(300, connect=10),
            # A proxy from the environment cannot reach this machine's loopback address.
            trust_env=urlsplit(url).hostname not in ("127.0.0.1", "localhost"),
            # This honours SSL_CERT_FILE even when `trust_env` is off.
            verify=httpx.create_ssl_context() if url.startswith("https") else True,
        )

    @classmethod
    def connect(cls) -> Self:
        url, token = os.environ.get("LAKEDOCK_URL"), os.environ.get("LAKEDOCK_TOKEN")
        if not url:
            return cls.local(Home.current(), token)
        if not url.startswith(("http://", "https://")):
            raise InvalidError("LAKEDOCK_URL must start with http:// or https://.")
        if not token:  # The local admin's token is never sent to another address.
            raise NotSignedInError("Set LAKEDOCK_TOKEN as well. Make a token on your account page.")
        return cls(url, token)

    @classmethod
    def local(cls, home: Home, token: str | None = None) -> Self:
        return cls(site_url(running_environment(home)), token or home.read("secrets")["token"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def get(self, path: str, **params: Any) -> Json:
        return dict(self.request("GET", path, params=params or None).json())

    def post(self, path: str, body: Json | None = None) -> Json:
        return dict(self.request("POST", path, json=body).json())

    def items(self, path: str, **params: Any) -> Iterator[Json]:
        """Every item of a list, page after page."""
        page = self.get(path, **params)
        yield from page["items"]
        while page["next"]:
            page = self.get(path, **params, cursor=page["next"])
            yield from page["items"]

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self.stream(method, path, **options) as response:
            response.read()
        return response

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._error(response)
                yield response
        except httpx.TransportError as error:
            raise UnavailableError(
                f"Lakedock at {self.url} did not answer ({str(error) or type(error).__name__}). "
                "Check LAKEDOCK_URL, or for the local stack `lakedock status`."
            ) from error

    def query(self, sql: str) -> Generator[ResultPage, None, None]:
        """A statement's whole result, through the proxy. Closing the iterator cancels it."""
        # Without this capability, Trino rounds times to milliseconds.
        headers = {"X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}
        page = self.request("POST", "/v1/statement", content=sql, headers=headers).json()
        try:
            while True:
                if failure := page.get("error"):
                    raise InvalidError(failure["message"], code="query_failed")
                if page.get("columns"):
                    yield ResultPage(page["columns"], page.get("data") or [])
                if not page.get("nextUri"):
                    return
                page = self.get(_next_path(page))
        finally:
            if page.get("nextUri"):
                with suppress(LakedockError):
                    self.request("DELETE", _next_path(page))

    def _error(self, response: httpx.Response) -> LakedockError:
        response.read()
        kind = _ERRORS.get(response.status_code, UnavailableError)
        try:
            error = response.json()["error"]
            return kind(error["message"], code=error.get("code"))
        except (ValueError, KeyError, TypeError):
            return kind(f"{self.url} answered {response.status_code} {response.reason_phrase}.")


def _next_path(page: Json) -> str:
    # Behind a reverse proxy the server may not know its own address.
    return "/v1/statement" + str(page["nextUri"]).partition("/v1/statement")[2]
