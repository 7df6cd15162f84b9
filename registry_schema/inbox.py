"""Projects' inboxes: what was delivered, what waits there, the routes, and vendors' PGP keys."""

import uuid

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, Serial, UuidKey
from registry_schema.folders import Folder, Project


class Delivery(Base):
    """An upload whose parts can go to several folders, each of which gets a file of its own."""

    __tablename__ = "deliveries"
    __table_args__ = (UniqueConstraint("project_id", "idempotency_key"),)

    id: Mapped[UuidKey]
    seq: Mapped[Serial]
    project_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    # The upload as it was sent, if it was split. No rows are read from it, so it can be erased
    # with any one of its parts.
    key: Mapped[str | None]
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    uploaded_by: Mapped[str]
    uploaded_at: Mapped[Now]
    via: Mapped[str]
    idempotency_key: Mapped[str | None]

    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)


class WaitingPart(Base):
    """A part of a delivery that no route took. Its object holds nothing else."""

    __tablename__ = "waiting_parts"

    id: Mapped[UuidKey]
    seq: Mapped[Serial]
    delivery_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("deliveries.id"), index=True)
    member: Mapped[str | None]
    sheet: Mapped[str | None]
    key: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]

    delivery: Mapped[Delivery] = relationship(lazy="joined", innerjoin=True)


class Route(Base):
    """Sends the parts that match all of its patterns to a folder."""

    __tablename__ = "routes"

    project_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str | None]
    member: Mapped[str | None]
    sheet: Mapped[str | None]
    # Without a folder, the parts are not wanted, and do not wait.
    folder_id: Mapped[uuid.UUID | None] = mapped_column(ForeignKey("folders.id"))

    folder: Mapped[Folder | None] = relationship()


class PgpKey(Base):
    __tablename__ = "pgp_keys"

    vendor_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("vendors.id"), primary_key=True)
    public: Mapped[str]
    secret: Mapped[str]  # Encrypted with LAKEDOCK_ENCRYPTION_KEY.
    signers: Mapped[str | None]  # The vendor's own public keys, if its files must be signed.
    created_at: Mapped[Now]
