"""Passwords, their throttle, browser sessions and invitations."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.account_audit import audit_account
from lakedock.access.actor import Actor
from lakedock.access.credentials import digest, new_secret, password_matches
from lakedock.access.users import (
    MAX_EMAIL_LENGTH,
    check_may_have_password,
    normalize_email,
    set_password,
    why_no_password,
)
from lakedock.errors import ConflictError, LakedockError, NotFoundError, NotSignedInError
from lakedock.registry.db import lock_until_commit, transaction
from registry_schema import BrowserSession, Invitation, PasswordAttempt, User

SESSION_TTL = timedelta(hours=12)
INVITATION_TTL = timedelta(days=7)

THROTTLE_MINUTES = 15
# The limit for one address is lower, so that a stranger there cannot lock the owner out.
TRIES_FROM_ONE_ADDRESS = 5
TRIES_FROM_ANYWHERE = 20


class ThrottledError(LakedockError):
    code = "throttled"


def check_password(email: str, password: str, address: str, *, action: str = "sign_in") -> User:
    """Return the active user with this password.

    It uses its own transactions, so that a failed attempt is recorded although this raises.
    """
    email = normalize_email(email)[:MAX_EMAIL_LENGTH]
    with transaction() as session:
        user = session.scalar(select(User).where(User.email == email))
        # An unknown address is not logged: it may be a password typed into the wrong box, and the
        # audit log can never be erased.
        who = email if user else "unknown"
        allowed = _claim_attempt(session, email, address)
        if not allowed:
            audit.record(session, who, action, "throttled", address=address)
    if not allowed:
        raise ThrottledError(
            f"There have been too many wrong passwords. Try again in {THROTTLE_MINUTES} minutes."
        )

    stored = user.password_hash if user and user.active and not why_no_password(user) else None
    matches = password_matches(stored, password)
    with transaction() as session:
        audit.record(session, who, action, audit.OK if matches else audit.REFUSED, address=address)
        if user and matches:
            session.execute(
                delete(PasswordAttempt).filter_by(email_sha256=digest(email), address=address)
            )
            return user
    raise NotSignedInError("The email address or password is not right.", code="wrong_password")


def _claim_attempt(session: Session, email: str, address: str) -> bool:
    # Attempts are counted one at a time and before the slow hash, so that parallel guesses cannot
    # exceed the limit.
    lock_until_commit(session, "password_attempts")
    too_old = PasswordAttempt.at < func.now() - timedelta(minutes=THROTTLE_MINUTES)
    session.execute(delete(PasswordAttempt).where(too_old))
    recent = session.scalars(
        select(PasswordAttempt.address).filter_by(email_sha256=digest(email))
    ).all()
    if len(recent) >= TRIES_FROM_ANYWHERE or recent.count(address) >= TRIES_FROM_ONE_ADDRESS:
        return False
    session.add(PasswordAttempt(email_sha256=digest(email), address=address))
    return True


def open_session(session: Session, user: User) -> str:
    """Return the secret for a browser's cookie."""
    session.execute(delete(BrowserSession).where(BrowserSession.expires_at < func.now()))
    secret = new_secret()
    expires_at = func.now() + SESSION_TTL
    session.add(BrowserSession(sha256=digest(secret), user_id=user.id, expires_at=expires_at))
    return secret


def authenticate_session(session: Session, secret: str) -> Actor | None:
    user = session.scalar(
        select(User)
        .join(BrowserSession)
        .where(BrowserSession.sha256 == digest(secret), BrowserSession.expires_at > func.now())
        .where(User.active)
    )
    return Actor.of(user, digest(secret)) if user else None


def close_session(session: Session, secret: str) -> None:
    session.execute(delete(BrowserSession).filter_by(sha256=digest(secret)))


def invite(session: Session, user: User, *, by: str) -> str:
    """Return the secret for a link that sets the user's password. It replaces any earlier link."""
    session.refresh(user, with_for_update={"of": User, "key_share": True})
    if not user.active:
        raise ConflictError(f"{user.email} is switched off. Make them active first.")
    check_may_have_password(user)
    session.execute(delete(Invitation).filter_by(user_id=user.id))
    secret = new_secret()
    expires_at = func.now() + INVITATION_TTL
    session.add(Invitation(sha256=digest(secret), user_id=user.id, expires_at=expires_at))
    audit_account(session, by, "user:invite", user)
    return secret


def invited_user(session: Session, secret: str) -> User:
    """Return the invited user.

    The invitation is locked, so that two requests cannot both use it.
    """
    invitation = session.scalar(
        select(Invitation)
        .where(Invitation.sha256 == digest(secret), Invitation.expires_at > func.now())
        .with_for_update()
    )
    if invitation is None:
        raise NotFoundError("This link has been used or has expired. Ask an admin for a new one.")
    return session.get_one(User, invitation.user_id)


def accept_invitation(session: Session, secret: str, password: str) -> User:
    user = invited_user(session, secret)
    set_password(session, user, password, by=user.email)
    session.execute(delete(PasswordAttempt).filter_by(email_sha256=digest(user.email)))
    return user
