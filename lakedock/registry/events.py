"""Records events, each in the transaction of the change that it reports."""

from pydantic_core import to_jsonable_python
from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lakedock.registry import db, files
from registry_schema import File, Folder, Project, Status, View
from registry_schema.events import EarlierColumns, Event, EventType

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


def emit_outcome(session: Session, file: File) -> None:
    """Report how a load ended. `repeat` marks the same outcome as the file's last."""
    is_loaded = file.status is Status.PROCESSED
    type = EventType.FILE_PROCESSED if is_loaded else EventType.FILE_FAILED
    data: dict[str, object] = {"counts": files.counts_of(file)}
    if not is_loaded:
        data["code"] = file.error_code
    outcomes = (EventType.FILE_PROCESSED, EventType.FILE_FAILED)
    earlier = select(Event).where(Event.file_id == file.id, Event.type.in_(outcomes))
    last = session.scalar(earlier.order_by(Event.at.desc()).limit(1))
    repeat = last is not None and last.type is type and data.items() <= last.data.items()
    emit(session, type, file, **data, repeat=repeat)
    if is_loaded and file.rows_rejected:
        emit(session, EventType.FILE_REJECTED_ROWS, file, **data, repeat=repeat)


def fail_view(session: Session, view: View, error: str) -> None:
    """Give the view its error, which the event leaves out. `repeat` marks a view still failing."""
    emit(session, EventType.VIEW_FAILED, view, repeat=view.error is not None)
    view.error = error


def erase_removed(session: Session) -> None:
    """Delete the events of removed projects and folders, with all that waits to be sent of them."""
    projects = select(Project.id).where(Project.removed_at.is_not(None))
    folders = select(Folder.id).where(Folder.removed_at.is_not(None))
    session.execute(delete(Event).where(Event.project_id.in_(projects)))
    session.execute(delete(Event).where(Event.folder_id.in_(folders)))
    session.execute(delete(EarlierColumns).where(EarlierColumns.folder_id.in_(folders)))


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
