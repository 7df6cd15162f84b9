"""What a vendor sees: /PROJECT/FOLDER/FILE, and /PROJECT/FILE for the inbox.

Each function asks the access policy afresh, and raises NotFoundError for what is not theirs.
"""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.access import Action, Actor, audit, folder_for, project_for
from lakedock.access.policy import visible_folders, visible_projects
from lakedock.crypto.pgp import SignatureError
from lakedock.errors import ForbiddenError, InvalidError, LakedockError, NotFoundError
from lakedock.inbox import deliveries
from lakedock.inbox.sftp.sign_in import Credential
from lakedock.intake.upload import MAX_NAME, accepted_name
from lakedock.names import FolderPath
from lakedock.registry import quotas
from lakedock.registry.db import transaction
from lakedock.registry.folders import check_not_frozen
from registry_schema import File, Folder, Project, Status
from registry_schema.inbox import Delivery

Path = tuple[str, ...]

RECENT_FILES = 1000
_VIA = "SFTP"


@dataclass(frozen=True)
class Entry:
    name: str
    modified: float
    size: int | None = None  # A directory has none.


def parse_path(sent: bytes) -> Path:
    """`..` stops at the root. Scripts on Windows often join a path with backslashes."""
    text = sent.decode(errors="replace").replace("\\", "/").replace("\0", "\ufffd")
    return tuple(filter(None, posixpath.normpath(f"/{text}").split("/")))


def no_such_path() -> NotFoundError:
    return NotFoundError("There is no such file or folder, or it is not shared with you.")


def entries(credential: Credential, path: Path, name: str | None = None) -> list[Entry]:
    """What a directory lists. Given a `name`, only that entry, however old it is."""
    with transaction() as session:
        actor = credential.actor(session)
        if not path:
            return _directories(session.scalars(visible_projects(actor)), name)
        place = _place(session, actor, Action.DESCRIBE, path)
        folders: list[Entry] = []
        if isinstance(place, Project):
            folders = _directories(session.scalars(_folders_in(actor, place)), name)
        # A directory hides a file of its name.
        found = {each.name: each for each in (*_files(session, actor, place, name), *folders)}
        return list(found.values())


def check_upload(credential: Credential, path: Path) -> Project | Folder:
    """Where a file of this path would go."""
    with transaction() as session:
        return _destination(session, credential.actor(session), path)


def check_room(credential: Credential, path: Path) -> None:
    """SFTP gives no size beforehand, so this refuses only a vendor that has no room at all."""
    with transaction() as session:
        place = _destination(session, credential.actor(session), path)
        project = place.project if isinstance(place, Folder) else place
        quotas.check_upload(session, project.vendor_id, 0)


def deliver(credential: Credential, path: Path, content: BinaryIO) -> None:
    place = check_upload(credential, path)
    if isinstance(place, Folder):
        intake.receive(place, path[-1], content, actor=credential.email, via=_VIA)
    else:
        deliveries.receive(place, path[-1], content, actor=credential.email, via=_VIA)


def note_refusal(credential: Credential, path: Path, error: LakedockError) -> None:
    """Some clients ignore a refusal that comes at the end, so it must leave a trace here."""
    if isinstance(error, SignatureError):
        return  # The intake has recorded it.
    with suppress(LakedockError, SQLAlchemyError), transaction() as session:
        vendor = credential.actor(session).vendor
        place = {"vendor": vendor, "project": path[0]}
        if len(path) == 3:
            place = {"folder": f"{vendor}/{path[0]}/{path[1]}"}
        detail = {**place, "via": _VIA, "reason": error.code}
        audit.record(session, credential.email, "file:upload", audit.REFUSED, **detail)


def _destination(session: Session, actor: Actor, path: Path) -> Project | Folder:
    if len(path) < 2:
        raise ForbiddenError("Put files in /PROJECT/FOLDER/, or in /PROJECT/ for its inbox.")
    if len(path[-1]) > MAX_NAME:
        raise InvalidError(f"Give the file a name of at most {MAX_NAME:,} characters.")
    place = _place(session, actor, Action.UPLOAD, path[:-1])
    accepted_name(path[-1])  # Every client notices a refusal at the start.
    if isinstance(place, Folder):
        check_not_frozen(place)
    elif session.scalar(_folders_in(actor, place).where(Folder.code == path[-1])):
        raise InvalidError(f"/{'/'.join(path)} is a folder. Add the file's name to the path.")
    return place


def _place(session: Session, actor: Actor, action: Action, path: Path) -> Project | Folder:
    assert actor.vendor
    if len(path) == 1:
        return project_for(session, actor, action, actor.vendor, path[0])
    if len(path) == 2:
        return folder_for(session, actor, action, FolderPath(actor.vendor, *path))
    raise no_such_path()


def _folders_in(actor: Actor, project: Project) -> Select[Folder]:
    return visible_folders(actor).where(Folder.project_id == project.id)


def _directories(rows: Iterable[Project | Folder], name: str | None) -> list[Entry]:
    return [Entry(row.code, row.created_at.timestamp()) for row in rows if name in (None, row.code)]


def _files(
    session: Session, actor: Actor, place: Project | Folder, name: str | None
) -> list[Entry]:
    """The latest files, oldest first."""
    table: type[File | Delivery]
    is_here: ColumnElement[bool]
    if isinstance(place, Folder):
        is_kept = File.status.not_in([Status.DELETING, Status.DELETED])
        table, is_here = File, (File.folder_id == place.id) & is_kept
    elif actor.scopes is None:
        table, is_here = Delivery, Delivery.project_id == place.id
    else:
        return []  # No scope covers an inbox.
    rows = select(table.name, table.uploaded_at, table.size).where(is_here)
    if name is not None:
        rows = rows.where(table.name == name)
    latest = session.execute(rows.order_by(table.seq.desc()).limit(1 if name else RECENT_FILES))
    return [
        Entry(sent, at.timestamp(), size)
        for sent, at, size in reversed(latest.all())
        if parse_path(sent.encode()) == (sent,)  # The site takes names that are no SFTP names.
    ]
