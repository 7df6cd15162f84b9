"""Where a source may lead. It is checked when the source is saved, and again at each poll."""

import posixpath
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from lakedock import outbound
from lakedock.errors import InvalidError, UnavailableError
from lakedock.inbox.sources.config import Location, S3Location
from lakedock.settings import get_settings

CONNECT_SECONDS = 15


def allowed_addresses(location: Location) -> list[str]:
    if isinstance(location, S3Location):
        check_not_own_store("s3", f"{location.bucket}/{location.prefix}")
    elif location.directory.startswith("/"):
        check_not_own_store("file", location.directory)
    return outbound.resolve(*location.address)


def check_not_own_store(scheme: str, path: str) -> None:
    """A source there would hand one vendor's originals to another.

    One server can have many names and addresses, so this goes by the path alone.
    """
    settings, asked = get_settings(), _as_directory(path)
    for url in map(urlsplit, (settings.raw_url, settings.warehouse_url, settings.task_log_url)):
        own = _as_directory(f"{url.netloc}/{url.path}")
        # An S3 source also reads all that lies below its prefix.
        overlaps = asked.startswith(own) or (scheme == "s3" and own.startswith(asked))
        if url.scheme == scheme and overlaps:
            raise InvalidError(
                "Lakedock keeps its own files in a place of this name, so a source cannot read it. "
                "Choose another bucket or directory.",
                code="own_store",
            )


def connect(location: Location) -> socket.socket:
    """A connection to an address that the guard has passed. No name is looked up after that."""
    host, port = location.address
    for address in allowed_addresses(location):
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_SECONDS)
    raise UnavailableError(
        f"Nothing answers at {host}, port {port}. Check both, and that its firewall lets Lakedock "
        "in.",
        code="no_answer",
    )


def _as_directory(path: str) -> str:
    return posixpath.normpath(f"/{path.lstrip('/')}").rstrip("/") + "/"
