"""Personal tokens, which programs send in place of a password."""

import uuid

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.actor import Actor
from lakedock.access.credentials import digest, new_secret
from lakedock.access.policy import not_found
from lakedock.errors import NotSignedInError
from registry_schema import Token, User

_PREFIX = "ldk_"  # Lets people and secret scanners tell what a stray token is for.


def issue_token(session: Session, user: User, name: str, *, by: str = audit.LOCAL_ACTOR) -> str:
    """Return the token's text, which can never be shown again."""
    secret = _PREFIX + new_secret()
    token = Token(user_id=user.id, name=name, sha256=digest(secret))
    session.add(token)
    session.flush()
    audit.record(session, by, "token:issue", audit.OK, user=user.email, token=token.id, name=name)
    return secret


def authenticate_token(session: Session, token: str) -> Actor:
    user = session.scalar(
        select(User)
        .join(Token)
        .where(Token.sha256 == digest(token), Token.revoked_at.is_(None), User.active)
    )
    if user is None:
        raise NotSignedInError(
            "This token is unknown or has been revoked. Make a new one on your account page."
        )
    return Actor.of(user, digest(token))


def live_tokens(user: User) -> Select[Token]:
    return select(Token).where(Token.user_id == user.id, Token.revoked_at.is_(None))


def find_token(session: Session, user: User, secret: str) -> Token:
    return session.scalars(live_tokens(user).where(Token.sha256 == digest(secret))).one()


def revoke_token(session: Session, user: User, token_id: uuid.UUID, *, by: str) -> None:
    token = session.scalar(live_tokens(user).where(Token.id == token_id))
    if token is None:
        raise not_found("token")
    token.revoked_at = func.now()
    audit.record(session, by, "token:revoke", audit.OK, user=user.email, token=token.id)
