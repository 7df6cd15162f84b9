"""Who is signing in over SFTP, and the throttle on those who fail to."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Literal

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lakedock.access import Actor, audit, authenticate_token
from lakedock.access.credentials import digest
from lakedock.access.sign_in import THROTTLE_MINUTES, TRIES_FROM_ONE_ADDRESS, ThrottledError
from lakedock.errors import NotSignedInError
from lakedock.registry.db import lock_until_commit, transaction
from registry_schema import PasswordAttempt, Role, SshKey, Token, User, Vendor


@dataclass(frozen=True)
class Credential:
    email: str
    address: str
    method: Literal["key", "token", "old token"]
    value: str = field(repr=False)  # A key's fingerprint, or the token.

    def actor(self, session: Session) -> Actor:
        """Every operation asks again, so that a revocation reaches open connections."""
        actor = self._holder(session)
        if actor is None or actor.role is not Role.VENDOR:
            raise NotSignedInError("Your key or token no longer gives access over SFTP.")
        return actor

    def _holder(self, session: Session) -> Actor | None:
        if self.method == "token":
            actor = authenticate_token(session, self.value)
            return actor if actor.email == self.email else None
        holder = select(User).join(SshKey).where(SshKey.fingerprint == self.value)
        user = session.scalar(holder.where(User.email == self.email, User.active))
        return Actor.of(user) if user else None


def is_valid(credential: Credential) -> bool:
    with transaction() as session:
        return _is_valid(session, credential)


def vendor_of(credential: Credential) -> str:
    with transaction() as session:
        vendor = select(Vendor.code).join(User, User.vendor_id == Vendor.id)
        return session.scalar(vendor.where(User.email == credential.email)) or ""


def _is_valid(session: Session, credential: Credential) -> bool:
    try:
        credential.actor(session)
    except NotSignedInError:
        return False
    return True


def check_token(credential: Credential) -> None:
    if _is_old_token(credential):
        # These tries count apart, or a forgotten job would lock out the user's working token.
        note_refused(replace(credential, method="old token"))
        raise NotSignedInError(
            "This token has expired or been revoked. Make a new one on your account page."
        )
    with transaction() as session:
        failures = _count_failures(session, credential)
        valid = failures < TRIES_FROM_ONE_ADDRESS and _is_valid(session, credential)
        if not valid:
            _add_failure(session, credential, failures)
    if failures >= TRIES_FROM_ONE_ADDRESS:
        raise ThrottledError(
            f"There have been too many wrong tokens. Try again in {THROTTLE_MINUTES} minutes."
        )
    if not valid:
        raise NotSignedInError(
            "Sign in with your email address at the vendor, and an SSH key or a working token from "
            "your account page. The site's password does not work here."
        )


def _is_old_token(credential: Credential) -> bool:
    own = select(Token).join(User, User.id == Token.user_id).where(User.email == credential.email)
    with transaction() as session:
        token = session.scalar(own.where(Token.sha256 == digest(credential.value)))
        return token is not None and (token.revoked_at is not None or token.has_expired)


def note_refused(credential: Credential) -> None:
    """For a try that is no guess, such as a key. It fills the log, and throttles nothing."""
    with transaction() as session:
        _add_failure(session, credential, _count_failures(session, credential))


def note_sign_in(credential: Credential) -> None:
    with transaction() as session:
        session.execute(delete(PasswordAttempt).filter_by(**_counter(credential)))
        if credential.method == "key":
            holder = select(User.id).filter_by(email=credential.email).scalar_subquery()
            used = update(SshKey).filter_by(user_id=holder, fingerprint=credential.value)
            session.execute(used.values(last_used_at=func.now()))
        _record(session, credential, audit.OK)


def _counter(credential: Credential) -> dict[str, str]:
    # It is apart from the site's and for one address, so that a stranger can lock nobody out.
    name = f"sftp {credential.method} {credential.email}"
    return {"email_sha256": digest(name), "address": credential.address}


def _count_failures(session: Session, credential: Credential) -> int:
    counter = _counter(credential)
    lock_until_commit(session, " ".join(counter.values()))  # Guesses count one at a time.
    is_recent = PasswordAttempt.at > func.now() - timedelta(minutes=THROTTLE_MINUTES)
    recent = select(func.count(PasswordAttempt.id)).filter_by(**counter).where(is_recent)
    return session.execute(recent).scalar_one()


def _add_failure(session: Session, credential: Credential, earlier: int) -> None:
    # The audit log is permanent, so it takes neither endless tries nor the names that scanners try.
    if earlier > TRIES_FROM_ONE_ADDRESS:
        return
    too_old = PasswordAttempt.at < func.now() - timedelta(minutes=THROTTLE_MINUTES)
    stale = select(PasswordAttempt.id).where(too_old).with_for_update(skip_locked=True)
    session.execute(delete(PasswordAttempt).where(PasswordAttempt.id.in_(stale)))
    session.add(PasswordAttempt(**_counter(credential)))
    if session.scalar(select(User.id).filter_by(email=credential.email)):
        is_throttled = credential.method == "token" and earlier == TRIES_FROM_ONE_ADDRESS
        _record(session, credential, "throttled" if is_throttled else audit.REFUSED)


def _record(session: Session, credential: Credential, outcome: str) -> None:
    detail = {"address": credential.address, "method": credential.method}
    audit.record(session, credential.email, "sftp:sign_in", outcome, **detail)
