"""Requests to erase one person's rows, and what each found."""

import uuid
from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, Serial, UuidKey
from registry_schema.files import File
from registry_schema.folders import Vendor


class Erasure(Base):
    """It has a job for each folder that it searches."""

    __tablename__ = "erasures"

    id: Mapped[UuidKey]
    seq: Mapped[Serial]
    vendor_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("vendors.id"), index=True)
    column: Mapped[str]
    # Keyed hashes of the value as text and, if it is one, as a whole number.
    text_hash: Mapped[str | None]
    number_hash: Mapped[str | None]
    dry_run: Mapped[bool]
    # The paths of the vendor's folders that got no job.
    folders_without_column: Mapped[list[str]]
    frozen_folders: Mapped[list[str]]
    created_by: Mapped[str]
    created_at: Mapped[Now]
    lifted_at: Mapped[datetime | None]  # When its hashes were removed.

    vendor: Mapped[Vendor] = relationship(lazy="joined", innerjoin=True)


class ErasureFinding(Base):
    """A file that held the person, or that could not be searched."""

    __tablename__ = "erasure_findings"

    erasure_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("erasures.id"), primary_key=True)
    file_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("files.id"), primary_key=True, index=True)
    rows: Mapped[int] = mapped_column(BigInteger)
    # The file that now has the other rows. A file that came later stays itself.
    copy_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("files.id"))
    problem: Mapped[str | None]  # Why the person may still be in it. It quotes no cell.

    file: Mapped[File] = relationship(foreign_keys=[file_id])
