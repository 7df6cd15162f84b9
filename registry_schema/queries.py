"""Queries that are running. Each gets its audit entry when it ends."""

import uuid
from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from registry_schema.base import Base, Now, UuidKey


class RunningQuery(Base):
    __tablename__ = "running_queries"

    id: Mapped[UuidKey]
    user_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("users.id"))
    actor: Mapped[str]
    action: Mapped[str]
    sql: Mapped[str]  # With its literals removed.
    tables: Mapped[list[str]]
    started_at: Mapped[Now]
    seen_at: Mapped[Now]  # When its owner last asked for a page.
    # It was read to its end, and stays a little so that a client can ask for its last page again.
    finished: Mapped[bool] = mapped_column(server_default="false")


class TrinoQuery(Base):
    """A query or a view's build that Trino has in hand, from before its plan check."""

    __tablename__ = "trino_queries"

    id: Mapped[UuidKey]
    trino_user: Mapped[str]
    author: Mapped[str]
    fingerprint: Mapped[str]
    # The bytes of its largest value on bad data, or of the memory that Trino has counted for it.
    suspicion: Mapped[int] = mapped_column(BigInteger)
    request: Mapped[str | None]  # Encrypted, and kept only if a later request may send it again.
    running_since: Mapped[datetime | None]
    read_at: Mapped[Now]  # Unlike `seen_at`, no heartbeat moves it.
    cancelled: Mapped[bool] = mapped_column(server_default="false")
    # A stop has been counted against it. A dying Trino may still answer that it is running.
    lost: Mapped[bool] = mapped_column(server_default="false")


class SuspectQuery(Base):
    """A text that was running when Trino stopped."""

    __tablename__ = "suspect_queries"

    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    author: Mapped[str]
    stops: Mapped[int]
    stopped_at: Mapped[Now]
    blamed: Mapped[bool] = mapped_column(server_default="false")
