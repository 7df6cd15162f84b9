"""The parts that no route took: sending them to a folder, or discarding them."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager

from lakedock.errors import ConflictError
from lakedock.inbox.double_counting import OverlappingPartsError, check_counts_once
from lakedock.inbox.routes import Destination, Router
from lakedock.inbox.splitting import (
    add_file,
    lock_for_parts,
    merge_bundles,
    scratch_file,
    storing_copy,
    storing_scratch,
)
from lakedock.intake import pending
from lakedock.intake.shared_originals import audit_delivery, erase_shared, files_of
from lakedock.intake.upload import Stored
from lakedock.readers.parts.bundle import BUNDLE_SUFFIX
from lakedock.registry.db import transaction
from lakedock.storage.base import NoSuchObjectError
from registry_schema import File, Folder, Project
from registry_schema.inbox import Delivery, WaitingPart


class NoLongerWaitingError(ConflictError):
    code = "not_waiting"

    def __init__(self) -> None:
        super().__init__("This part has just been sent on, discarded or changed. Look again.")


def waiting_in(project: Project) -> Select[WaitingPart]:
    parts = select(WaitingPart).join(Delivery).options(contains_eager(WaitingPart.delivery))
    return parts.where(Delivery.project_id == project.id)


def send(parts: Sequence[WaitingPart], folder: Folder, *, actor: str) -> File:
    """Make one file of these parts, which are of one delivery."""
    delivery = parts[0].delivery
    with _storing_together(parts, folder) as stored, transaction() as session:
        (folder,) = lock_for_parts(session, delivery.project, [folder])
        _take(session, parts)
        file = add_file(session, delivery, folder, stored)
        audit_delivery(session, actor, "inbox:send", delivery, folder=folder.path, file=file.id)
    pending.discard_stale()
    return file


def check_can_send(part: WaitingPart, folder: Folder) -> None:
    with suppress(NoSuchObjectError):  # It has just been sent on or discarded.
        check_counts_once(part.key, part.delivery_id, folder)


def discard(parts: Sequence[WaitingPart], *, actor: str) -> None:
    """The upload as it was sent goes too, once nothing else is left of it."""
    with transaction() as session:
        delivery = session.get_one(Delivery, parts[0].delivery_id)
        lock_for_parts(session, delivery.project, [])
        _take(session, parts)
        audit_delivery(session, actor, "inbox:discard", delivery, parts=len(parts))
        others = select(WaitingPart).filter_by(delivery_id=delivery.id)
        if not (files_of(session, delivery.id) or session.scalar(select(others.exists()))):
            erase_shared(session, delivery, actor=actor)
    pending.discard_stale()


def apply_routes(project: Project, *, actor: str) -> None:
    """Send on, oldest first, the parts that a route now takes, unless they could count twice."""
    groups: dict[tuple[uuid.UUID, Folder | Destination], list[WaitingPart]] = defaultdict(list)
    with transaction() as session:
        router = Router(session, project)
        for part in session.scalars(waiting_in(project).order_by(WaitingPart.seq)):
            to = router.destination(part.delivery.name, part.member, part.sheet)
            groups[part.delivery_id, to].append(part)
    for (_, to), parts in groups.items():
        with suppress(NoLongerWaitingError, OverlappingPartsError):
            if isinstance(to, Folder):
                send(parts, to, actor=actor)
            elif to is Destination.NOT_WANTED:
                discard(parts, actor=actor)


def _take(session: Session, parts: Sequence[WaitingPart]) -> None:
    for part in parts:
        found = session.get(WaitingPart, part.id)
        if found is None or found.key != part.key:  # An erasure gives a part another object.
            raise NoLongerWaitingError
        pending.abandon(session, found.key)
        session.delete(found)
    session.flush()


@contextmanager
def _storing_together(parts: Sequence[WaitingPart], folder: Folder) -> Iterator[Stored]:
    with ExitStack() as stack:
        try:
            if len(parts) == 1:
                stored = stack.enter_context(storing_copy(folder.path, parts[0].key))
            else:
                stored = _store_merged(stack, parts, folder)
        except NoSuchObjectError:
            with transaction() as session:
                if all(session.get(WaitingPart, part.id) for part in parts):
                    raise
            raise NoLongerWaitingError from None
        check_counts_once(stored.key, parts[0].delivery_id, folder)
        yield stored


def _store_merged(stack: ExitStack, parts: Sequence[WaitingPart], folder: Folder) -> Stored:
    merged = stack.enter_context(scratch_file())
    merge_bundles(merged, [part.key for part in parts])
    name = parts[0].delivery.name + BUNDLE_SUFFIX
    return stack.enter_context(storing_scratch(folder.path, name, merged))
