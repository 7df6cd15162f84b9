"""Single sign-on: from the claims that the provider has vouched for, to a user."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import audit, users
from lakedock.access.account_audit import audit_account
from lakedock.access.audit import PROVIDER
from lakedock.errors import ConflictError, ForbiddenError, InvalidError
from lakedock.registry.db import lock_until_commit, transaction
from lakedock.settings import get_settings
from registry_schema import AuditEntry, Role, User

Claims = Mapping[str, Any]


def sign_in(claims: Claims, address: str) -> User:
    """Return the user, who is added or brought in line with the claims as the settings say.

    It uses its own transaction, so that a refusal is recorded although this raises.
    """
    detail = {"address": address, "sso": True}
    with transaction() as session:
        lock_until_commit(session, "users")
        known = _find(session, claims)
        try:
            with session.begin_nested():
                user = _admit(session, known, claims)
        except (ForbiddenError, ConflictError, InvalidError) as error:
            refusal = ForbiddenError(error.message, code=error.code)
            who = known.email if known else "unknown"
            audit.record(session, who, "sign_in", audit.REFUSED, **detail, error=error.code)
            if known and error.code == "no_role" and known.oidc_subject == claims["sub"]:
                # Their tokens, sessions and password must not outlast the role.
                with suppress(ConflictError):  # The last admin stays.
                    users.update_user(session, known, active=False, by=PROVIDER)
        else:
            audit.record(session, user.email, "sign_in", audit.OK, **detail)
            return user
    raise refusal


def lacks_claims(claims: Claims) -> bool:
    """Whether a claim that the settings need is missing. Some come only as user information."""
    settings = get_settings()
    needs_groups = bool(settings.oidc_roles or settings.oidc_groups)
    lacks_email = not {"email", settings.oidc_verified_claim} <= claims.keys()
    return lacks_email or (needs_groups and not _provider_groups(claims))


def _find(session: Session, claims: Claims) -> User | None:
    linked = select(User).filter_by(oidc_issuer=claims["iss"], oidc_subject=claims["sub"])
    by_address = select(User).filter_by(email=_verified_email(claims))
    return session.scalar(linked) or session.scalar(by_address)


def _admit(session: Session, user: User | None, claims: Claims) -> User:
    email = _verified_email(claims)
    if user is None and email is None:
        raise ForbiddenError(
            "The provider has not verified your email address, so it cannot be matched to an "
            "account. Verify it there, or ask an admin.",
            code="unverified_email",
        )
    if user:
        _check_may_link(session, user, claims)
    sent = _provider_groups(claims)
    role, vendor = _role(sent)
    groups = _groups(sent, user.groups if user else [])
    if user:
        if session.scalar(select(User.id).filter_by(email=email)):
            email = None  # It is theirs already, or another account's.
        users.update_user(
            session,
            user,
            email=email,
            role=role,
            vendor=vendor,
            groups=groups,
            active=True,
            by=PROVIDER,
        )
    elif role and email:
        user = users.create_user(
            session, email=email, role=role, vendor=vendor, groups=groups, by=PROVIDER
        )
    else:
        raise ForbiddenError(f"{email} has no account here. Ask an admin.", code="no_account")
    if user.oidc_issuer != claims["iss"]:
        user.oidc_issuer, user.oidc_subject = claims["iss"], claims["sub"]
        audit_account(session, PROVIDER, "user:link", user)
    return user


def _check_may_link(session: Session, user: User, claims: Claims) -> None:
    if user.service_account or not (user.active or _is_off_for_lack_of_role(session, user)):
        raise ForbiddenError(f"{user.email} cannot sign in. Ask an admin.", code="switched_off")
    # An address can pass to a new person, who must not inherit the account.
    if user.oidc_issuer == claims["iss"] and user.oidc_subject != claims["sub"]:
        raise ForbiddenError(
            f"The account {user.email} is linked to somebody else at the provider. If it is "
            "yours, ask an admin to unlink it.",
            code="other_subject",
        )


def _is_off_for_lack_of_role(session: Session, user: User) -> bool:
    """The provider may undo what it did, but not an admin's change."""
    changes = select(AuditEntry.actor).where(
        AuditEntry.action == "user:update", AuditEntry.detail.contains({"user": user.email})
    )
    return session.scalar(changes.order_by(AuditEntry.id.desc()).limit(1)) == PROVIDER


def _verified_email(claims: Claims) -> str | None:
    email = claims.get("email")
    # Amazon Cognito sends the word.
    is_verified = claims.get(get_settings().oidc_verified_claim) in (True, "true")
    # Lower case turns some other letters into ASCII, and so into somebody else's address.
    if is_verified and isinstance(email, str) and email.isascii():
        return users.normalize_email(email)
    return None


def _provider_groups(claims: Claims) -> set[str]:
    name = get_settings().oidc_groups_claim
    found: object = claims
    # A claim's own name may hold dots, as when it is a URL.
    for key in [name] if name in claims else name.split("."):
        found = found.get(key) if isinstance(found, Mapping) else None
    values = found if isinstance(found, list) else [found]
    return {value for value in values if isinstance(value, str)}


def _role(sent: set[str]) -> tuple[Role | None, str | None]:
    """The widest role that the groups give, and its vendor. None leaves roles to the admins."""
    if not (mapping := get_settings().oidc_roles):
        return None, None
    given = {mapping[group] for group in sent & mapping.keys()}
    for role in (Role.ADMIN, Role.ANALYST):
        if role in given:
            return role, None
    if len(given) != 1:
        fault = "name more than one vendor" if given else "give you no role here"
        raise ForbiddenError(f"Your groups at the provider {fault}. Ask an admin.", code="no_role")
    return Role.VENDOR, given.pop().removeprefix("vendor:")


def _groups(sent: set[str], present: list[str]) -> list[str]:
    """The security groups that the setting names follow the provider. Others stay as they are."""
    mapping = get_settings().oidc_groups
    managed = {name.casefold() for name in mapping.values()}
    kept = [name for name in present if name.casefold() not in managed]
    return [*kept, *sorted(mapping[group] for group in sent & mapping.keys())]
