"""Vendors, projects and folders."""

import uuid
from collections.abc import Iterable, Set

from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from lakedock.contracts import Contract, load_contract
from lakedock.contracts.name_hints import Meaning
from lakedock.contracts.unmarked import unmarked_personal
from lakedock.errors import ConflictError, InvalidError, NotFoundError
from lakedock.names import FolderPath, check_code, is_code
from lakedock.readers import ReadingSettings
from lakedock.registry import jobs, quotas
from lakedock.schema import FolderColumn, FolderSchema
from registry_schema import ContractVersion, Folder, Project, Vendor

MAX_NAME = 200


def check_name(name: str) -> str:
    """Return a display name, trimmed."""
    name = name.strip()
    if not name or len(name) > MAX_NAME or "\0" in name:
        raise InvalidError(f"Enter a name of 1 to {MAX_NAME} characters.", code="invalid_name")
    return name


def create_vendor(session: Session, code: str, name: str) -> Vendor:
    vendor = Vendor(code=check_code(code, "vendor"), name=check_name(name))
    _add(session, vendor, "vendor")
    return vendor


def create_project(session: Session, vendor: Vendor, code: str, name: str) -> Project:
    _check_not_removed(session, vendor)
    project = Project(vendor=vendor, code=check_code(code, "project"), name=check_name(name))
    _add(session, project, "project")
    return project


def create_folder(session: Session, project: Project, code: str, name: str) -> Folder:
    _check_not_removed(session, project)
    folder = Folder(project=project, code=check_code(code, "folder"), name=check_name(name))
    _add(session, folder, "folder")
    quotas.check_new_folder(session, project.vendor_id)
    return folder


def _check_not_removed(session: Session, parent: Vendor | Project) -> None:
    """The lock keeps a removal from missing what is being added."""
    kind = type(parent)
    removed_at = select(kind.removed_at).where(kind.id == parent.id).with_for_update(read=True)
    if session.scalar(removed_at):
        raise NotFoundError(f"This {kind.__name__.lower()} has been removed.")


def _add(session: Session, row: Vendor | Project | Folder, kind: str) -> None:
    try:
        with session.begin_nested():
            session.add(row)
    except IntegrityError:
        raise ConflictError(
            f"There is already a {kind} with the code {row.code}, or there was one. A code is "
            "never used twice, so choose another.",
            code="code_taken",
        ) from None


def find_folder(session: Session, path: FolderPath) -> Folder:
    codes = (path.vendor, path.project, path.folder)
    query = (
        select(Folder)
        .join(Project)
        .join(Vendor)
        .where(Vendor.code == path.vendor, Project.code == path.project, Folder.code == path.folder)
        .where(Folder.removed_at.is_(None))
    )
    if not all(map(is_code, codes)) or (folder := session.scalar(query)) is None:
        raise NotFoundError("There is no such folder.")
    return folder


def lock_folder(session: Session, folder_id: uuid.UUID) -> Folder:
    """Lock the folder until the transaction ends, so that its jobs commit in queue order.

    Take this lock before locking any of the folder's files or jobs.
    """
    lock = {"of": Folder, "key_share": True}
    return session.get_one(Folder, folder_id, with_for_update=lock, populate_existing=True)


def check_not_frozen(folder: Folder) -> None:
    """Raise unless the folder takes new work. It may have been removed since it was looked up."""
    if folder.removed_at is not None:
        raise NotFoundError("This folder has been removed.")
    if folder.frozen_at is not None:
        raise ConflictError(
            "This folder is frozen, because its key was shredded. It can be queried, and its "
            "files can be deleted. Use a new folder for new files.",
            code="frozen",
        )


def check_no_legal_hold(locked: Iterable[Folder]) -> None:
    """Call this before anything in these folders is erased, with their locks."""
    if held := sorted({folder.path for folder in locked if folder.legal_hold_at}):
        raise ConflictError(
            f"A legal hold is on {', '.join(held)}, so nothing there can be erased. An admin can "
            "lift it in the folder's settings.",
            code="legal_hold",
        )


def removed_tables(session: Session) -> set[str]:
    """Their rows are closed at once, although a job erases them only later."""
    table = func.concat_ws("__", Vendor.code, Project.code, Folder.code)
    tables = select(table).select_from(Folder).join(Project).join(Vendor)
    return set(session.scalars(tables.where(Folder.removed_at.is_not(None))))


def is_busy(session: Session, folder: Folder) -> bool:
    return jobs.has_work(session, folder.table)


def schema_of(folder: Folder) -> FolderSchema | None:
    return None if folder.schema is None else FolderSchema.model_validate(folder.schema)


def columns_of(folder: Folder) -> list[FolderColumn]:
    """The data columns of silver and gold."""
    schema = schema_of(folder)
    return list(schema.silver_columns) if schema else []


def looks_personal(session: Session, folder: Folder) -> dict[str, Meaning]:
    """The columns that look personal and that the contract does not mark, with what each holds."""
    schema = schema_of(folder)
    names = [column.name for column in schema.columns] if schema else []
    return unmarked_personal(names, folder.email_keys, contract_of(session, folder))


def reading_of(folder: Folder) -> ReadingSettings:
    return ReadingSettings.model_validate(folder.reading)


def contract_of(session: Session, folder: Folder, version: int | None = None) -> Contract | None:
    """Load the given version of the folder's contract, or by default the one in effect."""
    if (version := version or folder.contract_version) is None:
        return None
    stored = session.get_one(ContractVersion, (folder.id, version))
    return load_contract(stored.text, stored.system_text)


def children_of(session: Session, parent: Folder, names: Set[str]) -> list[Folder]:
    """The vendor's other folders that have a foreign key which points to one of these names."""
    others = (
        select(Folder)
        .join(Project)
        .where(Project.vendor_id == parent.project.vendor_id, Folder.id != parent.id)
        .where(Folder.removed_at.is_(None))
        .order_by(Project.code, Folder.code)
    )
    return [
        folder
        for folder in (session.scalars(others) if names else ())
        if (contract := contract_of(session, folder))
        and any(key.contract in names for key in contract.foreign_keys)
    ]
