"""Checks that the configured raw bucket and warehouse are those that hold the registry's data.

With the wrong stores, a delete would report success and erase nothing.
"""

from urllib.parse import urlsplit

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.errors import ConflictError
from lakedock.settings import get_settings
from lakedock.storage import raw_store
from lakedock.storage.catalog import table_locations
from registry_schema import File, Folder, SharedValue, Status

_RAW = "raw_url"
_ADVICE = "Set it as it was: `down` forgets settings, so each `up` needs them."


def bind_stores(session: Session) -> None:
    check_store_locations(session)
    session.merge(SharedValue(name=_RAW, value=get_settings().raw_url.rstrip("/")))


def check_store_locations(session: Session) -> None:
    """Refuse a raw bucket or a warehouse that does not have the data."""
    settings = get_settings()
    raw, recorded = settings.raw_url.rstrip("/"), session.get(SharedValue, _RAW)
    # Look for the originals only when the URL has changed, so that one lost original does not keep
    # the stack from starting.
    if recorded and recorded.value != raw and (missing := _missing_originals(session)):
        raise ConflictError(
            f"This registry's originals are in {recorded.value}, but LAKEDOCK_RAW_URL is now "
            f"{raw}, which lacks {len(missing):,} of them, such as {min(missing)}. {_ADVICE}"
        )
    warehouse = settings.warehouse_url.rstrip("/")
    for location in table_locations():
        if not _normalized(location).startswith(f"{_normalized(warehouse)}/"):
            raise ConflictError(
                f"The catalog has a table in {location.rpartition('/metadata/')[0]}, but "
                f"LAKEDOCK_WAREHOUSE_URL is now {warehouse}. {_ADVICE}"
            )


def _missing_originals(session: Session) -> set[str]:
    is_kept = File.status.not_in((Status.DELETING, Status.DELETED)) & Folder.frozen_at.is_(None)
    keys = session.scalars(select(File.key).join(Folder, File.folder).where(is_kept))
    return set(keys) - set(raw_store().list(""))


def _normalized(url: str) -> str:
    """Reduce a URL to its host and path, since engines vary its spelling (file:/a, file:///a)."""
    parts = urlsplit(url)
    return "/".join(filter(None, [parts.netloc, *parts.path.split("/")]))
