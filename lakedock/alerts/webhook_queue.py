"""Queues events for webhooks, and delivers each at least once."""

import logging
import time
import uuid
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.alerts import feed, webhook_requests
from lakedock.alerts.retries import MOST_TRIES, back_off
from lakedock.errors import LakedockError
from lakedock.registry.db import transaction
from registry_schema.events import Event
from registry_schema.webhooks import (
    DeliveryState,
    Webhook,
    WebhookAttempt,
    WebhookDelivery,
    WebhookFormat,
)

log = logging.getLogger(__name__)

IS_PENDING = WebhookDelivery.state == DeliveryState.PENDING


def queue(session: Session, events: Sequence[Event]) -> None:
    for webhook in session.scalars(
        select(Webhook).with_for_update(read=True, key_share=True)
    ).all():
        is_for_people = webhook.format is WebhookFormat.SLACK
        session.add_all(
            WebhookDelivery(webhook_id=webhook.id, event_id=event.id)
            for event in events
            if event.type in webhook.events
            and event.at >= webhook.created_at
            and not (is_for_people and feed.is_repeat(event))
        )


def schedule(session: Session) -> dict[uuid.UUID, datetime]:
    """When each webhook's next delivery is due."""
    first = select(WebhookDelivery.webhook_id, func.min(WebhookDelivery.due_at)).where(IS_PENDING)
    return dict(session.execute(first.group_by(WebhookDelivery.webhook_id)).all())


def deliver_due(webhook_id: uuid.UUID, now: datetime) -> None:
    """A test goes ahead of the queue, since an admin is waiting for its answer."""
    is_test = WebhookDelivery.event_id.is_(None)
    first = (
        select(WebhookDelivery.id)
        .where(IS_PENDING, is_test | (WebhookDelivery.due_at <= now))
        .filter_by(webhook_id=webhook_id)
        .order_by(is_test.desc(), WebhookDelivery.due_at, WebhookDelivery.seq)
        .limit(1)
    )
    while True:
        with transaction() as session:
            id = session.scalar(first)
        if id is None:
            return
        _attempt(id)


def _attempt(id: uuid.UUID) -> None:
    """Nothing is recorded until the answer, so a delivery stays due if this process is killed."""
    started, status, error = time.monotonic(), None, None
    try:
        with transaction() as session:
            if (delivery := session.get(WebhookDelivery, id)) is None:
                return
            request = webhook_requests.signed_request(delivery)
        status = webhook_requests.send(request)
    except LakedockError as fault:
        error = fault.message
    if status and not 200 <= status < 300:
        advice = " Redirects are not followed." if 300 <= status < 400 else ""
        error = f"The receiver answered {status}.{advice}"
    took = round((time.monotonic() - started) * 1000)

    with transaction() as session:
        if (delivery := session.get(WebhookDelivery, id, with_for_update=True)) is None:
            return
        session.add(WebhookAttempt(delivery_id=id, status=status, error=error, milliseconds=took))
        if error is None:
            delivery.state = DeliveryState.DELIVERED
            return
        log.warning("webhook=%s delivery=%s failed: %s", delivery.webhook_id, id, error)
        delivery.failures += 1
        delivery.due_at = func.now() + back_off(delivery.failures)
        if delivery.event_id is None or delivery.failures >= MOST_TRIES:
            delivery.state = DeliveryState.FAILED
