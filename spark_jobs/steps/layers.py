"""Bringing each layer in line with a folder's state. All kinds of job share these."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.errors import PythonException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from lakedock.errors import FileError
from lakedock.ingest import ingest
from lakedock.names import ERRORS, FILE_ID, ROW_ID, STAGING, Layer
from lakedock.registry import column_events, files
from lakedock.registry.db import transaction
from lakedock.registry.keys import check_keys
from lakedock.registry.pgp_keys import original_in_clear
from lakedock.schema import FolderFile, History
from lakedock.storage import raw_store
from lakedock.types import FileProfile
from lakedock.views.schedule import source_changed
from registry_schema import File, FileChanges, Folder
from spark_jobs.lake.erasure import drop_table
from spark_jobs.lake.new_bronze import create_quarantine
from spark_jobs.lake.parallelism import bronze_of, in_one_task_if_few
from spark_jobs.lake.tables import Tables, of_files
from spark_jobs.lake.text_files import TextFiles
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.changes import record_changes
from spark_jobs.steps.folder_state import FolderState, find_parents
from spark_jobs.steps.gold_inputs import gold_of
from spark_jobs.steps.repeats import may_repeat
from spark_jobs.transforms import (
    Parent,
    PastReferences,
    Plan,
    Validation,
    to_bronze,
    validate,
)
from spark_jobs.transforms.masks import secret_error_in


def plan_of(attempt: Attempt, state: FolderState) -> Plan:
    return state.plan(f"{attempt.job.id}.{attempt.job.runs}", attempt.run_id)


def stage(
    into: TextFiles,
    file: File,
    state: FolderState,
    scratch: Path,
    own: Mapping[str, Any] | None = None,
) -> FileProfile:
    """Read the file's original, with its own settings or those in `own`."""
    reading = state.reading_with(file.reading if own is None else own)
    history = History.of(state.files, file.seq, file.one_table)
    with (
        checked_original(file, scratch) as path,
        ingest(path, file.name, reading, state.contract, history) as read,
    ):
        names = [name for name, _ in read.columns]
        into.add(str(file.id), file.name, names, read.batches(), read.parts)
        return read.profile()


@contextmanager
def checked_original(file: File, scratch: Path) -> Iterator[Path]:
    with raw_store().local_copy(file.key, scratch) as path:
        with path.open("rb") as original:
            if hashlib.file_digest(original, "sha256").hexdigest() != file.sha256:
                raise FileError(
                    "The stored original has changed since its upload. Ask an admin to restore it "
                    "from a backup, or upload the file again.",
                    code="original_changed",
                )
        with original_in_clear(file, path, scratch) as plain:
            yield plain


def staged_bronze(tables: Tables, plan: Plan) -> DataFrame:
    return to_bronze(tables.read(STAGING), plan)


def write_bronze(attempt: Attempt, state: FolderState, file_id: str) -> None:
    rows = staged_bronze(attempt.tables, plan_of(attempt, state))
    kept = state.replaced.profile.by_key if state.replaced else ()
    attempt.tables.replace_files(Layer.BRONZE, rows, [file_id], keep=kept)
    drop_staging(attempt)


@contextmanager
def validate_rows(
    tables: Tables,
    state: FolderState,
    plan: Plan,
    chosen: Sequence[FolderFile],
    *,
    running: Sequence[FolderFile] = (),
    bronze: DataFrame | None = None,
) -> Iterator[Validation]:
    """Type and check the rows of the chosen files. With milestones, they must be the last ones.

    Foreign keys are checked only for the files that are `running`. Otherwise adding or removing one
    file could reject the rows of another, whose parent has changed since it was loaded.
    """
    with transaction() as session:
        check_keys(session, state.contract)
    ids = {each.id for each in chosen}
    earlier = [each.id for each in state.files if each.id not in ids]
    carried = None
    if plan.has_milestones and earlier:
        carried = tables.read(Layer.SILVER).where(of_files(earlier))
    # `verify` runs no file, and so compares every row.
    is_one_load = bronze is None and len(chosen) == 1 and running
    suspects = may_repeat(tables, plan, chosen[0]) if is_one_load else None
    rows = bronze_of(tables, chosen) if bronze is None else bronze.where(of_files(sorted(ids)))
    try:
        with validate(
            rows,
            plan,
            chosen,
            parents=_parents(tables, state) if running else {},
            past=_past_references(tables, plan, sorted(ids - {each.id for each in running})),
            earlier_silver=carried,
            suspects=suspects,
        ) as validation:
            yield validation
    except PythonException as error:
        if refusal := secret_error_in(error):  # Spark's workers have another key than we do.
            raise refusal from None
        raise


def _parents(tables: Tables, state: FolderState) -> dict[str, Parent]:
    with transaction() as session:
        found = find_parents(session, state)
    return {
        name: Parent(tables.of(folder.table).read(Layer.GOLD), contract)
        for name, (folder, contract) in found.items()
        if folder.schema is not None and tables.of(folder.table).exists(Layer.GOLD)
    }


def _past_references(tables: Tables, plan: Plan, file_ids: list[str]) -> PastReferences | None:
    if not (plan.contract.foreign_keys and file_ids):
        return None
    rejected = tables.read_snapshot(Layer.QUARANTINE).where(of_files(file_ids))
    broken = rejected.select(FILE_ID, ROW_ID, F.col(ERRORS)["rule"].alias("rules"))
    return PastReferences(file_ids, broken)


def affected_by(state: FolderState, changed: FolderFile) -> list[FolderFile]:
    """The files whose silver rows change when this file is added or removed."""
    if state.schema_changed:
        return list(state.files)
    if state.contract and state.contract.milestones:
        starts = filter(None, (changed, state.replaced))
        return max(map(state.from_on, starts), key=len)
    return [each for each in state.files if each.id == changed.id]


def write_silver(
    attempt: Attempt,
    state: FolderState,
    validation: Validation,
    chosen: Sequence[FolderFile],
    *,
    had_rejects: bool = True,
) -> None:
    """Replace the silver and quarantine rows of the chosen files, and record their counts."""
    tables, schema_changed = attempt.tables, state.schema_changed
    ids = [each.id for each in chosen]
    replaced = [state.replaced.id] if state.replaced else []
    if schema_changed or len(ids) > 1 or replaced:
        with attempt.transaction() as session:
            session.get_one(Folder, state.folder.id).silver_is_stale = True

    # Quarantine is written first, because its rows may be computed from the present silver.
    has_rejects = any(outcome.rejected for outcome in validation.outcomes.values())
    if not (has_rejects or tables.exists(Layer.QUARANTINE)):
        create_quarantine(tables)
    elif has_rejects or had_rejects or schema_changed:
        tables.replace_files(Layer.QUARANTINE, validation.quarantine, ids, keep=state.report_keys)
    if schema_changed:
        tables.replace_all(Layer.SILVER, validation.silver, FILE_ID, spread=len(chosen) > 1)
    else:
        tables.replace_files(Layer.SILVER, validation.silver, [*ids, *replaced])

    if len(chosen) == 1:
        kept = {chosen[0].id: tables.last_commit(Layer.SILVER, "added-records")}
    else:
        kept = rows_by_file(
            in_one_task_if_few(tables.read(Layer.SILVER).where(of_files(ids)), chosen)
        )
    with attempt.transaction() as session:
        by_id = {each.id: each for each in chosen}
        for file in session.scalars(select(File).where(File.id.in_(by_id))):
            files.set_counts(file, **counts(by_id[str(file.id)], validation, kept))
        session.execute(delete(FileChanges).where(FileChanges.file_id.in_(by_id)))
        folder = session.get_one(Folder, state.folder.id)
        column_events.remember_columns(session, folder)
        folder.schema, folder.silver_is_stale = state.schema.model_dump(mode="json"), False
        columns = (each for file in state.files for each in file.profile.by_key.items())
        folder.email_keys = sorted({key for key, column in columns if column.has_emails})


def rewrite_silver(
    attempt: Attempt,
    state: FolderState,
    chosen: Sequence[FolderFile],
    running: Sequence[FolderFile] = (),
) -> None:
    """Compute silver again from bronze. These files are loaded, so no failed check removes them."""
    if chosen:
        attempt.choose_engine(chosen)
        with validate_rows(
            attempt.tables, state, plan_of(attempt, state), chosen, running=running
        ) as validation:
            write_silver(attempt, state, validation, chosen)


def counts(folder_file: FolderFile, validation: Validation, kept: dict[str, int]) -> dict[str, int]:
    read, rejected = folder_file.profile.records, validation.outcomes[folder_file.id].rejected
    silver = kept.get(folder_file.id, 0)
    return {
        "read": read,
        "silver": silver,
        "duplicates": read - rejected - silver,
        "rejected": rejected,
    }


def rows_by_file(rows: DataFrame) -> dict[str, int]:
    return {row[0]: row[1] for row in rows.groupBy(FILE_ID).count().collect()}


def write_gold(attempt: Attempt, state: FolderState) -> None:
    attempt.choose_engine(state.files)
    plan = plan_of(attempt, state)
    attempt.tables.replace_all(Layer.GOLD, gold_of(attempt.tables, state, plan))
    record_changes(attempt, state, plan)


def drop_staging(attempt: Attempt) -> None:
    attempt.fence()
    drop_table(STAGING, attempt.job.target)


def announce_change(session: Session, folder: Folder) -> None:
    """Call in the transaction that ends a job which changed the folder's rows."""
    folder.refreshed_at = func.clock_timestamp()
    column_events.report_columns(session, folder)
    source_changed(session, folder.table)
