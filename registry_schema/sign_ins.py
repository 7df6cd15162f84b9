"""Sign-in state. It is in the registry so that the web processes need keep none."""

import uuid
from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from registry_schema.base import Base, Now, SerialKey


class BrowserSession(Base):
    __tablename__ = "browser_sessions"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("users.id"), index=True)
    expires_at: Mapped[datetime]


class Invitation(Base):
    """A link with which a user sets their password. Using it removes the row."""

    __tablename__ = "invitations"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("users.id"), unique=True)
    expires_at: Mapped[datetime]


class PasswordAttempt(Base):
    """A recent password attempt that failed or is still being checked.

    The throttle counts these.
    """

    __tablename__ = "password_attempts"

    id: Mapped[SerialKey]
    email_sha256: Mapped[str] = mapped_column(index=True)
    address: Mapped[str]
    at: Mapped[Now]


class FormSubmission(Base):
    """The answer to a form that took effect, kept for the case that the form is sent again."""

    __tablename__ = "form_submissions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    answer: Mapped[str]  # Encrypted, with a key that only the same request gives.
    expires_at: Mapped[datetime] = mapped_column(index=True)


class RequestRate(Base):
    """How much of their allowance of requests a caller has used.

    It is written for every request and matters for a minute, so it is kept out of PostgreSQL's log.
    """

    __tablename__ = "request_rates"
    __table_args__ = ({"prefixes": ["UNLOGGED"]},)

    caller: Mapped[str] = mapped_column(primary_key=True)
    whole_at: Mapped[datetime]  # When the allowance will be whole again.
