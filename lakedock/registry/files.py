"""A file's statuses and stages. Each change records its event in the same transaction."""

import uuid
from collections.abc import Iterable
from dataclasses import replace

from pydantic import TypeAdapter
from sqlalchemy import delete, func, inspect, select, update
from sqlalchemy.orm import Session

from lakedock.errors import ConflictError, NotFoundError
from lakedock.notices import Notice
from lakedock.registry.jobs import OPEN
from lakedock.types.parts import Part, with_rows_located
from registry_schema import File, FileChanges, FileEvent, Job, Stage, Status

# Processing ends in one of these statuses.
OUTCOMES = frozenset({Status.PROCESSED, Status.FAILED, Status.QUARANTINED})
# A file in one of these statuses is not waiting for a job.
SETTLED = OUTCOMES | {Status.ARCHIVED, Status.DELETED}

TRANSITIONS: dict[Status, frozenset[Status]] = {
    Status.UPLOADED: frozenset({Status.PROCESSING, Status.ARCHIVING, Status.DELETING}),
    Status.PROCESSING: OUTCOMES | {Status.ARCHIVED},
    **dict.fromkeys(OUTCOMES, frozenset({Status.PROCESSING, Status.ARCHIVING, Status.DELETING})),
    Status.ARCHIVING: frozenset({Status.ARCHIVED}),
    Status.ARCHIVED: frozenset({Status.PROCESSING, Status.DELETING}),
    Status.DELETING: frozenset({Status.DELETED}),
    Status.DELETED: frozenset(),
}
_NOTICES = TypeAdapter(list[Notice])


def find_file(session: Session, file_id: uuid.UUID | str) -> File:
    try:
        file = session.get(File, uuid.UUID(str(file_id)))
    except ValueError:
        file = None
    if file is None:
        raise NotFoundError("There is no such file.")
    return file


def counts_of(file: File) -> dict[str, int]:
    return {
        "read": file.rows_read,
        "silver": file.rows_silver,
        "duplicates": file.rows_duplicate,
        "rejected": file.rows_rejected,
    }


def set_counts(
    file: File, *, read: int = 0, silver: int = 0, duplicates: int = 0, rejected: int = 0
) -> None:
    file.rows_read, file.rows_silver = read, silver
    file.rows_duplicate, file.rows_rejected = duplicates, rejected


def set_unloaded(session: Session, file: File) -> None:
    file.loaded = False
    set_counts(file)
    session.execute(delete(FileChanges).filter_by(file_id=file.id))


def file_to_replace(session: Session, file: File) -> File | None:
    """The file that now stands where the one that `file` corrects did.

    It is another if that one has itself been replaced since, or was a correction that failed.
    """
    if file.replaces_id is None or file.first_processed_at:
        return None
    old = session.get_one(File, file.replaces_id)
    while old.replaces_id and not old.first_processed_at:
        old = session.get_one(File, old.replaces_id)
    while old.replaced_by_id:
        old = session.get_one(File, old.replaced_by_id)
    return None if old is file else old


def notices_of(file: File) -> list[Notice]:
    return _NOTICES.validate_python(file.notices)


def set_notices(file: File, notices: Iterable[Notice]) -> None:
    parts = parts_of(file)
    located = [replace(each, text=with_rows_located(each.text, parts)) for each in notices]
    file.notices = _NOTICES.dump_python(located, mode="json")


def parts_of(file: File) -> list[Part]:
    return [Part.model_validate(each) for each in (file.profile or {}).get("parts", ())]


def change_status(
    session: Session,
    file: File,
    to: Status,
    *,
    actor: str,
    note: str | None = None,
    run_id: str | None = None,
) -> None:
    if to not in TRANSITIONS[file.status]:
        raise ConflictError(
            f"A file that is {file.status} cannot become {to}.", code="wrong_status"
        )
    before, file.status = file.status, to
    if to is Status.PROCESSING:
        file.stage = Stage.STARTING
    elif before is Status.PROCESSING:
        file.stage = Stage.DONE
    record_event(session, file, before, actor=actor, note=note, run_id=run_id)


def replace_with_copy(session: Session, file: File, *, actor: str, **differences: object) -> File:
    """Add a file that takes this one's place, status and waiting jobs. This one starts deleting."""
    names = (column.key for column in inspect(File).column_attrs if column.key != "seq")
    session.add(copy := File(**{name: getattr(file, name) for name in names} | differences))
    session.flush()
    # The numbers are unique, so one of the two must step aside for the swap.
    place, last = file.seq, copy.seq
    for row, seq in ((file, -place), (copy, place), (file, last)):
        row.seq = seq
        session.flush()
    waiting = update(Job).where(Job.file_id == file.id, Job.state.in_(OPEN))
    session.execute(waiting.values(file_id=copy.id))
    note = f"Takes the place of file {file.id}, without the rows of an erased person."
    record_event(session, copy, None, actor=actor, note=note)

    before, file.status = file.status, Status.DELETING
    set_unloaded(session, file)
    file.replaced_by_id = copy.id
    note = f"It held an erased person. File {copy.id} takes its place, without them."
    record_event(session, file, before, actor=actor, note=note)
    return copy


def change_stage(session: Session, file: File, to: Stage, *, actor: str, run_id: str) -> None:
    if file.stage is not to:  # A retried task reports the same change twice.
        file.stage = to
        record_event(session, file, file.status, actor=actor, run_id=run_id)


def record_event(
    session: Session,
    file: File,
    before: Status | None,
    *,
    actor: str,
    note: str | None = None,
    run_id: str | None = None,
) -> None:
    """`note` must hold no text from inside the file, since events are never erased."""
    file.updated_at = session.execute(select(func.clock_timestamp())).scalar_one()
    session.add(
        FileEvent(
            file_id=file.id,
            at=file.updated_at,
            actor=actor,
            from_status=before,
            status=file.status,
            stage=file.stage,
            note=note,
            run_id=run_id,
        )
    )
    session.flush()
