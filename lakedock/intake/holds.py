"""Letting in a file that was held because it might do harm, and giving a file its date."""

from datetime import date

from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.errors import ConflictError
from lakedock.intake.lifecycle import reprocess
from lakedock.registry import folders
from lakedock.schema.ordering import OLDER_FILE
from registry_schema import File, Job, Status

SHRINKS_TOO_MUCH = "shrinks_too_much"
UNUSUAL_SIZE = "unusual_size"
HOLDS = frozenset({OLDER_FILE, SHRINKS_TOO_MUCH, UNUSUAL_SIZE})


def is_held(file: File) -> bool:
    return file.status is Status.FAILED and file.error_code in HOLDS


def accept(session: Session, file: File, *, actor: str) -> Job:
    """Waive the one check that held the file. Another may hold it again."""
    folders.lock_folder(session, file.folder_id)
    session.refresh(file)
    if not is_held(file):
        raise ConflictError(
            "This file is not held for a decision, so there is nothing to accept.",
            code="wrong_status",
        )
    file.accepted = sorted({*file.accepted, str(file.error_code)})
    detail = {"file": file.id, "folder": file.folder.path, "held_for": file.error_code}
    audit.record(session, actor, "file:accept", audit.OK, **detail)
    session.flush()
    return reprocess(session, file, actor=actor, note="Let in by an admin.")


def set_as_of(session: Session, file: File, as_of: date, *, actor: str) -> Job:
    """Give a file that failed its business date, and try it again."""
    folders.lock_folder(session, file.folder_id)
    session.refresh(file)
    if file.status is not Status.FAILED:
        raise ConflictError(
            "Only a file that failed can be given a date. To move one that is loaded, send it "
            "again with its date, as a correction of itself.",
            code="wrong_status",
        )
    file.as_of = as_of
    detail = {"file": file.id, "folder": file.folder.path, "as_of": as_of}
    audit.record(session, actor, "file:as_of", audit.OK, **detail)
    session.flush()
    return reprocess(session, file, actor=actor, note=f"Its date was set to {as_of}.")
