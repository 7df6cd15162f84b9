"""Reads a source's S3 prefix."""

import re
import ssl
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import urlsplit

import urllib3
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError
from urllib3.exceptions import HTTPError, SSLError

from lakedock.errors import UnavailableError
from lakedock.inbox.sources import guard
from lakedock.inbox.sources.config import Credentials, S3Location
from lakedock.inbox.sources.remote import ChangedError, RemoteFile
from lakedock.storage.base import CHUNK

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_READ_SECONDS = 60
_CLIENT_CONFIG = {
    "s3": {"addressing_style": "path"},  # Then the endpoint is the only host.
    "response_checksum_validation": "when_required",
    "retries": {"mode": "standard", "total_max_attempts": 3},
    # The machine's own AWS settings must not choose these.
    "defaults_mode": "legacy",
    "use_dualstack_endpoint": False,
    "use_fips_endpoint": False,
}
_ADVICE = {
    "AccessDenied": "Check the keys, and that they may list the prefix and get its objects.",
    "AuthorizationHeaderMalformed": "Check the region.",
    "InvalidAccessKeyId": "Check the access key ID.",
    "InvalidObjectState": "Restore it from its archive, or leave it out by the pattern.",
    "NoSuchBucket": "Check the bucket's name.",
    "SignatureDoesNotMatch": "Check the secret access key.",
}


class Hook(Protocol):
    """The Amazon provider's S3Hook, which the DAG passes in."""

    def get_conn(self) -> "S3Client": ...

    def iter_file_metadata(self, prefix: str, bucket_name: str) -> Iterator[dict[str, Any]]: ...


# It takes the login, password and extra of an Airflow connection.
HookFactory = Callable[[str, str, dict[str, Any]], Hook]


class S3Remote:
    has_true_times = True

    def __init__(self, location: S3Location, hook: Hook) -> None:
        self._location, self._hook = location, hook

    def files(self) -> Iterator[RemoteFile]:
        bucket, prefix = self._location.bucket, self._location.prefix
        with _s3_errors("list the prefix"):
            for item in self._hook.iter_file_metadata(prefix=prefix, bucket_name=bucket):
                key = item["Key"]
                if key.startswith(prefix) and not key.endswith("/"):  # That marks a directory.
                    version = item["Size"], item["LastModified"], item["ETag"]
                    yield RemoteFile(key, key.removeprefix(prefix), *version)

    def chunks(self, file: RemoteFile) -> Generator[bytes, None, None]:
        with _s3_errors(f"read {file.name}"):
            found = self._hook.get_conn().get_object(
                Bucket=self._location.bucket, Key=file.path, IfMatch=file.etag
            )
            with closing(found["Body"]) as body:
                # Some stores ignore If-Match.
                if found["ETag"].strip('"') != file.etag.strip('"'):
                    raise ChangedError
                yield from body.iter_chunks(CHUNK)  # This raises if the download breaks off.


@contextmanager
def open_s3(
    location: S3Location, credentials: Credentials, make_hook: HookFactory
) -> Iterator[S3Remote]:
    credentials.check_fit(location)
    extra = {
        "endpoint_url": location.url,
        "region_name": location.region,
        "config_kwargs": _CLIENT_CONFIG,
    }
    with closing(PinnedTransport(location)) as transport:
        hook = make_hook(credentials.access_key_id, credentials.secret_access_key, extra)
        hook.get_conn().meta.events.register("before-send", transport.send)
        yield S3Remote(location, hook)


class PinnedTransport:
    """Sends boto3's requests to the address that the guard passed, and to no other.

    boto3's own transport would look the name up again, use a proxy, and follow redirects.
    """

    def __init__(self, location: S3Location) -> None:
        with guard.connect(location) as probe:
            address, port = probe.getpeername()[:2]
        url = urlsplit(location.url)
        self._host = url.netloc
        timeout = urllib3.Timeout(connect=guard.CONNECT_SECONDS, read=_READ_SECONDS)
        self._pool = urllib3.HTTPConnectionPool(address, port, timeout)
        if url.scheme == "https":
            authorities = ssl.create_default_context()
            self._pool = urllib3.HTTPSConnectionPool(
                address, port, timeout, ssl_context=authorities, server_hostname=url.hostname
            )

    def send(self, request: AWSPreparedRequest, **event: object) -> Any:
        url = urlsplit(request.url)
        response = self._pool.urlopen(
            request.method,
            f"{url.path}?{url.query}".removesuffix("?"),
            headers={**request.headers, "Host": self._host},
            # A kept connection may have been closed by the store since it was last used.
            retries=urllib3.Retry(2, redirect=False, other=0, respect_retry_after_header=False),
            redirect=False,
            preload_content=False,
            decode_content=False,
        )
        if 300 <= response.status < 400:
            response.close()
            region = _as_word(response.headers.get("x-amz-bucket-region"))
            advice = f"Set the region to {region}." if region else "Check the region and endpoint."
            raise UnavailableError(
                f"The store answered with a redirect, which is not followed. {advice}",
                code="redirected",
            )
        return AWSResponse(request.url, response.status, response.headers, response)  # type: ignore[arg-type]

    def close(self) -> None:
        self._pool.close()


@contextmanager
def _s3_errors(action: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = _as_word(error.response.get("Error", {}).get("Code")) or "no reason given"
        if error.operation_name == "GetObject" and code in ("PreconditionFailed", "NoSuchKey"):
            raise ChangedError from None
        advice = _ADVICE.get(code, "Check the source's settings.")
        raise UnavailableError(
            f"The store did not let Lakedock {action} ({code}). {advice}", code="remote_refused"
        ) from None
    except ResponseParserError:
        raise UnavailableError(
            "What answers there is not an S3 store. Check the endpoint.", code="remote_refused"
        ) from None
    except (BotoCoreError, HTTPError) as error:
        if isinstance(getattr(error, "reason", error), SSLError):
            raise UnavailableError(
                "The store's certificate is not trusted for its name, or it does not speak TLS. "
                "Check the endpoint. For a private authority, set SSL_CERT_FILE.",
                code="untrusted_certificate",
            ) from None
        raise UnavailableError(
            f"The connection broke as Lakedock tried to {action} ({type(error).__name__}).",
            code="no_answer",
        ) from None


def _as_word(sent: str | None) -> str | None:
    return sent if sent and re.fullmatch(r"[\w.-]{1,64}", sent, re.ASCII) else None
