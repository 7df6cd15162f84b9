"""What each vendor uses, and the limits on it. They refuse only what would add to it."""

import uuid
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, ScalarSelect, Select, func, select
from sqlalchemy.orm import Session

from lakedock.errors import ConflictError, TooManyError
from lakedock.registry.db import lock_until_commit
from lakedock.settings import get_settings
from registry_schema import File, Folder, Project, Status, Vendor
from registry_schema.inbox import Delivery, WaitingPart

_RETRY_SECONDS = 10


def _of_vendor(rows: Select[Any]) -> ScalarSelect[Any]:
    return rows.join(Project).where(Project.vendor_id == Vendor.id).scalar_subquery()


def _total(size: Any) -> Select[Any]:
    return select(func.coalesce(func.sum(size), 0))


# Each of these is for a query of `Vendor`.
FOLDERS = _of_vendor(select(func.count(Folder.id)).where(Folder.removed_at.is_(None)))
STORED_BYTES = (
    _of_vendor(_total(File.size).join(Folder).where(File.status != Status.DELETED))
    + _of_vendor(_total(Delivery.size).where(Delivery.key.is_not(None)))
    + _of_vendor(_total(WaitingPart.size).join(Delivery))
)
WAITING_FILES = _of_vendor(
    select(func.count(File.id)).join(Folder).where(File.status == Status.UPLOADED)
)
WAITING_PARTS = _of_vendor(select(func.count(WaitingPart.id)).join(Delivery))


@dataclass(frozen=True)
class Use:
    used: int
    limit: int

    @property
    def share(self) -> float:
        return self.used / max(self.limit, 1)


@dataclass(frozen=True)
class Usage:
    vendor: Vendor
    folders: Use
    stored_bytes: Use
    waiting_files: Use
    waiting_parts: Use

    @property
    def uses(self) -> tuple[Use, ...]:
        return self.folders, self.stored_bytes, self.waiting_files, self.waiting_parts


def usage_of(session: Session, vendors: Select[Vendor]) -> list[Usage]:
    settings = get_settings()
    limits = (
        settings.max_folders_per_vendor,
        settings.max_stored_bytes_per_vendor,
        settings.max_waiting_files_per_vendor,
        settings.max_waiting_files_per_vendor,
    )
    rows = session.execute(vendors.add_columns(FOLDERS, STORED_BYTES, WAITING_FILES, WAITING_PARTS))
    return [Usage(vendor, *map(Use, map(int, used), limits)) for vendor, *used in rows]


def check_new_folder(session: Session, vendor_id: uuid.UUID) -> None:
    """Raise if the folder that this transaction has added is one too many."""
    lock_until_commit(session, f"folders of {vendor_id}")
    if _used(session, vendor_id, FOLDERS) > (limit := get_settings().max_folders_per_vendor):
        raise ConflictError(
            f"This vendor has reached its limit of {limit:,} folders. Use one that it has, or ask "
            "an admin to remove one or to raise the limit.",
            code="too_many_folders",
        )


def reserve_upload(session: Session, vendor_id: uuid.UUID, size: int, *, parts: int = 0) -> None:
    """As `check_upload`, for what this transaction then adds. Take the folders' locks first."""
    lock_until_commit(session, f"uploads of {vendor_id}")
    check_upload(session, vendor_id, size)
    limit = get_settings().max_waiting_files_per_vendor
    if parts and _used(session, vendor_id, WAITING_PARTS) >= limit:
        raise ConflictError(
            f"This vendor has reached its limit of {limit:,} parts that wait in inboxes, so "
            "nothing was stored. Send some to a folder or discard them, then upload this again.",
            code="inbox_full",
        )


def check_upload(session: Session, vendor_id: uuid.UUID, size: int) -> None:
    """Raise unless there is room for an upload of at least `size` bytes."""
    settings = get_settings()
    stored, limit = _used(session, vendor_id, STORED_BYTES), settings.max_stored_bytes_per_vendor
    if stored + max(size, 1) > limit:
        raise ConflictError(
            f"There is no room for this file, so it was not stored. This vendor's files take "
            f"{stored / 1e9:,.3f} GB of the {settings.max_stored_gb_per_vendor:,g} GB that it may "
            "store. Ask an admin to delete files that are no longer needed, or to raise the limit.",
            code="storage_full",
        )
    limit = settings.max_waiting_files_per_vendor
    if _used(session, vendor_id, WAITING_FILES) >= limit:
        raise TooManyError(
            f"This vendor has reached its limit of {limit:,} files that wait to be loaded, so this "
            "one was not stored. There is room again when some have been loaded.",
            code="too_many_waiting",
            retry_after=_RETRY_SECONDS,
        )


def _used(session: Session, vendor_id: uuid.UUID, amount: ColumnElement[Any]) -> int:
    of_vendor = select(amount).select_from(Vendor).where(Vendor.id == vendor_id)
    return int(session.execute(of_vendor).scalar_one())
