"""Audit entries about an account, which concern every dataset that its user can read."""

from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.actor import Actor
from lakedock.access.grants import grants_of
from lakedock.access.views import ViewAccess
from registry_schema import Role, User


def audit_account(session: Session, by: str, action: str, user: User, **detail: object) -> None:
    about = {"user": user.email, **detail}
    audit.record_for(session, datasets_of(session, user), by, action, audit.OK, about)


def datasets_of(session: Session, user: User) -> set[str]:
    """What the user can read, by the names under which the log files it."""
    if user.role is Role.ADMIN:
        return {audit.EVERY_DATASET}
    if user.vendor:
        return {user.vendor.code}
    actor = Actor.of(user)
    views = {view.table for view in ViewAccess.of(session, actor).seen_by(actor)}
    return views | {"__".join(grant.codes) for grant in grants_of(session, user)}
