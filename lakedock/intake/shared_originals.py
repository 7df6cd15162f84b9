"""An upload that was split over folders is also kept as it was sent, with all their rows in it.

No rows are read from that copy, so it is erased whenever any part of it must be.
"""

import uuid
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.intake import pending
from lakedock.registry import folders
from registry_schema import File, Status
from registry_schema.inbox import Delivery


def shared_original_of(file: File) -> Delivery | None:
    return file.delivery if file.delivery and file.delivery.key else None


def files_of(session: Session, delivery_id: uuid.UUID) -> Sequence[File]:
    """The files that still have an original of their own."""
    query = select(File).filter_by(delivery_id=delivery_id).where(File.status != Status.DELETED)
    return session.scalars(query.order_by(File.seq)).all()


def check_erasable(session: Session, file: File) -> None:
    if delivery := shared_original_of(file):
        folders.check_no_legal_hold(each.folder for each in files_of(session, delivery.id))


def erase_shared(session: Session, delivery: Delivery | None, *, actor: str) -> bool:
    """Leave it to the next `pending.discard_stale`. False if a legal hold keeps it."""
    if delivery is None:
        return True
    session.refresh(delivery, with_for_update={"of": Delivery, "key_share": True})
    if delivery.key is None:
        return True
    if any(file.folder.legal_hold_at for file in files_of(session, delivery.id)):
        return False
    pending.abandon(session, delivery.key)
    delivery.key = None
    audit_delivery(session, actor, "inbox:erase_original", delivery)
    return True


def audit_delivery(
    session: Session, actor: str, action: str, delivery: Delivery, **detail: object
) -> None:
    project = delivery.project
    about = {"delivery": delivery.id, "vendor": project.vendor.code, "project": project.code}
    audit.record(session, actor, action, audit.OK, **about, **detail)
