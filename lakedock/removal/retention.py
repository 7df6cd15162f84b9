"""A folder's retention period, after which its files are deleted, and its legal hold."""

import logging
from datetime import UTC, datetime, timedelta

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import audit
from lakedock.access.policy import not_found
from lakedock.errors import ConflictError, InvalidError
from lakedock.registry import files, folders, jobs
from lakedock.registry.db import transaction
from lakedock.schema.wording import counted
from registry_schema import Erasure, File, FileEvent, Folder, Job, JobKind, JobState, Status

MOST_DAYS = 36_500
WOULD_DELETE = "would_delete"

log = logging.getLogger(__name__)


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
            "period, or confirm that with the page's tick box or the API's deleteExpired.",
            code=WOULD_DELETE,
        )
    folder.retention_days = days
    detail = {"folder": folder.path, "days": days, "before": before}
    audit.record(session, actor, "folder:retention", audit.OK, **detail)


def set_legal_hold(session: Session, folder: Folder, is_held: bool, *, actor: str) -> None:
    folder = _lock(session, folder)
    if is_held == (folder.legal_hold_at is not None):
        return
    folder.legal_hold_at = datetime.now(UTC) if is_held else None
    action = "folder:hold" if is_held else "folder:lift_hold"
    audit.record(session, actor, action, audit.OK, folder=folder.path)
    if is_held:
        _stop_erasures(session, folder, actor)


def count_expired(session: Session, folder: Folder, days: int) -> int:
    expired = _expired(folder, days).subquery()
    return session.execute(select(func.count()).select_from(expired)).scalar_one()


def delete_expired() -> None:
    """Queue the deletion of every file whose retention period has ended."""
    with transaction() as session:
        ids = session.scalars(select(Folder.id).where(Folder.retention_days.is_not(None))).all()
    for folder_id in ids:
        with transaction() as session:
            folder = folders.lock_folder(session, folder_id)
            if folder.retention_days and not folder.legal_hold_at:
                _delete_expired_in(session, folder, folder.retention_days)


def _delete_expired_in(session: Session, folder: Folder, days: int) -> None:
    note = f"The folder keeps files for {counted(days, 'day')}, and that time has passed."
    # A file with work in hand is taken by a later pass.
    settled = _expired(folder, days).where(File.status.in_(files.SETTLED))
    for file in session.scalars(settled.order_by(File.seq)).all():
        try:
            with session.begin_nested():
                files.record_event(session, file, file.status, actor=jobs.SYSTEM, note=note)
                intake.delete(session, file, actor=jobs.SYSTEM)
        except ConflictError as error:  # Its upload also went to a folder that is held.
            log.warning("file=%s outlives its retention period: %s", file.id, error.code)


def _expired(folder: Folder, days: int) -> Select[File]:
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


def _stop_erasures(session: Session, folder: Folder, actor: str) -> None:
    """Take back those that were asked for and have not begun. One that has begun must finish."""
    kinds = (JobKind.DELETE, JobKind.ERASE)
    waits = (Job.target == folder.table) & Job.kind.in_(kinds) & (Job.attempt == 0)
    for job in jobs.lock_open(session, waits):
        if job.kind is JobKind.DELETE:
            _take_back_deletion(session, session.get_one(File, job.file_id), actor)
        elif session.get_one(Erasure, job.erasure_id).dry_run:
            continue
        else:
            job.result = {"error": "A legal hold stopped this. Ask again once it is lifted."}
        jobs.finish(session, job, JobState.FAILED)


def _take_back_deletion(session: Session, file: File, actor: str) -> None:
    before = session.scalar(
        select(FileEvent.from_status)
        .where(FileEvent.file_id == file.id, FileEvent.from_status != Status.DELETING)
        .order_by(FileEvent.id.desc())
        .limit(1)
    )
    if file.loaded:
        file.status = Status.PROCESSED
    elif before in (Status.FAILED, Status.QUARANTINED):
        file.status = before
    else:  # It was archived, or a correction has taken its place since.
        file.status = Status.ARCHIVED
    note = "A legal hold stopped its deletion."
    files.record_event(session, file, Status.DELETING, actor=actor, note=note)
