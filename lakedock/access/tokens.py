"""Personal tokens, which programs send in place of a password."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.account_audit import audit_account
from lakedock.access.actor import Actor
from lakedock.access.credentials import digest, new_secret
from lakedock.access.policy import Action, may, not_found, readable_folders
from lakedock.access.scopes import Scopes
from lakedock.access.views import ViewAccess
from lakedock.errors import ForbiddenError, InvalidError, NotSignedInError
from registry_schema import Token, User

_PREFIX = "ldk_"  # Lets people and secret scanners tell what a stray token is for.
# A busy token's last use is written only this often, so that reading costs no write.
_USE_PRECISION = timedelta(minutes=1)
_LAST_YEAR = 9998  # A later time may have no date in UTC.


def issue_token(
    session: Session,
    user: User,
    name: str,
    *,
    by: str = audit.LOCAL_ACTOR,
    expires_at: datetime | None = None,
    scopes: Iterable[str] | None = None,
) -> str:
    """Return the token's text, which can never be shown again."""
    if expires_at and expires_at <= datetime.now(UTC):
        raise InvalidError("Choose an expiry in the future.", code="invalid_expiry")
    if expires_at and expires_at.year > _LAST_YEAR:
        raise InvalidError(
            "For a token that never expires, leave the expiry out.", code="invalid_expiry"
        )
    secret = _PREFIX + new_secret()
    token = Token(
        user_id=user.id,
        name=name,
        sha256=digest(secret),
        expires_at=expires_at and expires_at.astimezone(UTC),
        scopes=None if scopes is None else _checked_scopes(session, user, scopes),
    )
    session.add(token)
    session.flush()
    _record(session, by, "token:issue", user, token)
    return secret


def expiry_allowed_to(maker: Actor, user: User, wanted: datetime | None) -> datetime | None:
    """A token that expires cannot make its own user one that outlives it."""
    if maker.id != user.id or maker.expires_at is None:
        return wanted
    if wanted and wanted > maker.expires_at:
        raise ForbiddenError(
            "A token cannot make one that expires later than itself. Use your account page."
        )
    return wanted or maker.expires_at


def authenticate_token(session: Session, token: str) -> Actor:
    """The actor, with the token's scopes. This notes the token's use, so commit `session`."""
    found = session.execute(
        select(User, Token)
        .join_from(User, Token)
        .where(Token.sha256 == digest(token), Token.revoked_at.is_(None), User.active)
    ).one_or_none()
    if found is None:
        raise NotSignedInError(
            "This token is unknown or has been revoked. Make a new one on your account page."
        )
    user, row = found
    if row.has_expired:
        raise NotSignedInError(
            f"This token expired on {row.expires_at:%Y-%m-%d at %H:%M} UTC. Make a new one on "
            "your account page."
        )
    now = datetime.now(UTC)
    if row.last_used_at is None or row.last_used_at < now - _USE_PRECISION:
        row.last_used_at = now
    return Actor.with_token(user, row)


def unrevoked_tokens(user: User) -> Select[Token]:
    """Expired ones are among them, so that their user can see why a program has stopped."""
    return select(Token).where(Token.user_id == user.id, Token.revoked_at.is_(None))


def find_token(session: Session, user: User, secret: str) -> Token:
    return session.scalars(unrevoked_tokens(user).where(Token.sha256 == digest(secret))).one()


def revoke_token(session: Session, user: User, token_id: uuid.UUID, *, by: str) -> None:
    token = session.scalar(unrevoked_tokens(user).where(Token.id == token_id))
    if token is None:
        raise not_found("token")
    token.revoked_at = func.now()
    _record(session, by, "token:revoke", user, token)


def drop_scope(session: Session, scope: str, *, by: str) -> None:
    """Take a scope from every token, and revoke those that have no other."""
    holders = select(User, Token).join_from(User, Token).where(Token.revoked_at.is_(None))
    for user, token in session.execute(holders.where(Token.scopes.has_key(scope))).all():
        if rest := [each for each in token.scopes or () if each != scope]:
            token.scopes = rest
        else:
            revoke_token(session, user, token.id, by=by)


def possible_scopes(session: Session, user: User) -> list[str]:
    """Every scope that the user's present access covers."""
    actor = Actor.of(user)
    folders = sorted(readable_folders(session, actor))
    views = sorted(view.table for view in ViewAccess.of(session, actor).seen_by(actor))
    uploads = folders if may(actor, Action.UPLOAD) else []
    return [
        *(f"upload:{table.replace('__', '/')}" for table in uploads),
        *(f"read:{table}" for table in (*folders, *views)),
    ]


def _checked_scopes(session: Session, user: User, scopes: Iterable[str]) -> list[str]:
    wanted = sorted(set(scopes))
    if not wanted:
        raise InvalidError(
            "Give at least one scope, or leave them out for a token that can do all that its user "
            "can.",
            code="invalid_scope",
        )
    Scopes.parse(wanted)
    if beyond := sorted(set(wanted).difference(possible_scopes(session, user))):
        raise InvalidError(
            f"A token cannot do more than its user. {user.email} may not {beyond[0]}, or there is "
            "no such dataset.",
            code="invalid_scope",
        )
    return wanted


def _record(session: Session, by: str, action: str, user: User, token: Token) -> None:
    detail: dict[str, object] = {"token": token.id, "name": token.name}
    if token.expires_at:
        detail["expires_at"] = token.expires_at
    if token.scopes:
        audit.record(session, by, action, audit.OK, user=user.email, scopes=token.scopes, **detail)
    else:
        audit_account(session, by, action, user, **detail)
