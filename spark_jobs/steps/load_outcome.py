"""Ending a load, and taking back what it wrote if it fails."""

import functools
import logging
from collections.abc import Callable
from datetime import UTC, datetime

from sqlalchemy.orm import Session

from lakedock.alerts.expectations import record_delivery
from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.intake.holds import HOLDS
from lakedock.notices import Code, Notice
from lakedock.registry import events, files, jobs
from lakedock.registry.checkpoints import Fault
from lakedock.types.parts import with_rows_located
from registry_schema import File, Folder, JobState, Status
from spark_jobs.lake.staging import Staging
from spark_jobs.steps import backlog, layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState, as_folder_file
from spark_jobs.steps.remove import remove_report, withdraw

log = logging.getLogger(__name__)

_GAVE_UP = "gave_up"
_NOT_REPROCESSED = "Reprocessing did not finish, so the earlier rows were kept."
_NOT_RESTORED = "The file could not be restored, so it stays archived."


def fails_the_file(step: Callable[[Attempt], None]) -> Callable[[Attempt], None]:
    """A fault in the file ends the job. It is recorded first, so that a retry only cleans up."""

    @functools.wraps(step)
    def run(attempt: Attempt) -> None:
        if (fault := attempt.checkpoint.fault) is None:
            try:
                backlog.release_on_retry(attempt)
                step(attempt)
            except FileError as error:
                with attempt.transaction(), jobs.updating_checkpoint(attempt.job) as checkpoint:
                    checkpoint.fault = fault = Fault(message=error.message, code=error.code)
            else:
                return
        log.warning("file=%s was refused: %s. Its page says why.", attempt.job.file_id, fault.code)
        undo(attempt)
        _fail(attempt, fault.message, fault.code)

    return run


def undo(attempt: Attempt) -> None:
    """Make the tables consistent again after a load that will not finish."""
    backlog.release_on_retry(attempt)
    backlog.release(attempt)
    with attempt.transaction() as session:
        file = attempt.file(session)
        state = FolderState.load(session, file.folder_id)
    done = attempt.checkpoint
    layers.drop_staging(attempt)
    if not file.loaded and done.bronze_written:
        if done.replaces and done.silver_written:  # The file that it replaces has left silver.
            with attempt.transaction() as session:
                session.get_one(Folder, file.folder_id).silver_is_stale = True
        withdraw(attempt, file, keep_report=done.rejects_kept is not None)
    elif not file.loaded and file.rows_rejected:
        remove_report(attempt, file)  # These rows are from an earlier failure.
    elif file.loaded and (done.silver_written or done.reads_differently):
        if done.reads_differently:  # The profile was replaced, but bronze may not have been.
            staging = Staging(attempt.job.target)
            layers.stage(staging, file, state, attempt.scratch)
            staging.commit()
            layers.write_bronze(attempt, state, str(file.id))
        # Bronze holds the file's rows, whether old or new, so make the other layers match it.
        layers.rewrite_silver(attempt, state, layers.affected_by(state, as_folder_file(file)))
        layers.write_gold(attempt, state)


def give_up(attempt: Attempt) -> None:
    _fail(attempt, jobs.failure_message(attempt.checkpoint.last_failure), _GAVE_UP)


def is_restore(attempt: Attempt, file: File) -> bool:
    return bool(attempt.job.request.get("restore") and file.first_processed_at)


def _fail(attempt: Attempt, message: str, code: str) -> None:
    with attempt.transaction() as session:
        file, checkpoint = attempt.file(session), attempt.checkpoint
        if checkpoint.silver_written or checkpoint.reads_differently:
            layers.announce_change(session, file.folder)
        if file.loaded or (is_restore(attempt, file) and code not in HOLDS):
            kept = [
                each for each in files.notices_of(file) if each.code is not Code.NOT_REPROCESSED
            ]
            status = Status.PROCESSED if file.loaded else Status.ARCHIVED
            note = _NOT_REPROCESSED if file.loaded else _NOT_RESTORED
            files.set_notices(file, [*kept, Notice(Code.NOT_REPROCESSED, f"{note} {message}")])
            if not file.loaded:
                files.set_counts(file)
            finish(session, attempt, status, JobState.FAILED, note)
            return
        file.error, file.error_code = with_rows_located(message, files.parts_of(file)), code
        files.set_notices(file, checkpoint.reading_notices)
        files.set_counts(file, **dict(checkpoint.rejects_kept or {}))
        if file.status is Status.UPLOADED:
            files.change_status(session, file, Status.PROCESSING, actor=jobs.SYSTEM)
        status = Status.QUARANTINED if code == UnsupportedTypeError.code else Status.FAILED
        finish(session, attempt, status, JobState.FAILED, f"Reason: {code.replace('_', ' ')}.")


def finish(
    session: Session, attempt: Attempt, status: Status, state: JobState, note: str | None = None
) -> None:
    record_outcome(session, attempt.file(session), status, state, attempt.run_id, note)
    attempt.job.request = {}  # Its settings can repeat cells, and only the file's copy is erased.
    attempt.finish(session, state)


def record_outcome(
    session: Session,
    file: File,
    status: Status,
    state: JobState,
    run_id: str,
    note: str | None = None,
) -> None:
    files.change_status(session, file, status, actor=jobs.SYSTEM, note=note, run_id=run_id)
    if state is JobState.DONE or status in (Status.FAILED, Status.QUARANTINED):
        events.emit_outcome(session, file)
    if file.error_code != _GAVE_UP:  # That failure is ours, and not the vendor's.
        record_delivery(session, file, datetime.now(UTC))
