"""Requests to reprocess, archive, restore or delete a file."""

import logging
from collections.abc import Set
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.errors import ConflictError
from lakedock.intake.auditing import audit_file
from lakedock.intake.cancelling import cancel
from lakedock.intake.shared_originals import check_erasable
from lakedock.registry import files, folders, jobs
from lakedock.schema.admission import column_changes
from lakedock.types import FileProfile
from registry_schema import File, Job, JobKind, Status

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Operation:
    action: str  # For the audit log.
    verb: str  # In the past tense, for messages.
    allowed_from: Set[Status]
    to: Status
    kind: JobKind


REPROCESS = Operation(
    "file:reprocess", "reprocessed", files.OUTCOMES, Status.PROCESSING, JobKind.PROCESS
)
ARCHIVE = Operation("file:archive", "archived", files.OUTCOMES, Status.ARCHIVING, JobKind.ARCHIVE)
RESTORE = Operation(
    "file:restore", "restored", {Status.ARCHIVED}, Status.PROCESSING, JobKind.PROCESS
)
DELETE = Operation(
    "file:delete", "deleted", files.OUTCOMES | {Status.ARCHIVED}, Status.DELETING, JobKind.DELETE
)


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
    job = _request(session, file, RESTORE, actor, "Restore requested.")
    job.request = {"restore": True}
    return job


def delete(session: Session, file: File, *, actor: str) -> Job:
    return _request(session, file, DELETE, actor, "Delete requested.")


def archive_replaced(session: Session, old: File, new: File, *, run_id: str) -> None:
    """Call this in the transaction that ends the load of `new`, once `old` has no rows left."""
    was_loaded, old.replaced_by_id = old.loaded, new.id
    files.set_unloaded(session, old)
    note, actor = f"Replaced by file {new.id}.", new.uploaded_by
    if old.status is Status.PROCESSING:  # Its waiting run would bring its rows back.
        jobs.finish_for_file(session, old)
        files.change_status(session, old, Status.ARCHIVED, actor=actor, note=note, run_id=run_id)
    elif old.status in files.OUTCOMES:
        files.change_status(session, old, Status.ARCHIVING, actor=actor, note=note, run_id=run_id)
        files.change_status(session, old, Status.ARCHIVED, actor=actor, run_id=run_id)
    detail = {"folder": new.folder.path, "file": new.id, "replaces": old.id}
    audit.record(session, actor, "file:replace", audit.OK, **detail)
    if was_loaded:
        retry_refused(session, old, actor=actor)


def retry_refused(session: Session, removed: File, *, actor: str) -> None:
    """Try again the later files that failed only for differing from one that has now gone."""
    folder = removed.folder
    if folder.frozen_at:
        return
    schema, optional = folders.schema_of(folder), folders.reading_of(folder).optional_columns
    if schema and folder.contract_version:
        return  # The contract decides, and it has not changed.
    # Types can only have been the cause if no file is left to hold them.
    codes = ["other_columns"] if schema else ["other_columns", "other_types"]
    failed = select(File).filter_by(folder_id=folder.id, status=Status.FAILED)
    failed = failed.where(File.error_code.in_(codes))
    for file in session.scalars(failed.where(File.seq > removed.seq).order_by(File.seq)).all():
        sent = FileProfile.model_validate(file.profile or {"columns": ()})
        if sent.columns and not (schema and any(column_changes(sent, schema, optional))):
            note = "Tried again, because the file that set the folder's columns has gone."
            reprocess(session, file, actor=actor, note=note)


def _request(
    session: Session, file: File, op: Operation, actor: str, note: str, run_id: str | None = None
) -> Job:
    folder = folders.lock_folder(session, file.folder_id)
    session.refresh(file)
    if op is DELETE:
        folders.check_no_legal_hold([folder])
        check_erasable(session, file)
    else:
        folders.check_not_frozen(folder)
    if file.status is Status.UPLOADED and op in (ARCHIVE, DELETE):
        return cancel(session, file, op.to, actor=actor)
    if file.status not in op.allowed_from:
        raise ConflictError(_refusal(file.status, op), code="wrong_status")
    files.change_status(session, file, op.to, actor=actor, note=note, run_id=run_id)
    audit_file(session, actor, op.action, file)
    log.info("Asked to be %s: file=%s", op.verb, file.id)
    return jobs.enqueue(session, op.kind, folder.table, actor=actor, folder=folder, file=file)


def _refusal(status: Status, op: Operation) -> str:
    if status not in files.SETTLED:
        return f"This file is still {status}, so it cannot be {op.verb} yet. Wait until it ends."
    remedy = " Restore it instead." if status is Status.ARCHIVED and op is REPROCESS else ""
    return f"This file is {status}, so it cannot be {op.verb}.{remedy}"
