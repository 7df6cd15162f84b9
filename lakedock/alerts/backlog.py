"""Hands new events to webhooks and people, counts what waits, and prunes what is old."""

from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lakedock.alerts import feed, invitations, notifications, webhook_queue, webhooks
from lakedock.registry import events
from lakedock.registry.db import transaction
from registry_schema.events import Event
from registry_schema.notifications import Notification
from registry_schema.webhooks import WebhookDelivery

KEEP_DELIVERIES = timedelta(days=30)
KEEP_NOTIFICATIONS = timedelta(days=90)
_BATCH = 500


def route() -> int:
    """Queue the deliveries and notifications of some new events, and return how many they were."""
    with transaction() as session:
        events.publish(session)
    with transaction() as session:
        new = select(Event.id).where(~Event.routed, Event.published).order_by(Event.seq)
        if ids := session.scalars(new.limit(_BATCH).with_for_update(skip_locked=True)).all():
            seen = select(Event).where(Event.id.in_(ids), feed.is_visible_to(feed.ANY_ADMIN))
            batch = session.scalars(seen.order_by(Event.seq)).all()
            webhook_queue.queue(session, batch)
            notifications.queue(session, batch)
            session.execute(update(Event).where(Event.id.in_(ids)).values(routed=True))
        return len(ids)


def undelivered(session: Session) -> dict[str, int]:
    """What has not arrived. `unrouted` grows while the service is stopped."""
    counts = {
        "webhook": select(func.count()).where(webhooks.IS_MISSING),
        "email": select(func.count()).where(Notification.email_pending),
        "invitation": invitations.WAITING.with_only_columns(func.count()),
        "unrouted": select(func.count()).where(~Event.routed),
    }
    return {channel: session.execute(count).scalar_one() for channel, count in counts.items()}


def prune(now: datetime) -> None:
    with transaction() as session:
        events.erase_removed(session)
        is_old = WebhookDelivery.due_at < now - KEEP_DELIVERIES
        session.execute(delete(WebhookDelivery).where(is_old, ~webhook_queue.IS_PENDING))
        is_old = Notification.created_at < now - KEEP_NOTIFICATIONS
        session.execute(delete(Notification).where(is_old))
