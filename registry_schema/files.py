"""Uploaded files and their permanent history."""

import uuid
from datetime import date, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, Serial, SerialKey, UuidKey
from registry_schema.folders import Folder
from registry_schema.inbox import Delivery


class Status(StrEnum):
    UPLOADED = "uploaded"
    PROCESSING = "processing"
    PROCESSED = "processed"
    FAILED = "failed"
    QUARANTINED = "quarantined"
    ARCHIVING = "archiving"
    ARCHIVED = "archived"
    DELETING = "deleting"
    DELETED = "deleted"


class Stage(StrEnum):
    STARTING = "starting"
    READING = "reading"
    BRONZE = "bronze"
    SILVER = "silver"
    GOLD = "gold"
    DONE = "done"


class File(Base):
    __tablename__ = "files"
    __table_args__ = (
        Index(None, "folder_id", "seq"),
        Index(None, "folder_id", "sha256"),
        Index(None, "folder_id", "idempotency_key"),
    )

    id: Mapped[UuidKey]
    seq: Mapped[Serial]  # Upload order. A copy takes that of the file that it replaces.
    folder_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("folders.id"))
    name: Mapped[str]
    key: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    duplicate_of: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("files.id"))
    uploaded_by: Mapped[str]
    uploaded_at: Mapped[Now]
    # What a retry of its upload is known by. An erasure can change `sha256`, but not these.
    idempotency_key: Mapped[str | None]
    sent_sha256: Mapped[str | None]
    delivery_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("deliveries.id"), index=True)
    as_of: Mapped[date | None]  # Its business date, if it was given one.
    # The file that it was sent to correct, the `seq` of the one whose place in the order it took,
    # and the one that has taken its own place.
    replaces_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("files.id"))
    place: Mapped[int | None] = mapped_column(BigInteger)
    place_day: Mapped[date | None]  # See FolderFile.
    replaced_by_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("files.id"))
    # The error codes of the holds that an admin has waived for it.
    accepted: Mapped[list[str]] = mapped_column(default=list, server_default="[]")

    status: Mapped[Status] = mapped_column(index=True)
    stage: Mapped[Stage | None]
    updated_at: Mapped[Now]
    # Whether the lake holds the file's rows. The status cannot tell, because it changes as soon as
    # a job is queued, before any rows do.
    loaded: Mapped[bool] = mapped_column(default=False)
    first_processed_at: Mapped[datetime | None]
    # Reading settings of its own, which outrank the folder's.
    reading: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    profile: Mapped[dict[str, Any] | None]  # Its columns and their types.
    # It was loaded by a release that read one sheet, and must give the same rows again.
    one_table: Mapped[bool] = mapped_column(default=False, server_default="false")
    error: Mapped[str | None]
    error_code: Mapped[str | None]
    notices: Mapped[list[dict[str, Any]]] = mapped_column(default=list)

    rows_read: Mapped[int] = mapped_column(BigInteger, default=0)
    rows_silver: Mapped[int] = mapped_column(BigInteger, default=0)
    rows_duplicate: Mapped[int] = mapped_column(BigInteger, default=0)
    rows_rejected: Mapped[int] = mapped_column(BigInteger, default=0)

    folder: Mapped[Folder] = relationship()
    delivery: Mapped[Delivery | None] = relationship()

    @property
    def rows_not_data(self) -> int:
        """Those of `rows_rejected` that are totals, notes and the like, and need no correction."""
        listed = sum(len(each["rows"]) for each in self.notices if each["code"] == "not_data")
        # Lists of files load the profile only if it is asked for. Older ones lack this count.
        counted = (self.profile or {}).get("not_data", listed) if listed else 0
        return min(int(counted), self.rows_rejected)

    @property
    def rows_faulty(self) -> int:
        """The rows that pages call rejected."""
        return self.rows_rejected - self.rows_not_data

    @property
    def all_rows_rejected(self) -> bool:
        """Whether the file was processed, and yet none of its rows was good."""
        return self.status is Status.PROCESSED and self.rows_faulty > 0 and not self.rows_silver


class FileEvent(Base):
    """A change of status or stage. A trigger refuses updates and deletes."""

    __tablename__ = "file_events"

    id: Mapped[SerialKey]
    file_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("files.id"), index=True)
    at: Mapped[Now]
    actor: Mapped[str]
    from_status: Mapped[Status | None]
    status: Mapped[Status]
    stage: Mapped[Stage | None]
    # A note must not quote the file's content, since events cannot be erased.
    note: Mapped[str | None]
    run_id: Mapped[str | None]


class PendingUpload(Base):
    """An object in the raw bucket that no file owns, such as an upload in progress."""

    __tablename__ = "pending_uploads"

    key: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[Now]
