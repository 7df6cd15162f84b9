"""Taking a file out of the lake: archive and delete."""

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakedock.names import ERRORS, Layer
from lakedock.registry import files, jobs
from lakedock.storage import raw_store
from registry_schema import File, Folder, Status
from spark_jobs.lake.erasure import erase_history
from spark_jobs.lake.tables import keys_of
from spark_jobs.steps import layers
from spark_jobs.steps.folder import FolderState, as_member
from spark_jobs.steps.turn import Turn
from spark_jobs.steps.views import erase_downstream
from spark_jobs.transforms import to_bronze
from spark_jobs.transforms.forgetting import without_milestones_of
from spark_jobs.transforms.naming import named


def remove_rows(turn: Turn) -> None:
    with turn.registry() as session:
        file = turn.file(session)
    if file.loaded:
        withdraw(turn, file)
    elif file.rows_rejected:
        remove_report(turn, file)


def remove_report(turn: Turn, file: File) -> None:
    """Remove the file's quarantine rows, and the columns that were there for them alone."""
    tables, file_id = turn.tables, str(file.id)
    with turn.registry() as session:
        state = FolderState.load(session, file.folder_id).without(file_id)
    if not state.members:
        tables.remove_files(Layer.QUARANTINE, [file_id])
        return
    errors = F.lit(None).cast(tables.read(Layer.QUARANTINE).schema[ERRORS].dataType)
    no_rows = tables.read(Layer.BRONZE).limit(0).withColumn(ERRORS, errors)
    tables.replace_files(Layer.QUARANTINE, no_rows, [file_id], keep=state.report_keys)


def withdraw(turn: Turn, file: File, *, keep_report: bool = False) -> None:
    """Make every table what it would be had the file never come, however far it got."""
    tables, file_id = turn.tables, str(file.id)
    with turn.registry() as session:
        state = FolderState.load(session, file.folder_id)
    state = state.without(file_id)
    if keep_report:
        state = replace(state, reports=[*state.reports, as_member(file)])

    if state.is_frozen:
        _forget_carried_values(turn, state, file)
    tables.remove_files(Layer.SILVER, [file_id])
    if state.is_frozen or not state.members:
        tables.remove_files(Layer.BRONZE, [file_id])
    else:
        no_rows = _by_key(tables.read(Layer.BRONZE)).limit(0)
        tables.replace_files(
            Layer.BRONZE, to_bronze(no_rows, layers.plan_of(turn, state)), [file_id]
        )
        layers.rewrite_silver(turn, state, layers.touched_by(state, as_member(file)))
    if not keep_report:
        remove_report(turn, file)

    if state.members:
        layers.write_gold(turn, state)
        return
    # The tables keep their last columns, so that queries and views on them go on working.
    tables.empty(Layer.GOLD)
    with turn.registry() as session:
        folder = session.get_one(Folder, file.folder_id)
        folder.layout, folder.unsettled = None, False


def _forget_carried_values(turn: Turn, state: FolderState, file: File) -> None:
    plan = layers.plan_of(turn, state)
    later = [member.id for member in state.members if member.seq > file.seq]
    if plan.carries_values and later:
        rows = without_milestones_of(turn.tables.read(Layer.SILVER), plan, str(file.id), later)
        turn.tables.replace_files(Layer.SILVER, rows, later)


def finish_archive(turn: Turn) -> None:
    _settle(turn, Status.ARCHIVED)


def finish_delete(turn: Turn) -> None:
    with turn.registry() as session:
        key = turn.file(session).key
    erase(turn)
    raw_store().delete(key)
    raw_store().purge(key)
    _settle(turn, Status.DELETED)


def erase(turn: Turn) -> None:
    """Remove every trace of the rows that the folder's tables no longer hold."""
    erase_history(turn.job.target, turn.fence)
    erase_downstream(turn)


def _settle(turn: Turn, status: Status) -> None:
    with turn.registry() as session:
        file = turn.file(session)
        if file.loaded or status is Status.DELETED:
            layers.announce_change(session, file.folder)
        file.loaded = False
        files.set_counts(file)
        if status is Status.DELETED:
            file.facts = file.error = file.error_code = None
            file.warnings = []
            jobs.forget_problems(session, file.folder_id, str(file.id))
        files.change_status(session, file, status, actor=turn.job.actor, run_id=turn.run_id)
        turn.finish(session)


def _by_key(bronze: DataFrame) -> DataFrame:
    return bronze.select(*(named(n).alias(key) for n, key in keys_of(bronze.columns).items()))
