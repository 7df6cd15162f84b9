"""Adding and renaming vendors, projects and folders, each with its audit entry.

The entries hold codes and no display names, since a removal cannot erase them.
"""

from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.registry import folders
from registry_schema import Folder, Project, Vendor


def create_vendor(session: Session, code: str, name: str, *, by: str) -> Vendor:
    vendor = folders.create_vendor(session, code, name)
    _record(session, by, "create", vendor)
    return vendor


def create_project(session: Session, vendor: Vendor, code: str, name: str, *, by: str) -> Project:
    project = folders.create_project(session, vendor, code, name)
    _record(session, by, "create", project)
    return project


def create_folder(session: Session, project: Project, code: str, name: str, *, by: str) -> Folder:
    folder = folders.create_folder(session, project, code, name)
    _record(session, by, "create", folder)
    return folder


def rename(session: Session, named: Vendor | Project | Folder, name: str, *, by: str) -> None:
    if isinstance(named, Folder):
        folders.check_not_frozen(named)
    if (name := folders.check_name(name)) != named.name:
        named.name = name
        _record(session, by, "rename", named)


def _record(session: Session, by: str, verb: str, named: Vendor | Project | Folder) -> None:
    match named:
        case Vendor():
            kind, path = "vendor", named.code
        case Project():
            kind, path = "project", f"{named.vendor.code}/{named.code}"
        case Folder():
            kind, path = "folder", named.path
    audit.record(session, by, f"{kind}:{verb}", audit.OK, **{kind: path})
