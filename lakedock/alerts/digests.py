"""Emails each person their waiting notifications, all in one message."""

import logging
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.alerts import mail
from lakedock.alerts.choices import Channel, choices_of, lock_recipient
from lakedock.alerts.notifications import notifications_of
from lakedock.alerts.retries import MOST_TRIES, back_off
from lakedock.alerts.wording import describe, link_to, path_of
from lakedock.registry import jobs
from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from registry_schema import Job, JobKind, Status, User
from registry_schema.events import Event, EventType
from registry_schema.notifications import Notification, Recipient

log = logging.getLogger(__name__)

QUIET = timedelta(minutes=1)
LONGEST_WAIT = timedelta(hours=1)
_FILES_NAMED = 5
_ITEMS_SHOWN = 50
# These come first in a message, and so make its subject.
_URGENT = (EventType.FILE_FAILED, EventType.DELIVERY_LATE, EventType.SOURCE_FAILED)


def schedule(session: Session) -> dict[uuid.UUID, datetime]:
    """When each person's email is due: once their news has stopped coming, or has waited long."""
    more_files_wait = Event.file_id.is_not(None) & exists().where(
        Job.folder_id == Event.folder_id, Job.kind == JobKind.PROCESS, Job.state.in_(jobs.OPEN)
    )
    waiting = (
        select(
            Notification.user_id,
            Recipient.not_before,
            func.min(Notification.created_at),
            func.max(Notification.created_at),
            func.bool_or(more_files_wait),
        )
        .join_from(Notification, Event)
        .outerjoin(Recipient, Recipient.user_id == Notification.user_id)
        .where(Notification.email_pending)
        .group_by(Notification.user_id, Recipient.not_before)
    )
    due, quiet = {}, min(QUIET, _interval())
    for user_id, not_before, first, last, is_busy in session.execute(waiting):
        settled = first + LONGEST_WAIT if is_busy else min(first + LONGEST_WAIT, last + quiet)
        due[user_id] = max(settled, not_before or settled)
    return due


def send_due(now: datetime) -> None:
    with transaction() as session:
        due = schedule(session)
    for user_id in sorted(due, key=due.__getitem__):
        if due[user_id] <= now:
            _send(user_id)


def _send(user_id: uuid.UUID) -> None:
    is_waiting = (Notification.user_id == user_id) & Notification.email_pending
    with transaction() as session:
        user = session.get_one(User, user_id)
        taken = session.scalars(select(Notification.event_id).where(is_waiting)).all()
        events = _still_wanted(session, user, set(taken))
    error = None
    if events:
        id = uuid.uuid5(user_id, " ".join(str(event.id) for event in events)).hex
        try:
            mail.send(user.email, *_compose(events), id=id)
        except mail.MailError as fault:
            log.warning("The email to user=%s was not sent. %s", user_id, fault.message)
            error = fault.message

    with transaction() as session:
        recipient = lock_recipient(session, user_id)
        recipient.failures = (recipient.failures + 1) % MOST_TRIES if error else 0
        if events:
            wait = back_off(recipient.failures) if recipient.failures else _interval()
            recipient.error, recipient.not_before = error, func.now() + wait
        if not recipient.failures:
            done = update(Notification).where(is_waiting, Notification.event_id.in_(taken))
            session.execute(done.values(email_pending=False))


def _still_wanted(session: Session, user: User, taken: set[uuid.UUID]) -> list[Event]:
    """Access and choices count as they are now, not as they were when the event happened."""
    if not (user.active and mail.is_set_up()) or user.service_account:
        return []
    choices = choices_of(user, session.get(Recipient, user.id))
    rows = notifications_of(Actor.of(user)).where(Notification.email_pending).order_by(Event.seq)
    return [
        event
        for event in (each.event for each in session.scalars(rows))
        if event.id in taken
        and choices.get(event.type) is Channel.EMAIL
        and not _is_mended(session, event)
    ]


def _is_mended(session: Session, event: Event) -> bool:
    if event.type is EventType.DELIVERY_LATE:
        recoveries = select(Event).filter_by(type=EventType.DELIVERY_RECOVERED)
        later = recoveries.where(Event.folder_id == event.folder_id, Event.at > event.at)
        return bool(session.scalar(select(later.exists())))
    if event.file and event.type is EventType.FILE_FAILED:
        return event.file.status is Status.PROCESSED
    if event.view and event.type is EventType.VIEW_FAILED:
        return event.view.error is None
    if event.view and event.type is EventType.VIEW_BLOCKED:
        return not event.view.was_blocked
    return False


def _compose(events: Sequence[Event]) -> tuple[str, str]:
    items = list(_items(sorted(events, key=lambda event: event.type not in _URGENT)))
    parts = [f"{text}\n{link_to(path)}" for text, path in items[:_ITEMS_SHOWN]]
    if len(items) > _ITEMS_SHOWN:
        parts.append(f"There is more in your list.\n{link_to('/notifications')}")
    parts.append(f"-- \nChoose what Lakedock tells you: {link_to('/notifications/choices')}")
    more = f" (and {len(items) - 1:,} more)" if len(items) > 1 else ""
    return f"{items[0][0]}{more}", "\n\n".join(parts)


def _items(events: Sequence[Event]) -> Iterator[tuple[str, str]]:
    """A sentence and a page for each event, or for many like events of one folder's files."""
    alike = defaultdict(list)
    for event in events:
        key = (event.type, event.folder_id, event.data.get("code")) if event.file else event.id
        alike[key].append(event)
    for group in alike.values():
        if len(group) > _FILES_NAMED:
            yield describe(group[0], len(group)), path_of(group[0], len(group))
        else:
            yield from ((describe(event), path_of(event)) for event in group)


def _interval() -> timedelta:
    return timedelta(seconds=get_settings().email_interval_seconds)
