"""Analysts' saved queries."""

import uuid
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, UuidKey
from registry_schema.people import User


class Repeats(StrEnum):
    DROP = "drop"
    KEEP = "keep"


class View(Base):
    """A saved view. Its status is not stored, but derived from its jobs and its owner's grants."""

    __tablename__ = "views"
    __table_args__ = (Index(None, "name", unique=True, postgresql_where=text("NOT deleted")),)

    id: Mapped[UuidKey]
    name: Mapped[str]
    owner_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("users.id"), index=True)
    sql: Mapped[str]
    version: Mapped[int] = mapped_column(default=1)  # This rises with each edit of the SQL.
    sources: Mapped[list[str]]  # The tables of folders and views that the SQL names.
    auto_refresh: Mapped[bool]
    repeats: Mapped[Repeats] = mapped_column(default=Repeats.DROP, server_default="drop")
    created_at: Mapped[Now]

    built_at: Mapped[datetime | None]
    error: Mapped[str | None]  # The last build's error.
    # The columns of the gold table.
    columns: Mapped[list[dict[str, str]]] = mapped_column(JSONB, default=list)
    # The runs that bronze still holds.
    runs: Mapped[list[dict[str, Any]]] = mapped_column(JSONB, default=list)
    # The folders whose rows the view's tables may hold, also through other views. An edit changes
    # `sources` at once, but `holds` changes only when a build has replaced those rows.
    holds: Mapped[list[str]] = mapped_column(default=list)
    # The folders whose rows may remain in old snapshots too: all that the view has read since it
    # was last erased.
    traces: Mapped[list[str]] = mapped_column(default=list)
    # This rises when `holds` loses a folder, to invalidate cursors that could still reach its rows.
    epoch: Mapped[int] = mapped_column(default=0)

    # Whether the view was blocked when last checked, so that it is rebuilt when access returns.
    was_blocked: Mapped[bool] = mapped_column(default=False)
    must_erase: Mapped[bool] = mapped_column(default=False)
    # The row is removed once the view's tables have been dropped.
    deleted: Mapped[bool] = mapped_column(default=False)

    owner: Mapped[User] = relationship(lazy="joined", innerjoin=True)

    @property
    def table(self) -> str:
        return f"view__{self.name}"

    @property
    def repeats_dropped(self) -> int | None:
        """By the build that the tables hold. The first release did not count them."""
        return self.runs[-1].get("repeats_dropped") if self.runs else None


class ViewShare(Base):
    """Lets one analyst, or the analysts of a security group, read a view."""

    __tablename__ = "view_shares"
    __table_args__ = (CheckConstraint("(user_id IS NULL) <> (group_name IS NULL)", "reader"),)

    id: Mapped[UuidKey]
    view_id: Mapped[uuid.UUID] = mapped_column(
        ForeignKey("views.id", ondelete="CASCADE"), index=True
    )
    user_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("users.id"), index=True)
    group_name: Mapped[str | None]
    group_key: Mapped[str | None]  # The name, case-folded.
    # The folders that its readers need no grant for: those that the view read when an admin made
    # the share. An analyst's edit of the view, or of one upstream, empties them.
    folders: Mapped[list[str]] = mapped_column(default=list)
    created_by: Mapped[str]
    created_at: Mapped[Now]

    user: Mapped[User | None] = relationship(lazy="joined")
