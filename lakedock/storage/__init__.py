"""The raw bucket and the warehouse."""

import os
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from lakedock.errors import InvalidError
from lakedock.settings import get_settings, s3_region
from lakedock.storage.base import Readable, Store
from lakedock.storage.local import LocalStore


def open_store(url: str) -> Store:
    parts = urlsplit(url)
    if parts.scheme == "file":
        return LocalStore(Path(parts.path))
    if parts.scheme == "s3":
        return _s3_store(parts.netloc, parts.path, get_settings().s3_endpoint, os.getpid())
    raise InvalidError("Set LAKEDOCK_RAW_URL and LAKEDOCK_WAREHOUSE_URL to file:// or s3:// URLs.")


@cache
def _s3_store(bucket: str, prefix: str, endpoint: str, pid: int) -> Store:
    # Keyed by process, because a forked child must not share its parent's sockets.
    from lakedock.storage.s3 import S3Store  # Imported late, because boto3 is slow to import.

    return S3Store(bucket, prefix, endpoint or None, s3_region(os.environ, endpoint))


def raw_store() -> Store:
    return open_store(get_settings().raw_url)


def warehouse_store() -> Store:
    return open_store(get_settings().warehouse_url)
