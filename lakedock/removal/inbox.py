"""What a removal takes from the inbox of a project."""

from sqlalchemy import ColumnElement, Select, delete, exists, func, select, update
from sqlalchemy.orm import Session

from lakedock.intake import pending
from lakedock.removal.reach import REMOVED_NAME, Reach
from registry_schema import File, Folder, Status
from registry_schema.inbox import Delivery, Route, WaitingPart


def count_objects(session: Session, reach: Reach) -> int:
    queries = (_sent_copies(reach), select(WaitingPart).where(_waits(reach)))
    counts = (select(func.count()).select_from(query.subquery()) for query in queries)
    return sum(session.execute(count).scalar_one() for count in counts)


def sharing_folders(reach: Reach) -> Select[Folder]:
    """The folders with a part of an upload whose copy as sent would go. Their holds cover it."""
    copies = _sent_copies(reach).with_only_columns(Delivery.id)
    has_part = select(File.folder_id).where(
        File.delivery_id.in_(copies), File.status != Status.DELETED
    )
    return select(Folder).where(Folder.id.in_(has_part))


def erase(session: Session, reach: Reach) -> None:
    """Call this once `removed_at` is set. The objects go with the next `discard_stale`."""
    for delivery in session.scalars(_sent_copies(reach)).all():
        pending.abandon(session, str(delivery.key))
        delivery.key = None
    parts = delete(WaitingPart).where(_waits(reach)).returning(WaitingPart.key)
    for key in session.scalars(parts).all():
        pending.abandon(session, key)

    # A delivery keeps its name while a folder that stays has a part of it, or a part waits.
    has_file = exists().where(File.delivery_id == Delivery.id)
    stays = has_file.where(File.folder_id == Folder.id, Folder.removed_at.is_(None))
    waits = exists().where(WaitingPart.delivery_id == Delivery.id)
    unneeded = update(Delivery).where(_is_reached(reach), ~stays, ~waits)
    session.execute(unneeded.values(name=REMOVED_NAME, idempotency_key=None))

    session.execute(delete(Route).where(Route.project_id.in_(p.id for p in reach.projects)))
    # Without its route, a removed folder's part could match a wider one, and reach other readers.
    session.execute(update(Route).where(reach.covers(Route)).values(folder_id=None))


def _is_reached(reach: Reach) -> ColumnElement[bool]:
    fed = select(File.delivery_id).where(reach.covers(File)).correlate(None)
    return reach.covers(Delivery) | Delivery.id.in_(fed)


def _sent_copies(reach: Reach) -> Select[Delivery]:
    return select(Delivery).where(_is_reached(reach), Delivery.key.is_not(None))


def _waits(reach: Reach) -> ColumnElement[bool]:
    return WaitingPart.delivery_id.in_(select(Delivery.id).where(reach.covers(Delivery)))
