"""Loading a corrected file in place of an earlier one, in one change of gold.

Until gold has changed, the earlier file keeps its bronze and quarantine rows, from which the other
layers can be put back if the new one fails.
"""

from datetime import UTC, datetime

from sqlalchemy.orm import Session

from lakedock.errors import FileError
from lakedock.intake.lifecycle import archive_replaced
from lakedock.registry import files, jobs
from lakedock.registry.folders import reading_of
from lakedock.schema.ordering import assumed_day, business_date
from lakedock.types import FileProfile
from registry_schema import File
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState, as_folder_file
from spark_jobs.steps.remove import remove_bronze, remove_report


def take_place(session: Session, attempt: Attempt, file: File) -> None:
    """Settle which file this one replaces, if any, and give it that one's place in the order."""
    old = files.file_to_replace(session, file)
    if old and old.seq > file.seq:
        raise FileError(
            f"A later correction, {old.name}, has replaced the file that this one corrects. To "
            "use this one after all, upload it as a correction of that one.",
            code="superseded",
        )
    with jobs.updating_checkpoint(attempt.job) as checkpoint:
        checkpoint.replaces = str(old.id) if old else None
    if old:
        reading = reading_of(file.folder)
        sent = as_folder_file(old, FileProfile(columns=()))  # It may never have been read.
        file.place, file.place_day = old.place or old.seq, assumed_day(sent, reading.date_order)
        file.as_of = file.as_of or business_date(old.as_of, old.name, reading)


def state_for(session: Session, attempt: Attempt) -> FolderState:
    """The folder without the file that is being replaced."""
    state = FolderState.load(session, attempt.job.folder_id)
    old = _replaced(session, attempt)
    return state.replacing(as_folder_file(old)) if old and old.loaded else state


def first_processing(session: Session, attempt: Attempt) -> datetime:
    """A correction holds from when the file that it corrects did."""
    old = _replaced(session, attempt)
    earlier = old.first_processed_at if old else None
    return earlier or attempt.job.started_at or datetime.now(UTC)


def remove_replaced_rows(attempt: Attempt) -> None:
    """Call this once gold has changed. From here on, the load can only go forward."""
    with attempt.transaction() as session:
        if (old := _replaced(session, attempt)) is None:
            return
        with jobs.updating_checkpoint(attempt.job) as checkpoint:
            checkpoint.must_finish = True
        new = as_folder_file(attempt.file(session), now=first_processing(session, attempt))
        state = FolderState.load(session, old.folder_id).without(str(old.id)).including(new)
    if old.loaded:
        remove_bronze(attempt, state, str(old.id))
    if old.loaded or old.rows_rejected:
        remove_report(attempt, old, state)


def archive(session: Session, attempt: Attempt, file: File) -> None:
    if old := _replaced(session, attempt):
        archive_replaced(session, old, file, run_id=attempt.run_id)


def _replaced(session: Session, attempt: Attempt) -> File | None:
    id = attempt.checkpoint.replaces
    return files.find_file(session, id) if id else None
