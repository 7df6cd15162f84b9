"""Webhooks, and the log of their deliveries."""

import uuid
from datetime import datetime
from typing import Self

from flask import Response
from pydantic import Field
from sqlalchemy import select

from lakedock.access import Action
from lakedock.alerts import webhook_requests, webhooks
from lakedock.registry.db import transaction
from registry_schema import EventType, Webhook, WebhookDelivery
from registry_schema.webhooks import DeliveryState, WebhookFormat
from webapp.api.base import (
    ById,
    JsonBody,
    Listing,
    Model,
    Paging,
    blueprint,
    listing,
    requires,
    respond,
)
from webapp.auth import actor
from webapp.paging import page_of

api = blueprint("webhooks")

WEBHOOK = "/webhooks/<uuid:id>"


class NewWebhook(JsonBody):
    url: str = Field(description="An http or https address.")
    events: list[EventType] = Field(list(EventType), description="By default, every type.")
    format: WebhookFormat = WebhookFormat.JSON


class WebhookOut(Model):
    id: uuid.UUID
    url: str
    events: list[EventType]
    format: WebhookFormat
    created_by: str
    created_at: datetime

    @classmethod
    def of(cls, webhook: Webhook, **more: object) -> Self:
        fields = {name: getattr(webhook, name) for name in WebhookOut.model_fields}
        return cls.model_validate(fields | more)


class CreatedWebhook(WebhookOut):
    secret: str = Field(description="Signs each request. Shown only this once.")


class ByDelivery(ById):
    delivery: uuid.UUID


class DeliverySearch(Paging):
    state: DeliveryState | None = None


class AttemptOut(Model):
    at: datetime
    status: int | None = Field(description="The receiver's HTTP status, if it answered.")
    error: str | None
    milliseconds: int


class WebhookCallOut(Model):
    id: uuid.UUID
    event: uuid.UUID | None = Field(description="A test has none.")
    type: str
    state: DeliveryState
    created_at: datetime
    next_attempt_at: datetime | None
    attempts: list[AttemptOut]

    @classmethod
    def of(cls, delivery: WebhookDelivery) -> Self:
        is_pending = delivery.state is DeliveryState.PENDING
        return cls(
            id=delivery.id,
            event=delivery.event_id,
            type=delivery.event.type if delivery.event else webhook_requests.TEST_TYPE,
            state=delivery.state,
            created_at=delivery.created_at,
            next_attempt_at=delivery.due_at if is_pending else None,
            attempts=[
                AttemptOut.model_validate(each, from_attributes=True) for each in delivery.attempts
            ],
        )


class Resent(Model):
    deliveries: int


@api.get("/webhooks", responses={200: Listing[WebhookOut]})
@requires(Action.OVERSEE)
def list_webhooks(query: Paging) -> Response:
    """List webhooks, oldest first."""
    keys = (Webhook.created_at, Webhook.id)
    with transaction() as session:
        page = page_of(session, select(Webhook), *keys, cursor=query.cursor, limit=query.limit)
    return listing(map(WebhookOut.of, page.items), page.next)


@api.post("/webhooks", responses={201: CreatedWebhook})
@requires(Action.OVERSEE)
def create_webhook(body: NewWebhook) -> Response:
    """Have the events from now on sent to an address."""
    with transaction() as session:
        webhook = webhooks.create_webhook(
            session, body.url, body.events, body.format, by=actor().email
        )
        return respond(CreatedWebhook.of(webhook, secret=webhooks.secret_of(webhook)), 201)


@api.delete(WEBHOOK, responses={204: None})
@requires(Action.OVERSEE)
def delete_webhook(path: ById) -> Response:
    """Remove a webhook, with its log and the deliveries that wait."""
    with transaction() as session:
        webhooks.delete_webhook(session, webhooks.find_webhook(session, path.id), by=actor().email)
    return Response(status=204)


@api.post(f"{WEBHOOK}/test", responses={202: WebhookCallOut})
@requires(Action.OVERSEE)
def send_webhook_test(path: ById) -> Response:
    """Send a `webhook.test`, which is tried once."""
    with transaction() as session:
        webhook = webhooks.find_webhook(session, path.id)
        return respond(
            WebhookCallOut.of(webhooks.send_test(session, webhook, by=actor().email)), 202
        )


@api.get(f"{WEBHOOK}/deliveries", responses={200: Listing[WebhookCallOut]})
@requires(Action.OVERSEE)
def list_deliveries(path: ById, query: DeliverySearch) -> Response:
    """List a webhook's deliveries with their attempts, newest first."""
    key = WebhookDelivery.seq
    with transaction() as session:
        rows = webhooks.deliveries_of(webhooks.find_webhook(session, path.id), query.state)
        page = page_of(session, rows, key, cursor=query.cursor, limit=query.limit, descending=True)
        return listing(map(WebhookCallOut.of, page.items), page.next)


@api.post(f"{WEBHOOK}/resend", responses={202: Resent})
@requires(Action.OVERSEE)
def resend_undelivered(path: ById) -> Response:
    """Send now every event that has not arrived."""
    return _resend(path.id, None)


@api.post(f"{WEBHOOK}/deliveries/<uuid:delivery>/resend", responses={202: Resent})
@requires(Action.OVERSEE)
def resend_delivery(path: ByDelivery) -> Response:
    """Send one delivery again now, whether or not it has arrived."""
    return _resend(path.id, path.delivery)


def _resend(id: uuid.UUID, delivery: uuid.UUID | None) -> Response:
    with transaction() as session:
        webhook = webhooks.find_webhook(session, id)
        count = webhooks.resend(session, webhook, delivery, by=actor().email)
    return respond(Resent(deliveries=count), 202)
