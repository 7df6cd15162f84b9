"""The raw bucket and the warehouse."""

from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lakedock.errors import InvalidError
from lakedock.settings import get_settings
from lakedock.storage.base import Readable, Store, StoredObject
from lakedock.storage.local import LocalStore

__all__ = ["Readable", "Store", "StoredObject", "open_store", "raw_store", "warehouse_store"]


@cache
def open_store(url: str) -> Store:
    parts = urlsplit(url)
    if parts.scheme == "file":
        return LocalStore(Path(unquote(parts.path)))
    raise InvalidError("LAKEDOCK_RAW_URL and LAKEDOCK_WAREHOUSE_URL must start with file://.")


def raw_store() -> Store:
    return open_store(get_settings().raw_url)


def warehouse_store() -> Store:
    return open_store(get_settings().warehouse_url)
