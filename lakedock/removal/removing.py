"""A removal's one transaction. It closes everything at once, and jobs then erase the objects."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.access.grants import drop_grants
from lakedock.access.policy import not_found
from lakedock.access.tokens import revoke_token
from lakedock.access.users import update_user
from lakedock.access.views import sync_view_access
from lakedock.inbox.routes import lock_inbox
from lakedock.registry import folders, jobs
from lakedock.registry.db import lock_until_commit
from lakedock.removal import inbox, records
from lakedock.removal.inventory import inventory_of
from lakedock.removal.reach import Reach, Removable, path_of
from registry_schema import (
    File,
    Folder,
    Grant,
    Job,
    JobKind,
    JobState,
    Project,
    Removal,
    SshKey,
    Status,
    Token,
    User,
)


def remove(session: Session, named: Removable, *, actor: str) -> Removal:
    reach = _lock_unless_held(session, named)
    inventory = inventory_of(session, named)
    removal = Removal(path=path_of(named), inventory=inventory.model_dump(), created_by=actor)
    session.add(removal)

    _stop_work(session, reach)
    _end_access(session, reach, actor)
    rows: list[Removable] = [*reach.vendors, *reach.projects, *reach.folders]
    for row in rows:
        row.removed_at, row.name = func.clock_timestamp(), row.code
    records.erase(session, reach)
    kind = type(named).__name__.lower()
    note = f"Its {kind} was removed."
    records.move_files(session, reach.covers(File), Status.DELETING, actor=actor, note=note)
    sync_view_access(session)

    targets = {path_of(project).replace("/", "__"): None for project in reach.projects}
    for target, folder in (targets | {each.table: each for each in reach.folders}).items():
        job = jobs.enqueue(session, JobKind.REMOVE, target, actor=actor, folder=folder)
        job.removal_id = removal.id
    audit.record(
        session,
        actor,
        f"{kind}:remove",
        audit.OK,
        **{kind: removal.path},
        removal=removal.id,
        folders=[each.path for each in inventory.folders],
        files=sum(each.files for each in inventory.folders),
    )
    session.flush()
    return removal


def _lock_unless_held(session: Session, named: Removable) -> Reach:
    """From the top down, so that nothing is added below a level once that has been listed."""
    lock_until_commit(session, "users")  # It also keeps two removals from crossing.
    session.refresh(named)
    if named.removed_at:
        raise not_found(type(named).__name__.lower())
    for vendor in Reach.of(session, named).vendors:
        session.refresh(vendor, with_for_update={"key_share": True})
    for project in Reach.of(session, named).projects:
        lock_inbox(session, project)
        session.refresh(project, with_for_update={"of": Project, "key_share": True})
    if isinstance(named, Folder):
        lock_inbox(session, named.project)
    reach = Reach.of(session, named)
    affected = {*reach.folders, *session.scalars(inbox.sharing_folders(reach))}
    ids = sorted(folder.id for folder in affected)
    folders.check_no_legal_hold([folders.lock_folder(session, id) for id in ids])
    return reach


def _end_access(session: Session, reach: Reach, actor: str) -> None:
    grants = session.scalars(select(Grant).where(reach.covers(Grant))).all()
    drop_grants(session, grants, by=actor, reason="What it covered was removed")
    gone = set(reach.scopes)
    people = session.scalars(select(User).where(reach.covers(User))).all()
    tokens = select(Token, User).join_from(Token, User).where(reach.covers_token)
    for token, user in session.execute(tokens).all():
        if user not in people and (rest := sorted(set(token.scopes or ()) - gone)):
            lost, token.scopes = sorted(gone.intersection(token.scopes or ())), rest
            detail = {"user": user.email, "token": token.id, "scopes": lost}
            audit.record(session, actor, "token:narrow", audit.OK, **detail)
        else:
            revoke_token(session, user, token.id, by=actor)
    for user in people:
        update_user(session, user, by=actor, active=False)
        user.password_hash = None
    session.execute(delete(SshKey).where(SshKey.user_id.in_(reach.user_ids)))


def _stop_work(session: Session, reach: Reach) -> None:
    """A run that has begun stops at its next check, and the removal's job waits for that."""
    tables = [folder.table for folder in reach.folders]
    inboxes = [path_of(project).replace("/", "__") for project in reach.projects]
    searches_inboxes = (Job.kind == JobKind.ERASE) & Job.target.in_(inboxes)
    for job in jobs.lock_open(session, Job.target.in_(tables) | searches_inboxes):
        if job.kind is JobKind.ERASE:  # It may also have been the one to search the inboxes.
            job.result = {"error": "The folder was removed before this ended. Ask again."}
        has_outcome = job.kind in (JobKind.REBUILD, JobKind.ERASE)
        jobs.finish(session, job, JobState.FAILED if has_outcome else JobState.DONE)
