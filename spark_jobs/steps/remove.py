"""Taking a file out of the lake: archive and delete."""

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sqlalchemy.orm import Session

from lakedock import intake
from lakedock.intake import pending
from lakedock.intake.shared_originals import erase_shared
from lakedock.names import ERRORS, Layer
from lakedock.registry import column_events, files, jobs
from lakedock.storage import raw_store
from registry_schema import File, Folder, Status
from spark_jobs.lake.erasure import erase_history
from spark_jobs.lake.tables import keys_of
from spark_jobs.steps import layers
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState, as_folder_file
from spark_jobs.steps.views import erase_downstream
from spark_jobs.transforms import to_bronze
from spark_jobs.transforms.milestone_removal import without_milestones_of
from spark_jobs.transforms.naming import named


def remove_rows(attempt: Attempt) -> None:
    with attempt.transaction() as session:
        file = attempt.file(session)
    if file.loaded:
        withdraw(attempt, file)
    elif file.rows_rejected:
        remove_report(attempt, file)


def remove_report(attempt: Attempt, file: File, state: FolderState | None = None) -> None:
    """Remove the file's quarantine rows, and the columns that only those rows had."""
    tables, file_id = attempt.tables, str(file.id)
    if state is None:
        with attempt.transaction() as session:
            state = FolderState.load(session, file.folder_id).without(file_id)
    if not state.files:
        tables.remove_files(Layer.QUARANTINE, [file_id])
        return
    errors = F.lit(None).cast(tables.read(Layer.QUARANTINE).schema[ERRORS].dataType)
    no_rows = tables.read(Layer.BRONZE).limit(0).withColumn(ERRORS, errors)
    tables.replace_files(Layer.QUARANTINE, no_rows, [file_id], keep=state.report_keys)


def remove_bronze(attempt: Attempt, state: FolderState, file_id: str) -> None:
    """Remove the file's bronze rows, and the columns that only it had. `state` is without it."""
    no_rows = _by_key(attempt.tables.read(Layer.BRONZE)).limit(0)
    rows = to_bronze(no_rows, layers.plan_of(attempt, state))
    attempt.tables.replace_files(Layer.BRONZE, rows, [file_id])


def withdraw(attempt: Attempt, file: File, *, keep_report: bool = False) -> None:
    """Make every table what it would be if the file had never come, however far its load got."""
    tables, file_id = attempt.tables, str(file.id)
    with attempt.transaction() as session:
        state = FolderState.load(session, file.folder_id)
    state = state.without(file_id)
    if keep_report:
        state = replace(state, reports=[*state.reports, as_folder_file(file)])

    if state.is_frozen:
        _remove_milestones(attempt, state, file)
    tables.remove_files(Layer.SILVER, [file_id])
    if state.is_frozen or not state.files:
        tables.remove_files(Layer.BRONZE, [file_id])
    else:
        remove_bronze(attempt, state, file_id)
        layers.rewrite_silver(attempt, state, layers.affected_by(state, as_folder_file(file)))
    if not keep_report:
        remove_report(attempt, file)

    if state.files:
        layers.write_gold(attempt, state)
        return
    # The tables keep their last columns, so that queries and views on them go on working.
    tables.empty(Layer.GOLD)
    with attempt.transaction() as session:
        folder = session.get_one(Folder, file.folder_id)
        column_events.remember_columns(session, folder)
        folder.schema, folder.silver_is_stale = None, False


def _remove_milestones(attempt: Attempt, state: FolderState, file: File) -> None:
    plan = layers.plan_of(attempt, state)
    order = [each.id for each in state.including(as_folder_file(file)).ordered]
    later = order[order.index(str(file.id)) + 1 :]
    if plan.has_milestones and later:
        rows = without_milestones_of(attempt.tables.read(Layer.SILVER), plan, str(file.id), later)
        attempt.tables.replace_files(Layer.SILVER, rows, later)


def finish_archive(attempt: Attempt) -> None:
    _finish(attempt, Status.ARCHIVED)


def finish_delete(attempt: Attempt) -> None:
    with attempt.transaction() as session:
        file = attempt.file(session)
        key, path = file.key, file.folder.path
        erase_shared(session, file.delivery, actor=attempt.job.actor)
    erase(attempt)
    pending.discard_stale()
    pending.discard_copies(path)
    raw_store().delete(key)
    raw_store().purge(key)
    _finish(attempt, Status.DELETED)


def erase(attempt: Attempt) -> None:
    """Remove every trace of the rows that the folder's tables no longer hold."""
    erase_history(attempt.job.target, attempt.fence)
    erase_downstream(attempt)
    with attempt.transaction() as session:
        column_events.erase_former_columns(session, attempt.job.folder_id)


def forget_content(session: Session, file: File) -> None:
    """Erase all that the registry holds of what was in the file."""
    file.profile = file.error = file.error_code = None
    file.notices, file.reading = [], {}
    jobs.erase_rebuild_errors(session, file.folder_id, str(file.id))


def _finish(attempt: Attempt, status: Status) -> None:
    with attempt.transaction() as session:
        file = attempt.file(session)
        if file.loaded or status is Status.DELETED:
            layers.announce_change(session, file.folder)
        was_loaded = file.loaded
        files.set_unloaded(session, file)
        if status is Status.DELETED:
            forget_content(session, file)
        files.change_status(session, file, status, actor=attempt.job.actor, run_id=attempt.run_id)
        if was_loaded:
            intake.retry_refused(session, file, actor=attempt.job.actor)
        attempt.finish(session)


def _by_key(bronze: DataFrame) -> DataFrame:
    return bronze.select(*(named(n).alias(key) for n, key in keys_of(bronze.columns).items()))
