"""Queries that are running. Each gets its audit entry when it ends."""

import uuid

from sqlalchemy import ForeignKey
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
