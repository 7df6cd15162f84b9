"""Loading a file: its bronze, silver and gold steps, and cleaning up when it fails."""

import functools
import logging
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy.orm import Session

from lakedock.contracts.protection import protection_of
from lakedock.errors import FileError, UnsupportedTypeError
from lakedock.names import Layer
from lakedock.notices import Code, Notice
from lakedock.readers.reading_settings import merged
from lakedock.registry import files, jobs
from lakedock.registry.checkpoints import Fault, RejectCounts
from lakedock.registry.keys import check_keys
from lakedock.schema import FolderFile, admit
from registry_schema import File, JobState, Stage, Status
from spark_jobs.lake.staging import Staging
from spark_jobs.lake.tables import of_files
from spark_jobs.steps import erasure, layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState, as_folder_file
from spark_jobs.steps.gold_append import append_is_quicker, append_to_gold
from spark_jobs.steps.remove import remove_report, withdraw
from spark_jobs.transforms import Plan, Validation, shrink_failure, to_gold

log = logging.getLogger(__name__)

_NOT_REPROCESSED = "Reprocessing did not finish, so the earlier rows were kept."


def _fails_the_file(step: Callable[[Attempt], None]) -> Callable[[Attempt], None]:
    """A fault in the file ends the job. It is recorded first, so that a retry only cleans up."""

    @functools.wraps(step)
    def run(attempt: Attempt) -> None:
        if (fault := attempt.checkpoint.fault) is None:
            try:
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


@_fails_the_file
def bronze(attempt: Attempt) -> None:
    with attempt.transaction() as session:
        file = attempt.file(session)
        if file.status is Status.UPLOADED:
            files.change_status(
                session, file, Status.PROCESSING, actor=jobs.SYSTEM, run_id=attempt.run_id
            )
        _enter(session, attempt, Stage.READING)
        state = FolderState.load(session, file.folder_id)
    own = state.own_reading(file, attempt.job.request.get("reading"))
    file = erasure.screen(attempt, file, state, state.reading_with(own))
    with attempt.transaction() as session:
        check_keys(session, state.contract)
    if protection := protection_of(state.contract):
        log.info("%s", protection.describe())

    staging = Staging(attempt.job.target)
    profile = layers.stage(staging, file, state, attempt.scratch, own)
    folder_file = as_folder_file(file, profile, attempt.job.started_at)
    if not file.loaded:  # If the file is refused, its page offers a fix based on this.
        with attempt.transaction() as session:
            attempt.file(session).profile = profile.model_dump(mode="json")
    others = state.without(folder_file.id).files
    reads_differently = file.loaded and (
        own != file.reading or profile != as_folder_file(file).profile
    )
    entering = not file.loaded or own != file.reading
    notices = admit(folder_file, others, state.contract, state.reading, entering=entering)
    staging.commit()
    state = state.including(folder_file)
    if reads_differently:
        _check_staged(attempt, state, folder_file)
    log.info("Read %d records in %d columns", profile.records, len(profile.columns))

    with attempt.transaction() as session, jobs.updating_checkpoint(attempt.job) as checkpoint:
        file = _enter(session, attempt, Stage.BRONZE)
        file.profile, file.reading = profile.model_dump(mode="json"), own
        checkpoint.reads_differently |= reads_differently
        checkpoint.bronze_written = True
        checkpoint.reading_notices = (*profile.notices, *notices)
    _write_bronze(attempt, state, folder_file.id)


@_fails_the_file
def silver(attempt: Attempt) -> None:
    file, folder_file, state = _begin(attempt, Stage.SILVER)
    tables, plan = attempt.tables, layers.plan_of(attempt, state)
    chosen = layers.affected_by(state, folder_file)
    earlier = attempt.checkpoint  # An attempt that was cut short may have written quarantine rows.
    had_rejects = bool(file.rows_rejected or earlier.rejects_kept or earlier.silver_written)
    with layers.validate_rows(tables, state, plan, chosen, running=[folder_file]) as validation:
        outcome = validation.outcomes[folder_file.id]
        if outcome.failure:
            if outcome.rejected and not file.loaded:
                _keep_report(attempt, state, folder_file, validation)
            raise FileError(outcome.failure, code=outcome.failure_code)

        with attempt.transaction(), jobs.updating_checkpoint(attempt.job) as checkpoint:
            checkpoint.silver_written, checkpoint.rejects_kept = True, None
            checkpoint.all_silver_rewritten |= state.schema_changed
            checkpoint.rule_notices = tuple(outcome.notices)
        layers.write_silver(attempt, state, validation, chosen, had_rejects=had_rejects)
    log.info(
        "Wrote silver for %d file(s); %d rows of this one were rejected",
        len(chosen),
        outcome.rejected,
    )


@_fails_the_file
def gold(attempt: Attempt) -> None:
    file, _, state = _begin(attempt, Stage.GOLD)
    plan = layers.plan_of(attempt, state)
    if not file.loaded:
        _check_shrinking(attempt, plan)
    checkpoint = attempt.checkpoint
    only_adds_rows = not (file.loaded or checkpoint.all_silver_rewritten)
    if only_adds_rows and append_is_quicker(attempt.tables, plan, file):
        append_to_gold(attempt.tables, plan, file)
    else:
        layers.write_gold(attempt, state)
    log.info("Gold has %d rows", attempt.tables.last_commit(Layer.GOLD, "total-records"))

    with attempt.transaction() as session:
        file = attempt.file(session)
        file.loaded, file.error, file.error_code = True, None, None
        file.first_processed_at = file.first_processed_at or attempt.job.started_at
        files.set_notices(file, [*checkpoint.reading_notices, *checkpoint.rule_notices])
        answers = attempt.job.request.get("for_new_files", {})
        file.folder.new_file_reading = merged(file.folder.new_file_reading, answers)
        layers.announce_change(session, file.folder)
        _finish(session, attempt, Status.PROCESSED, JobState.DONE)


def undo(attempt: Attempt) -> None:
    """Make the tables consistent again after a load that will not finish."""
    with attempt.transaction() as session:
        file = attempt.file(session)
        state = FolderState.load(session, file.folder_id)
    done = attempt.checkpoint
    layers.drop_staging(attempt)
    if not file.loaded and done.bronze_written:
        withdraw(attempt, file, keep_report=done.rejects_kept is not None)
    elif not file.loaded and file.rows_rejected:
        remove_report(attempt, file)  # These rows are from an earlier failure.
    elif file.loaded and (done.silver_written or done.reads_differently):
        if done.reads_differently:  # The profile was replaced, but bronze may not have been.
            staging = Staging(attempt.job.target)
            layers.stage(staging, file, state, attempt.scratch)
            staging.commit()
            _write_bronze(attempt, state, str(file.id))
        # Bronze holds the file's rows, whether old or new, so make the other layers match it.
        layers.rewrite_silver(attempt, state, layers.affected_by(state, as_folder_file(file)))
        layers.write_gold(attempt, state)


def give_up(attempt: Attempt) -> None:
    _fail(attempt, jobs.failure_message(attempt.checkpoint.last_failure), "gave_up")


def _begin(attempt: Attempt, stage: Stage) -> tuple[File, FolderFile, FolderState]:
    with attempt.transaction() as session:
        file = _enter(session, attempt, stage)
        folder_file = as_folder_file(file, now=attempt.job.started_at)
        return file, folder_file, FolderState.load(session, file.folder_id).including(folder_file)


def _enter(session: Session, attempt: Attempt, stage: Stage) -> File:
    file = attempt.file(session)
    files.change_stage(session, file, stage, actor=jobs.SYSTEM, run_id=attempt.run_id)
    return file


def _write_bronze(attempt: Attempt, state: FolderState, file_id: str) -> None:
    rows = layers.staged_bronze(attempt.tables, layers.plan_of(attempt, state))
    attempt.tables.replace_files(Layer.BRONZE, rows, [file_id])
    layers.drop_staging(attempt)


def _check_staged(attempt: Attempt, state: FolderState, file: FolderFile) -> None:
    """Fail a loaded file that now reads differently before its old rows are replaced."""
    alone = replace(state, files=[file])
    plan = replace(layers.plan_of(attempt, state), files=[file])
    rows = layers.staged_bronze(attempt.tables, plan)
    with layers.validate_rows(
        attempt.tables, alone, plan, [file], running=[file], bronze=rows
    ) as validation:
        outcome = validation.outcomes[file.id]
    if outcome.failure:
        raise FileError(outcome.failure, code=outcome.failure_code)


def _keep_report(
    attempt: Attempt, state: FolderState, folder_file: FolderFile, validation: Validation
) -> None:
    rejected = validation.outcomes[folder_file.id].rejected
    with attempt.transaction(), jobs.updating_checkpoint(attempt.job) as checkpoint:
        checkpoint.rejects_kept = RejectCounts(read=folder_file.profile.records, rejected=rejected)
    rows = validation.quarantine.where(of_files([folder_file.id]))
    attempt.tables.replace_files(Layer.QUARANTINE, rows, [folder_file.id], keep=state.report_keys)


def _check_shrinking(attempt: Attempt, plan: Plan) -> None:
    if plan.contract.max_delete_ratio is None:
        return
    before = attempt.tables.last_commit(Layer.GOLD, "total-records")
    after = to_gold(attempt.tables.read(Layer.SILVER), plan).count()
    if failure := shrink_failure(plan, before, after):
        raise FileError(failure, code="shrinks_too_much")


def _fail(attempt: Attempt, message: str, code: str) -> None:
    with attempt.transaction() as session:
        file, checkpoint = attempt.file(session), attempt.checkpoint
        if checkpoint.silver_written or checkpoint.reads_differently:
            layers.announce_change(session, file.folder)
        if file.loaded:
            kept = [
                each for each in files.notices_of(file) if each.code is not Code.NOT_REPROCESSED
            ]
            failure = Notice(Code.NOT_REPROCESSED, f"{_NOT_REPROCESSED} {message}")
            files.set_notices(file, [*kept, failure])
            _finish(session, attempt, Status.PROCESSED, JobState.FAILED, _NOT_REPROCESSED)
            return
        file.error, file.error_code = message, code
        files.set_notices(file, checkpoint.reading_notices)
        files.set_counts(file, **dict(checkpoint.rejects_kept or {}))
        if file.status is Status.UPLOADED:
            files.change_status(session, file, Status.PROCESSING, actor=jobs.SYSTEM)
        status = Status.QUARANTINED if code == UnsupportedTypeError.code else Status.FAILED
        _finish(session, attempt, status, JobState.FAILED, f"Reason: {code.replace('_', ' ')}.")


def _finish(
    session: Session, attempt: Attempt, status: Status, state: JobState, note: str | None = None
) -> None:
    file = attempt.file(session)
    files.change_status(session, file, status, actor=jobs.SYSTEM, note=note, run_id=attempt.run_id)
    attempt.job.request = {}  # Its settings can repeat cells, and only the file's copy is erased.
    attempt.finish(session, state)
