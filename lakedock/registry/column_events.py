"""Reports how a job changed a folder's columns.

A load that fails puts the columns back, so they are compared only when the job ends.
"""

import uuid

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.registry import folders
from lakedock.registry.events import emit
from registry_schema import EarlierColumns, Event, EventType, Folder

ERASED = "(erased)"
_TYPES = (EventType.FOLDER_COLUMNS_CHANGED, EventType.FOLDER_LOOKS_PERSONAL)


def remember_columns(session: Session, folder: Folder) -> None:
    """Call this before the folder's schema is replaced."""
    if session.get(EarlierColumns, folder.id) is None:
        columns = [{"name": name, "type": type} for name, type in _types_of(folder).items()]
        personal = list(folders.looks_personal(session, folder))
        session.add(EarlierColumns(folder_id=folder.id, columns=columns, personal=personal))


def report_columns(session: Session, folder: Folder) -> None:
    """Call this in the transaction that ends the job."""
    earlier = session.get(EarlierColumns, folder.id)
    # An emptied folder's tables keep their columns, so its next file is compared with those.
    if earlier is None or folder.schema is None:
        return
    session.delete(earlier)
    before, now = {each["name"]: each["type"] for each in earlier.columns}, _types_of(folder)
    if before and before != now:
        emit(
            session,
            EventType.FOLDER_COLUMNS_CHANGED,
            folder,
            added=[name for name in now if name not in before],
            removed=[each["name"] for each in earlier.columns if each["name"] not in now],
            retyped=[name for name, type in now.items() if before.get(name, type) != type],
        )
    if new := [n for n in folders.looks_personal(session, folder) if n not in earlier.personal]:
        emit(session, EventType.FOLDER_LOOKS_PERSONAL, folder, columns=new)


def erase_former_columns(session: Session, folder_id: uuid.UUID | None) -> None:
    """Erase the names of the columns that are gone. A row may have been mistaken for a header."""
    schema = folders.schema_of(session.get_one(Folder, folder_id))
    present = {column.name for column in schema.columns} if schema else set()

    def kept(name: str) -> str:
        return name if name in present else ERASED

    events = select(Event).where(Event.folder_id == folder_id, Event.type.in_(_TYPES))
    for event in session.scalars(events):
        event.data = {key: list(map(kept, names)) for key, names in event.data.items()}
    if earlier := session.get(EarlierColumns, folder_id):
        columns = earlier.columns if schema else []
        earlier.columns = [each | {"name": kept(each["name"])} for each in columns]
        earlier.personal = [name for name in earlier.personal if name in present]


def _types_of(folder: Folder) -> dict[str, str]:
    return {column.name: str(column.type) for column in folders.columns_of(folder)}
