"""The client of the HTTP API."""

import io
import logging
import os
import random
import ssl
import time
import uuid
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import httpx

from lakedock_client.errors import (
    BY_STATUS,
    ClientError,
    InvalidError,
    NotSignedInError,
    UnavailableError,
)
from lakedock_client.paths import destination_codes, url_of

Json = dict[str, Any]
T = TypeVar("T")

RETRY_SECONDS = 180
_UNSETTLED = ("uploaded", "processing", "archiving", "deleting")
_NOT_CARRIED_OUT = ("too_many_requests", "too_many_transfers")
_POLL_SECONDS = 0.4
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 15

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResultPage:
    columns: list[Json]
    rows: list[list[Any]]


class Client:
    """Each call raises the ClientError that the server answered with.

        with Client.from_environment() as client:
            file = client.wait(client.upload("acme/sales/orders", "march.csv"))

    Uploads and reads are tried again for `retry_seconds` while the server is unavailable.
    """

    def __init__(self, url: str, token: str, *, retry_seconds: float = RETRY_SECONDS) -> None:
        if not url.startswith(("http://", "https://")):
            raise InvalidError("Lakedock's address must start with http:// or https://.")
        # The HTTP library's own refusal of such a header would quote the token.
        if not ((token := token.strip()) and token.isascii() and token.isprintable()):
            raise NotSignedInError("That is not a token. Copy it again, on one line.")
        self.url = url.rstrip("/")
        self.retry_seconds = retry_seconds
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(300, connect=10),
            # A proxy from the environment cannot reach this machine's loopback address.
            trust_env=urlsplit(url).hostname not in ("127.0.0.1", "localhost"),
            # This honours SSL_CERT_FILE even when `trust_env` is off.
            verify=httpx.create_ssl_context() if url.startswith("https") else True,
        )

    @classmethod
    def from_environment(cls) -> Self:
        url, token = os.environ.get("LAKEDOCK_URL"), os.environ.get("LAKEDOCK_TOKEN")
        if not url:
            raise InvalidError(
                "Set LAKEDOCK_URL to your Lakedock's address, and LAKEDOCK_TOKEN to a token from "
                "your account page there."
            )
        if not token:
            raise NotSignedInError("Set LAKEDOCK_TOKEN as well. Make a token on your account page.")
        return cls(url, token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def upload(
        self,
        destination: str,
        source: str | os.PathLike[str],
        *,
        replaces: str | uuid.UUID | None = None,
        as_of: str | date | None = None,
        idempotency_key: str | None = None,
        on_progress: Callable[[int], None] = lambda sent: None,
    ) -> Json:
        """Send a file to VENDOR/PROJECT/FOLDER, or to the inbox of VENDOR/PROJECT.

        Every try has the same `idempotency_key`, so the server keeps the file once.
        """
        codes, path = destination_codes(destination), Path(source)
        given = {"replaces": replaces, "asOf": as_of}
        params = {name: str(value) for name, value in given.items() if value}
        if params and len(codes) == 2:
            raise InvalidError("A correction or a date needs a folder: VENDOR/PROJECT/FOLDER.")
        if path.exists() and not path.is_file():  # A second try would send only a pipe's rest.
            raise InvalidError(f"{path} is not a plain file. Save the data to one, and send that.")
        url = f"{url_of(*codes)}/{'files' if len(codes) == 3 else 'inbox'}"
        headers = {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}

        def send() -> httpx.Response:
            with _WatchedFile(path, on_progress) as stream:
                files = {"file": (path.name, stream, "application/octet-stream")}
                return self._try("POST", url, files=files, params=params, headers=headers)

        return self._json(self._with_retries(send))

    def wait(self, file: Json, on_poll: Callable[[Json], None] = lambda file: None) -> Json:
        """Return the file once it has settled, whether or not it was processed."""
        while True:
            on_poll(file := self.get(f"/api/files/{file['id']}"))
            if file["status"] not in _UNSETTLED:
                return file
            time.sleep(_POLL_SECONDS)

    def finished(self, url: str) -> Json:
        """Return the job or the erasure at this address once it has ended."""
        while (work := self.get(url))["state"] in ("queued", "running"):
            time.sleep(_POLL_SECONDS)
        return work

    def get(self, path: str, **params: Any) -> Json:
        return self._json(self.read(path, **params))

    def read(self, path: str, **params: Any) -> httpx.Response:
        """As `get`, for an answer that is not JSON."""
        return self._with_retries(lambda: self._try("GET", path, params=params or None))

    def post(self, path: str, body: Json | None = None) -> Json:
        return self._json(self.request("POST", path, json=body))

    def items(self, path: str, **params: Any) -> Iterator[Json]:
        """Every item of a list, page after page."""
        page = self.get(path, **params)
        yield from page["items"]
        while page["next"]:
            page = self.get(path, **params, cursor=page["next"])
            yield from page["items"]

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Call any route, with httpx's options. It is repeated only if it was not carried out."""
        with self.stream(method, path, **options) as response:
            response.read()
        return response

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        with ExitStack() as opened:
            yield self._with_retries(
                lambda: opened.enter_context(self._open(method, path, **options)), _NOT_CARRIED_OUT
            )

    def _try(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self._open(method, path, **options) as response:
            response.read()
        return response

    @contextmanager
    def _open(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    refusal = self._error(response)
                    if isinstance(refusal, UnavailableError):
                        refusal.retry_after = _retry_after(response)
                    raise refusal
                yield response
        except httpx.TransportError as error:
            cause = str(error) or type(error).__name__
            if _is_untrusted(error):
                raise ClientError(
                    f"The certificate of {self.url} is not trusted ({cause}). If it is from an "
                    "authority of your own, set SSL_CERT_FILE."
                ) from error
            raise UnavailableError(f"Lakedock at {self.url} did not answer ({cause}).") from error

    def query(self, sql: str) -> Generator[ResultPage, None, None]:
        """A statement's whole result, through the proxy. Closing the iterator cancels it."""
        # Without this capability, Trino rounds times to milliseconds.
        headers = {"X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}
        page = self._json(self.request("POST", "/v1/statement", content=sql, headers=headers))
        try:
            while True:
                if failure := page.get("error"):
                    raise InvalidError(failure["message"], "query_failed")
                if page.get("columns"):
                    yield ResultPage(page["columns"], page.get("data") or [])
                if not page.get("nextUri"):
                    return
                page = self._json(self.request("GET", _next_path(page)))
        finally:
            if page.get("nextUri"):
                with suppress(ClientError):
                    self.request("DELETE", _next_path(page))

    def _with_retries(self, call: Callable[[], T], only_codes: Collection[str] = ()) -> T:
        deadline, pause = None, _FIRST_PAUSE_SECONDS
        while True:
            try:
                return call()
            except UnavailableError as error:
                if only_codes and error.code not in only_codes:
                    raise
                # The time counts from the first failure, since a large upload may outlast it.
                deadline = deadline or time.monotonic() + self.retry_seconds
                if (left := deadline - time.monotonic()) <= error.retry_after:
                    raise
                log.warning("%s Trying again, for up to %.0f more seconds.", error.message, left)
                time.sleep(min(left, error.retry_after + pause * random.uniform(0.5, 1)))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _json(self, response: httpx.Response) -> Json:
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise ClientError(f"{self.url} is not Lakedock's API. Check the address.") from None

    def _error(self, response: httpx.Response) -> ClientError:
        response.read()
        kind = BY_STATUS.get(response.status_code, ClientError)
        try:
            error = response.json()["error"]
            message, code = error["message"], error.get("code")
        except (ValueError, KeyError, TypeError):
            answer = f"{self.url} answered {response.status_code} {response.reason_phrase}."
            moved = response.headers.get("Location")
            return kind(f"{answer} It points to {moved}" if moved else answer)
        return (UnavailableError if code == "broken_off" else kind)(message, code)


class _WatchedFile(io.FileIO):
    """Reports how far it has been read."""

    def __init__(self, path: Path, on_progress: Callable[[int], None]) -> None:
        super().__init__(path)
        self._on_progress = on_progress

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._on_progress(self.tell())
        return data


def _retry_after(response: httpx.Response) -> float:
    """The header has either a number of seconds or a date."""
    asked = response.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        moment = parsedate_tz(asked)
        return max(0.0, mktime_tz(moment) - time.time() if moment else float(int(asked)))
    return 0


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _next_path(page: Json) -> str:
    # Behind a reverse proxy the server may not know its own address.
    return "/v1/statement" + str(page["nextUri"]).partition("/v1/statement")[2]
