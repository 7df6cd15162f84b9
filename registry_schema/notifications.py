"""What each person is told, and the email that waits to be sent."""

import uuid
from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now
from registry_schema.events import Event


class Notification(Base):
    __tablename__ = "notifications"
    __table_args__ = (Index(None, "user_id", postgresql_where=text("email_pending")),)

    user_id: Mapped[uuid.UUID] = mapped_column(
        ForeignKey("users.id", ondelete="CASCADE"), primary_key=True
    )
    event_id: Mapped[uuid.UUID] = mapped_column(
        ForeignKey("events.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    created_at: Mapped[Now]
    read: Mapped[bool] = mapped_column(default=False)
    email_pending: Mapped[bool]

    event: Mapped[Event] = relationship(lazy="selectin")


class Recipient(Base):
    """A person's choices, and how their email is getting through. Many people have no row."""

    __tablename__ = "recipients"

    user_id: Mapped[uuid.UUID] = mapped_column(
        ForeignKey("users.id", ondelete="CASCADE"), primary_key=True
    )
    # By type of event, where they differ from the role's defaults.
    choices: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    not_before: Mapped[datetime | None]  # For their next email.
    failures: Mapped[int] = mapped_column(server_default="0")
    error: Mapped[str | None]  # Why the last email to them was not sent.


class InvitationEmail(Base):
    """It goes with its invitation, so a link that was withdrawn is never sent."""

    __tablename__ = "invitation_emails"

    sha256: Mapped[str] = mapped_column(
        ForeignKey("invitations.sha256", ondelete="CASCADE"), primary_key=True
    )
    secret: Mapped[str | None]  # Encrypted, and erased once it is sent.
    invited_by: Mapped[str | None]  # Nobody, if the person said that they forgot their password.
    failures: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[Now]
    due_at: Mapped[Now]
