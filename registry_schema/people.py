"""Users, what they may read, and the audit log."""

import uuid
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, SerialKey, UuidKey
from registry_schema.folders import Project, Vendor


class Role(StrEnum):
    VENDOR = "vendor"
    ANALYST = "analyst"
    ADMIN = "admin"


class User(Base):
    __tablename__ = "users"
    __table_args__ = (CheckConstraint("(role = 'vendor') = (vendor_id IS NOT NULL)", "vendor"),)

    id: Mapped[UuidKey]
    email: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    role: Mapped[Role]
    vendor_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("vendors.id"))
    groups: Mapped[list[str]] = mapped_column(default=list)
    active: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[Now]

    vendor: Mapped[Vendor | None] = relationship(lazy="joined")


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[UuidKey]
    user_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Now]
    revoked_at: Mapped[datetime | None]


class Grant(Base):
    """An analyst's right to read one project or, with no project, a whole vendor."""

    __tablename__ = "grants"

    id: Mapped[UuidKey]
    user_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("users.id"), index=True)
    vendor_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("vendors.id"))
    project_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("projects.id"))
    created_at: Mapped[Now]

    vendor: Mapped[Vendor] = relationship(lazy="joined", innerjoin=True)
    project: Mapped[Project | None] = relationship(lazy="joined")


class AuditEntry(Base):
    """One entry of the audit log. A trigger refuses updates and deletes."""

    __tablename__ = "audit_log"
    __table_args__ = (Index(None, "action", postgresql_where=text("outcome = 'refused'")),)

    id: Mapped[SerialKey]
    at: Mapped[Now]
    actor: Mapped[str]
    action: Mapped[str]
    outcome: Mapped[str]
    detail: Mapped[dict[str, Any]] = mapped_column(default=dict)
