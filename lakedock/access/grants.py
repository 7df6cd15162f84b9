"""Analysts' rights to read a project, or a vendor with all its future projects."""

import uuid

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.policy import not_found
from lakedock.access.views import sync_view_access
from lakedock.errors import ConflictError, InvalidError
from registry_schema import Grant, Project, Role, User, Vendor


def add_grant(session: Session, user: User, scope: Vendor | Project, *, by: str) -> Grant:
    # Lock the user, so that two requests cannot add the same grant. Revoking one would leave the
    # other.
    session.refresh(user, with_for_update={"of": User, "key_share": True})
    if user.role is not Role.ANALYST:
        raise InvalidError(
            f"Grants are for analysts, and {user.email} has the {user.role} role.",
            code="not_an_analyst",
        )
    vendor, project = (scope, None) if isinstance(scope, Vendor) else (scope.vendor, scope)
    same = select(Grant.id).filter_by(user_id=user.id, vendor=vendor, project=project)
    if session.scalar(same):
        raise ConflictError(f"{user.email} has this grant already.", code="duplicate_grant")
    grant = Grant(user_id=user.id, vendor=vendor, project=project)
    session.add(grant)
    session.flush()
    _record(session, by, "grant:add", user, grant)
    sync_view_access(session)
    return grant


def revoke_grant(session: Session, grant_id: uuid.UUID, *, by: str) -> Grant:
    grant = session.get(Grant, grant_id)
    if grant is None:
        raise not_found("grant")
    _record(session, by, "grant:revoke", session.get_one(User, grant.user_id), grant)
    session.delete(grant)
    session.flush()
    sync_view_access(session)
    return grant


def _record(session: Session, by: str, action: str, user: User, grant: Grant) -> None:
    project = grant.project.code if grant.project else None
    audit.record(
        session, by, action, audit.OK, user=user.email, vendor=grant.vendor.code, project=project
    )
