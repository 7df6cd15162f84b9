"""Objects in the raw bucket that no file owns. Each has a row, so that none is left behind."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import PendingUpload

MAX_UPLOAD_TIME = timedelta(hours=12)


def reserve(key: str) -> None:
    """Call this before the object is stored."""
    with transaction() as session:
        session.add(PendingUpload(key=key))


def claim(session: Session, key: str) -> bool:
    """Give the object to a file in this transaction. False if it has been discarded."""
    removed = delete(PendingUpload).where(PendingUpload.key == key).returning(PendingUpload.key)
    return session.scalar(removed) is not None


def abandon(session: Session, key: str) -> None:
    """Leave a file's former original to the next `discard_stale`."""
    session.add(PendingUpload(key=key, started_at=func.now() - 2 * MAX_UPLOAD_TIME))


def discard(key: str) -> None:
    # A commit that seemed to fail may have succeeded. In that case the pending row is gone and the
    # file is registered, so its original must stay.
    with transaction() as session:
        if claim(session, key):
            raw_store().delete(key)
            raw_store().purge(key)


def discard_copies(folder_path: str) -> None:
    """Remove the copies that a killed job left. Call this only with the folder's lock."""
    # Only a copy lies one directory below its file's.
    is_copy = PendingUpload.key.regexp_match(f"^{folder_path}(/[^/]+){{6}}$")
    _discard_where(is_copy)


def discard_stale() -> None:
    """Remove the objects that were abandoned, or whose writer died before it registered them."""
    _discard_where(PendingUpload.started_at < func.now() - MAX_UPLOAD_TIME)


def _discard_where(condition: ColumnElement[bool]) -> None:
    with transaction() as session:
        keys = session.scalars(select(PendingUpload.key).where(condition)).all()
    for key in keys:
        discard(key)
