"""Webhooks, the events that each is owed, and the log of attempts to deliver them."""

import uuid
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from registry_schema.base import Base, Now, Serial, SerialKey, UuidKey
from registry_schema.events import Event


class WebhookFormat(StrEnum):
    JSON = "json"
    SLACK = "slack"


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Webhook(Base):
    __tablename__ = "webhooks"

    id: Mapped[UuidKey]
    url: Mapped[str]
    events: Mapped[list[str]]
    format: Mapped[WebhookFormat]
    secret: Mapped[str]  # Encrypted.
    created_by: Mapped[str]
    created_at: Mapped[Now]


class WebhookAttempt(Base):
    __tablename__ = "webhook_attempts"

    id: Mapped[SerialKey]
    delivery_id: Mapped[uuid.UUID] = mapped_column(
        ForeignKey("webhook_deliveries.id", ondelete="CASCADE"), index=True
    )
    at: Mapped[Now]
    status: Mapped[int | None]  # The receiver's HTTP status, if it answered.
    error: Mapped[str | None]
    milliseconds: Mapped[int]


class WebhookDelivery(Base):
    __tablename__ = "webhook_deliveries"
    __table_args__ = (
        Index(None, "webhook_id", "seq"),
        Index(None, "webhook_id", "due_at", postgresql_where=text("state = 'pending'")),
    )

    id: Mapped[UuidKey]
    seq: Mapped[Serial]
    webhook_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    # A test has no event.
    event_id: Mapped[uuid.UUID | None] = mapped_column(
        ForeignKey("events.id", ondelete="CASCADE"), index=True
    )
    state: Mapped[DeliveryState] = mapped_column(default=DeliveryState.PENDING)
    failures: Mapped[int] = mapped_column(default=0)  # Since it was queued or resent.
    created_at: Mapped[Now]
    due_at: Mapped[Now]

    webhook: Mapped[Webhook] = relationship()
    event: Mapped[Event | None] = relationship(lazy="selectin")
    attempts: Mapped[list[WebhookAttempt]] = relationship(order_by=WebhookAttempt.id, viewonly=True)
