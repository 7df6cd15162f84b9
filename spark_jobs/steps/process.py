"""Loading a file: its bronze, silver and gold steps."""

import logging
from dataclasses import replace

from sqlalchemy.orm import Session

from lakedock.alerts.expectations import Comparison
from lakedock.contracts import Strategy
from lakedock.contracts.protection import protection_of
from lakedock.errors import FileError
from lakedock.intake.holds import SHRINKS_TOO_MUCH, UNUSUAL_SIZE
from lakedock.names import Layer
from lakedock.notices import Code, Notice
from lakedock.readers.reading_settings import merged
from lakedock.registry import files, jobs
from lakedock.registry.checkpoints import RejectCounts
from lakedock.registry.keys import check_keys
from lakedock.schema import FolderFile, admit
from lakedock.schema.ordering import OLDER_FILE, check_date, check_not_older
from registry_schema import File, JobState, Stage, Status
from spark_jobs.lake.staging import Staging
from spark_jobs.lake.tables import of_files
from spark_jobs.steps import erasure, layers, replacement
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.changes import record_changes
from spark_jobs.steps.folder_state import FolderState, as_folder_file
from spark_jobs.steps.gold_append import append_is_quicker, append_to_gold
from spark_jobs.steps.gold_merge import merge_into_gold
from spark_jobs.steps.load_outcome import fails_the_file, finish, is_restore
from spark_jobs.steps.shrinking import check_shrinking
from spark_jobs.transforms import Validation

log = logging.getLogger(__name__)


@fails_the_file
def bronze(attempt: Attempt) -> None:
    with attempt.transaction() as session:
        file = attempt.file(session)
        if file.status is Status.UPLOADED:
            files.change_status(
                session, file, Status.PROCESSING, actor=jobs.SYSTEM, run_id=attempt.run_id
            )
        _enter(session, attempt, Stage.READING)
        replacement.take_place(session, attempt, file)
        state = replacement.state_for(session, attempt)
        now = replacement.first_processing(session, attempt)
    own = state.own_reading(file, attempt.job.request.get("reading"))
    file = erasure.screen(attempt, file, state, state.reading_with(own))
    with attempt.transaction() as session:
        check_keys(session, state.contract)
    if protection := protection_of(state.contract):
        log.info("%s", protection.describe())

    staging = Staging(attempt.job.target)
    profile = layers.stage(staging, file, state, attempt.scratch, own)
    folder_file = as_folder_file(file, profile, now)
    if not file.loaded:  # If the file is refused, its page offers a fix based on this.
        with attempt.transaction() as session:
            attempt.file(session).profile = profile.model_dump(mode="json")
    others = state.without(folder_file.id).files
    reads_differently = file.loaded and (
        own != file.reading or profile != as_folder_file(file).profile
    )
    entering = not file.loaded or own != file.reading
    notices = admit(folder_file, others, state.contract, state.reading, entering=entering)
    state = state.including(folder_file)
    check_date(folder_file, state.reading)
    if not (file.first_processed_at or state.replaced or OLDER_FILE in file.accepted):
        check_not_older(folder_file.id, state.ordered, state.reading, state.contract)
    with attempt.transaction() as session:
        comparison = Comparison.load(session, attempt.file(session), profile)
    if not (file.first_processed_at or UNUSUAL_SIZE in file.accepted):
        comparison.check_size()
    staging.commit()
    if reads_differently:
        _check_staged(attempt, state, folder_file)
    log.info("Read %d records in %d columns", profile.records, len(profile.columns))

    with attempt.transaction() as session, jobs.updating_checkpoint(attempt.job) as checkpoint:
        file = _enter(session, attempt, Stage.BRONZE)
        file.profile, file.reading = profile.model_dump(mode="json"), own
        checkpoint.reads_differently |= reads_differently
        checkpoint.bronze_written = True
        checkpoint.reading_notices = (*profile.notices, *notices, *comparison.notices())
    layers.write_bronze(attempt, state, folder_file.id)


@fails_the_file
def silver(attempt: Attempt) -> None:
    file, folder_file, state = _begin(attempt, Stage.SILVER)
    tables, plan = attempt.tables, layers.plan_of(attempt, state)
    chosen = layers.affected_by(state, folder_file)
    earlier = attempt.checkpoint  # An attempt that was cut short may have written quarantine rows.
    had_rejects = bool(file.rows_rejected or earlier.rejects_kept or earlier.silver_written)
    with layers.validate_rows(tables, state, plan, chosen, running=[folder_file]) as validation:
        outcome = validation.outcomes[folder_file.id]
        if outcome.failure:
            if outcome.rejected and not (file.loaded or is_restore(attempt, file)):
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


@fails_the_file
def gold(attempt: Attempt) -> None:
    file, folder_file, state = _begin(attempt, Stage.GOLD)
    tables, plan, checkpoint = attempt.tables, layers.plan_of(attempt, state), attempt.checkpoint
    if not (file.loaded or checkpoint.must_finish or SHRINKS_TOO_MUCH in file.accepted):
        check_shrinking(tables, state, plan, folder_file)
    only_adds_rows = not (file.loaded or checkpoint.all_silver_rewritten or state.replaced)
    if only_adds_rows and append_is_quicker(tables, plan, file):
        append_to_gold(tables, plan, file)
        record_changes(attempt, state, plan)
    elif (
        only_adds_rows and _comes_last(folder_file, state) and merge_into_gold(tables, state, plan)
    ):
        record_changes(attempt, state, plan)
    else:
        layers.write_gold(attempt, state)
    replacement.remove_replaced_rows(attempt)
    log.info("Gold has %d rows", attempt.tables.last_commit(Layer.GOLD, "total-records"))

    with attempt.transaction() as session:
        file = attempt.file(session)
        file.loaded, file.error, file.error_code = True, None, None
        file.first_processed_at, file.replaced_by_id = folder_file.first_processed_at, None
        notices = (*checkpoint.reading_notices, *checkpoint.rule_notices)
        files.set_notices(file, [*notices, *_if_earlier(folder_file, state)])
        replacement.archive(session, attempt, file)
        answers = attempt.job.request.get("for_new_files", {})
        file.folder.new_file_reading = merged(file.folder.new_file_reading, answers)
        layers.announce_change(session, file.folder)
        finish(session, attempt, Status.PROCESSED, JobState.DONE)


def _begin(attempt: Attempt, stage: Stage) -> tuple[File, FolderFile, FolderState]:
    with attempt.transaction() as session:
        file = _enter(session, attempt, stage)
        folder_file = as_folder_file(file, now=replacement.first_processing(session, attempt))
        return file, folder_file, replacement.state_for(session, attempt).including(folder_file)


def _comes_last(file: FolderFile, state: FolderState) -> bool:
    """Whether the file follows other files, and leaves them in the order that they had."""
    others = [each.id for each in state.without(file.id).ordered]
    return bool(others) and [each.id for each in state.ordered] == [*others, file.id]


def _if_earlier(file: FolderFile, state: FolderState) -> list[Notice]:
    """Tell the sender of a late file why the table does not show it as the newest."""
    newest = state.ordered[-1]
    is_late = newest.seq < file.seq and not file.place
    if not is_late or state.contract is None or state.contract.strategy is Strategy.APPEND:
        return []
    text = f"By its date the file comes before {newest.name}, which is still the newest."
    return [Notice(Code.EARLIER_FILE, text)]


def _enter(session: Session, attempt: Attempt, stage: Stage) -> File:
    file = attempt.file(session)
    files.change_stage(session, file, stage, actor=jobs.SYSTEM, run_id=attempt.run_id)
    return file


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
