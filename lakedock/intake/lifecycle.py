"""Requests to reprocess, archive, restore or delete a file."""

import logging
from collections.abc import Set
from dataclasses import dataclass

from sqlalchemy.orm import Session

from lakedock.errors import ConflictError
from lakedock.registry import files, folders, jobs
from registry_schema import File, Job, JobKind, Status

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Operation:
    verb: str  # In the past tense, for messages.
    allowed_from: Set[Status]
    to: Status
    kind: JobKind


REPROCESS = Operation("reprocessed", files.OUTCOMES, Status.PROCESSING, JobKind.PROCESS)
ARCHIVE = Operation("archived", files.OUTCOMES, Status.ARCHIVING, JobKind.ARCHIVE)
RESTORE = Operation("restored", {Status.ARCHIVED}, Status.PROCESSING, JobKind.PROCESS)
DELETE = Operation("deleted", files.OUTCOMES | {Status.ARCHIVED}, Status.DELETING, JobKind.DELETE)


def reprocess(
    session: Session,
    file: File,
    *,
    actor: str,
    note: str = "Reprocess requested.",
    run_id: str | None = None,
) -> Job:
    return _request(session, file, REPROCESS, actor, note, run_id)


def archive(session: Session, file: File, *, actor: str) -> Job:
    return _request(session, file, ARCHIVE, actor, "Archive requested.")


def restore(session: Session, file: File, *, actor: str) -> Job:
    return _request(session, file, RESTORE, actor, "Restore requested.")


def delete(session: Session, file: File, *, actor: str) -> Job:
    return _request(session, file, DELETE, actor, "Delete requested.")


def _request(
    session: Session, file: File, op: Operation, actor: str, note: str, run_id: str | None = None
) -> Job:
    folder = folders.lock_folder(session, file.folder_id)
    session.refresh(file)
    if op is not DELETE:
        folders.check_not_frozen(folder)
    if file.status not in op.allowed_from:
        raise ConflictError(_refusal(file.status, op), code="wrong_status")
    files.change_status(session, file, op.to, actor=actor, note=note, run_id=run_id)
    log.info("Asked to be %s: file=%s", op.verb, file.id)
    return jobs.enqueue(session, op.kind, folder.table, actor=actor, folder=folder, file=file)


def _refusal(status: Status, op: Operation) -> str:
    if status not in files.SETTLED:
        return f"This file is still {status}, so it cannot be {op.verb} yet. Wait until it ends."
    remedy = " Restore it instead." if status is Status.ARCHIVED and op is REPROCESS else ""
    return f"This file is {status}, so it cannot be {op.verb}.{remedy}"
