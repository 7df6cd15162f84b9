"""What a folder should be sent, and the record of what came."""

import uuid
from datetime import date, datetime
from enum import StrEnum

from sqlalchemy import BigInteger, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, SerialKey
from registry_schema.folders import Folder


class Expectation(Base):
    __tablename__ = "expectations"

    folder_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("folders.id"), primary_key=True)
    schedule: Mapped[str | None]  # Cron. Null if only the size of files is watched.
    timezone: Mapped[str]
    grace_minutes: Mapped[int]
    rows_within: Mapped[float | None]  # A share of the usual number of rows.
    late_since: Mapped[datetime | None]  # When the first of the missing files was due.

    folder: Mapped[Folder] = relationship()


class Punctuality(StrEnum):
    ON_TIME = "on_time"
    LATE = "late"  # Its file came after the deadline.
    MISSED = "missed"  # Its file has not come.


class DeliveryPeriod(Base):
    """The time in which one delivery is due. It is stored, so a new schedule leaves it as it is."""

    __tablename__ = "delivery_periods"
    __table_args__ = (
        Index(None, "deadline", postgresql_where=text("outcome IS NULL")),
        Index(None, "folder_id", "day"),
    )

    folder_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("folders.id"), primary_key=True)
    due_at: Mapped[datetime] = mapped_column(primary_key=True)
    day: Mapped[date]  # Of `due_at`, in the schedule's time zone.
    opens_at: Mapped[datetime]
    deadline: Mapped[datetime]  # `due_at` and the grace.
    outcome: Mapped[Punctuality | None]  # Null until it is judged.
    arrived_at: Mapped[datetime | None]


class DeliveryKind(StrEnum):
    NEW = "new"
    CORRECTION = "correction"
    DUPLICATE = "duplicate"


class DeliveryRecord(Base):
    """How a file fared. A file's own counts are cleared when it is replaced or removed."""

    __tablename__ = "delivery_records"
    __table_args__ = (Index(None, "folder_id", "day"), Index(None, "folder_id", "counts_at"))

    id: Mapped[SerialKey]
    folder_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("folders.id"))
    # The file's `seq` and not its id, since an erasure's copy takes over the one but not the other.
    # Null for the deliveries that the demo makes up.
    file_seq: Mapped[int | None] = mapped_column(BigInteger, unique=True)
    kind: Mapped[DeliveryKind]
    sent_at: Mapped[datetime]
    day: Mapped[date]  # Of `sent_at`, in the time zone that the folder's expectation then had.
    # The moment whose period it can fill: `sent_at`, or that of the failed file which it corrects.
    # Null if it can fill none.
    counts_at: Mapped[datetime | None]
    failed: Mapped[bool]
    rows: Mapped[int] = mapped_column(BigInteger)
    rejected: Mapped[int] = mapped_column(BigInteger)
