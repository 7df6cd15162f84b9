"""Vendors, projects and folders, with the folders' contracts and key fingerprints."""

import uuid
from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, UuidKey


class Vendor(Base):
    __tablename__ = "vendors"

    id: Mapped[UuidKey]
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    created_at: Mapped[Now]
    # The row of a removed vendor, project or folder stays, for its history and to keep its code.
    # A removal sets this on everything below what it names too.
    removed_at: Mapped[datetime | None]


class Project(Base):
    __tablename__ = "projects"
    __table_args__ = (UniqueConstraint("vendor_id", "code"),)

    id: Mapped[UuidKey]
    vendor_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("vendors.id"))
    code: Mapped[str]
    name: Mapped[str]
    created_at: Mapped[Now]
    removed_at: Mapped[datetime | None]

    vendor: Mapped[Vendor] = relationship(lazy="joined", innerjoin=True)


class Folder(Base):
    __tablename__ = "folders"
    __table_args__ = (UniqueConstraint("project_id", "code"),)

    id: Mapped[UuidKey]
    project_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("projects.id"))
    code: Mapped[str]
    name: Mapped[str]
    created_at: Mapped[Now]
    removed_at: Mapped[datetime | None]
    retention_days: Mapped[int | None]  # Its files are deleted this long after their upload.
    legal_hold_at: Mapped[datetime | None]  # Since when nothing in it may be erased.

    reading: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # The settings that each file takes as its own when it is first loaded.
    new_file_reading: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    contract_version: Mapped[int | None]  # The version in effect.
    # The schema of the tables as last written, or null before the first write.
    schema: Mapped[dict[str, Any] | None]
    # This is set while the silver rows of several files are being rewritten, so that a retry
    # rewrites all of them.
    silver_is_stale: Mapped[bool] = mapped_column(default=False)
    # The keys of the columns in which some loaded file has an email address.
    email_keys: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    refreshed_at: Mapped[datetime | None]
    frozen_at: Mapped[datetime | None]  # When its key was shredded.
    # A random value that hides which of silver's row keys are equal. No user is shown it. It is
    # null if the folder was frozen before its rows had keys.
    salt: Mapped[str | None] = mapped_column(server_default=text("gen_random_uuid()::text"))

    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)

    @property
    def codes(self) -> tuple[str, str, str]:
        return self.project.vendor.code, self.project.code, self.code

    @property
    def path(self) -> str:
        return "/".join(self.codes)

    @property
    def table(self) -> str:
        return "__".join(self.codes)


class ContractVersion(Base):
    """A contract as an admin sent it. Its job says whether it took effect."""

    __tablename__ = "contract_versions"

    folder_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("folders.id"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str]
    # A copy of the operator's defaults at that time, so that editing them later does not change a
    # loaded folder.
    system_text: Mapped[str]
    job_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("jobs.id"))
    created_by: Mapped[str]
    created_at: Mapped[Now]


class PiiKey(Base):
    """The fingerprint of a key or salt, by the name of its environment variable."""

    __tablename__ = "pii_keys"

    name: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    created_at: Mapped[Now]
    retired_at: Mapped[datetime | None]
