"""Look-ups on a user's behalf. What is missing and what is not theirs give the same error."""

import uuid

from sqlalchemy.orm import Session

from lakedock.access.actor import Actor
from lakedock.access.policy import (
    Action,
    not_found,
    require,
    visible_folders,
    visible_projects,
    visible_vendors,
)
from lakedock.names import FolderPath
from registry_schema import File, Folder, Job, Project, User, Vendor


def vendor_for(session: Session, actor: Actor, action: Action, code: str) -> Vendor:
    vendor = session.scalar(visible_vendors(actor).where(Vendor.code == code))
    if vendor is None:
        raise not_found("vendor")
    require(session, actor, action, vendor)
    return vendor


def project_for(session: Session, actor: Actor, action: Action, vendor: str, code: str) -> Project:
    project = session.scalar(
        visible_projects(actor).where(Vendor.code == vendor, Project.code == code)
    )
    if project is None:
        raise not_found("project")
    require(session, actor, action, project)
    return project


def folder_for(session: Session, actor: Actor, action: Action, path: FolderPath) -> Folder:
    folder = session.scalar(
        visible_folders(actor).where(
            Vendor.code == path.vendor, Project.code == path.project, Folder.code == path.folder
        )
    )
    if folder is None:
        raise not_found("folder")
    require(session, actor, action, folder)
    return folder


def file_for(session: Session, actor: Actor, action: Action, file_id: uuid.UUID) -> File:
    file = session.get(File, file_id)
    if file is None:
        raise not_found("file")
    require(session, actor, action, file)
    return file


def user_for(session: Session, actor: Actor, action: Action, user_id: uuid.UUID) -> User:
    user = session.get(User, user_id)
    if user is None:
        raise not_found("user")
    require(session, actor, action, user)
    return user


def job_for(session: Session, actor: Actor, job_id: uuid.UUID) -> Job:
    """A folder's job shows to those who see the folder. Other jobs show only to admins."""
    job = session.get(Job, job_id)
    if job is None:
        raise not_found("job")
    folder = visible_folders(actor).where(Folder.id == job.folder_id)
    if not actor.is_admin and session.scalar(folder) is None:
        raise not_found("job")
    return job
