"""Analysts' rights to read a folder, or a project or vendor with all that it will hold."""

import uuid
from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.actor import Actor
from lakedock.access.lookup import folder_for, project_for, vendor_for
from lakedock.access.policy import Action, not_found
from lakedock.access.views import sync_view_access
from lakedock.errors import ConflictError, InvalidError
from lakedock.names import FolderPath
from registry_schema import Folder, Grant, Project, Role, User, Vendor


def find_scope(session: Session, admin: Actor, codes: Sequence[str]) -> Vendor | Project | Folder:
    """The vendor, project or folder that one, two or three codes name."""
    match codes:
        case [vendor]:
            return vendor_for(session, admin, Action.MANAGE_PEOPLE, vendor)
        case [vendor, project]:
            return project_for(session, admin, Action.MANAGE_PEOPLE, vendor, project)
    return folder_for(session, admin, Action.MANAGE_PEOPLE, FolderPath(*codes))


def add_grant(session: Session, user: User, scope: Vendor | Project | Folder, *, by: str) -> Grant:
    # Lock the user, so that two requests cannot add the same grant. Revoking one would leave the
    # other.
    session.refresh(user, with_for_update={"of": User, "key_share": True})
    if user.role is not Role.ANALYST:
        raise InvalidError(
            f"Grants are for analysts, and {user.email} has the {user.role} role.",
            code="not_an_analyst",
        )
    folder, above = (scope, scope.project) if isinstance(scope, Folder) else (None, scope)
    vendor, project = (above, None) if isinstance(above, Vendor) else (above.vendor, above)
    same = select(Grant.id).filter_by(
        user_id=user.id, vendor=vendor, project=project, folder=folder
    )
    if session.scalar(same):
        raise ConflictError(f"{user.email} has this grant already.", code="duplicate_grant")
    grant = Grant(user_id=user.id, vendor=vendor, project=project, folder=folder)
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


def grants_of(session: Session, user: User) -> Sequence[Grant]:
    found = select(Grant).filter_by(user_id=user.id).order_by(Grant.created_at)
    return session.scalars(found).all()


def drop_grants(session: Session, grants: Iterable[Grant], *, by: str, reason: str) -> None:
    """Revoke grants as part of a wider change. The caller then syncs the views' access."""
    for grant in grants:
        _record(session, by, "grant:revoke", session.get_one(User, grant.user_id), grant, reason)
        session.delete(grant)
    session.flush()


def _record(
    session: Session, by: str, action: str, user: User, grant: Grant, reason: str | None = None
) -> None:
    detail = {"vendor": grant.vendor.code, "project": grant.project.code if grant.project else None}
    if grant.folder:
        detail["folder"] = grant.folder.path
    if reason:
        detail["reason"] = reason
    audit.record(session, by, action, audit.OK, user=user.email, **detail)
