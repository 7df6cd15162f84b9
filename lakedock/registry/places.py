"""Tying a registry to its stores. Given others, a delete would report success and erase nothing."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.errors import ConflictError
from lakedock.settings import get_settings
from lakedock.storage import raw_store
from registry_schema import File, SharedValue, Status


def bind_stores(session: Session) -> None:
    """Record where the data lies, and refuse a place that does not have it."""
    settings = get_settings()
    for name, url in (("raw_url", settings.raw_url), ("warehouse_url", settings.warehouse_url)):
        place = url.rstrip("/")
        recorded = session.get(SharedValue, name)
        if recorded and recorded.value != place and _leaves_data_behind(session, name):
            raise ConflictError(
                f"This registry's data is in {recorded.value}, but LAKEDOCK_{name.upper()} is now "
                f"{place}. Set it as it was: `down` forgets settings, so each `up` needs them."
            )
        session.merge(SharedValue(name=name, value=place))


def _leaves_data_behind(session: Session, name: str) -> bool:
    if name == "warehouse_url":  # Tables outlast their files, and cannot be moved.
        return session.scalar(select(File.id).limit(1)) is not None
    originals = select(File.key).where(File.status != Status.DELETED)
    return not set(session.scalars(originals)) <= set(raw_store().list(""))
