"""Takes an upload into a project's inbox, and sends each of its parts where the routes say."""

import uuid
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.errors import FileError
from lakedock.inbox import erasing
from lakedock.inbox.routes import Destination, Router
from lakedock.inbox.splitting import (
    add_file,
    inbox_path,
    lock_for_parts,
    storing_copy,
    storing_parts,
)
from lakedock.intake import upload
from lakedock.intake.shared_originals import audit_delivery
from lakedock.intake.signatures import verified_content
from lakedock.intake.upload import Stored
from lakedock.readers.grid.sheet_rank import Rank
from lakedock.readers.parts.bundle import Entry
from lakedock.readers.parts.container import Container, open_container
from lakedock.registry import quotas
from lakedock.registry.db import transaction
from lakedock.storage import Readable
from registry_schema import Folder, Project
from registry_schema.inbox import Delivery, WaitingPart

_WHOLE = Entry(number=1)


class _Split(NamedTuple):
    """The objects that are stored for an upload, and are yet to be claimed."""

    routed: dict[Folder, Stored]
    waiting: dict[Entry, Stored]
    shared: Stored | None = None  # The upload as it was sent, unless one of those has all of it.

    @property
    def size(self) -> int:
        objects = (*self.routed.values(), *self.waiting.values(), self.shared)
        return sum(each.size for each in objects if each)


def receive(
    project: Project,
    name: str,
    stream: Readable,
    *,
    actor: str,
    via: str = upload.HTTP,
    least_size: int = 0,
    idempotency_key: str | None = None,
) -> Delivery:
    """Store the upload and queue its files, or leave nothing behind. See `intake.receive`."""
    name, id = upload.accepted_name(name), uuid.uuid4()
    with transaction() as session:
        if not _sent_with(session, project, idempotency_key):
            quotas.check_upload(session, project.vendor_id, least_size)
    with ExitStack() as stored:
        body = upload.UploadBody(stream, name)
        sent = stored.enter_context(upload.storing(inbox_path(project), id, name, body))
        with transaction() as session:
            if earlier := _sent_before(session, project, idempotency_key, sent):
                return earlier
            router, search = Router(session, project), erasing.search_in_force(session, project)
        with verified_content(project, sent.key, actor) as path:
            split = _split(stored, router, name, path, sent)
        with transaction() as session:
            locked = lock_for_parts(session, project, [*split.routed])
            if earlier := _sent_before(session, project, idempotency_key, sent):
                return earlier
            quotas.reserve_upload(session, project.vendor_id, split.size, parts=len(split.waiting))
            delivery = Delivery(id=id, name=name, uploaded_by=actor, via=via)
            delivery.project = session.get_one(Project, project.id)
            delivery.size, delivery.sha256 = sent.size, sent.sha256
            delivery.idempotency_key = idempotency_key
            _register(session, delivery, split, locked)
    if search:
        erasing.screen(delivery, search)
    return delivery


def _sent_before(
    session: Session, project: Project, idempotency_key: str | None, sent: Stored
) -> Delivery | None:
    if earlier := _sent_with(session, project, idempotency_key):
        upload.check_same_content(earlier.sha256, sent)
    return earlier


def _sent_with(session: Session, project: Project, idempotency_key: str | None) -> Delivery | None:
    same = select(Delivery).filter_by(project_id=project.id, idempotency_key=idempotency_key)
    return session.scalar(same) if idempotency_key else None


def _split(stored: ExitStack, router: Router, name: str, path: Path, sent: Stored) -> _Split:
    with ExitStack() as opened:
        try:
            container = opened.enter_context(open_container(path, name))
        except FileError as error:
            if error.code == "over_limit":
                raise
            # Its folder's page will say what is wrong, or that folder's settings will mend it.
            return _whole(stored, router.destination(name, None, None), _WHOLE, sent)
        parts: dict[Folder | Destination, list[Entry]] = defaultdict(list)
        for entry in _parts_of(container):
            parts[router.destination(name, entry.member, entry.sheet)].append(entry)
        destination, entries = next(iter(parts.items()))
        if len(parts) == 1 and (destination is not Destination.WAITS or len(entries) == 1):
            return _whole(stored, destination, entries[0], sent)

        def store(prefix: str, entries: list[Entry]) -> Stored:
            return stored.enter_context(storing_parts(prefix, name, container, entries))

        inbox = inbox_path(router.project)
        routed = {to: store(to.path, each) for to, each in parts.items() if isinstance(to, Folder)}
        return _Split(routed, {e: store(inbox, [e]) for e in parts[Destination.WAITS]}, sent)


def _whole(stored: ExitStack, to: Folder | Destination, entry: Entry, sent: Stored) -> _Split:
    if isinstance(to, Folder):
        return _Split({to: stored.enter_context(storing_copy(to.path, sent.key))}, {})
    return _Split({}, {entry: sent} if to is Destination.WAITS else {})


def _parts_of(container: Container) -> list[Entry]:
    """Every member, and every visible sheet that is not empty."""
    entries = container.entries
    parts = [e for e in entries if e.sheet is None or (e.rank > Rank.NOTHING and not e.hidden)]
    return parts or [_WHOLE]


def _register(session: Session, delivery: Delivery, split: _Split, locked: list[Folder]) -> None:
    if split.shared:
        upload.claim(session, split.shared)
        delivery.key = split.shared.key
    session.add(delivery)
    session.flush()
    for folder, original in zip(locked, split.routed.values(), strict=True):
        add_file(session, delivery, folder, original)
    for entry, part in split.waiting.items():
        upload.claim(session, part)
        names = {"member": entry.member, "sheet": entry.sheet}
        session.add(WaitingPart(delivery=delivery, **names, **part._asdict()))
        session.flush()
    counts = {"files": len(split.routed), "waiting": len(split.waiting)}
    audit_delivery(
        session, delivery.uploaded_by, "inbox:upload", delivery, via=delivery.via, **counts
    )
