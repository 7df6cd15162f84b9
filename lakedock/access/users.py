"""Users, their roles and their groups."""

import re
from collections.abc import Iterable

from sqlalchemy import delete, exists, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.account_audit import audit_account, datasets_of
from lakedock.access.actor import Actor
from lakedock.access.credentials import hash_password
from lakedock.access.grants import drop_grants, grants_of
from lakedock.access.groups import checked_groups
from lakedock.access.views import sync_view_access
from lakedock.errors import ConflictError, InvalidError, NotFoundError, NotSignedInError
from lakedock.registry.db import lock_until_commit
from lakedock.settings import get_settings
from registry_schema import BrowserSession, Invitation, Role, Token, User, Vendor

MAX_EMAIL_LENGTH = 254
# An address also names its user to Trino, in headers and in rule files.
_EMAIL = re.compile(r"[a-z0-9._%+'-]+@[a-z0-9-]+(\.[a-z0-9-]+)*")


def normalize_email(email: str) -> str:
    return email.strip().lower()


def find_user(session: Session, email: str) -> User:
    user = session.scalar(select(User).where(User.email == normalize_email(email)))
    if user is None:
        raise NotFoundError(f"No user has the address {email}.")
    return user


def reload_actor(session: Session, actor: Actor) -> Actor:
    """Reload `actor` during a long response. Raise if their account, token or session has ended."""
    user = session.get(User, actor.id, populate_existing=True)
    if user is None or not user.active:
        raise NotSignedInError("Your account has been switched off.")
    if actor.token_id:
        token = session.get(Token, actor.token_id, populate_existing=True)
        if token is None or token.revoked_at or token.has_expired:
            raise NotSignedInError("Your token has been revoked, or has expired.")
        return Actor.with_token(user, token)
    if actor.credential and not _session_is_open(session, actor.credential):
        raise NotSignedInError("Your session has ended.")
    return Actor.of(user, actor.credential)


def first_admin(session: Session) -> User | None:
    admins = select(User).where(User.role == Role.ADMIN, User.active)
    return session.scalar(admins.order_by(User.created_at).limit(1))


def why_no_password(user: User) -> str | None:
    """The reason why this user may not have or use a password, if there is one."""
    settings = get_settings()
    if user.service_account:
        return f"{user.email} is a service account, which cannot sign in. Make it a token."
    if settings.oidc_issuer and not settings.staff_passwords and user.role is not Role.VENDOR:
        return "Admins and analysts have no password here. They use single sign-on."
    return None


def check_may_have_password(user: User) -> None:
    if reason := why_no_password(user):
        raise ConflictError(reason, code="no_password")


def is_linked(user: User) -> bool:
    """Whether they have signed in through the present provider."""
    return user.oidc_issuer == get_settings().oidc_issuer


def can_sign_in(user: User) -> bool:
    """Someone who is only invited, or has yet to try single sign-on, may never get in."""
    has_password = user.password_hash is not None and not why_no_password(user)
    return user.active and (has_password or is_linked(user))


def lock_user(session: Session, user: User) -> None:
    """Reload `user`, whom nobody else can then change until the transaction ends."""
    # It is one lock for all users, or two admins could each remove the other.
    lock_until_commit(session, "users")
    session.refresh(user)


def create_user(
    session: Session,
    *,
    email: str,
    role: Role | str,
    password: str | None = None,
    vendor: str | None = None,
    groups: Iterable[str] = (),
    active: bool = True,
    service_account: bool = False,
    by: str = audit.LOCAL_ACTOR,
) -> User:
    """`vendor` is a code. With no password, the user signs in only after an invitation."""
    user = User(
        email=_checked_email(email),
        role=Role(role),
        vendor=_vendor_of(session, Role(role), vendor),
        groups=checked_groups(groups),
        active=active,
        service_account=service_account,
        password_hash=None if password is None else hash_password(password),
    )
    # A command on the machine makes the first admin, whether or not the password can be used.
    if password is not None and (service_account or by != audit.LOCAL_ACTOR):
        check_may_have_password(user)
    try:
        with session.begin_nested():
            session.add(user)
    except IntegrityError:
        raise ConflictError(
            f"{user.email} already has an account.", code="duplicate_email"
        ) from None
    detail = _audit_fields(user) | ({"service_account": True} if service_account else {})
    audit.record_for(session, datasets_of(session, user), by, "user:create", audit.OK, detail)
    return user


def update_user(
    session: Session,
    user: User,
    *,
    by: str,
    email: str | None = None,
    role: Role | None = None,
    vendor: str | None = None,
    groups: Iterable[str] | None = None,
    active: bool | None = None,
) -> None:
    """Change what is given. A user who stops being an analyst loses their grants."""
    lock_user(session, user)
    before, reach_before = _audit_fields(user), datasets_of(session, user)
    role = role or user.role
    if vendor is None and role is Role.VENDOR and user.vendor:
        vendor = user.vendor.code
    if user.role is Role.ADMIN and user.active and (role is not Role.ADMIN or active is False):
        _require_another_admin(session, user)

    try:
        with session.begin_nested():
            user.vendor, user.role = _vendor_of(session, role, vendor), role
            user.email = user.email if email is None else _checked_email(email)
            user.groups = user.groups if groups is None else checked_groups(groups)
            user.active = user.active if active is None else active
    except IntegrityError:
        raise ConflictError(f"{email} already has an account.", code="duplicate_email") from None
    if role is not Role.ANALYST:
        drop_grants(session, grants_of(session, user), by=by, reason="Their role changed")
    if not user.active:
        end_sign_ins(session, user)
    after = _audit_fields(user)
    if any(after[key] != before[key] for key in ("user", "role", "vendor")):
        # Withdraw the invitation, since it was sent to another address or for another kind of
        # account.
        session.execute(delete(Invitation).where(Invitation.user_id == user.id))
    if after["user"] != before["user"] and by != audit.PROVIDER:
        unlink(session, user, by=by)  # The account may have passed to another person.
    if after != before:
        reach = reach_before | datasets_of(session, user)
        audit.record_for(session, reach, by, "user:update", audit.OK, after | {"before": before})
        sync_view_access(session)


def set_password(session: Session, user: User, password: str, *, by: str) -> None:
    """Also signs the user out of every browser, and withdraws their invitation."""
    check_may_have_password(user)
    user.password_hash = hash_password(password)
    end_sign_ins(session, user)
    audit_account(session, by, "user:set_password", user)


def unlink(session: Session, user: User, *, by: str) -> None:
    """Forget who they are to the provider, and sign them out, in case that was the wrong person."""
    if user.oidc_subject is not None:
        user.oidc_issuer = user.oidc_subject = None
        end_sign_ins(session, user)
        audit_account(session, by, "user:unlink", user)


def _session_is_open(session: Session, credential: str) -> bool:
    browser = exists().where(
        BrowserSession.sha256 == credential, BrowserSession.expires_at > func.now()
    )
    return bool(session.scalar(select(browser)))


def end_sign_ins(session: Session, user: User) -> None:
    session.execute(delete(BrowserSession).where(BrowserSession.user_id == user.id))
    session.execute(delete(Invitation).where(Invitation.user_id == user.id))


def _require_another_admin(session: Session, user: User) -> None:
    others = select(User).where(User.role == Role.ADMIN, User.id != user.id)
    if not any(map(can_sign_in, session.scalars(others))):
        raise ConflictError(
            f"No admin but {user.email} can sign in. Make another user an admin first, and wait "
            "until they have signed in or set their password.",
            code="last_admin",
        )


def _checked_email(email: str) -> str:
    email = normalize_email(email)
    if len(email) > MAX_EMAIL_LENGTH or not _EMAIL.fullmatch(email):
        raise InvalidError("Enter an email address such as name@example.com.", code="invalid_email")
    return email


def _vendor_of(session: Session, role: Role, code: str | None) -> Vendor | None:
    if role is not Role.VENDOR:
        if code:
            raise InvalidError(
                "Only the vendor role belongs to a vendor. Give an analyst a grant instead.",
                code="invalid_vendor",
            )
        return None
    vendor = session.scalar(select(Vendor).where(Vendor.code == code, Vendor.removed_at.is_(None)))
    if vendor is None:
        raise InvalidError(
            "Give the code of the vendor that this user works for. It must exist already.",
            code="invalid_vendor",
        )
    return vendor


def _audit_fields(user: User) -> dict[str, object]:
    return {
        "user": user.email,
        "role": user.role,
        "vendor": user.vendor.code if user.vendor else None,
        "groups": user.groups,
        "active": user.active,
    }
