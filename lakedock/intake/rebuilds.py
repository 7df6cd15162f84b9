"""Changing a folder's contract or reading settings. Either takes effect through a rebuild."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.contracts import load_contract, system_text
from lakedock.readers import ReadingSettings
from lakedock.readers.reading_settings import changed_keys
from lakedock.registry import folders, jobs
from registry_schema import ContractVersion, Folder, Job, JobKind


def set_contract(
    session: Session, folder: Folder, text: str, *, actor: str, dry_run: bool = False
) -> Job:
    defaults = system_text()
    load_contract(text, defaults)
    folders.lock_folder(session, folder.id)
    request: dict[str, Any] = {"contract": text, "system": defaults, "dry_run": dry_run}
    if dry_run:
        return _queue_rebuild(session, folder, actor, request)

    newest = select(func.max(ContractVersion.version)).where(ContractVersion.folder_id == folder.id)
    version = (session.scalar(newest) or 0) + 1
    job = _queue_rebuild(session, folder, actor, request | {"version": version})
    session.add(
        ContractVersion(
            folder_id=folder.id,
            version=version,
            text=text,
            system_text=defaults,
            job_id=job.id,
            created_by=actor,
        )
    )
    # A contract says who reads personal fields in clear, so setting one is a change of access.
    audit.record(session, actor, "contract:set", audit.OK, folder=folder.path, version=version)
    session.flush()
    return job


def set_reading(session: Session, folder: Folder, reading: ReadingSettings, *, actor: str) -> Job:
    folders.lock_folder(session, folder.id)
    request = {"reading": reading.model_dump(mode="json", exclude_defaults=True)}
    job = _queue_rebuild(session, folder, actor, request)
    changed = changed_keys(folder.reading, request["reading"])
    audit.record(session, actor, "folder:reading", audit.OK, folder=folder.path, settings=changed)
    return job


def _queue_rebuild(session: Session, folder: Folder, actor: str, request: dict[str, Any]) -> Job:
    folders.check_not_frozen(folder)
    return jobs.enqueue(
        session, JobKind.REBUILD, folder.table, actor=actor, folder=folder, request=request
    )
