"""The audit entry for something that is done to a file."""

from sqlalchemy.orm import Session

from lakedock.access import audit
from registry_schema import File


def audit_file(session: Session, actor: str, action: str, file: File, **detail: object) -> None:
    about = {"file": file.id, "folder": file.folder.path, "tables": [file.folder.table]}
    audit.record(session, actor, action, audit.OK, **about, **detail)
