"""The places from which files are picked up, and what has been seen there."""

import uuid
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, SerialKey, UuidKey
from registry_schema.folders import Folder, Project


class Source(Base):
    """Its files go to its folder or, if it has none, to its project's inbox."""

    __tablename__ = "sources"

    id: Mapped[UuidKey]
    project_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    folder_id: Mapped[uuid.UUID | None] = mapped_column(
        ForeignKey("folders.id", ondelete="CASCADE")
    )
    name: Mapped[str]
    location: Mapped[dict[str, Any]]
    credentials: Mapped[str]  # Encrypted.
    pattern: Mapped[str]
    schedule: Mapped[str]
    timezone: Mapped[str]
    # How long a file must stay unchanged before it is taken.
    settle_seconds: Mapped[int] = mapped_column(server_default="60")
    revision: Mapped[int] = mapped_column(default=1)  # Counts the changes to its settings.
    created_at: Mapped[Now]

    # Null while it is paused. It lies in the past from the start of a poll to its end.
    next_poll_at: Mapped[datetime | None]
    last_success_at: Mapped[datetime | None]
    last_error_at: Mapped[datetime | None]
    last_error: Mapped[str | None]
    last_error_code: Mapped[str | None]

    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)
    folder: Mapped[Folder | None] = relationship(lazy="joined")

    @property
    def target(self) -> str:
        project = f"{self.project.vendor.code}/{self.project.code}"
        return f"{project}/{self.folder.code}" if self.folder else project

    @property
    def is_failing(self) -> bool:
        failed, succeeded = self.last_error_at, self.last_success_at
        return failed is not None and (succeeded is None or failed > succeeded)


class ObjectState(StrEnum):
    WAITING = "waiting"
    TAKEN = "taken"
    REFUSED = "refused"


class SourceObject(Base):
    """One version of a file at a source."""

    __tablename__ = "source_objects"
    __table_args__ = (UniqueConstraint("source_id", "digest"),)

    id: Mapped[SerialKey]
    source_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"))
    digest: Mapped[str]  # Of its place and version.
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    state: Mapped[ObjectState]
    at: Mapped[Now]  # When it came into that state.
    error: Mapped[str | None]
