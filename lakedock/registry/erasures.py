"""Which people are erased from a folder, and what became of each request."""

import uuid
from collections.abc import Sequence

from sqlalchemy import cast, delete, exists, func, select
from sqlalchemy.dialects.postgresql import JSONPATH
from sqlalchemy.orm import Session

from lakedock.names import column_keys
from lakedock.registry import folders, jobs
from registry_schema import Erasure, ErasureFinding, File, Folder, Job

IS_IN_FORCE = ~Erasure.dry_run & Erasure.lifted_at.is_(None)


def key_of(erasure: Erasure) -> str:
    return column_keys([erasure.column])[erasure.column]


def known_columns(session: Session, folder: Folder) -> dict[str, str]:
    """By key, the name of each column in the folder's contract or in any file that was read."""
    name = func.jsonb_path_query(File.profile, cast("$.columns[*].name", JSONPATH))
    names = list(session.scalars(select(name).where(File.folder_id == folder.id).distinct()))
    if contract := folders.contract_of(session, folder):
        names += [field.name for field in contract.fields]
    return {column_keys([name])[name]: name for name in names}


def in_force(session: Session, folder: Folder) -> Sequence[Erasure]:
    """The erasures that a file must obey now. One whose job still waits will see to it then."""
    waits = exists().where(
        Job.erasure_id == Erasure.id, Job.folder_id == folder.id, Job.state.in_(jobs.OPEN)
    )
    query = select(Erasure).filter_by(vendor_id=folder.project.vendor_id)
    return session.scalars(query.where(IS_IN_FORCE, ~waits)).all()


def has_erased_people(session: Session, folder: Folder) -> bool:
    of_vendor = exists().where(Erasure.vendor_id == folder.project.vendor_id, IS_IN_FORCE)
    return bool(session.scalar(select(of_vendor)))


def jobs_of(session: Session, erasure: Erasure) -> Sequence[Job]:
    return session.scalars(select(Job).filter_by(erasure_id=erasure.id).order_by(Job.target)).all()


def forget_problems(session: Session, file_id: uuid.UUID, searched: Sequence[Erasure]) -> None:
    """Call this when the file has been searched again, before its new findings are added."""
    ids = [erasure.id for erasure in searched]
    of_file = delete(ErasureFinding).filter_by(file_id=file_id, rows=0)
    session.execute(of_file.where(ErasureFinding.erasure_id.in_(ids)))
