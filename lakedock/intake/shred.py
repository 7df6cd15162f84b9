"""Shredding: retire a key, freeze the folders under it and erase their originals."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.contracts.protection import protection_of
from lakedock.crypto.keys import KEY_VARIABLE, SALT_VARIABLE, key_variable
from lakedock.errors import ConflictError, NotFoundError
from lakedock.intake import pending
from lakedock.intake.shared_originals import check_erasable, erase_shared
from lakedock.registry import files, folders, jobs, keys
from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import ContractVersion, File, Folder, Job, PiiKey, Status

AUDIT_ACTION = "pii:shred"


@dataclass(frozen=True)
class ShredResult:
    variable: str
    folders: list[str]
    originals: int


def find_key(session: Session, name: str) -> str:
    """Return the environment variable of a key that has been used.

    `name` is that variable, a contract's `pii_key`, or `default`.
    """
    used = set(session.scalars(select(PiiKey.name))) - {SALT_VARIABLE}
    spellings = [name, key_variable(name)] if name else []
    if name.lower() == "default":
        spellings.append(KEY_VARIABLE)
    for variable in spellings:
        if variable in used:
            return variable
    raise NotFoundError(f"No key named {name} has been used. `lakedock pii keys` lists the keys.")


def shred(name: str, *, actor: str) -> ShredResult:
    """Safe to repeat: after an interruption, a second call erases the remaining originals."""
    with transaction() as session:
        variable = find_key(session, name)
        frozen = _freeze(session, variable, actor)
        paths = sorted(folder.path for folder in frozen)
        audit.record(session, actor, AUDIT_ACTION, audit.OK, key=variable, folders=paths)
    # Erase only after the freeze has committed, since a folder that is not frozen may still need
    # its originals.
    store = raw_store()
    pending.discard_stale()
    originals = [key for path in paths for key in store.list(path)]
    for key in originals:
        store.delete(key)
    for path in paths:
        store.purge(path)
    return ShredResult(variable, paths, len(originals))


def _freeze(session: Session, variable: str, actor: str) -> list[Folder]:
    # Lock the folders before the key, in the same order as a load, to avoid a deadlock. Once the
    # key is locked, no other folder can start to use it.
    for folder in keys.folders_by_secret(session).get(variable, []):
        folders.lock_folder(session, folder.id)
    keys.retire(session, variable)
    switching = _folders_switching_to(session, variable)
    using_key = keys.folders_by_secret(session).get(variable, [])
    folders.check_no_legal_hold(folders.lock_folder(session, folder.id) for folder in using_key)
    to_freeze = [folder for folder in using_key if folder.frozen_at is None]
    busy = {folder.path for folder in to_freeze if folders.is_busy(session, folder)} | switching
    if busy:
        raise ConflictError(
            f"Work is waiting or running in {', '.join(sorted(busy))}, so nothing was shredded. "
            "Try again when it has finished.",
            code="busy",
        )
    for folder in to_freeze:
        folder.frozen_at = func.clock_timestamp()
        kept = select(File).where(File.folder_id == folder.id, File.status != Status.DELETED)
        for file in session.scalars(kept).all():
            note = "The folder's key was shredded, which erases the original."
            files.record_event(session, file, file.status, actor=actor, note=note)
            check_erasable(session, file)
            erase_shared(session, file.delivery, actor=actor)
    return using_key


def _folders_switching_to(session: Session, variable: str) -> set[str]:
    """The folders that are being rebuilt with a new contract which names this key."""
    pending = (
        select(Folder, ContractVersion.version)
        .join(ContractVersion, ContractVersion.folder_id == Folder.id)
        .join(Job, Job.id == ContractVersion.job_id)
        .where(Job.state.in_(jobs.OPEN))
    )
    return {
        folder.path
        for folder, version in session.execute(pending)
        if variable in protection_of(folders.contract_of(session, folder, version)).variables
    }
