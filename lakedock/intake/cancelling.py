"""Archiving or deleting files that still wait for their first run."""

import logging
import uuid
from collections.abc import Collection

from sqlalchemy import event, select
from sqlalchemy.orm import Session, SessionTransaction

from lakedock.errors import LakedockError
from lakedock.intake import pending
from lakedock.intake.auditing import audit_file
from lakedock.intake.shared_originals import check_erasable, erase_shared
from lakedock.registry import files, folders, jobs
from lakedock.registry.erasures import has_erased_people
from registry_schema import File, Folder, Job, JobKind, Status

log = logging.getLogger(__name__)


def cancel_waiting(
    session: Session,
    folder: Folder,
    to: Status,
    ids: Collection[uuid.UUID] | None = None,
    *,
    actor: str,
) -> list[File]:
    """Cancel those of these files that still wait, or by default all that do. Return them."""
    folders.lock_folder(session, folder.id)
    query = select(File).filter_by(folder_id=folder.id, status=Status.UPLOADED).order_by(File.seq)
    query = query if ids is None else query.where(File.id.in_(ids))
    waiting = list(session.scalars(query.execution_options(populate_existing=True)))
    for file in waiting:
        cancel(session, file, to, actor=actor)
    return waiting


def cancel(session: Session, file: File, to: Status, *, actor: str) -> Job:
    """`to` is ARCHIVING or DELETING. Call this with the folder's lock, for a file that waits.

    No table has its rows, so it ends at once. A run that has just begun stops at its first check.
    """
    if to is Status.DELETING:
        folders.check_no_legal_hold([file.folder])
        check_erasable(session, file)
    job = jobs.finish_for_file(session, file)
    files.change_status(session, file, to, actor=actor, note="Cancelled before it was read.")
    audit_file(session, actor, "file:delete" if to is Status.DELETING else "file:archive", file)
    if to is Status.DELETING:
        files.change_status(session, file, Status.DELETED, actor=actor)
        pending.abandon(session, file.key)
        erase_shared(session, file.delivery, actor=actor)
        _discard_after_commit(session)
    elif has_erased_people(session, file.folder):  # Its job leaves them out of the original.
        return jobs.enqueue(
            session, JobKind.ARCHIVE, job.target, actor=actor, folder=file.folder, file=file
        )
    else:
        files.change_status(session, file, Status.ARCHIVED, actor=actor)
    return job


def _discard_after_commit(session: Session) -> None:
    def discard(_: Session, ended: SessionTransaction) -> None:
        try:
            if ended.parent is None:  # After a rollback there is no pending row, so nothing goes.
                pending.discard_stale()
        except LakedockError as error:
            log.warning("Maintenance will remove a cancelled file's original: %s", error.code)

    event.listen(session, "after_transaction_end", discard)
