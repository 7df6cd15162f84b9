"""Emails the links that set a password: invitations, and those for a forgotten one."""

import logging
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lakedock.access import audit, sign_in
from lakedock.access.credentials import digest
from lakedock.access.users import is_linked, normalize_email
from lakedock.alerts import mail
from lakedock.alerts.choices import lock_recipient
from lakedock.alerts.retries import back_off
from lakedock.alerts.wording import link_to
from lakedock.crypto.stored_secrets import decrypt_secret, encrypt_secret
from lakedock.errors import LakedockError
from lakedock.registry.db import transaction
from lakedock.registry.events import wake_sender
from lakedock.registry.jobs import SYSTEM
from registry_schema import Invitation, User
from registry_schema.notifications import InvitationEmail

log = logging.getLogger(__name__)

RESET_TTL = timedelta(hours=1)
_PURPOSE = "invitation"

WAITING = (
    select(InvitationEmail)
    .join_from(InvitationEmail, Invitation)
    .where(InvitationEmail.secret.is_not(None), Invitation.expires_at > func.now())
)


def email_invitation(session: Session, secret: str, *, by: str | None) -> bool:
    """Queue the email with this invitation's link. Return whether there is a server to send it."""
    if not mail.is_set_up():
        return False
    session.flush()
    sealed = encrypt_secret(_PURPOSE, secret)
    session.add(InvitationEmail(sha256=digest(secret), secret=sealed, invited_by=by))
    wake_sender(session)
    return True


def request_reset(session: Session, email: str, address: str) -> None:
    """Anyone can ask, so the caller must answer alike whether or not a link is sent."""
    # Someone without a password is not meant to have one, until an admin invites them.
    found = select(User).filter_by(email=normalize_email(email), active=True)
    found = found.where(User.password_hash.is_not(None))
    user = session.scalar(found.with_for_update(of=User, key_share=True))
    # The provider says who a linked person is, and their address may have passed to another.
    if user is None or is_linked(user):
        return
    # A new link ends the last one, so a stranger's requests could keep the user from using any.
    recent = select(InvitationEmail).join(Invitation).where(Invitation.user_id == user.id)
    if session.scalar(recent.where(InvitationEmail.created_at > func.now() - RESET_TTL)):
        return
    try:
        secret = sign_in.invite(session, user, by=SYSTEM)
    except LakedockError:  # They must use single sign-on.
        return
    audit.record(session, user.email, "password:forgot", audit.OK, address=address)
    session.get_one(Invitation, digest(secret)).expires_at = func.now() + RESET_TTL
    email_invitation(session, secret, by=None)


def next_due(session: Session) -> datetime | None:
    first = WAITING.with_only_columns(func.min(InvitationEmail.due_at))
    return session.scalar(first) if mail.is_set_up() else None


def send_due(now: datetime) -> None:
    due = WAITING.add_columns(Invitation, User).join_from(Invitation, User)
    due = due.where(InvitationEmail.due_at <= now)
    with transaction() as session:
        rows = session.execute(due.order_by(InvitationEmail.due_at)).all()
    for email, invitation, user in rows:
        error, outcome = None, dict[str, object](secret=None)
        try:
            mail.send(user.email, *_compose(email, invitation, user), id=digest(email.sha256)[:32])
        except LakedockError as fault:
            log.warning("The link for user=%s was not sent. %s", user.id, fault.message)
            error, failures = fault.message, email.failures + 1
            outcome = {"failures": failures, "due_at": func.now() + back_off(failures)}
        with transaction() as session:
            lock_recipient(session, user.id).error = error
            session.execute(update(InvitationEmail).filter_by(sha256=email.sha256).values(outcome))


def _compose(email: InvitationEmail, invitation: Invitation, user: User) -> tuple[str, str]:
    if email.invited_by is None:
        opening = "Someone asked to reset your password. If it was not you, ignore this message."
    elif user.password_hash:
        opening = f"{email.invited_by} has made you a link with which to reset your password."
    else:
        opening = f"{email.invited_by} has invited you to Lakedock."
    link = link_to(f"/invitation/{decrypt_secret(_PURPOSE, str(email.secret))}")
    until = invitation.expires_at.astimezone(UTC)
    return (
        "Reset your Lakedock password" if user.password_hash else "Your invitation to Lakedock",
        f"{opening}\n\nChoose a password here, and then sign in as {user.email}:\n{link}\n\n"
        f"The link works once, until {until.day} {until:%b %Y, %H:%M} UTC.",
    )
