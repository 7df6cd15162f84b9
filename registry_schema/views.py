"""Analysts' saved queries."""

import uuid
from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, UuidKey
from registry_schema.people import User


class View(Base):
    """Its status is not stored: it follows from its jobs and its owner's grants."""

    __tablename__ = "views"
    __table_args__ = (Index(None, "name", unique=True, postgresql_where=text("NOT deleted")),)

    id: Mapped[UuidKey]
    name: Mapped[str]
    owner_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("users.id"), index=True)
    sql: Mapped[str]
    version: Mapped[int] = mapped_column(default=1)  # Of the SQL.
    sources: Mapped[list[str]]  # The tables of folders and views that the SQL names.
    auto_refresh: Mapped[bool]
    created_at: Mapped[Now]

    built_at: Mapped[datetime | None]
    error: Mapped[str | None]  # Of the last build.
    columns: Mapped[list[dict[str, str]]] = mapped_column(JSONB, default=list)  # Of gold.
    runs: Mapped[list[dict[str, Any]]] = mapped_column(JSONB, default=list)  # Kept in bronze.
    # The folders whose rows its tables may hold, through other views too. An edit changes
    # `sources` at once, and this only when a build has replaced those rows.
    holds: Mapped[list[str]] = mapped_column(default=list)
    # The same, counting old snapshots: all since it was last erased.
    traces: Mapped[list[str]] = mapped_column(default=list)
    # Rises when `holds` loses a folder, which ends the cursors that could still reach its rows.
    epoch: Mapped[int] = mapped_column(default=0)

    was_blocked: Mapped[bool] = mapped_column(default=False)  # To notice when access returns.
    must_erase: Mapped[bool] = mapped_column(default=False)
    deleted: Mapped[bool] = mapped_column(default=False)  # The row goes once its tables have.

    owner: Mapped[User] = relationship(lazy="joined", innerjoin=True)

    @property
    def table(self) -> str:
        return f"view__{self.name}"
