"""Reprocess, archive, restore and delete."""

import logging
from collections.abc import Set
from dataclasses import dataclass

from sqlalchemy.orm import Session

from lakedock.errors import ConflictError
from lakedock.registry import files, folders, jobs
from registry_schema import File, Job, JobKind, Status

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Move:
    done: str
    start: Set[Status]
    to: Status
    kind: JobKind


REPROCESS = Move("reprocessed", files.OUTCOMES, Status.PROCESSING, JobKind.PROCESS)
ARCHIVE = Move("archived", files.OUTCOMES, Status.ARCHIVING, JobKind.ARCHIVE)
RESTORE = Move("restored", {Status.ARCHIVED}, Status.PROCESSING, JobKind.PROCESS)
DELETE = Move("deleted", files.OUTCOMES | {Status.ARCHIVED}, Status.DELETING, JobKind.DELETE)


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
    session: Session, file: File, move: Move, actor: str, note: str, run_id: str | None = None
) -> Job:
    folder = folders.lock_folder(session, file.folder_id)
    session.refresh(file)
    if move is not DELETE:
        folders.check_not_frozen(folder)
    if file.status not in move.start:
        raise ConflictError(_refusal(file.status, move), code="wrong_status")
    files.change_status(session, file, move.to, actor=actor, note=note, run_id=run_id)
    log.info("Asked to be %s: file=%s", move.done, file.id)
    return jobs.enqueue(session, move.kind, folder.table, actor=actor, folder=folder, file=file)


def _refusal(status: Status, move: Move) -> str:
    if status not in files.SETTLED:
        return f"This file is still {status}, so it cannot be {move.done} yet. Wait until it ends."
    remedy = " Restore it instead." if status is Status.ARCHIVED and move is REPROCESS else ""
    return f"This file is {status}, so it cannot be {move.done}.{remedy}"
