"""Requests to erase one person from all of a vendor's folders."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.contracts.problems import suggest
from lakedock.crypto.identifiers import IdentifierHasher, plain
from lakedock.errors import ConflictError, InvalidError
from lakedock.intake.inbox_columns import has_column, stored_in_inboxes
from lakedock.readers.columns import snake_case
from lakedock.registry import erasures, folders, jobs
from lakedock.registry.keys import check_salt
from registry_schema import Erasure, File, Folder, JobKind, Project, Status, Vendor

MAX_VALUE = 1000


def erase_person(
    session: Session, vendor: Vendor, column: str, value: str, *, actor: str, dry_run: bool = False
) -> Erasure:
    if not 0 < len(plain(value)) <= MAX_VALUE:
        raise InvalidError(
            f"Enter the value that identifies the person, of 1 to {MAX_VALUE:,} characters.",
            code="invalid_value",
        )
    check_salt(session)
    hasher = IdentifierHasher(vendor.code)
    erasure = Erasure(
        column=snake_case(column),
        text_hash=hasher.of_text(value),
        number_hash=hasher.of_number(value),
    )
    return _start(session, vendor, erasure, actor, dry_run)


def confirm(session: Session, trial: Erasure, *, actor: str) -> Erasure:
    """Erase the person whom a dry run looked for."""
    if not trial.dry_run or trial.lifted_at:
        raise ConflictError("This is no dry run that waits to be confirmed. Start a new search.")
    erasure = Erasure(column=trial.column, text_hash=trial.text_hash, number_hash=trial.number_hash)
    return _start(session, trial.vendor, erasure, actor, dry_run=False)


def lift(session: Session, erasure: Erasure, *, actor: str) -> None:
    """Let the person's rows load again from files to come. What was erased stays erased."""
    if jobs.state_of(erasures.jobs_of(session, erasure)) in jobs.OPEN:
        raise ConflictError("The erasure is still under way. Wait until it ends.", code="busy")
    if erasure.lifted_at is None:
        _audit(session, actor, "pii:lift_erasure", erasure)
        # The person's dry runs hold the same hashes, and a second erasure would keep them out.
        same = select(Erasure).filter_by(vendor_id=erasure.vendor_id, text_hash=erasure.text_hash)
        for each in session.scalars(same).all():
            is_over = jobs.state_of(erasures.jobs_of(session, each)) not in jobs.OPEN
            is_covered = each is erasure or not erasure.dry_run
            if is_over and is_covered and erasures.key_of(each) == erasures.key_of(erasure):
                each.text_hash = each.number_hash = None
                each.lifted_at = func.clock_timestamp()
        session.flush()


def _start(
    session: Session, vendor: Vendor, erasure: Erasure, actor: str, dry_run: bool
) -> Erasure:
    # With every folder locked, each upload is either ahead of these jobs or sees the erasure.
    of_vendor = select(Folder.id).join(Project).where(Project.vendor_id == vendor.id)
    ids = session.scalars(of_vendor.where(Folder.removed_at.is_(None)).order_by(Folder.id)).all()
    locked = [folders.lock_folder(session, id) for id in ids]
    columns = {folder: erasures.known_columns(session, folder) for folder in locked}
    having = [folder for folder in locked if erasures.key_of(erasure) in columns[folder]]
    stored = stored_in_inboxes(session, vendor)
    if not (having or any(has_column(*each, erasures.key_of(erasure)) for each in stored)):
        names = {name for known in columns.values() for name in known.values()}
        raise InvalidError(
            f"No folder of {vendor.code} has this column.{suggest(erasure.column, names)} "
            "Give the name that it has in the tables.",
            code="unknown_column",
        )
    # A file that is still on its way in, or that could not be read, may have the column.
    unread = select(File.folder_id).where(File.profile.is_(None), File.status != Status.DELETED)
    unknown = set(session.scalars(unread.where(File.folder_id.in_(ids))))
    searched = [
        folder
        for folder in locked
        if not folder.frozen_at
        and (folder in having or folder.id in unknown or folders.is_busy(session, folder))
    ]
    if not dry_run:
        folders.check_no_legal_hold(searched)
    erasure.vendor, erasure.dry_run, erasure.created_by = vendor, dry_run, actor
    erasure.frozen_folders = sorted(folder.path for folder in having if folder.frozen_at)
    erasure.folders_without_column = sorted(f.path for f in {*locked} - {*having, *searched})
    session.add(erasure)
    session.flush()
    for folder in searched:
        job = jobs.enqueue(session, JobKind.ERASE, folder.table, actor=actor, folder=folder)
        job.erasure_id = erasure.id
    if stored and not searched:  # Otherwise a folder's job searches the inboxes.
        target = f"{vendor.code}__{stored[0][0].project.code}"
        jobs.enqueue(session, JobKind.ERASE, target, actor=actor).erasure_id = erasure.id
    _audit(session, actor, "pii:search" if dry_run else "pii:erase", erasure)
    session.flush()
    return erasure


def _audit(session: Session, actor: str, action: str, erasure: Erasure) -> None:
    detail = {"erasure": erasure.id, "vendor": erasure.vendor.code, "column": erasure.column}
    audit.record(session, actor, action, audit.OK, **detail)
