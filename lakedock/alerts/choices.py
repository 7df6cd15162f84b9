"""Which events a person hears of, and how."""

import uuid
from collections.abc import Mapping
from enum import StrEnum

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.errors import InvalidError
from registry_schema import Role, User
from registry_schema.events import EventType
from registry_schema.notifications import Recipient


class Channel(StrEnum):
    EMAIL = "email"  # And the list on the site.
    SITE = "site"
    OFF = "off"


# A role is offered only the types that it has here.
DEFAULTS = {
    Role.VENDOR: {
        EventType.FILE_FAILED: Channel.EMAIL,
        EventType.FILE_REJECTED_ROWS: Channel.EMAIL,
        EventType.FILE_PROCESSED: Channel.OFF,
        EventType.DELIVERY_LATE: Channel.EMAIL,
        EventType.DELIVERY_RECOVERED: Channel.SITE,
        EventType.FOLDER_COLUMNS_CHANGED: Channel.OFF,
    },
    Role.ANALYST: {
        EventType.VIEW_FAILED: Channel.EMAIL,
        EventType.VIEW_BLOCKED: Channel.EMAIL,
        EventType.VIEW_BUILT: Channel.OFF,
        EventType.FILE_FAILED: Channel.OFF,
        EventType.FILE_REJECTED_ROWS: Channel.OFF,
        EventType.FILE_PROCESSED: Channel.OFF,
        EventType.DELIVERY_LATE: Channel.SITE,
        EventType.DELIVERY_RECOVERED: Channel.SITE,
        EventType.FOLDER_COLUMNS_CHANGED: Channel.SITE,
    },
    Role.ADMIN: {
        EventType.FILE_FAILED: Channel.EMAIL,
        EventType.FILE_REJECTED_ROWS: Channel.SITE,
        EventType.FILE_PROCESSED: Channel.OFF,
        EventType.DELIVERY_LATE: Channel.EMAIL,
        EventType.DELIVERY_RECOVERED: Channel.SITE,
        EventType.FOLDER_COLUMNS_CHANGED: Channel.SITE,
        EventType.FOLDER_LOOKS_PERSONAL: Channel.EMAIL,
        EventType.SOURCE_FAILED: Channel.EMAIL,
        EventType.VIEW_FAILED: Channel.EMAIL,
        EventType.VIEW_BLOCKED: Channel.EMAIL,
        EventType.VIEW_BUILT: Channel.OFF,
    },
}


def choices_of(user: User, recipient: Recipient | None) -> dict[EventType, Channel]:
    own = recipient.choices if recipient else {}
    return {type: Channel(own.get(type, usual)) for type, usual in DEFAULTS[user.role].items()}


def set_choices(
    session: Session, user: User, changes: Mapping[EventType, Channel]
) -> dict[EventType, Channel]:
    defaults = DEFAULTS[user.role]
    if unknown := sorted(changes.keys() - defaults.keys()):
        raise InvalidError(f"The {user.role} role is not told of {', '.join(unknown)}.")
    recipient = lock_recipient(session, user.id)
    chosen = choices_of(user, recipient) | dict(changes)
    own = {type.value: each.value for type, each in chosen.items() if each is not defaults[type]}
    if own != recipient.choices:
        recipient.choices = own
        audit.record(session, user.email, "notifications:choose", audit.OK, choices=own)
    return chosen


def lock_recipient(session: Session, user_id: uuid.UUID) -> Recipient:
    session.execute(insert(Recipient).values(user_id=user_id).on_conflict_do_nothing())
    return session.get_one(Recipient, user_id, with_for_update=True, populate_existing=True)
