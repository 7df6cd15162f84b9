"""Events, and each person's notifications of them."""

import uuid
from datetime import datetime
from typing import Annotated, Any

from flask import Response
from pydantic import Field
from sqlalchemy import select

from lakedock.access import Action
from lakedock.alerts import choices, feed, notifications
from lakedock.alerts.choices import Channel
from lakedock.registry import events
from lakedock.registry.db import transaction
from registry_schema import Event, EventType, Notification, Recipient, User
from webapp.api.base import JsonBody, Listing, Model, Paging, blueprint, listing, requires, respond
from webapp.auth import actor
from webapp.paging import page_of

api = blueprint("events")

Seq = Annotated[int, Field(ge=0, lt=2**63)]


class EventSearch(Paging):
    type: EventType | None = None
    after: Seq = Field(0, description="The `seq` of the last event that you have.")
    newest_first: bool = False


class LakeEventOut(Model):
    id: uuid.UUID
    seq: int = Field(description="No event appears later with a lower one.")
    type: EventType
    timestamp: datetime
    message: str = Field(description="For people. The wording can change.")
    url: str | None = Field(description="Its page, if LAKEDOCK_SITE_URL is set.")
    data: dict[str, Any]


class NotificationSearch(Paging):
    unread: bool = False


class NotificationOut(LakeEventOut):
    read: bool


class Seen(JsonBody):
    up_to: Seq = Field(description="The `seq` of the newest notification that you have seen.")


class Choices(JsonBody):
    choices: dict[EventType, Channel] = Field(description="`email` includes `site`.")


@api.get("/events", responses={200: Listing[LakeEventOut]})
def list_events(query: EventSearch) -> Response:
    """List the events of the folders and views that you may see, oldest first."""
    with transaction() as session:
        events.publish(session)  # So that the list is whole while the alerts service is stopped.
    rows = select(Event).where(feed.is_visible_to(actor()), Event.seq > query.after)
    rows = rows.filter_by(type=query.type) if query.type else rows
    with transaction() as session:
        page = page_of(
            session,
            rows,
            Event.seq,
            cursor=query.cursor,
            limit=query.limit,
            descending=query.newest_first,
        )
        return listing((LakeEventOut(**feed.body_of(each)) for each in page.items), page.next)


@api.get("/notifications", responses={200: Listing[NotificationOut]})
@requires(Action.MANAGE_OWN_ACCOUNT)
def list_notifications(query: NotificationSearch) -> Response:
    """List the events that you chose to hear of, newest first."""
    rows = notifications.notifications_of(actor())
    rows = rows.where(~Notification.read) if query.unread else rows
    with transaction() as session:
        page = page_of(
            session, rows, Event.seq, cursor=query.cursor, limit=query.limit, descending=True
        )
        found = (NotificationOut(**feed.body_of(n.event), read=n.read) for n in page.items)
        return listing(found, page.next)


@api.post("/notifications/read", responses={204: None})
@requires(Action.MANAGE_OWN_ACCOUNT)
def mark_notifications_read(body: Seen) -> Response:
    """Mark your notifications as read."""
    with transaction() as session:
        notifications.mark_read(session, actor(), up_to=body.up_to)
    return Response(status=204)


@api.get("/notifications/choices", responses={200: Choices})
@requires(Action.MANAGE_OWN_ACCOUNT)
def get_notification_choices() -> Response:
    """Read how you hear of each type of event that is open to your role."""
    with transaction() as session:
        user, recipient = session.get_one(User, actor().id), session.get(Recipient, actor().id)
        return respond(Choices(choices=choices.choices_of(user, recipient)))


@api.patch("/notifications/choices", responses={200: Choices})
@requires(Action.MANAGE_OWN_ACCOUNT)
def change_notification_choices(body: Choices) -> Response:
    """Change how you hear of the types that you give."""
    with transaction() as session:
        user = session.get_one(User, actor().id)
        return respond(Choices(choices=choices.set_choices(session, user, body.choices)))
