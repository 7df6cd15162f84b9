"""What has happened that people and programs may want to hear of."""

import uuid
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, Serial, UuidKey
from registry_schema.files import File
from registry_schema.folders import Folder, Project
from registry_schema.views import View


class EventType(StrEnum):
    FILE_PROCESSED = "file.processed"
    FILE_REJECTED_ROWS = "file.rejected_rows"
    FILE_FAILED = "file.failed"
    DELIVERY_LATE = "delivery.late"
    DELIVERY_RECOVERED = "delivery.recovered"
    FOLDER_COLUMNS_CHANGED = "folder.columns_changed"
    FOLDER_LOOKS_PERSONAL = "folder.looks_personal"
    SOURCE_FAILED = "source.failed"
    VIEW_BUILT = "view.built"
    VIEW_FAILED = "view.failed"
    VIEW_BLOCKED = "view.blocked"


def _subject(table: str) -> Any:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), index=True)


class Event(Base):
    """It is about a view, or else about a project and perhaps a folder and a file in that."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "published", "seq", postgresql_where=text("NOT routed")),)

    id: Mapped[UuidKey]
    seq: Mapped[Serial]  # It gets a new one when it is published.
    type: Mapped[EventType]
    at: Mapped[Now]
    project_id: Mapped[uuid.UUID | None] = _subject("projects")
    folder_id: Mapped[uuid.UUID | None] = _subject("folders")
    file_id: Mapped[uuid.UUID | None] = _subject("files")
    view_id: Mapped[uuid.UUID | None] = _subject("views")
    data: Mapped[dict[str, Any]] = mapped_column(default=dict)

    published: Mapped[bool] = mapped_column(default=False)
    # Whether its notifications and its deliveries to webhooks have been queued.
    routed: Mapped[bool] = mapped_column(default=False)

    project: Mapped[Project | None] = relationship(lazy="selectin")
    folder: Mapped[Folder | None] = relationship(lazy="selectin")
    file: Mapped[File | None] = relationship(lazy="selectin")
    view: Mapped[View | None] = relationship(lazy="selectin")


class EarlierColumns(Base):
    """A folder's columns as they were before the job in hand. The row goes when the job ends."""

    __tablename__ = "earlier_columns"

    folder_id: Mapped[uuid.UUID] = mapped_column(
        ForeignKey("folders.id", ondelete="CASCADE"), primary_key=True
    )
    columns: Mapped[list[dict[str, Any]]]  # Each has its `name` and `type`.
    personal: Mapped[list[str]]  # Those that looked personal.
