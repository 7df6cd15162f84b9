"""The access policy, shared by the pages, the API and SQL.

A role decides what someone may do. Their vendor, or their grants, decide what they can see.
A token's scopes narrow both.
"""

from enum import StrEnum

from sqlalchemy import ColumnElement, Select, exists, func, or_, select, true
from sqlalchemy.orm import Session, contains_eager

from lakedock.access.actor import Actor
from lakedock.access.views import ViewAccess
from lakedock.errors import ForbiddenError, NotFoundError
from lakedock.names import FolderPath
from lakedock.registry.folders import contract_of
from lakedock.registry.jobs import OPEN
from registry_schema import ContractVersion, File, Folder, Grant, Job, Project, Role, User, Vendor


class Action(StrEnum):
    DESCRIBE = "dataset:describe"  # Its description, and its files' names, statuses and events.
    READ = "dataset:read"  # Its rows and rejected rows, and all else that shows a cell.
    QUERY = "sql:query"
    SAVE_VIEW = "view:save"
    CREATE_FOLDER = "folder:create"
    EDIT_FOLDER = "folder:edit"
    SET_READING = "folder:set_reading"
    UPLOAD = "file:upload"
    READ_ORIGINAL = "file:read_original"
    CHANGE_FILE = "file:change"  # Reprocess, archive and restore.
    DELETE_FILE = "file:delete"
    ACCEPT_FILE = "file:accept"  # Let in one that is held.
    MANAGE_OWN_ACCOUNT = "account:manage"
    MANAGE_HIERARCHY = "hierarchy:manage"
    MANAGE_PEOPLE = "people:manage"
    MANAGE_CONTRACT = "contract:manage"
    OVERSEE = "system:oversee"  # The audit log, and the files of all vendors.


_EVERYONE = {Action.DESCRIBE, Action.READ, Action.MANAGE_OWN_ACCOUNT}
ACTIONS = {
    Role.VENDOR: _EVERYONE
    | {
        Action.CREATE_FOLDER,
        Action.EDIT_FOLDER,
        Action.SET_READING,
        Action.UPLOAD,
        Action.READ_ORIGINAL,
        Action.CHANGE_FILE,
    },
    Role.ANALYST: _EVERYONE | {Action.QUERY, Action.SAVE_VIEW},
    Role.ADMIN: set(Action),
}

# A scoped token can do nothing else, so a new action is closed to it.
_UPLOAD_SCOPE = {Action.DESCRIBE, Action.UPLOAD}
_READ_SCOPE = {Action.DESCRIBE, Action.READ, Action.QUERY}

_COVERS_PROJECT = or_(Grant.project_id.is_(None), Grant.project_id == Project.id)
_COVERS_FOLDER = or_(Grant.folder_id.is_(None), Grant.folder_id == Folder.id)

Resource = Vendor | Project | Folder | File | User


def may(actor: Actor, action: Action) -> bool:
    """Whether role and token allow `action` at all. Pages ask this before they show a control."""
    return action in ACTIONS[actor.role] and (actor.scopes is None or bool(_scope(actor, action)))


def require(
    session: Session, actor: Actor, action: Action, resource: Resource | None = None
) -> None:
    """Raise unless `actor` may do `action`. A resource they cannot see is reported as not found."""
    if resource is not None and not _can_see(session, actor, resource):
        raise not_found(type(resource).__name__.lower())
    require_role(actor, action)
    if actor.scopes and resource is not None and action is not Action.DESCRIBE:
        # No scope covers a whole project, so none covers its inbox.
        target = resource.folder if isinstance(resource, File) else resource
        if not isinstance(target, Folder) or target.table not in _scope(actor, action):
            raise _out_of_scope(action)
    if action is Action.SET_READING and isinstance(resource, Folder | File):
        folder = resource.folder if isinstance(resource, File) else resource
        _require_no_personal_fields(session, actor, folder)


def require_role(actor: Actor, action: Action) -> None:
    if action not in ACTIONS[actor.role]:
        raise ForbiddenError(
            f"The {actor.role} role cannot do this ({action}). Ask an admin if you need it done."
        )
    if not may(actor, action):
        raise _out_of_scope(action)


def not_found(kind: str) -> NotFoundError:
    return NotFoundError(f"There is no such {kind}, or it is not shared with you.")


def readable_tables(session: Session, actor: Actor) -> frozenset[str]:
    """The names, without schema, of the tables whose rows `actor` may read in every layer."""
    return readable_folders(session, actor) | ViewAccess.of(session, actor).open_to(actor)


def readable_folders(session: Session, actor: Actor) -> frozenset[str]:
    codes = (
        select(Vendor.code, Project.code, Folder.code)
        .join_from(Folder, Project)
        .join(Vendor)
        .where(_sees_folder(actor))
    )
    tables = (FolderPath(*row).table for row in session.execute(codes))
    return frozenset(filter(actor.has_read_scope, tables))


def visible_vendors(actor: Actor) -> Select[Vendor]:
    return select(Vendor).where(_sees(actor, [Vendor]))


def visible_projects(actor: Actor) -> Select[Project]:
    """Select the actor's projects, joined to `Vendor` so that callers can filter and sort by it."""
    return (
        select(Project)
        .join(Project.vendor)
        .options(contains_eager(Project.vendor))
        .where(_sees_project(actor))
    )


def visible_folders(actor: Actor) -> Select[Folder]:
    """Select the actor's folders, joined to `Project` and `Vendor` for filtering and sorting."""
    return (
        select(Folder)
        .join(Folder.project)
        .join(Project.vendor)
        .options(contains_eager(Folder.project).contains_eager(Project.vendor))
        .where(_sees_folder(actor))
    )


def _sees_project(actor: Actor) -> ColumnElement[bool]:
    return _sees(actor, [Vendor, Project], _COVERS_PROJECT)


def _sees_folder(actor: Actor) -> ColumnElement[bool]:
    return _sees(actor, [Vendor, Project, Folder], _COVERS_PROJECT, _COVERS_FOLDER)


def _sees(
    actor: Actor, levels: list[type[Vendor | Project | Folder]], *covers: ColumnElement[bool]
) -> ColumnElement[bool]:
    """Whoever sees a folder also sees its project and its vendor, but not their other folders."""
    seen = true() if actor.role is Role.ADMIN else Vendor.code == actor.vendor
    if actor.role is Role.ANALYST:
        seen = exists().where(Grant.user_id == actor.id, Grant.vendor_id == Vendor.id, *covers)
    seen &= levels[-1].removed_at.is_(None)
    if actor.scopes is None:
        return seen
    codes = [level.code for level in levels]
    paths = (table.split("__")[: len(codes)] for table in _scope(actor, Action.DESCRIBE))
    return seen & func.concat_ws("/", *codes).in_(sorted({"/".join(path) for path in paths}))


def _scope(actor: Actor, action: Action) -> frozenset[str]:
    """The tables to which a scoped token may do `action`."""
    assert actor.scopes
    uploads = actor.scopes.uploads if action in _UPLOAD_SCOPE else frozenset()
    return uploads | (actor.scopes.reads if action in _READ_SCOPE else frozenset())


def _out_of_scope(action: Action) -> ForbiddenError:
    return ForbiddenError(f"This token's scopes do not cover this ({action}). Use another token.")


def _can_see(session: Session, actor: Actor, resource: Resource) -> bool:
    match resource:
        case User():
            return actor.is_admin or resource.id == actor.id
        case File():
            return _can_see(session, actor, resource.folder)
        case _ if actor.is_admin:
            return resource.removed_at is None
        case Folder():
            found = visible_folders(actor).where(Folder.id == resource.id).exists()
        case Project():
            found = visible_projects(actor).where(Project.id == resource.id).exists()
        case Vendor():
            found = visible_vendors(actor).where(Vendor.id == resource.id).exists()
    return bool(session.scalar(select(found)))


def _require_no_personal_fields(session: Session, actor: Actor, folder: Folder) -> None:
    # An alias or another header row could steer a personal column into one that is not masked.
    if actor.is_admin:
        return
    # New settings are applied after the contracts that are waiting now, so those count too.
    waiting = session.scalars(
        select(ContractVersion.version)
        .join(Job)
        .where(ContractVersion.folder_id == folder.id, Job.state.in_(OPEN))
    ).all()
    session.refresh(folder)
    contracts = (contract_of(session, folder, version) for version in (None, *waiting))
    if any(contract and contract.personal_fields for contract in contracts):
        raise ForbiddenError(
            "This folder holds personal data, so only an admin can change how its files are read."
        )
