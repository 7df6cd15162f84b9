"""What the registry erases of removed things. Ids, times, sizes and hashes stay as history."""

from sqlalchemy import (
    ColumnElement,
    Text,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.orm import Session

from lakedock.registry import events
from lakedock.removal import inbox
from lakedock.removal.reach import REMOVED_NAME, Reach
from registry_schema import (
    ContractVersion,
    DeliveryPeriod,
    DeliveryRecord,
    Erasure,
    Expectation,
    File,
    FileChanges,
    FileEvent,
    Job,
    JobKind,
    Source,
    Status,
)
from registry_schema.inbox import PgpKey

_DROPPED = (ContractVersion, Source, PgpKey, Expectation, DeliveryPeriod, DeliveryRecord)


def erase(session: Session, reach: Reach) -> None:
    """Call this once `removed_at` is set. It is safe to repeat.

    Names go too, since a file's name can be a person's.
    """
    for folder in reach.folders:
        folder.reading, folder.new_file_reading, folder.email_keys = {}, {}, []
        folder.contract_version = folder.schema = folder.salt = folder.retention_days = None
    for model in _DROPPED:
        session.execute(delete(model).where(reach.covers(model)))
    events.erase_removed(session)
    # An erasure's receipt has only counts, and shows them for as long as it is kept.
    of_folders = update(Job).where(reach.covers(Job), Job.kind != JobKind.ERASE)
    session.execute(of_folders.values(request={}, result={}))
    session.execute(update(Job).where(reach.covers(Job)).values(last_failure=None))
    of_vendor = update(Erasure).where(reach.covers(Erasure), Erasure.lifted_at.is_(None))
    session.execute(of_vendor.values(text_hash=None, number_hash=None, lifted_at=func.now()))
    _erase_files(session, reach)
    inbox.erase(session, reach)


def move_files(
    session: Session,
    chosen: ColumnElement[bool],
    to: Status,
    *,
    actor: str,
    note: str | None = None,
    run_id: str | None = None,
) -> None:
    """As `files.change_status`, but from any status, and for a whole folder in two statements."""
    chosen &= File.status.not_in([to, Status.DELETED])
    given = {"actor": actor, "status": to.value, "note": note, "run_id": run_id}
    changes = select(File.id, File.status, File.stage, *(literal(v, Text) for v in given.values()))
    columns = ["file_id", "from_status", "stage", *given]
    session.execute(insert(FileEvent).from_select(columns, changes.where(chosen)))
    session.execute(update(File).where(chosen).values(status=to, updated_at=func.clock_timestamp()))


def _erase_files(session: Session, reach: Reach) -> None:
    ids = select(File.id).where(reach.covers(File))
    session.execute(delete(FileChanges).where(FileChanges.file_id.in_(ids)))
    session.execute(
        update(File)
        .where(reach.covers(File))
        .values(name=REMOVED_NAME, key=cast(File.id, Text), idempotency_key=None, loaded=False)
        .values(profile=None, error=None, error_code=None, notices=[], reading={})
        .values(rows_read=0, rows_silver=0, rows_duplicate=0, rows_rejected=0)
    )
