"""Stopping deletions and erasures that were asked for, while no original has been touched."""

from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.intake.auditing import audit_file
from lakedock.registry import files, jobs
from registry_schema import Erasure, File, FileEvent, Folder, Job, JobKind, JobState, Status


def take_back_deletions(
    session: Session, folder: Folder, *only: ColumnElement[bool], actor: str
) -> None:
    """Call this with the folder's lock."""
    for job in jobs.lock_open(session, and_(_unharmed(folder, JobKind.DELETE), *only)):
        file = session.get_one(File, job.file_id)
        if job.attempt:
            # Some of its rows may have gone, so a new attempt finishes it as an archiving.
            job.kind, job.attempt, file.status = JobKind.ARCHIVE, job.attempt + 1, Status.ARCHIVING
        else:
            file.status = _status_before(session, file)
            jobs.finish(session, job, JobState.FAILED)
        # Every reader sees this note, so it does not speak of a legal hold.
        note = "Its deletion was taken back."
        files.record_event(session, file, Status.DELETING, actor=actor, note=note)
        audit_file(session, actor, "file:keep", file)


def take_back_erasures(session: Session, folder: Folder, *, actor: str) -> None:
    """Call this with the folder's lock."""
    for job in jobs.lock_open(session, _unharmed(folder, JobKind.ERASE)):
        if not session.get_one(Erasure, job.erasure_id).dry_run:
            job.result = {"error": "A legal hold stopped this. Ask again once it is lifted."}
            jobs.finish(session, job, JobState.FAILED)
            detail = {"folder": folder.path, "erasure": job.erasure_id}
            audit.record(session, actor, "pii:stop_erasure", audit.OK, **detail)


def _unharmed(folder: Folder, kind: JobKind) -> ColumnElement[bool]:
    """Neither kind of job touches an original in its first step."""
    return (Job.target == folder.table) & (Job.kind == kind) & (Job.steps_done == 0)


def _status_before(session: Session, file: File) -> Status:
    if file.loaded:
        return Status.PROCESSED
    before = session.scalar(
        select(FileEvent.from_status)
        .where(FileEvent.file_id == file.id, FileEvent.from_status != Status.DELETING)
        .order_by(FileEvent.id.desc())
        .limit(1)
    )
    # Otherwise it was archived, or a correction has taken its place since.
    return before if before in (Status.FAILED, Status.QUARANTINED) else Status.ARCHIVED
