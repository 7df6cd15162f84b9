"""A folder's retention period, after which its files are deleted, and its legal hold."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.policy import not_found
from lakedock.errors import ConflictError, InvalidError
from lakedock.registry import folders, jobs
from lakedock.removal.taking_back import take_back_deletions, take_back_erasures
from lakedock.schema.wording import counted
from registry_schema import (
    File,
    Folder,
    Job,
    SharedValue,
    Status,
)

MOST_DAYS = 36_500
WOULD_DELETE = "would_delete"
_PAUSED_UNTIL = "retention_paused_until"


def set_retention(
    session: Session, folder: Folder, days: int | None, *, actor: str, delete_expired: bool = False
) -> None:
    """None keeps files for good. A period that some have already passed needs `delete_expired`."""
    folder = _lock(session, folder)
    before = folder.retention_days
    if days == before:
        return
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise InvalidError(
            f"Give a retention period of 1 to {MOST_DAYS:,} days, or none to keep files for good.",
            code="invalid_retention",
        )
    is_shorter = days is not None and (before is None or days < before)
    if (
        days
        and is_shorter
        and not delete_expired
        and (count := count_expired(session, folder, days))
    ):
        raise ConflictError(
            f"This would delete {counted(count, 'file')} for good, since {folder.path} has had "
            f"{'it' if count == 1 else 'them'} for over {counted(days, 'day')}. Choose a longer "
            "period, or confirm the deletion (in the API, with deleteExpired).",
            code=WOULD_DELETE,
        )
    folder.retention_days = days
    detail = {"folder": folder.path, "days": days, "before": before}
    audit.record(session, actor, "folder:retention", audit.OK, **detail)
    kept = select(File.id).where(File.folder_id == folder.id)
    if days:
        kept = kept.where(File.uploaded_at >= func.now() - timedelta(days=days))
    take_back_deletions(
        session, folder, Job.actor == jobs.SYSTEM, Job.file_id.in_(kept), actor=actor
    )


def set_legal_hold(session: Session, folder: Folder, is_held: bool, *, actor: str) -> None:
    folder = _lock(session, folder)
    if is_held == (folder.legal_hold_at is not None):
        return
    folder.legal_hold_at = datetime.now(UTC) if is_held else None
    action = "folder:hold" if is_held else "folder:lift_hold"
    audit.record(session, actor, action, audit.OK, folder=folder.path)
    if is_held:
        take_back_deletions(session, folder, actor=actor)
        take_back_erasures(session, folder, actor=actor)


def count_expired(session: Session, folder: Folder, days: int) -> int:
    count = select(func.count()).select_from(expired(folder, days).subquery())
    return session.execute(count).scalar_one()


def pause(session: Session) -> bool:
    """Delete nothing for a day. False if no folder has a period, so that there is no need."""
    if not session.scalar(select(exists().where(Folder.retention_days.is_not(None)))):
        return False
    until = datetime.now(UTC) + timedelta(days=1)
    session.merge(SharedValue(name=_PAUSED_UNTIL, value=until.isoformat()))
    return True


def is_paused(session: Session) -> bool:
    until = session.get(SharedValue, _PAUSED_UNTIL)
    return until is not None and datetime.now(UTC) < datetime.fromisoformat(until.value)


def expired(folder: Folder, days: int) -> Select[File]:
    return select(File).where(
        File.folder_id == folder.id,
        File.status.not_in([Status.DELETING, Status.DELETED]),
        File.uploaded_at < func.now() - timedelta(days=days),
    )


def _lock(session: Session, folder: Folder) -> Folder:
    locked = folders.lock_folder(session, folder.id)
    if locked.removed_at:
        raise not_found("folder")
    return locked
