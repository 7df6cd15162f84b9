"""Each person's list of the events that they chose to hear of."""

from collections.abc import Sequence

from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.alerts import feed, mail
from lakedock.alerts.choices import Channel, choices_of
from registry_schema import Role, User
from registry_schema.events import Event, EventType
from registry_schema.notifications import Notification, Recipient


def queue(session: Session, events: Sequence[Event]) -> None:
    news = [event for event in events if not feed.is_repeat(event)]
    people = select(User, Recipient).outerjoin(Recipient).where(User.active)
    for user, recipient in session.execute(people).all():
        choices = choices_of(user, recipient)
        wanted = {
            event.id: channel
            for event in news
            if (channel := choices.get(event.type, Channel.OFF)) is not Channel.OFF
            and _concerns(user, event)
        }
        if not wanted:
            continue
        seen = select(Event.id).where(Event.id.in_(wanted), feed.is_visible_to(Actor.of(user)))
        for id in session.scalars(seen).all():
            by_email = wanted[id] is Channel.EMAIL and mail.is_set_up()
            session.add(Notification(user_id=user.id, event_id=id, email_pending=by_email))


def notifications_of(actor: Actor) -> Select[Notification]:
    """Those about what `actor` may see now, joined to `Event`."""
    own = select(Notification).join(Event).where(Notification.user_id == actor.id)
    return own.where(feed.is_visible_to(actor))


def count_unread(session: Session, actor: Actor, *, most: int) -> int:
    unread = notifications_of(actor).where(~Notification.read).limit(most)
    return session.execute(select(func.count()).select_from(unread.subquery())).scalar_one()


def mark_read(session: Session, actor: Actor, *, up_to: int) -> None:
    """`up_to` is the `seq` of the newest event that they have seen."""
    session.execute(
        update(Notification)
        .where(Notification.user_id == actor.id, ~Notification.read)
        .where(Notification.event_id == Event.id, Event.seq <= up_to)
        .values(read=True)
        .execution_options(synchronize_session=False)
    )


def _concerns(user: User, event: Event) -> bool:
    if event.at < user.created_at:
        return False
    if event.view:
        # A view is its owner's to mend, but only an admin can give back access.
        needs_an_admin = event.type is EventType.VIEW_BLOCKED
        return event.view.owner_id == user.id or (needs_an_admin and user.role is Role.ADMIN)
    # The policy decides. This only saves a query for each user of every other vendor.
    return user.vendor_id in (None, event.project and event.project.vendor_id)
