"""Records events, each in the transaction of the change that it reports."""

from pydantic_core import to_jsonable_python
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lakedock.registry import db
from registry_schema import File, Folder, Project, View
from registry_schema.events import Event, EventType

CHANNEL = "lakedock_events"


def emit(
    session: Session, type: EventType, subject: Project | Folder | File | View, /, **data: object
) -> Event:
    """`data` leaves Lakedock, so it must hold no cell, and no error's text that could quote one."""
    event = Event(type=type, data=to_jsonable_python(data))
    if isinstance(subject, File):
        event.file_id, subject = subject.id, subject.folder
    match subject:
        case Folder():
            event.folder_id, event.project_id = subject.id, subject.project_id
        case Project():
            event.project_id = subject.id
        case View():
            event.view_id = subject.id
    session.add(event)
    session.flush()
    wake_sender(session)
    return event


def wake_sender(session: Session) -> None:
    session.execute(select(func.pg_notify(CHANNEL, "")))


def publish(session: Session) -> None:
    """Number the committed events after all that are published. Commit soon, as others wait.

    Transactions commit in another order than they wrote their events, so a reader who went by the
    first numbers would pass over an event that commits late.
    """
    waiting = select(Event.id).where(~Event.routed, ~Event.published)
    if not session.scalar(select(waiting.exists())):
        return
    db.lock_until_commit(session, "events")
    ordered = waiting.order_by(Event.seq).subquery()
    number = func.nextval(func.pg_get_serial_sequence(Event.__tablename__, "seq"))
    numbered = select(ordered.c.id, number.label("seq")).subquery()
    session.execute(
        update(Event).where(Event.id == numbered.c.id).values(seq=numbered.c.seq, published=True)
    )
