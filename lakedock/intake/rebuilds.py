"""Changing a folder's contract or reading settings. Either takes effect through a rebuild."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.contracts import load_contract, system_text
from lakedock.errors import NotFoundError
from lakedock.readers import ReadingSettings
from lakedock.readers.reading_settings import changed_keys
from lakedock.registry import folders, jobs
from registry_schema import ContractVersion, Folder, Job, JobKind, JobState


class VersionState(StrEnum):
    WAITING = "waiting"
    IN_EFFECT = "in_effect"
    REPLACED = "replaced"
    REFUSED = "refused"


def set_contract(
    session: Session, folder: Folder, text: str, *, actor: str, dry_run: bool = False
) -> Job:
    """If the contract is unchanged, the job is the one that applied it, or soon will."""
    defaults = system_text()
    load_contract(text, defaults)
    folder = _lock(session, folder)
    request: dict[str, Any] = {"contract": text, "system": defaults, "dry_run": dry_run}
    if dry_run:
        return _queue_rebuild(session, folder, actor, request)
    if same := same_version(session, folder, text):
        return session.get_one(Job, same.job_id)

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
    session.flush()
    return job


def remove_contract(session: Session, folder: Folder, *, actor: str, dry_run: bool = False) -> Job:
    folder = _lock(session, folder)
    waiting = _last_waiting(session, folder, "contract")
    if waiting and waiting.request["contract"] is None and not dry_run:
        return waiting
    if waiting is None and folder.contract_version is None:
        raise NotFoundError("This folder has no contract in effect.", code="no_contract")
    return _queue_rebuild(session, folder, actor, {"contract": None, "dry_run": dry_run})


def last_contract_change(session: Session, folder: Folder, before: Job | None = None) -> int | None:
    """The `seq` of the last request to set or remove a contract. A removal makes no version."""
    is_change = Job.request.has_key("contract") & Job.request["dry_run"].as_boolean().is_not(True)
    newest = select(func.max(Job.seq)).where(Job.folder_id == folder.id, is_change)
    return session.scalar(newest.where(Job.seq < before.seq) if before else newest)


def same_version(session: Session, folder: Folder, text: str) -> ContractVersion | None:
    """The version that the folder has or waits for, if setting `text` would only repeat it."""
    folder = _lock(session, folder)
    waiting = _last_waiting(session, folder, "contract")
    version = waiting.request.get("version") if waiting else folder.contract_version
    stored = session.get(ContractVersion, (folder.id, version)) if version else None
    if stored is None or stored.system_text != system_text():
        return None
    return stored if _lines(stored.text) == _lines(text) else None


def version_states(
    session: Session, folder: Folder, versions: Sequence[ContractVersion]
) -> dict[int, VersionState]:
    of_versions = select(Job.id, Job.state).where(Job.id.in_([each.job_id for each in versions]))
    outcomes = dict(session.execute(of_versions).all())
    session.refresh(folder)  # After the jobs, or one that ends in between would seem replaced.
    ended = {JobState.DONE: VersionState.REPLACED, JobState.FAILED: VersionState.REFUSED}
    return {
        each.version: VersionState.IN_EFFECT
        if each.version == folder.contract_version
        else ended.get(outcomes[each.job_id], VersionState.WAITING)
        for each in versions
    }


def set_reading(
    session: Session, folder: Folder, reading: ReadingSettings, *, actor: str
) -> Job | None:
    """Return the job that applies the settings, or None if they are in effect already."""
    folder = _lock(session, folder)
    if reading == ReadingSettings.model_validate(requested_reading(session, folder)):
        return _last_waiting(session, folder, "reading")
    request = {"reading": reading.model_dump(mode="json", exclude_defaults=True)}
    return _queue_rebuild(session, folder, actor, request)


def read_again(session: Session, folder: Folder, *, actor: str) -> Job:
    """Rebuild with the same settings, as after an upgrade that reads some files differently."""
    folder = _lock(session, folder)
    waiting = _last_waiting(session, folder, "reading")
    if waiting and waiting.state is JobState.QUEUED and not waiting.steps_done:
        return waiting
    return _queue_rebuild(session, folder, actor, {"reading": requested_reading(session, folder)})


def requested_reading(session: Session, folder: Folder) -> dict[str, Any]:
    """The reading settings that were last requested, even if their rebuild has not finished."""
    waiting = _last_waiting(session, folder, "reading")
    return dict(waiting.request["reading"] if waiting else folder.reading)


def audit_outcome(session: Session, job: Job, outcome: str) -> None:
    """Record what became of the request. Call this before it is put into effect."""
    request = job.request
    if request.get("dry_run") or not request:  # An upgrade's rebuild asks for nothing.
        return
    folder = session.get_one(Folder, job.folder_id)
    detail: dict[str, object]
    if "reading" in request:
        action = "folder:reading"
        detail = {"settings": changed_keys(folder.reading, request["reading"])}
    elif request["contract"] is None:
        action, detail = "contract:remove", {"version": folder.contract_version}
    else:
        action, detail = "contract:set", {"version": request["version"]}
    audit.record(session, job.actor, action, outcome, folder=folder.path, **detail)


def _lock(session: Session, folder: Folder) -> Folder:
    locked = folders.lock_folder(session, folder.id)
    folders.check_not_frozen(locked)
    return locked


def _last_waiting(session: Session, folder: Folder, subject: str) -> Job | None:
    return session.scalar(
        select(Job)
        .where(Job.target == folder.table, Job.state.in_(jobs.OPEN), Job.kind == JobKind.REBUILD)
        .where(Job.request.has_key(subject), Job.request["dry_run"].as_boolean().is_not(True))
        .order_by(Job.seq.desc())
        .limit(1)
    )


def _lines(text: str) -> list[str]:
    """Editors, browsers and git differ in their line ends."""
    return text.rstrip().replace("\r\n", "\n").split("\n")


def _queue_rebuild(session: Session, folder: Folder, actor: str, request: dict[str, Any]) -> Job:
    return jobs.enqueue(
        session, JobKind.REBUILD, folder.table, actor=actor, folder=folder, request=request
    )
