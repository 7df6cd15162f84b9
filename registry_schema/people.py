"""Users, what they may read, and the audit log."""

import uuid
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, SerialKey, UuidKey
from registry_schema.folders import Folder, Project, Vendor


class Role(StrEnum):
    VENDOR = "vendor"
    ANALYST = "analyst"
    ADMIN = "admin"


class User(Base):
    __tablename__ = "users"
    __table_args__ = (
        CheckConstraint("(role = 'vendor') = (vendor_id IS NOT NULL)", "vendor"),
        UniqueConstraint("oidc_issuer", "oidc_subject"),
    )

    id: Mapped[UuidKey]
    email: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    role: Mapped[Role]
    vendor_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("vendors.id"))
    groups: Mapped[list[str]] = mapped_column(default=list)
    active: Mapped[bool] = mapped_column(default=True)
    # A program's user. It has tokens and keys, and cannot sign in to the site.
    service_account: Mapped[bool] = mapped_column(default=False, server_default="false")
    # Who they are to the provider of single sign-on, once they have signed in through it.
    oidc_issuer: Mapped[str | None]
    oidc_subject: Mapped[str | None]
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
    expires_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]
    scopes: Mapped[list[str] | None]  # Null means all that its user may do.

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= datetime.now(UTC)


class Grant(Base):
    """An analyst's right to read a vendor, one of its projects, or one folder of that project."""

    __tablename__ = "grants"

    id: Mapped[UuidKey]
    user_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("users.id"), index=True)
    vendor_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("vendors.id"))
    project_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("projects.id"))
    folder_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("folders.id"))
    created_at: Mapped[Now]

    vendor: Mapped[Vendor] = relationship(lazy="joined", innerjoin=True)
    project: Mapped[Project | None] = relationship(lazy="joined")
    folder: Mapped[Folder | None] = relationship(lazy="selectin")

    @property
    def codes(self) -> list[str]:
        return [each.code for each in (self.vendor, self.project, self.folder) if each]


class AuditEntry(Base):
    """One entry of the audit log. A trigger refuses updates and deletes."""

    __tablename__ = "audit_log"
    __table_args__ = (
        Index(None, "action", postgresql_where=text("outcome = 'refused'")),
        Index(None, "datasets", postgresql_using="gin"),
    )

    id: Mapped[SerialKey]
    at: Mapped[Now]
    actor: Mapped[str]
    action: Mapped[str]
    outcome: Mapped[str]
    detail: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # What it concerns: tables, `vendor__project` or `vendor` for all below them, and `*` for all.
    datasets: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
