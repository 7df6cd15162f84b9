"""What admins do with webhooks: add, remove, test, and send again."""

import base64
import secrets
import uuid
from collections.abc import Collection
from contextlib import suppress

import httpx
from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session, selectinload

from lakedock import outbound
from lakedock.access import audit
from lakedock.crypto.stored_secrets import decrypt_secret, encrypt_secret
from lakedock.errors import InvalidError, NotFoundError, UnavailableError
from lakedock.registry.events import wake_sender
from registry_schema.events import EventType
from registry_schema.webhooks import DeliveryState, Webhook, WebhookDelivery, WebhookFormat

SECRET_PREFIX = "whsec_"
_PURPOSE = "webhook secret"
_MAX_URL_LENGTH = 2000

_IS_EVENT = WebhookDelivery.event_id.is_not(None)
IS_MISSING = _IS_EVENT & (WebhookDelivery.state != DeliveryState.DELIVERED)


def create_webhook(
    session: Session, url: str, events: Collection[str], format: WebhookFormat, *, by: str
) -> Webhook:
    if not events or set(events) - set(EventType):
        raise InvalidError(
            f"Choose at least one event, of: {', '.join(EventType)}.", code="invalid_events"
        )
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    webhook = Webhook(
        url=_checked_url(url),
        events=[each.value for each in EventType if each in events],
        format=format,
        secret=encrypt_secret(_PURPOSE, secret),
        created_by=by,
    )
    session.add(webhook)
    session.flush()
    _record(session, by, "webhook:create", webhook, events=webhook.events)
    return webhook


def secret_of(webhook: Webhook) -> str:
    return decrypt_secret(_PURPOSE, webhook.secret)


def find_webhook(session: Session, id: uuid.UUID) -> Webhook:
    if (webhook := session.get(Webhook, id)) is None:
        raise NotFoundError("There is no such webhook.")
    return webhook


def delete_webhook(session: Session, webhook: Webhook, *, by: str) -> None:
    _record(session, by, "webhook:delete", webhook)
    session.delete(webhook)


def deliveries_of(webhook: Webhook, state: DeliveryState | None = None) -> Select[WebhookDelivery]:
    rows = select(WebhookDelivery).filter_by(webhook_id=webhook.id)
    rows = rows.options(selectinload(WebhookDelivery.attempts))
    return rows.filter_by(state=state) if state else rows


def count_missing(session: Session) -> dict[uuid.UUID, int]:
    """For each webhook, the events that have not arrived."""
    counts = select(WebhookDelivery.webhook_id, func.count()).where(IS_MISSING)
    return dict(session.execute(counts.group_by(WebhookDelivery.webhook_id)).all())


def send_test(session: Session, webhook: Webhook, *, by: str) -> WebhookDelivery:
    session.add(delivery := WebhookDelivery(webhook_id=webhook.id))
    session.flush()
    _record(session, by, "webhook:test", webhook)
    wake_sender(session)
    return delivery


def resend(session: Session, webhook: Webhook, delivery: uuid.UUID | None, *, by: str) -> int:
    """Send one delivery again at once, or else every event that has not arrived."""
    resent = session.scalars(
        update(WebhookDelivery)
        .filter_by(webhook_id=webhook.id)
        .where(WebhookDelivery.id == delivery if delivery else IS_MISSING)
        .values(state=DeliveryState.PENDING, failures=0, due_at=func.now())
        .returning(WebhookDelivery.id)
    ).all()
    if delivery and not resent:
        raise NotFoundError("This webhook has no such delivery.")
    _record(session, by, "webhook:resend", webhook, deliveries=len(resent))
    wake_sender(session)
    return len(resent)


def host_of(webhook: Webhook) -> str:
    """The rest of an address can be a credential, as Slack's is, so logs get only this."""
    return httpx.URL(webhook.url).netloc.decode()


def addresses_of(url: httpx.URL) -> list[str]:
    return outbound.resolve(url.raw_host.decode(), url.port or 0)


def _checked_url(text: str) -> str:
    text = text.strip()
    try:
        url = httpx.URL(text)
        is_whole = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16
    except (httpx.InvalidURL, ValueError):
        is_whole = False
    if not is_whole or " " in text or len(text) > _MAX_URL_LENGTH:
        raise InvalidError(
            f"Enter an address such as https://example.com/hook, of at most {_MAX_URL_LENGTH:,} "
            "characters.",
            code="invalid_url",
        )
    if url.userinfo:
        raise InvalidError(
            "Leave the user and password out of the address. The receiver can check the signature.",
            code="invalid_url",
        )
    with suppress(UnavailableError):  # The host may not exist yet, and each attempt checks again.
        addresses_of(url)
    return text


def _record(session: Session, by: str, action: str, webhook: Webhook, **more: object) -> None:
    audit.record(session, by, action, audit.OK, webhook=webhook.id, host=host_of(webhook), **more)
